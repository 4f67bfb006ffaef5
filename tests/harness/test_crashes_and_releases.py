"""The experiments on a proved reproducer."""

import os
import shutil
from dataclasses import replace

import pytest

from fuzzvm.causes.crashes import examine_crash
from fuzzvm.causes.releases import affected_releases
from fuzzvm.compare import Blame, Difference, Divergence, Kind, Side
from fuzzvm.targets import Abilities, Runner, cache, resolve
from fuzzvm.targets.engines import STOCK
from fuzzvm.worker.protocol import Limits

SEGFAULT = "import faulthandler\nfaulthandler._sigsegv()\n"

needs_gdb = pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")


def crash_of(spec, source):
    with Runner(Abilities(resolve(spec), {}, {})) as runner:
        return examine_crash(Side(runner, STOCK), source, Limits())


@pytest.fixture
def without_gdb(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == "gdb" else which(name))


@needs_gdb
def test_gdb_gives_the_frames_and_is_confined_too(tmp_path):
    outside = tmp_path / "outside"
    source = f"try:\n    open({str(outside)!r}, 'w')\nexcept OSError:\n    import os; os.abort()"
    crash = crash_of("3.13.16", source)
    assert crash.frames[0].startswith("os_abort")
    assert not outside.exists()


def test_without_gdb_faulthandler_gives_them(without_gdb):
    crash = crash_of("3.15.1", SEGFAULT)
    assert "PyEval_EvalCode" in crash.frames
    assert "_Py_DumpStack" not in crash.frames
    assert crash.assertion is None  # the handler's own "Fatal Python error" is not the crash's
    assert " --enable-optimizations " in crash.configure


def test_a_fatal_error_is_kept(without_gdb):
    crash = crash_of("3.13.16", "import ctypes\nctypes.pythonapi.Py_FatalError(b'lost')")
    assert (crash.assertion, crash.frames) == ("Fatal Python error: lost", ())


@pytest.mark.skipif(not shutil.which("python3.11-dbg"), reason="needs Debian's python3.11-dbg")
def test_a_failed_assertion_is_kept(without_gdb):
    source = "from ctypes import *\npythonapi.PyObject_Call(py_object(len), py_object(1), None)"
    assert "Assertion `PyTuple_Check(args)' failed" in crash_of("python3.11-dbg", source).assertion


@pytest.mark.skipif("FUZZVM_TEST_ASAN" not in os.environ, reason="needs a sanitized build")
def test_a_sanitizer_gives_its_report_and_the_frames():
    source = "import ctypes\nctypes.string_at(id(bytes(1000)), 100)"
    crash = crash_of(os.environ["FUZZVM_TEST_ASAN"], source)
    assert "heap-use-after-free" in crash.sanitizer_report.splitlines()[0]
    assert "freed by thread" in crash.sanitizer_report
    assert any(frame.startswith("PyBytes_FromStringAndSize") for frame in crash.frames)


@pytest.fixture
def releases_of(tmp_path, monkeypatch):
    """Tries a reproducer with a cache that holds only the given releases."""

    def releases_of(source, blame, kind, fetched):
        target = replace(resolve("3.15.1"), release="3.16.0a1+")
        (tmp_path / "targets").mkdir()
        for name in fetched:
            (tmp_path / "targets" / name).symlink_to(cache.provide(name).parent.parent)
        monkeypatch.setenv("FUZZVM_CACHE", str(tmp_path))
        divergence = Divergence(blame, Difference(kind, "", "", "", ""), "cold", "warm")
        with Runner(Abilities(target, {}, {})) as runner:
            found = affected_releases(runner, divergence, source, Limits())
        assert found.pop(target.release) is True
        assert cache.releases() == fetched
        return found

    return releases_of


def test_the_newest_release_of_each_series_is_tried(releases_of, corpus_folder):
    source = (corpus_folder / "gh-132011.py").read_text()
    found = releases_of(source, Blame.SPECIALIZER, Kind.CRASH, ["3.13.2", "3.14.0", "3.14.8"])
    assert found == {"3.13.2": True, "3.14.8": False}


def test_a_release_that_lacks_a_feature_is_left_out(releases_of, corpus_folder):
    source = (corpus_folder / "super-operand-crash.py").read_text()
    source = source.replace("class A:", "import annotationlib\nclass A:")
    found = releases_of(source, Blame.JIT, Kind.CRASH, ["3.13.16", "3.14.8", "3.15.1"])
    assert found == {"3.14.8": False, "3.15.1": True}


def test_a_hang_counts_where_the_jit_is_its_cause(releases_of):
    source = "# /// script\n# [tool.fuzzvm]\n# format = 1\n# env = { PYTHON_JIT = '1' }\n# ///\n"
    source += "import sys\nwhile sys._jit.is_enabled():\n    pass"
    assert releases_of(source, Blame.JIT, Kind.HANG, ["3.13.16", "3.14.8"]) == {"3.14.8": True}


def test_a_pass_says_nothing_of_a_reproducer_that_needs_stress(releases_of):
    source = "# /// script\n# [tool.fuzzvm]\n# format = 1\n# stress = true\n# ///\n"
    assert releases_of(source, Blame.JIT, Kind.RESULT, ["3.14.8"]) == {}


def test_other_releases_run_confined(releases_of, tmp_path):
    source = f"open({str(tmp_path / 'outside')!r}, 'w')"
    assert releases_of(source, Blame.SPECIALIZER, Kind.RESULT, ["3.14.8"]) == {}
    assert not (tmp_path / "outside").exists()
