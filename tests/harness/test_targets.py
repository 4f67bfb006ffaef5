import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import fuzzvm
from fuzzvm import InputError
from fuzzvm.targets import Runner, cache, prove, resolve
from fuzzvm.targets.engines import NATIVE
from fuzzvm.worker.protocol import Limits, Program

NO_CTYPES = "import sys; sys.modules['_ctypes'] = None\n"
# As on CPython main.
NO_CLEARING = "import sys; sys._clear_internal_caches = sys._clear_type_cache = lambda: None\n"
# Starts the interpreter again, with the stock thresholds in place of ours.
NO_VARIABLES = """
import os, sys
ours = [name for name in os.environ if name.endswith("_INITIAL_VALUE")]
if any(os.environ[name] != "4000" for name in ours):
    os.execve(sys.executable, sys.orig_argv, {**os.environ, **dict.fromkeys(ours, "4000")})
"""
STALE_TYPE_CACHE = """
import gc
class A:
    x = old = "old"
A.x, A.x
gc.get_referents(A.__dict__)[0]["x"] = "new"
print(A.x)
"""


@pytest.fixture
def altered(write):
    """The environment in which a target runs some code as it starts."""
    return lambda code: {"PYTHONPATH": str(write(code, "site/sitecustomize.py").parent)}


@pytest.mark.parametrize(
    ("release", "native", "has_vm"),
    [
        ("3.11.17", ["cold", "warm"], False),
        ("3.12.15", ["cold", "warm"], False),
        ("3.13.16", ["cold", "warm", "jit"], True),
        ("3.14.8", ["cold", "warm", "jit"], True),
        ("3.15.1", ["cold", "warm", "jit"], True),
    ],
)
def test_each_release_has_its_engines_and_a_reason_for_the_rest(
    runner_for, release, native, has_vm
):
    abilities = runner_for(release).abilities
    assert [name for name in abilities.names if not name.startswith("vm-")] == native
    assert ("vm-plain" in abilities.names) == has_vm
    assert ("eager-jit" in abilities.engines) == ("jit" in native)
    assert "uncached" in abilities.engines
    for name in {"jit", "vm-plain"} - set(abilities.names):
        assert abilities.missing[name]


def test_free_threaded_build(runner_for):
    abilities = runner_for("3.14.7t").abilities
    assert abilities.target.release == "3.14.7t"
    assert abilities.names[:2] == ("cold", "warm")
    assert "jit" in abilities.missing


@pytest.mark.skipif(not shutil.which("python3.11-dbg"), reason="needs Debian's python3.11-dbg")
def test_debug_build_by_command():
    abilities = prove(resolve("python3.11-dbg"))
    assert abilities.target.debug
    assert abilities.names == ("cold", "warm")


def test_without_ctypes_cold_falls_to_monitoring_and_the_vm_is_left_out(write):
    blocker = write("raise ImportError('no _ctypes in this build')", "_ctypes.py")
    abilities = prove(resolve("3.14.8", {"PYTHONPATH": str(blocker.parent)}))
    assert abilities.names == ("cold", "warm", "jit")
    assert "monitor" in abilities.engines["cold"].setup
    assert "ctypes" in abilities.missing["vm-plain"]


def test_an_engine_that_does_not_do_its_job_is_left_out():
    abilities = prove(resolve("3.15.1", {"PYTHON_SPECIALIZATION_OFF": "1"}), ["cold", "warm"])
    assert abilities.missing["warm"] == "this build does not specialize"
    with pytest.raises(InputError, match="two engines"):
        abilities.to_compare(["cold", "warm"])


def test_thresholds_are_lowered_on_a_build_that_ignores_the_variables(altered):
    abilities = prove(resolve("3.15.1", altered(NO_VARIABLES)), NATIVE)
    assert abilities.engines["eager-jit"].setup == "hasten-loops-3"


def test_the_type_cache_is_defeated_on_a_build_that_cannot_clear_it(altered):
    env = altered(NO_CLEARING)
    with Runner(prove(resolve("3.15.1", env), NATIVE)) as runner:
        assert "modify-types" in runner.abilities.engines["uncached"].setup
        for engine, printed in {"uncached": b"new\n", "interrupted": b"old\n"}.items():
            assert runner.run(engine, Program(STALE_TYPE_CACHE, 0), Limits()).stdout == printed


def test_a_search_says_what_it_must_do_without(altered, cli):
    env = altered(NO_VARIABLES + NO_CLEARING + NO_CTYPES)
    abilities = prove(resolve("3.15.1", env), NATIVE)
    assert list(abilities.engines) == ["cold", "warm", "jit"]
    assert abilities.left_out(None) == {}
    with pytest.raises(InputError, match=r"no engine 'uncached'; choose from cold, warm, jit$"):
        abilities.choose(["uncached"])
    options = "--target 3.15.1 --engines cold,warm,jit --count 1 --seed 1 --jobs 1 --unguided"
    ran = cli("fuzz", *options.split(), "--no-corpus", "--env", f"PYTHONPATH={env['PYTHONPATH']}")
    assert ran.status == 0
    assert "eager-jit left out: neither a variable nor" in ran.err
    assert "uncached left out: a stale type cache cannot be ruled out" in ran.err


def test_a_fetched_build_for_another_processor_says_why_it_has_no_jit(monkeypatch, altered):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    without = altered("import _opcode; _opcode.get_executor = lambda *_: None")
    assert "only for x86-64" in prove(resolve("3.15.1", without), NATIVE).missing["jit"]


@pytest.mark.parametrize("spec", ["v3.14.8", "python3.14.8", "cpython-3.14.8", "Python 3.14.8"])
def test_versions_are_taken_as_people_write_them(spec):
    assert resolve(spec).release == "3.14.8"


def test_a_command_on_the_path_wins_over_a_version(tmp_path, monkeypatch):
    fetched = resolve("3.14")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert resolve("python3.14") == fetched
    (tmp_path / "python3.14").symlink_to(cache.provide("3.15.1"))
    assert resolve("python3.14").release == "3.15.1"


def test_engines_are_named_in_any_case(cli, write):
    result = fuzzvm.check("for n in range(99): n + 1", target="3.15.1", engines=["COLD", " Warm"])
    assert {"cold", "warm"} <= result.outcomes.keys() and "jit" not in result.outcomes
    assert cli("run", "--target", "3.15.1", "--engine", "VM_Plain", write("print(1)")).out == "1\n"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("/no/such/python", "not a file, a command or a version"),
        ("true", "not CPython"),
        (__file__, "cannot be run"),
        ("3.9", "too old"),
    ],
)
def test_bad_targets_are_named(spec, message):
    with pytest.raises(InputError, match=message):
        resolve(spec)


def test_add_list_and_remove_a_path(cli, tmp_path):
    env = {"FUZZVM_CACHE": str(tmp_path / "cache")}
    assert cli("targets", "add", sys.executable, env=env).status == 0
    [listed] = cli("targets", "--json", env=env).records
    assert listed["path"] == sys.executable
    assert listed["engines"][:2] == ["cold", "warm"]
    assert cli("targets", "remove", sys.executable, env=env).status == 0
    assert cli("targets", env=env).out == ""
    assert cli("targets", "remove", "3.14", env=env).status == 2


def test_concurrent_commands_fetch_a_release_once(cli, cli_process, tmp_path):
    env = {"FUZZVM_CACHE": str(tmp_path / "cache")}
    interrupted = tmp_path / "cache" / "targets" / "3.12.15" / "bin"
    interrupted.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: cli_process("targets", "add", "3.12.15", env=env), range(2)))
    assert [run.status for run in runs] == [0, 0]
    assert sum("Fetching" in run.err for run in runs) == 1
    assert cli("targets", "remove", "3.12", env=env).out == "Removed 3.12.15\n"
    assert not interrupted.parent.exists()
