"""No command changes a file of the user's, loses an entry of theirs, or leaves a process behind."""

import os
import random
import select
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Barrier

import pytest

from fuzzvm.campaign import Store, read_campaign
from fuzzvm.campaign.ownership import CAMPAIGN, PROGRAMS, REPORT, REVIEW, claim
from fuzzvm.cli.commands import fuzzvm
from fuzzvm.corpus.admission import Admission
from fuzzvm.corpus.candidates import described, read_candidate
from fuzzvm.corpus.trial import Bench
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices

FIXTURES = Path(__file__).parent.parent / "fixtures"
STORED = FIXTURES / "0.1.0" / "campaign"

# Users' files are most at risk where they have the names of ours.
NAMES = """
    campaign.json waiting.json guide.json runs/1.json runs/2026-01-01-0123456789ab.json
    findings/notes/todo.md findings/jit-crash-0123456789/finding.json failed/1-0.py damaged/a/b
    suite/test_a.py report.md report.html junit.xml summary.md report/report.md campaign/plan.txt
    1-0.py 2024-01.py .lock .draft .staging/a README.md src/main.py
""".split()  # noqa: SIM905
CONTENTS = b"", b"mine", b"{}", b'{"format": 1}', b'{"seed": 1}', b"# Review: ok\n", b"\xff\0"
SEARCH = "--engines", "cold,warm", "--count", "1", "--seed", "1", "--no-corpus"


def fill(folder, chance, names=NAMES):
    for name in chance.sample(names, chance.choice([1, 1, 2, 4])):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(chance.choice(CONTENTS))
    return contents(folder)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def repo(tmp_path):
    who = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    subprocess.run(["git", "init", "--quiet", tmp_path / "repo"], check=True)
    for _ in range(2):
        commit = "commit", "--quiet", "--allow-empty", "-m", "a step"
        subprocess.run(["git", "-C", tmp_path / "repo", *who, *commit], check=True)
    return tmp_path / "repo"


@pytest.mark.parametrize(
    "command",
    [
        ("fuzz", *SEARCH, "--out"),
        ("fuzz", *SEARCH, "--keep-programs"),
        ("suite", "project", "--engines", "cold,warm", "--out"),
        ("merge", STORED, "--out"),
        ("report", STORED, "--out"),
        ("ci", "nightly", "--repo", "repo", "--build", "false", "--out"),
        ("ci", "pull-request", "--repo", "repo", "--base", "HEAD~1", "--build", "false", "--out"),
    ],
    ids=["fuzz", "keep-programs", "suite", "merge", "report", "nightly", "pull-request"],
)
def test_a_folder_of_random_user_files_is_refused_and_unchanged(
    command, repo, write, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    if command[0] == "ci":
        monkeypatch.setenv("FUZZVM_CACHE", str(tmp_path / "cache"))
    write("def test_nothing(): pass", "project/test_a.py")
    chance = random.Random(" ".join(each for each in command if isinstance(each, str)))
    for number in range(3):
        before = fill(folder := tmp_path / f"mine-{number}", chance)
        with pytest.raises(InputError, match="nothing was written"):
            fuzzvm.main([*map(str, command), str(folder)], standalone_mode=False)
        assert contents(folder) == before


@pytest.mark.parametrize("use", [CAMPAIGN, REPORT, REVIEW, PROGRAMS], ids=lambda use: use.name)
def test_the_guard_behind_them_refuses_many_more(use, tmp_path):
    for seed in range(100):
        before = fill(folder := tmp_path / f"{seed}", random.Random(seed))
        with pytest.raises(InputError, match="nothing was written"):
            claim(folder, use)
        assert contents(folder) == before


def test_user_files_inside_a_campaign_stay_where_they_are(write, tmp_path):
    names = "runs/log.txt", "findings/notes/todo.md", "suite/test_a.py", "report.md"
    for seed in range(8):
        folder = write('{"loss": 0.1}', f"{seed}/runs/1.json").parent.parent
        mine = fill(folder, random.Random(seed), names)
        shutil.copytree(STORED, folder, dirs_exist_ok=True)
        with Store(folder) as store:
            store.save()
        assert mine.items() <= contents(folder).items()
        assert (len(read_campaign(folder).findings), read_campaign(folder).damage) == (3, ())
        if (folder / "report.md").exists():
            with pytest.raises(InputError, match=r"holds report\.md"):
                claim(folder, REPORT)


@pytest.mark.slow
def test_a_suite_keeps_the_user_s_tests_in_a_folder_that_a_release_wrote(cli, write, tmp_path):
    shutil.copytree(STORED, tmp_path / "project")
    mine = write("def test_sum():\n    assert sum([1, 2]) == 3", "project/suite/test_a.py")
    ran = cli("suite", "project/suite", "--engines", "cold,warm", "--out", "project")
    assert (ran.status, mine.exists()) == (0, True)


def test_our_folders_are_recognised_without_their_marks(cli, write, tmp_path):
    """Releases left none, and CI services drop hidden files from artifacts."""
    assert cli("report", STORED, "--out", "report").status == 0
    (tmp_path / "report" / REPORT.mark).unlink()
    write("# Review: green\n\n> [!NOTE]\n> - a, against b\n", "review/summary.md")
    write((STORED / "findings/jit-crash-9577469619/program.py").read_bytes(), "programs/1-0.py")
    shutil.copytree(STORED, tmp_path / "campaign")
    for use in CAMPAIGN, REPORT, REVIEW, PROGRAMS:
        claim(tmp_path / use.name, use)
        assert (tmp_path / use.name / use.mark).exists()


def test_of_two_additions_with_one_name_one_is_refused(write, tmp_path):
    both_have_tried = Barrier(2, timeout=300)
    source = (FIXTURES / "0.1.0/corpus/name-of-attribute-error.py").read_text()
    draft = write("mine", "corpus/same.draft")

    def add(author):
        script = write(f"{source}# by {author}\n".encode(), f"{author}.py")
        with closing(Bench(Choices())) as bench:
            admission = Admission(tmp_path / "corpus", [], bench, lambda _: both_have_tried.wait())
            candidate = described(read_candidate(script), "same", None, None)
            try:
                admission.admit(candidate, may_join=False)
            except InputError as error:
                return str(error)
        return f"# by {author}"

    with ThreadPoolExecutor(2) as pool:
        added, refused = sorted(pool.map(add, "ab"))
    assert (tmp_path / "corpus/same.py").read_text().splitlines()[-1] == added
    assert "exists already" in refused
    assert draft.read_text() == "mine"


# Opening the pipe tells the test that this has started, and its closing that all of it has ended.
LINGER = 'exec 9>"$PIPE"; sleep 600 & echo started >&9; wait'


@pytest.mark.parametrize(
    "command",
    [
        ("bisect", "script.py", "--good", "HEAD~1", "--bad", "HEAD", "--build", LINGER),
        ("ci", "pull-request", "--base", "HEAD~1", "--build", "cp ../../../../lingers python"),
        ("run", "--engine", "warm", "script.py"),
    ],
    ids=["the build of bisect", "the campaign of ci", "the script of run"],
)
def test_nothing_runs_on_after_sigkill(command, repo, write, tmp_path):
    write(
        """
        import os, time
        print("started", file=(pipe := open(os.environ["PIPE"], "w")), flush=True)
        time.sleep(600)
        """
    )
    write(f"#!/bin/sh\n{LINGER}\n", "lingers").chmod(0o755)
    os.mkfifo(pipe := tmp_path / "pipe")
    env = {
        **os.environ,
        "PIPE": str(pipe),
    }
    arguments = [sys.executable, "-m", "fuzzvm", *command]
    if "--build" in command:
        env["FUZZVM_CACHE"] = str(tmp_path / "cache")
        arguments += "--repo", repo
    with subprocess.Popen(arguments, cwd=tmp_path, env=env) as harness, pipe.open() as stream:
        assert stream.readline() == "started\n"
        harness.kill()
        # A survivor would hold the pipe open for ten minutes, or for the minute that a target gets.
        assert select.select([stream], [], [], 45)[0] and stream.read() == ""
