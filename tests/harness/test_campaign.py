import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from fuzzvm import InputError
from fuzzvm.campaign import Ending, Plan, Run, Shard, Store, read_campaign
from fuzzvm.campaign.coordinator import Campaign
from fuzzvm.campaign.history import History
from fuzzvm.campaign.merging import merge_campaigns
from fuzzvm.campaign.numbers import first_gap, joined
from fuzzvm.campaign.pool import LocalPool, _WorkerProcess
from fuzzvm.campaign.recorder import Recorder
from fuzzvm.campaign.records import Point, Waiting
from fuzzvm.campaign.tasks import cpu_seconds
from fuzzvm.causes import Suspect
from fuzzvm.cli.program import program
from fuzzvm.compare import Blame
from fuzzvm.inputs.header import Header
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Limits, Program

FUZZ = "fuzz", "--json", "--target", "3.14.8", "--jobs", "1"
NATIVE = "--engines", "cold,warm,jit"

# The JIT of 3.14.8 and of 3.15.1 goes on reading the old value.
STALE = """\
class A:
    __slots__ = ("v",)
x = A()
x.v = {}
def f():
    for i in range(WARMUP):
        y = x.v
    return y
f()
A.v = 0
observe(f())
"""

FINDING = {
    "format": 1,
    "id": "jit-result-7a82ccdffb",
    "kind": "result",
    "blame": "jit",
    "signature": "jit promoted-global after:class",
    "target": "3.14.8",
    "build": "Python 3.14.8",
    "seed": 1,
    "index": 40,
    "tags": ["operation:subtract", "change:y_shared"],
    "reference": "cold",
    "engine": "jit",
    "expected": "result == 0",
    "actual": "AssertionError: 1",
    "hits": 4,
    "known": False,
    "minimized": True,
    "variants": 0,
    "aliases": ["jit result operation:subtract change:y_shared"],
}


def leave_waiting(folder, *sources, release="3.14.8"):
    with Store(folder) as store:
        run = f"earlier-{len(store.runs)}"
        store.runs[run] = Run(run, 1, release)
        store.waiting += tuple(
            Waiting(
                Suspect(1, index, source, ("change:ours",), Blame.JIT, f"sort {4 * index}"), run
            )
            for index, source in enumerate(sources)
        )
        store.save()


def write_folder(folder, **changes):
    record = {**FINDING, **changes}
    record["sightings"] = [{"target": record["target"], "known": False, "date": folder.name}]
    record["hits_by_run"] = {folder.name: record["hits"]}
    finding = folder / "findings" / record["id"]
    finding.mkdir(parents=True)
    (finding / "finding.json").write_text(json.dumps(record))
    (finding / "repro.py").write_text(f"# of {folder.name}\n")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.glob("**/[!.]*") if path.is_file()}


def ours(folder):
    """The finding that `STALE` leads to. Generated programs may have led to others."""
    [finding] = [each for each in read_campaign(folder).findings if "change:ours" in each.tags]
    return finding


def have_ended(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not any(map(is_alive, processes))


@pytest.fixture
def fuzz(runner_for):
    """Runs a campaign in this process, with real worker processes."""

    def fuzz(folder, count=1, release="3.14.8", shard=None, known=(), **changes):
        abilities = runner_for(release).abilities
        plan = Plan(abilities, ("cold", "warm"), 1, Limits(seconds=2), minimize=False, guided=False)
        plan = replace(plan, **changes)
        with Store(folder) as store:
            store.shard = shard or store.shard
            corpus = [
                Input(Path("a.py"), b"", Header(affected=(release,), signatures=(name,)))
                for name in known
            ]
            recorder = Recorder(plan, store, corpus, {}, lambda _: "", lambda *_: None)
            Campaign(recorder).run(LocalPool(plan, 1), None, count, lambda: None)
            return recorder

    return fuzz


@pytest.fixture
def running(tmp_path):
    """A campaign in a process of its own, which has just stored a finding."""
    leave_waiting(tmp_path / "fuzzvm-out", STALE.format(1))
    options = "--no-minimize", "--no-corpus", "--unguided", "--seed", "1", "--time", "10m"
    with subprocess.Popen(
        # No .pyc, which a full disk would cut short.
        [sys.executable, "-B", "-m", "fuzzvm", *FUZZ, *NATIVE, *options],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # Tests that run in a shell's background inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.finding = json.loads(process.stdout.readline())
            process.family = psutil.Process(process.pid).children(recursive=True)
            assert process.family
            yield process
        finally:
            process.kill()


def test_every_engine_runs_and_a_second_run_resumes(cli, tmp_path):
    options = "--no-minimize", "--unguided", "--no-corpus", "--keep-programs", "kept"
    first = cli(*FUZZ, *options, "--count", "7", "--seed", "5").records[-1]
    assert first["programs"] == 7
    assert {"cold", "warm", "jit", "vm-plain"} <= {
        name for name, n in first["engines"].items() if n
    }
    assert first["cpu_seconds"] > 0
    assert {"findings", "deopts"} <= first.keys()
    hit = first["coverage"]["hit"]
    assert 0 < hit["reached"] == hit["total"] - len(hit["never_reached"]) < hit["total"]

    second = cli(*FUZZ, *NATIVE, "--no-minimize", "--count", "3").records[-1]
    assert (second["seed"], second["programs"]) == (5, 3)
    with Store(tmp_path / "fuzzvm-out") as store:
        assert store.searched(5) == (range(10),)
    folder = read_campaign(tmp_path / "fuzzvm-out")
    assert [run.ending for run in folder.runs] == [Ending.FINISHED] * 2
    assert (folder.history[-1].programs, folder.targets) == (10, ("3.14.8",))
    assert folder.history[-1].reached["hit"] >= hit["reached"]

    script = cli("program", "--target", "3.14.8", "--seed", "5", "--index", "6").out
    assert script.endswith((tmp_path / "kept" / "5-6.py").read_text())


def test_a_finding_survives_a_kill_and_is_known_once_in_the_corpus(running, cli, tmp_path):
    running.kill()
    assert have_ended(running.family)
    finding = running.finding
    folder = tmp_path / "fuzzvm-out" / "findings" / finding["id"]
    stored = json.loads((folder / "finding.json").read_text())
    assert (stored["format"], stored["target"], stored["seed"]) == (1, "3.14.8", 1)
    assert (stored["known"], stored["signature"]) == (False, finding["signature"])
    assert (folder / "repro.py").read_text() in (folder / "report.md").read_text()

    (tmp_path / "again.py").write_text(cli("program", folder).out)
    assert cli("run", "--target", "3.14.8", "--engine", "warm", "again.py").out == "0\n"

    assert cli("corpus", "add", folder).status == 0
    leave_waiting(tmp_path / "later", STALE.format(1))
    ran = cli(*FUZZ, *NATIVE, "--no-minimize", "--seed", "1", "--count", "1", "--out", "later")
    assert (ran.records[0]["id"], ran.records[0]["known"]) == (finding["id"], True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_gives_the_totals(running, tmp_path, number):
    os.killpg(running.pid, number)
    out, err = running.communicate()
    summary = json.loads(out.splitlines()[-1])
    assert (summary["interrupted"], running.returncode) == (True, 1)
    assert "Traceback" not in err
    assert have_ended(running.family)
    run = read_campaign(tmp_path / "fuzzvm-out").runs[-1]
    assert (run.ending, run.programs) == (Ending.INTERRUPTED, summary["programs"])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_ends_the_run_with_one_line_and_loses_nothing(running, tmp_path):
    resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (20, 20))
    _, err = running.communicate()
    assert running.returncode == 4
    assert "Traceback" not in err
    assert [line for line in err.splitlines() if line.startswith("fuzzvm:")] == [
        "fuzzvm: cannot write to fuzzvm-out: File too large; what it holds is intact"
    ]
    assert have_ended(running.family)
    assert ours(tmp_path / "fuzzvm-out").id == running.finding["id"]


def test_the_batch_of_a_worker_process_that_dies_is_counted_once(fuzz, tmp_path, monkeypatch):
    perform, killed = _WorkerProcess.perform, []

    def die_on_the_second_task(worker, *task):
        process = psutil.Process(worker._process.pid)
        if not killed and not worker._unsent:
            killed.extend([process, *process.children(recursive=True)])
            process.kill()
        return perform(worker, *task)

    monkeypatch.setattr(_WorkerProcess, "perform", die_on_the_second_task)
    recorder = fuzz(tmp_path, 30)
    assert len(killed) > 1 and have_ended(killed)
    assert (recorder.run.programs, recorder.run.searched, recorder.failures) == (
        30,
        (range(30),),
        [],
    )


def test_work_that_keeps_failing_is_told_of_and_the_suspect_set_aside(fuzz, runner_for, tmp_path):
    leave_waiting(tmp_path, STALE.format(1))
    abilities = runner_for("3.14.8").abilities
    removed = replace(abilities, target=replace(abilities.target, path=tmp_path / "python"))
    recorder = fuzz(tmp_path, abilities=removed)
    assert [("failed 3 times" in each, "python" in each) for each in recorder.failures] == [
        (True, True)
    ] * 2
    assert (tmp_path / "failed" / "1-0.py").read_text() == STALE.format(1)
    folder = read_campaign(tmp_path)
    assert (folder.programs, folder.waiting, folder.runs[-1].ending) == (0, (), Ending.FAILED)


def test_a_finding_is_new_once_on_each_target(fuzz, tmp_path):
    def night(release, value, known=()):
        leave_waiting(tmp_path, STALE.format(value), release=release)
        recorder = fuzz(tmp_path, release=release, known=known)
        return [each.id for each in recorder.new if "change:ours" in each.tags]

    [name] = night("3.14.8", 1)
    assert night("3.14.8", 2, known=[ours(tmp_path).signature]) == []
    assert ours(tmp_path).known
    assert night("3.15.1", 3) == [name]
    finding = ours(tmp_path)
    sightings = [(each.target, each.known) for each in finding.sightings]
    assert sightings == [("3.14.8", True), ("3.15.1", False)]
    assert (finding.hits, finding.known, finding.variants) == (3, False, 1)


def test_nights_of_shards_share_no_program_and_count_nothing_twice(fuzz, tmp_path):
    merged = tmp_path / "merged"
    leave_waiting(merged, *(STALE.format(n + 1) for n in range(2)))
    for night, count in enumerate((2, 3)):
        shards = [tmp_path / f"{night}-{number}" for number in range(count)]
        for number, folder in enumerate(shards, 1):
            shutil.copytree(merged, folder)
            fuzz(folder, 2, shard=Shard(number, count))
        if night == 0:  # each has confirmed its own suspects, and kept the other's
            assert [len(read_campaign(folder).waiting) for folder in shards] == [1, 1]
            fuzz(shards[1], 2)  # a shard's folder remembers which it is
        result = merge_campaigns(shards, merged)

    numbers = [n for run in result.runs for each in run.searched for n in each]
    assert sorted(numbers) == [*range(4), *range(10**12, 10**12 + 6), 2 * 10**12, 2 * 10**12 + 1]
    assert (result.programs, result.history[-1].programs, len(result.runs)) == (12, 12, 7)
    assert max(result.coverage.programs.values()) <= 12
    assert (ours(merged).hits, result.waiting, result.shard) == (2, (), Shard())

    before = contents(merged)
    merge_campaigns([*tmp_path.glob("[01]-*"), merged], merged)
    assert contents(merged) == before


def test_merging_keeps_the_id_and_every_reproducer(cli, tmp_path):
    write_folder(tmp_path / "a", id="jit-result-2")
    write_folder(tmp_path / "b", id="jit-crash-1", target="3.15.1", aliases=["other"])
    [summary] = cli("merge", "b", "--out", "a", "--json").records
    assert summary["findings"] == 1
    merged = read_campaign(tmp_path / "a")
    [finding] = merged.findings
    assert (finding.id, finding.hits, finding.aliases[1:]) == ("jit-result-2", 8, ("other",))
    assert [each.target for each in finding.sightings] == ["3.14.8", "3.15.1"]
    texts = [(merged.folder_of(finding) / n).read_text() for n in ("repro.py", "variants/1.py")]
    assert texts == ["# of a\n", "# of b\n"]

    with pytest.raises(InputError, match="missing is not a campaign"):
        merge_campaigns([tmp_path / "a", tmp_path / "missing"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "change", [{"expected": 5}, {"signature": None}, {"tags": [1]}, {"tags": "a"}, {"id": "-a"}]
)
def test_a_value_of_the_wrong_type_is_damage(tmp_path, change):
    write_folder(tmp_path, **change)
    [damage] = read_campaign(tmp_path).damage
    assert "finding.json is damaged" in str(damage) and f"`$.{min(change)}" in str(damage)


@pytest.mark.parametrize("change", [{"signature": None}, {"source": 5}, {"index": []}])
def test_so_is_one_in_a_waiting_suspect(tmp_path, change):
    leave_waiting(tmp_path, "pass")
    record = json.loads((tmp_path / "waiting.json").read_text())
    record["suspects"][0]["suspect"].update(change)
    (tmp_path / "waiting.json").write_text(json.dumps(record))
    [damage] = read_campaign(tmp_path).damage
    assert "waiting.json is damaged" in str(damage)


@pytest.mark.parametrize(
    "change", [{"shard": 1}, {"shard": "3/2"}, {"searched": [[1]]}, {"ending": "well"}]
)
def test_so_is_one_in_a_run(tmp_path, change):
    leave_waiting(tmp_path)
    [path] = tmp_path.glob("runs/*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    [damage] = read_campaign(tmp_path).damage
    assert f"`$.{min(change)}" in str(damage)


@pytest.mark.parametrize(
    ("blame", "options", "rounds"),
    [("jit", [], 20_000), ("specializer", [], 64), ("jit", ["--warmup", "0"], 0)],
)
def test_a_finding_s_program_has_the_loops_that_confirmed_it(tmp_path, blame, options, rounds):
    [folder] = write_folder(tmp_path, blame=blame).glob("findings/*")
    (folder / "program.py").write_text("pass\n")
    ran = CliRunner().invoke(program, [str(folder), *options])
    assert ran.stdout.endswith(f"\nWARMUP = {rounds}\n\npass\n")


def test_gaps_are_the_numbers_not_yet_searched():
    rng = random.Random(0)
    for _ in range(300):
        starts = [rng.randrange(40) for _ in range(rng.randrange(6))]
        ranges = [range(start, start + rng.randrange(8)) for start in starts]
        numbers, start, handed_out = joined(ranges), 0, []
        while start < 60:
            gap = first_gap(numbers, start, rng.randint(1, 5))
            handed_out += gap
            start = gap.stop
        assert handed_out == sorted(set(range(start)).difference(*ranges))


def test_the_history_of_a_long_run_is_bounded_and_even():
    history = History()
    for second in range(50_000):
        if history.is_due(second):
            history.add(Point("2026-01-01", second, 0, 0, 0, {}, 0))
    times = [point.elapsed for point in history.points]
    assert 100 <= len(times) <= 200
    assert times == list(range(0, 50_000, times[1]))


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "a/b", "1/2/3", "1/0", "1/99999"])
def test_a_shard_that_cannot_be_is_refused(text):
    with pytest.raises(ValueError):
        Shard.parse(text)


def test_a_second_campaign_on_one_folder_is_refused(cli, tmp_path):
    with Store(tmp_path / "fuzzvm-out"):
        ran = cli(*FUZZ, *NATIVE, "--count", "1")
    assert ran.status == 2
    assert "another campaign is using" in ran.err


@pytest.mark.parametrize("name", ["campaign.json", "waiting.json", "runs/a.json", "guide.json"])
def test_a_folder_in_a_newer_format_is_refused_and_left_alone(fuzz, write, tmp_path, name):
    state = write('{"format": 99}', name)
    with pytest.raises(InputError, match="has format 99"):
        fuzz(tmp_path)
    assert contents(tmp_path) == {state: b'{"format": 99}'}


@pytest.fixture
def whole(fuzz, tmp_path):
    """A folder with a file of every kind."""
    folder = tmp_path / "whole"
    leave_waiting(folder, STALE.format(1))
    fuzz(folder, guided=True)
    leave_waiting(folder, "pass", release="3.13.16")
    return folder


def test_damaged_files_are_set_aside_and_the_rest_goes_on(whole, fuzz, cli, tmp_path):
    paths = [path.relative_to(whole) for path in whole.glob("**/*.json")]
    assert {"campaign", "waiting", "guide", "finding"} < {path.stem for path in paths}
    for number, path in enumerate(paths):
        folder, out = shutil.copytree(whole, tmp_path / f"{number}"), tmp_path / f"out-{number}"
        torn = (b"", b'{"format": 1}', (folder / path).read_bytes()[:40])[number % 3]
        (folder / path).write_bytes(torn)
        before, notes = contents(folder), []
        merged = merge_campaigns([folder, whole], out, notes.append)
        assert contents(folder) == before
        assert (ours(out), merged.programs, len(merged.waiting)) == (ours(whole), 1, 1)

        with Store(folder, notes.append) as store:
            assert store.seed == 1
        assert [f"{folder / path} is damaged" in each for each in notes] == [True, True]
        assert set(before.values()) <= set(contents(folder).values())
        for each in (folder, out):
            assert [kept.read_bytes() for kept in each.glob(f"damaged/*/{path}")] == [torn]
            assert read_campaign(each).damage == ()

    (whole / "guide.json").write_text("{")
    ran = cli(*FUZZ, *NATIVE, "--no-minimize", "--no-corpus", "--count", "1", "--out", whole)
    assert ran.records[-1]["programs"] == 1
    assert "guide.json is damaged: it is not a JSON object; set aside as" in ran.err


def test_a_server_s_time_counts_once_when_it_has_ended(runner):
    busy = Program("import time\nwhile time.process_time() < 0.6:\n    pass", 0)
    with Runner(runner.abilities) as own:
        own.run("warm", busy, Limits())
        running = cpu_seconds(own)
    assert cpu_seconds(own) == pytest.approx(running, abs=0.3)
