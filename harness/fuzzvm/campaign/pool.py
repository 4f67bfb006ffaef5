"""A campaign's worker processes, as the coordinator sees them. Each does one task at a time."""

import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol

import psutil

from fuzzvm.campaign.plan import Plan
from fuzzvm.campaign.tasks import Failure, Task, TaskResult

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from fuzzvm.campaign.tasks import serve; serve()"


class Pool(Protocol):
    """Where a campaign's tasks run: on this machine, or on a cluster."""

    def size(self) -> int:
        """How many tasks can run at once, as of now."""

    def submit(self, task: Task, settled: frozenset[str]) -> Future[TaskResult]:
        """`settled` holds the signatures that need no more reproducers."""

    def close(self) -> float:
        """End all tasks at once. Return the CPU-seconds that are known to have gone into them."""


class LocalPool:
    """Starts worker processes as they are needed, also in place of one that has died."""

    def __init__(self, plan: Plan, count: int) -> None:
        self._plan = plan
        self._count = count
        self._threads = ThreadPoolExecutor(count)
        self._lock = threading.Lock()
        self._idle: list[_WorkerProcess] = []
        self._open: set[_WorkerProcess] = set()
        self._closed = False

    def size(self) -> int:
        return self._count

    def submit(self, task: Task, settled: frozenset[str]) -> Future[TaskResult]:
        return self._threads.submit(self._perform, task, settled)

    def close(self) -> float:
        with self._lock:
            self._closed = True
            cpu_seconds = sum(worker.unreported_cpu_seconds() for worker in self._open)
            for worker in self._open:
                worker.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._open:
            self._open.pop().close()
        return cpu_seconds

    def _perform(self, task: Task, settled: frozenset[str]) -> TaskResult:
        with self._lock:
            if self._closed:
                return TaskResult(Failure("the campaign has ended"))
            worker = self._idle.pop() if self._idle else _WorkerProcess(self._plan)
            self._open.add(worker)
        done = worker.perform(task, settled)
        with self._lock:
            if isinstance(done.result, Failure):
                self._open.remove(worker)
                worker.close()
            else:
                self._idle.append(worker)
        return done


class _WorkerProcess:
    """Ends when its stdin closes, so it cannot outlive us. Its fork servers follow it likewise."""

    def __init__(self, plan: Plan) -> None:
        self._unsent: list[object] = [plan]
        self._reported = 0.0
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOT, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the coordinator to handle
        )

    def perform(self, task: Task, settled: frozenset[str]) -> TaskResult:
        assert self._process.stdin is not None and self._process.stdout is not None
        messages, self._unsent = [*self._unsent, (task, settled)], []
        try:
            self._process.stdin.write(b"".join(map(pickle.dumps, messages)))
            self._process.stdin.flush()
            done: TaskResult = pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return TaskResult(
                Failure(f"its worker process died with status {self._process.wait()}")
            )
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
    """The memory of this process and all its descendants."""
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
