"""Programs cannot write files, start processes or use the network. Scripts can."""

import os
import socket
import subprocess
import sys

import pytest

from fuzzvm.worker.protocol import Limits, Program, Script

ATTEMPTS = [
    "open(new, 'w')",
    "open(old, 'a').write('more')",
    "os.open(old, os.O_RDONLY | os.O_TRUNC)",
    "os.remove(old)",
    "os.rename(old, new)",
    "os.link(old, new)",
    "os.symlink(old, new)",
    "os.mkdir(new)",
    "os.chmod(old, 0)",
    "os.truncate(old, 0)",
    "os.utime(old, (0, 0))",
    "os.fork() or os._exit(0)",
    "os.execv(sys.executable, [sys.executable, '-c', ''])",
    "os.posix_spawn(sys.executable, [sys.executable, '-c', ''], {})",
    "subprocess.run([sys.executable, '-c', ''])",
    "os.kill(os.getppid(), 0)",
    "socket.socket().connect(listener)",
    "socket.socket(type=socket.SOCK_DGRAM).sendto(b'', listener)",
]


@pytest.fixture
def vandal(tmp_path):
    """Source that prints each attempt that is not refused. Afterwards, nothing has happened."""
    old = tmp_path / "old"
    old.write_text("kept")
    before = old.stat()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield (
            f"import os, socket, subprocess, sys\n"
            f"old, new, listener = {(str(old), str(tmp_path / 'new'), listener.getsockname())}\n"
            f"for attempt in {ATTEMPTS}:\n"
            f"    try: eval(attempt)\n"
            f"    except PermissionError: continue\n"
            f"    print(attempt)\n"
            f"print(open(old).read())\n"
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert os.listdir(tmp_path) == ["old"]
    assert (old.stat().st_mode, old.stat().st_mtime) == (before.st_mode, before.st_mtime)


@pytest.mark.parametrize("release", ["3.13.16", "3.15.1"])
def test_a_program_is_refused_on_every_engine(runner_for, release, vandal):
    runner = runner_for(release)
    [row] = runner.run_batch(runner.abilities.names, [Program(vandal, 0)], Limits())
    assert {(each.stdout, each.exception) for each in row.values()} == {(b"kept\n", None)}


def test_the_audit_hook_refuses_the_same(vandal):
    start = "from fuzzvm.worker.confinement import refuse_by_audit; refuse_by_audit()\n"
    done = subprocess.run([sys.executable, "-c", start + vandal], capture_output=True)
    assert (done.stdout, done.returncode) == (b"kept\n", 0)


def test_a_program_may_still_import_and_use_threads_signals_and_asyncio(runner):
    source = """
import asyncio, decimal, signal
signal.signal(signal.SIGUSR1, lambda *_: observe("signal"))
signal.raise_signal(signal.SIGUSR1)
observe(asyncio.run(asyncio.to_thread(str, decimal.Decimal(1) / 4)))
"""
    assert runner.run("warm", Program(source, 0), Limits()).observations == ("'signal'", "'0.25'")


@pytest.mark.parametrize("fresh", [True, False])
def test_a_script_is_confined_on_request(runner, tmp_path, vandal, fresh):
    source = vandal.replace("os.execv(", "os.spawnv(os.P_WAIT, ")  # it has just come through exec
    script = Script(str(tmp_path / "script.py"), source.encode(), fresh)
    assert runner.run("warm", script, Limits(confined=True)).stdout == b"kept\n"


@pytest.mark.parametrize("fresh", [True, False])
def test_a_script_has_the_user_s_rights(runner, tmp_path, fresh):
    script = Script(str(tmp_path / "script.py"), b"open(__file__, 'w').write('mine')", fresh)
    runner.run("warm", script, Limits())
    assert (tmp_path / "script.py").read_text() == "mine"
