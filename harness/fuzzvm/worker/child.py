"""Forks one child, holds it to its limits, and collects what it wrote."""

import os
import resource
import select
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from fuzzvm.worker.protocol import Ending, Limits

POLL_SECONDS = 0.05
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Remains:
    ending: Ending
    status: int
    report: bytes
    stdout: bytes
    stderr: bytes
    cpu_seconds: float
    peak_memory: int


def scratch_file() -> int:
    """Open a nameless file that survives `exec`, in memory if possible."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("fuzzvm", 0)
    descriptor, path = tempfile.mkstemp()
    os.unlink(path)
    os.set_inheritable(descriptor, True)
    return descriptor


def supervise(body: Callable[[int], int], limits: Limits, harness: tuple[int, int]) -> Remains:
    """Run `body(report_descriptor)` in a fork and exit with its result.

    The clock restarts whenever the report grows. `harness` is the pair of pipes to the harness:
    if the first closes, the child and this process end. Nothing the child started outlives it.
    """
    report, stdout, stderr = files = scratch_file(), scratch_file(), scratch_file()
    alive, alive_writer = os.pipe()  # reads as closed once the child is gone
    os.set_inheritable(alive_writer, True)
    pid = os.fork()
    if pid == 0:
        status = 70
        try:
            os.setpgid(0, 0)
            os.dup2(stdout, 1)
            os.dup2(stderr, 2)
            for descriptor in (*harness, alive, stdout, stderr):
                os.close(descriptor)
            signal.setitimer(signal.ITIMER_PROF, limits.seconds)  # fatal, even inside a trace
            status = body(report)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    os.close(alive_writer)
    with suppress(AttributeError, OSError):  # better than the pipe: it waits until the exit is over
        os.dup2(exited := os.pidfd_open(pid), alive)
        os.close(exited)
    try:
        ending, status, usage = _wait(pid, limits, files, alive, harness[0])
        if max(_size(stdout), _size(stderr)) > limits.output:
            ending = Ending.OUTPUT
        return Remains(
            ending,
            status,
            os.pread(report, _size(report), 0),
            os.pread(stdout, min(_size(stdout), limits.output), 0),
            os.pread(stderr, min(_size(stderr), limits.output), 0),
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss * _RSS_UNIT,
        )
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        for descriptor in (*files, alive):
            os.close(descriptor)


def _wait(
    pid: int, limits: Limits, files: tuple[int, int, int], alive: int, harness: int
) -> tuple[Ending, int, resource.struct_rusage]:
    report, stdout, stderr = files
    watched, pause = [alive, harness], POLL_SECONDS
    reported, deadline = -1, 0.0  # by a clock that stops while the child waits for a core
    exceeded: Ending | None = None
    while True:
        ready = select.select(watched, [], [], pause)[0]
        if harness in ready:
            raise SystemExit
        if alive in ready:  # the child is exiting, or has merely closed the pipe
            watched, pause = [harness], 0.0001
        else:
            pause = min(2 * pause, POLL_SECONDS)
        done, raw_status, usage = os.wait4(pid, os.WNOHANG)
        if done:
            status = os.waitstatus_to_exitcode(raw_status)
            return exceeded or _ending(status), status, usage

        now = time.monotonic() - _queued_seconds(pid)
        if (progress := _size(report) + _size(stdout) * bool(limits.patience)) != reported:
            reported, deadline = progress, now + limits.wall_seconds
        if max(_size(stdout), _size(stderr)) > limits.output:
            exceeded = Ending.OUTPUT
        elif memory_of(pid) > limits.memory:
            exceeded = Ending.MEMORY
        elif now > deadline:
            exceeded = exceeded or Ending.TIME
        if exceeded:
            os.kill(pid, signal.SIGKILL)


def _ending(status: int) -> Ending:
    if status == -signal.SIGPROF:
        return Ending.TIME
    if status == -signal.SIGKILL:  # no bug raises it; the kernel does, when memory runs out
        return Ending.MEMORY
    return Ending.CRASH if status < 0 else Ending.FINISHED


def _size(descriptor: int) -> int:
    return os.fstat(descriptor).st_size


def memory_of(pid: int) -> int:
    """Return a process's resident bytes.

    They are polled because a limit on address space would give the program a MemoryError.
    """
    return _second_number(f"/proc/{pid}/statm") * resource.getpagesize()


def _queued_seconds(pid: int) -> float:
    return _second_number(f"/proc/{pid}/schedstat") / 1e9


def _second_number(path: str) -> int:
    """Return the second number in a file of /proc, or 0 if it cannot be read."""
    try:
        with open(path, "rb") as stream:
            return int(stream.read().split()[1])
    except (OSError, IndexError):
        return 0
