"""Starts a target's processes, and sees to it that none hangs unnoticed or is left behind."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import psutil

from fuzzvm.errors import InputError

NOTICE_SECONDS = 5.0
PATIENCE_SECONDS = 60.0
"""For a target to start: a sanitized debug build on a busy machine can take a good part of it."""


def start(
    command: Sequence[Any], env: Mapping[str, str], **streams: Any
) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C is for the harness and `kill` finds its children."""
    process = subprocess.Popen(command, env=env, start_new_session=True, **streams)
    forbid_core_dumps(process.pid)
    return process


@contextmanager
def tether(*, with_group: bool = True) -> Iterator[Callable[[], object]]:
    """Yield a `preexec_fn` that has its process killed if ours dies in this block, even by SIGKILL.

    The child tells a shell its number before it starts its command, so at no moment is it unknown.
    The shell then waits for a line that only a live harness sends. Fork servers need none of this,
    as they notice by themselves that their pipe has closed.
    """
    script = 'read child && [ "$child" ] && { read _ || kill -s KILL -- "$1$child"; }'
    keeper = subprocess.Popen(
        ["/bin/sh", "-c", script, "keeper", "-" if with_group else ""],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert keeper.stdin is not None
    pipe = keeper.stdin.fileno()
    try:
        yield lambda: os.write(pipe, b"%d\n" % os.getpid())
    finally:
        keeper.communicate(b"\n")


def run(command: Sequence[Any], env: Mapping[str, str], **streams: Any) -> int:
    """Return the status of a long command. Nothing that it starts outlives it, or this process."""
    with tether() as tie:
        process = start(command, env, stdin=subprocess.DEVNULL, preexec_fn=tie, **streams)
        try:
            return process.wait()
        except KeyboardInterrupt:  # which its own session did not get, and it may have work to save
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGTERM)
            has_ended(process, NOTICE_SECONDS)
            raise
        finally:
            kill(process)


def capture(
    command: Sequence[Any], env: Mapping[str, str], cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    """Like `run`, for a command whose output is wanted."""
    scratch = partial(tempfile.TemporaryFile, "w+", errors="replace")
    with scratch() as stdout, scratch() as stderr:
        status = run(command, env, cwd=cwd, stdout=stdout, stderr=stderr)
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, status, stdout.read(), stderr.read())


def forbid_core_dumps(pid: int) -> None:
    """Linux pipes a core to its handler whatever the limit is, unless that is exactly 1 (core(5)).

    The limit and the filter both pass to children, and across `exec`.
    """
    if sys.platform == "linux":
        try:
            resource.prlimit(pid, resource.RLIMIT_CORE, (1, 1))
        except OSError:  # `ulimit -c 0` cannot be undone, but a dump can be left without memory
            with suppress(OSError):
                Path(f"/proc/{pid}/coredump_filter").write_text("0")


def kill(process: subprocess.Popen[bytes]) -> None:
    """End a process from `start` with its group, and with children that have left the group."""
    if process.returncode is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def has_ended(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def await_answer(path: Path, answers_within: Callable[[float], object]) -> bool:
    """Wait for what a healthy target does at once. Tell the user early if it does not."""
    if answers_within(NOTICE_SECONDS):
        return True
    _say_once(f"{path} is slow to answer: waiting up to {PATIENCE_SECONDS:g} s")
    return bool(answers_within(PATIENCE_SECONDS - NOTICE_SECONDS))


def ask(
    path: Path,
    arguments: Sequence[str],
    env: Mapping[str, str],
    question: bytes = b"",
    *,
    switches: Iterable[tuple[str, str]] = (),
) -> subprocess.CompletedProcess[bytes]:
    """Run a target briefly. Its streams are files, as a child could hold a pipe open for ever.

    The JIT is off unless `switches` say otherwise, so that a bug in it cannot spoil the answer.
    """
    env = {**env, "PYTHON_JIT": "0", **dict(switches)}
    scratch = tempfile.TemporaryFile
    with scratch() as stdin, scratch() as stdout, scratch() as stderr:
        os.pwrite(stdin.fileno(), question, 0)
        streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        with tether() as tie:
            process = start([path, *arguments], env, preexec_fn=tie, **streams)
            try:
                if not await_answer(path, lambda seconds: has_ended(process, seconds)):
                    raise InputError(f"target {path} gave no answer in {PATIENCE_SECONDS:g} s")
            finally:
                kill(process)
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(path, process.returncode, stdout.read(), stderr.read())


@cache
def _say_once(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
