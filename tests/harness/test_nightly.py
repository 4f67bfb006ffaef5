"""The nightly's scripts. Shards run one program each: what is tested is what becomes of a night."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from fuzzvm.campaign.coverage import abstentions_in
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Limits, Program

SCRIPTS = Path(__file__).parent.parent.parent / "scripts"
SEARCH = [
    "--engines",
    "cold,warm",
    "--count",
    "1",
    "--seed",
    "1",
    "--jobs",
    "1",
    "--unguided",
    "--no-corpus",
]
HEADER = "# /// script\n# [tool.fuzzvm]\n# blame = 'specializer'\n# {}\n# ///\n"


class Project:
    def __init__(self, folder):
        self.folder, self.work = folder, folder / "nightly-out"
        self.state = self.work / "state" / "n"

    def nightly(self, *arguments, **env):
        inherited = {key: value for key, value in os.environ.items() if "GITHUB" not in key}
        command = [sys.executable, SCRIPTS / "nightly", *arguments]
        return subprocess.run(
            command, cwd=self.folder, env=inherited | env, capture_output=True, text=True
        )

    def collect(self, *options, shards=2, **env):
        ran = self.nightly("collect", "n", "--shards", str(shards), *options, **env)
        return ran.returncode, (self.work / "reports" / "n" / "summary.md").read_text(), ran.stdout

    def store(self, name, source="", **values):
        """As if an earlier night had found it."""
        home = self.state / "findings" / name
        home.mkdir(parents=True)
        record = {"format": 1, "id": name, "signature": name, "kind": "result", "hits": 1}
        record |= {"blame": "specializer", "target": "3.15.1", "build": "another", "known": False}
        record |= {"seed": 1, "index": 0, "tags": [], "reference": "cold", "engine": "warm"}
        record |= {"expected": "", "actual": ""}
        record |= {"sightings": [{"target": "3.15.1", "known": False}]}
        (home / "finding.json").write_text(json.dumps(record | values))
        (home / "repro.py").write_text(source)


def new_project(folder):
    (folder / "corpus").mkdir()
    (folder / "pyproject.toml").write_text("[tool.fuzzvm]\n")
    return Project(folder)


@pytest.fixture(scope="module")
def searched(tmp_path_factory, corpus_folder):
    project = new_project(tmp_path_factory.mktemp("project"))
    project.store("still-there", (corpus_folder / "super-attributeerror.py").read_text())
    project.store("gone", HEADER.format("") + "assert 1 + 1 == 2\n")
    for shard in ("1/2", "2/2"):
        ran = project.nightly("shard", "n", shard, "--target", "3.15.1", "--", *SEARCH)
        assert ran.returncode == 0, ran.stderr
    for finding in project.work.glob("shards/n/*/campaign/findings/*"):
        if finding.name not in ("still-there", "gone"):  # even one program may meet a real bug
            shutil.rmtree(finding)
    return project


@pytest.fixture
def project(searched, tmp_path):
    """Its two shards have run, and have yet to be collected."""
    return Project(shutil.copytree(searched.folder, tmp_path / "project"))


def admit(project):
    header = HEADER.format("affected = ['3.15.1']\n# signatures = ['still-there']")
    (project.folder / "corpus" / "entry.py").write_text(header)


@pytest.mark.slow
def test_an_earlier_finding_stays_red_and_a_fixed_one_is_dropped(project, tmp_path):
    github = tmp_path / "github.md"
    status, summary, log = project.collect(GITHUB_ACTIONS="true", GITHUB_STEP_SUMMARY=str(github))
    assert status == 1
    assert github.read_text() == summary
    assert "n is red" in summary and "still-there" in summary and "2 programs" in summary
    assert "::error::findings that the corpus lacks: 1" in log
    assert "::notice::gone no longer reproduces" in log
    assert [each.name for each in project.state.glob("findings/*")] == ["still-there"]
    assert (project.work / "reports/n/fixed/gone/repro.py").exists()


@pytest.mark.slow
def test_the_verdict_is_by_the_corpus_of_the_moment_and_a_shard_counts_once(project):
    admit(project)
    project.store("storm", kind="deopt")
    status, summary, _ = project.collect()
    assert status == 0 and "n is green" in summary and "storm" in summary
    status, summary, _ = project.collect("--fail-on", "deopt")
    assert status == 4 and "shard 1/2 died or never ran" in summary
    assert "findings that the corpus lacks: 1" in summary


def test_a_dead_or_damaged_shard_is_red_and_costs_no_other_work(project):
    admit(project)
    (project.work / "shards/n/1/campaign/campaign.json").write_text("{")
    (project.work / "shards/n/2/receipt.json").unlink()
    status, summary, _ = project.collect()
    assert status == 4
    assert "campaign.json is damaged" in summary and "shard 2/2 died" in summary
    assert "2 programs in" in summary
    assert [each.read_text() for each in project.state.glob("damaged/*/campaign.json")] == ["{"]


def test_a_shard_that_cannot_be_merged_is_red_and_kept(project):
    admit(project)
    (project.work / "shards/n/1/campaign/campaign.json").write_text('{"format": 99}')
    status, summary, _ = project.collect()
    assert status == 4 and "could not be merged" in summary and "1 program in" in summary
    assert (project.work / "reports/n/unmerged-1/findings/still-there").is_dir()


def test_a_shard_that_cannot_search_is_red(tmp_path):
    project = new_project(tmp_path)
    assert project.nightly("shard", "n", "1/1", "--target", "./missing").returncode == 4
    status, summary, _ = project.collect(shards=1)
    assert status == 4 and "fuzzvm fuzz ended with status 2" in summary


@pytest.mark.parametrize(
    ("llvm", "status", "words"),
    [('_LLVM_VERSION = "99"', 3, "NOT fuzzed"), ("moved", 4, "nightly-build ended with status 4")],
)
def test_cpython_failing_to_build_is_inconclusive_and_apart_from_our_own_failure(
    tmp_path, write, llvm, status, words
):
    project = new_project(tmp_path)
    write(llvm, "cpython/Tools/jit/_llvm.py")
    for name in ("cpython/configure", "bin/clang-99", "bin/llvm-readobj-99"):
        write("#!/bin/sh\nexit 1\n", name).chmod(0o755)
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    project.nightly("shard", "n", "1/1", "--build", "cpython", PATH=path)
    found, summary, _ = project.collect(shards=1)
    assert found == status and words in summary


def test_a_vm_that_abstains_in_more_than_a_tenth_of_its_programs_is_red(runner):
    why_the_vm_lags = runpy.run_path(SCRIPTS / "nightly")["why_the_vm_lags"]
    abilities = runner.abilities
    proof = replace(abilities.vm.proof, unproved={"UNARY_INVERT": "its result differs"})
    lagging = {"vm-plain": replace(abilities.vm, proof=proof).engine("plain")}
    programs = [Program("x = 1\nobserve(-x)", 0), Program("x = 1\nobserve(~x)", 0)]
    with Runner(replace(abilities, engines=lagging)) as on_main:
        runs, abstains = on_main.run_batch(["vm-plain"], programs, Limits())
    assert why_the_vm_lags(abstentions_in([runs] * 9 + [abstains])) is None
    problem = why_the_vm_lags(abstentions_in([runs] * 8 + [abstains]))
    assert "8 of its 9 programs" in problem and "UNARY_INVERT" in problem
