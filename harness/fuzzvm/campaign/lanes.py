"""The coordinator's end of its lanes: processes that each do one task at a time."""

import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol

import psutil

from fuzzvm.campaign.search import Plan
from fuzzvm.campaign.tasks import Done, Failure, Task

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from fuzzvm.campaign.tasks import serve; serve()"


class Lanes(Protocol):
    """Where a campaign's tasks run: on this machine, or on a cluster."""

    def width(self) -> int:
        """How many tasks can run at once, as of now."""

    def submit(self, task: Task, settled: frozenset[str]) -> Future[Done]:
        """`settled` holds the signatures that need no more reproducers."""

    def close(self) -> float:
        """End all tasks at once. Return the CPU-seconds that are known to have gone into them."""


class LocalLanes:
    """Starts lanes as they are needed, also in place of one that has died."""

    def __init__(self, plan: Plan, count: int) -> None:
        self._plan = plan
        self._count = count
        self._threads = ThreadPoolExecutor(count)
        self._lock = threading.Lock()
        self._idle: list[_Lane] = []
        self._open: set[_Lane] = set()
        self._closed = False

    def width(self) -> int:
        return self._count

    def submit(self, task: Task, settled: frozenset[str]) -> Future[Done]:
        return self._threads.submit(self._perform, task, settled)

    def close(self) -> float:
        with self._lock:
            self._closed = True
            cpu_seconds = sum(lane.unreported_cpu_seconds() for lane in self._open)
            for lane in self._open:
                lane.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._open:
            self._open.pop().close()
        return cpu_seconds

    def _perform(self, task: Task, settled: frozenset[str]) -> Done:
        with self._lock:
            if self._closed:
                return Done(Failure("the campaign has ended"))
            lane = self._idle.pop() if self._idle else _Lane(self._plan)
            self._open.add(lane)
        done = lane.perform(task, settled)
        with self._lock:
            if isinstance(done.result, Failure):
                self._open.remove(lane)
                lane.close()
            else:
                self._idle.append(lane)
        return done


class _Lane:
    """It ends when its stdin closes, however we end. Its fork servers follow it likewise."""

    def __init__(self, plan: Plan) -> None:
        self._unsent: list[object] = [plan]
        self._reported = 0.0
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOT, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the coordinator to handle
        )

    def perform(self, task: Task, settled: frozenset[str]) -> Done:
        assert self._process.stdin is not None and self._process.stdout is not None
        messages, self._unsent = [*self._unsent, (task, settled)], []
        try:
            self._process.stdin.write(b"".join(map(pickle.dumps, messages)))
            self._process.stdin.flush()
            done: Done = pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return Done(Failure(f"its lane died with status {self._process.wait()}"))
        self._reported += done.cpu_seconds
        return done

    def unreported_cpu_seconds(self) -> float:
        used = 0.0
        for process in _tree(self._process.pid):
            with suppress(psutil.Error):
                used += sum(process.cpu_times()[:4])  # with the children that it has waited for
        return max(used - self._reported, 0.0)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(BrokenPipeError), self._process:
            pass  # closes the pipes, and waits


def resident_bytes() -> int:
    """Of this process and all below it."""
    total = 0
    for process in _tree(None):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _tree(pid: int | None) -> list[psutil.Process]:
    try:
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []
