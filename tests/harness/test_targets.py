import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fuzzvm import InputError
from fuzzvm.targets import prove, resolve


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


def test_concurrent_commands_fetch_a_release_once(cli, tmp_path):
    env = {"FUZZVM_CACHE": str(tmp_path / "cache")}
    interrupted = tmp_path / "cache" / "targets" / "3.12.15" / "bin"
    interrupted.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: cli("targets", "add", "3.12.15", env=env), range(2)))
    assert [run.status for run in runs] == [0, 0]
    assert sum("Fetching" in run.err for run in runs) == 1
    assert cli("targets", "remove", "3.12", env=env).out == "Removed 3.12.15\n"
    assert not interrupted.parent.exists()
