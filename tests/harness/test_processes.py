"""Targets that hang, dump core or are sanitized."""

import os
import resource
import sys
from contextlib import closing, suppress
from dataclasses import replace

import psutil
import pytest

from fuzzvm import InputError
from fuzzvm.inputs.source import require_syntax
from fuzzvm.targets import Runner, engines, processes, prove, resolve, sanitizers
from fuzzvm.targets.connection import Connection, WorkerDied
from fuzzvm.worker.protocol import Ending, Job, Limits, Program, Script

SANITIZED = os.environ.get("FUZZVM_TEST_ASAN")


def start_a_server(target):
    with closing(Connection(target, engines.warm())) as connection:
        connection.run(Job((Program("", 0),), Limits()))


@pytest.mark.parametrize(
    "wait_for",
    [
        lambda target: resolve(str(target.path)),
        lambda target: require_syntax(target, "script.py", b""),
        start_a_server,
    ],
)
def test_a_target_that_hangs_is_told_of_and_leaves_nothing(write, monkeypatch, capsys, wait_for):
    path = write('#!/bin/sh\n(sleep 600 & echo $! >"$0.child")\nsleep 600\n', "python")
    path.chmod(0o755)
    target = replace(resolve("3.15.1"), path=path)
    monkeypatch.setattr(processes, "NOTICE_SECONDS", 0.5)
    monkeypatch.setattr(processes, "PATIENCE_SECONDS", 1.5)
    with pytest.raises((InputError, WorkerDied), match="gave no answer"):
        wait_for(target)
    assert f"{path} is slow to answer" in capsys.readouterr().err
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(path.with_suffix(".child").read_text()))
        psutil.wait_procs([child], 1)
        assert child.status() == psutil.STATUS_ZOMBIE


@pytest.mark.skipif(sys.platform != "linux", reason="the limit of 1 is Linux's")
@pytest.mark.skipif(not resource.getrlimit(resource.RLIMIT_CORE)[1], reason="it cannot be raised")
def test_every_kind_of_run_has_the_limit_that_stops_a_piped_core_dump(runner, write, cli):
    source = "import resource; print(resource.getrlimit(resource.RLIMIT_CORE))"
    path = write(source)
    for subject in (Program(source, 0), Script(str(path))):
        assert runner.run("warm", subject, Limits()).stdout == b"(1, 1)\n"
    assert cli("run", "--target", "3.15.1", "--engine", "warm", path).out == "(1, 1)\n"


def test_a_user_s_sanitizer_options_stay_and_ours_win(monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "redzone=32:detect_leaks=1")
    env = resolve("3.15.1", {"ASAN_OPTIONS": "symbolize=0"}).environment()
    options = dict(each.split("=") for each in env["ASAN_OPTIONS"].split(":"))
    assert (options["redzone"], options["symbolize"], options["detect_leaks"]) == ("32", "0", "0")
    for name in ("ASAN", "UBSAN", "MSAN", "TSAN"):
        assert "halt_on_error=1:abort_on_error=1" in env[f"{name}_OPTIONS"]


def test_a_reproducer_gets_the_options_of_its_build_alone():
    needed = sanitizers.for_reproducers("-O1 -fsanitize=address,undefined", {})
    assert list(needed) == ["ASAN_OPTIONS", "UBSAN_OPTIONS"]
    assert sanitizers.for_reproducers("-fsanitize=address,undefined", needed) == needed
    assert resolve("3.15.1").env == ()


@pytest.mark.skipif(not SANITIZED, reason="set FUZZVM_TEST_ASAN to a build with AddressSanitizer")
def test_a_sanitizer_s_report_is_a_crash_and_its_absence_is_none(write):
    misuse = "import ctypes; size = 999; ctypes.string_at(id(bytes(size)), size)"
    target = resolve(SANITIZED)
    assert "abort_on_error=1" in dict(target.env)["ASAN_OPTIONS"]
    with Runner(prove(target, engines.NATIVE)) as runner:
        for subject in (Program(misuse, 0), Script(str(write(misuse)))):
            outcome = runner.run("warm", subject, Limits())
            assert outcome.ending is Ending.CRASH and b"heap-use-after-free" in outcome.stderr
        healthy = runner.run("warm", Script(str(write("pass"))), Limits(confined=True))
        assert (healthy.ending, healthy.status, healthy.stderr) == (Ending.FINISHED, 0, b"")
        hungry = Program("kept = []\nwhile True: kept.append(b'x' * 10**7)", 0)
        assert runner.run("warm", hungry, Limits(memory=400 << 20)).ending is Ending.MEMORY
