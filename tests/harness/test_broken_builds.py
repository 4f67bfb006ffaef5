"""A patch that breaks a whole engine is a finding, and builds under test are kept apart.

Each patched build is a copy of a release's binary, with a module that runs as it starts.
"""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from fuzzvm.campaign import read_campaign
from fuzzvm.compare.bisection import State, try_release
from fuzzvm.corpus.changes import changes
from fuzzvm.errors import BuildChanged
from fuzzvm.inputs import header
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.known import known_bugs
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner, engines, prove, resolve
from fuzzvm.worker.protocol import Limits, Script

RELEASE = "3.14.8"
CRASH_WITH_JIT = """
import builtins, os, sys
if os.environ.get("PYTHON_JIT") == "1" and {}:
    builtins.abs = lambda number: os.abort()
"""
NO_EXECUTOR = "import _opcode\n_opcode.get_executor = lambda code, offset: None"


@pytest.fixture
def patched(altered_build):
    return partial(altered_build, RELEASE)


def assert_reproduces(source, python):
    env = dict(header.parse(source, "repro.py").env)
    on_target, on_baseline = (
        subprocess.run([each, "-"], input=source.encode(), env=env, capture_output=True).returncode
        for each in (python, resolve(RELEASE).path)
    )
    assert on_target != 0 and on_baseline == 0


def test_a_review_stores_the_loss_of_all_executors_as_introduced(cli, patched, tmp_path):
    python = patched(NO_EXECUTOR)
    ran = cli("fuzz", "--target", python, "--baseline", RELEASE, "--json")
    finding, totals = ran.records
    assert (ran.status, finding["blame"], totals["introduced"]) == (1, "jit", [finding["id"]])
    assert "a hot loop has no executor" in finding["actual"]
    assert_reproduces((tmp_path / finding["repro"]).read_text(), python)
    [stored] = read_campaign(tmp_path / "fuzzvm-out").findings
    assert stored.introduced
    assert json.loads(cli("report", "fuzzvm-out", "--json").out)["new"] == [stored.id]


@pytest.mark.parametrize(
    ("patch", "kind", "blame"),
    [
        (CRASH_WITH_JIT.format(True), "crash", "jit"),
        ("import builtins\nbuiltins.abs = None", "exception", "runtime"),
        ("import os, platform\nplatform.python_version = os.abort", "crash", "runtime"),
        pytest.param(
            CRASH_WITH_JIT.format("'serve' in sys.argv"),
            "exception",
            "jit",
            marks=pytest.mark.slow,
        ),
    ],
    ids=[
        "a crash with the JIT",
        "the proof raises",
        "it cannot describe itself",
        "only our worker",
    ],
)
def test_a_failed_proof_is_introduced_and_has_a_reproducer(cli, patched, write, patch, kind, blame):
    python = patched(patch)
    ran = cli("check", write("1"), "--target", python, "--baseline", RELEASE, "--json")
    [record] = ran.records
    assert (ran.status, record["kind"], record["blame"]) == (1, kind, blame)
    assert record["introduced"]
    assert_reproduces(record["source"], python)


def test_a_build_that_lacks_a_module_is_bad_input_and_no_finding(cli, patched, write):
    python = patched("import sys\nsys.modules['json'] = None")
    ran = cli("check", write("1"), "--target", python, "--baseline", RELEASE)
    assert ran.status == 2 and "cannot start" in ran.err


def test_a_build_whose_jit_does_not_work_is_not_called_free_of_a_jit_bug(patched, corpus_folder):
    entry = Input.of_file(corpus_folder / "gh-142276.py")
    release = try_release(str(patched(NO_EXECUTOR)), entry, Choices())
    assert (release.state, release.reason) == (State.UNKNOWN, "this build has no JIT")


def rebuild(python):
    os.replace(shutil.copy(python, python.with_name("linked")), python)


def test_no_corpus_entry_is_called_fixed_or_back_after_a_rebuild(patched):
    python = patched("")
    choices = Choices(str(python), engines.NATIVE, baseline=RELEASE)
    abilities = choices.abilities_for(choices.target_for())
    rebuild(python)
    with pytest.raises(BuildChanged, match="changed while it was under test"):
        changes(abilities, known_bugs(Path("none")), lambda: False)


@pytest.mark.slow
def test_a_review_stops_when_its_target_is_rebuilt(patched, tmp_path):
    python = patched("")
    command = "fuzz", "--target", python, "--baseline", RELEASE, "--engines", "cold,warm"
    options = "--count", "1000000", "--jobs", "1", "--no-corpus", "--json"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-m", "fuzzvm", *command, *options], cwd=tmp_path, **streams
    ) as review:
        assert any(line.startswith("Fuzzing") for line in review.stderr)
        rebuild(python)
        out, err = review.communicate()
    assert (review.returncode, out) == (3, "")
    assert "changed while it was under test" in err


def test_a_build_of_one_s_own_reads_no_bytecode_of_another(patched, write, tmp_path):
    """A .pyc that differs from its source stands for one that another compiler has made."""
    module, release = write("print('its own')", "project/module.py"), resolve(RELEASE)
    subprocess.run([release.path, "-m", "py_compile", module], check=True)
    [shared] = module.parent.glob("__pycache__/*")
    shared.write_bytes(shared.read_bytes().replace(b"its own", b"another"))
    script = Script(str(write("import module", "project/script.py")))
    target = resolve(str(patched("")))
    for build, printed in (release, b"another\n"), (target, b"its own\n"):
        with Runner(prove(build, engines.NATIVE)) as runner:
            assert runner.run("warm", script, Limits()).stdout == printed
    own = Path(engines.warm().environment(target)["FUZZVM_BYTECODE"])
    assert any(own.glob("**/fuzzvm/worker/__pycache__/server.*.pyc"))
