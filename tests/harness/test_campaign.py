import json
import os
import signal
import subprocess
import sys
import time

import pytest

from fuzzvm import InputError
from fuzzvm.campaign import Store
from fuzzvm.campaign.backlog import Backlog
from fuzzvm.triage import Suspect

FUZZ = "fuzz", "--json", "--target", "3.14.8", "--jobs", "1"
NATIVE = "--engines", "cold,warm,jit"


def start(tmp_path, **options):
    command = [sys.executable, "-m", "fuzzvm", *FUZZ, *NATIVE, "--seed", "1", "--time", "10m"]
    return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, **options)


def test_every_engine_runs_and_a_second_run_resumes(cli, tmp_path):
    first = cli(*FUZZ, "--count", "7", "--seed", "5").records[-1]
    assert first["programs"] == 7
    assert {"cold", "warm", "jit", "vm-plain"} <= {
        name for name, n in first["engines"].items() if n
    }
    assert first["cpu_seconds"] > 0
    assert {"findings", "deopts"} <= first.keys()

    second = cli(*FUZZ, *NATIVE, "--count", "3").records[-1]
    assert (second["seed"], second["programs"]) == (5, 3)
    with Store(tmp_path / "fuzzvm-out") as store:
        assert store.searched(5) == 10


def test_a_finding_survives_a_kill_and_is_known_once_in_the_corpus(cli, tmp_path):
    with start(tmp_path) as campaign:
        finding = json.loads(campaign.stdout.readline())
        campaign.kill()
        campaign.stdout.read()  # ends only once no lane is left to hold the pipe
    folder = tmp_path / "fuzzvm-out" / "findings" / finding["id"]
    stored = json.loads((folder / "finding.json").read_text())
    assert (stored["format"], stored["target"], stored["seed"]) == (1, "3.14.8", 1)
    assert (stored["known"], stored["signature"]) == (False, finding["signature"])
    assert stored["minimized"]
    assert (folder / "repro.py").read_text() in (folder / "report.md").read_text()
    assert cli("corpus", "add", folder).status == 0

    # The same program again, and no other: as new, and then as known.
    state = json.dumps({"format": 1, "seed": 1, "searched": {"1": finding["index"]}})
    for out, options, status in ("a", ["--no-corpus"], 1), ("b", [], 0):
        (tmp_path / out).mkdir()
        (tmp_path / out / "campaign.json").write_text(state)
        ran = cli(*FUZZ, *NATIVE, "--count", "1", "--out", out, *options)
        assert ran.status == status
        assert (ran.records[0]["id"], ran.records[0]["known"]) == (finding["id"], not status)

    # As a suspect that an earlier run has left waiting.
    state = {"format": 1, "seed": 1, "searched": {"1": 10**6}, "waiting": {"1": [finding["index"]]}}
    (tmp_path / "c").mkdir()
    (tmp_path / "c" / "campaign.json").write_text(json.dumps(state))
    ran = cli(*FUZZ, *NATIVE, "--count", "1", "--out", "c")
    assert (ran.records[0]["id"], ran.records[-1]["programs"]) == (finding["id"], 1)


def test_one_suspect_stands_for_its_sort_until_there_is_time_to_check():
    backlog = Backlog(recheck=True)
    first, second = (Suspect(0, index, "", (), "jit", "sort") for index in range(2))
    backlog.add(first)
    backlog.add(second)
    assert backlog.take(0.5, searching=True) is None
    assert backlog.take(0.3, searching=True) is first
    backlog.settle(first, "cause")
    assert (backlog.hits, list(backlog.unfinished())) == ({"cause": 2}, [])

    assert backlog.take(0.3, searching=True) is None
    assert backlog.take(0.1, searching=True) is second
    backlog.settle(second, "another")
    assert backlog.hits == {"cause": 1, "another": 1}


def test_ctrl_c_gives_the_totals(tmp_path):
    with start(tmp_path, start_new_session=True, stderr=subprocess.PIPE) as campaign:
        while campaign.poll() is None and not (tmp_path / "fuzzvm-out/campaign.json").exists():
            time.sleep(0.05)
        os.killpg(campaign.pid, signal.SIGINT)
        out, err = campaign.communicate()
    assert json.loads(out.splitlines()[-1])["interrupted"]
    assert "Traceback" not in err


def test_a_second_campaign_on_one_folder_is_refused(cli, tmp_path):
    with Store(tmp_path / "fuzzvm-out"):
        ran = cli(*FUZZ, *NATIVE, "--count", "1")
    assert ran.status == 2
    assert "another campaign is using" in ran.err


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format": 99}', "has format 99"), ("{", "damaged"), ('{"format": 1}', "damaged")],
)
def test_a_folder_that_cannot_be_read_is_refused_and_left_alone(write, tmp_path, content, message):
    state = write(content, "campaign.json")
    with pytest.raises(InputError, match=message), Store(tmp_path):
        pass
    assert state.read_text() == content
