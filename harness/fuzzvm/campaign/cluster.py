"""Worker processes on a Dask cluster, one for each thread. Needs the extra `cluster`."""

import logging
import pickle
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import distributed
from distributed.comm.addressing import get_address_host_port

from fuzzvm.campaign import node
from fuzzvm.campaign.plan import Plan
from fuzzvm.campaign.tasks import Failure, Task, TaskResult
from fuzzvm.errors import HarnessError, InputError

_ANSWER_SECONDS = 10
_RECOUNT_SECONDS = 1.0
_PATIENCE_SECONDS = 300.0  # with no node to run on
_MAX_TASKS = 16_384


class ClusterPool:
    """Dask runs a lost worker's tasks elsewhere, and gives one result for each."""

    def __init__(self, address: str, plan: Plan, target: str, note: Callable[[str], None]) -> None:
        """Each node resolves `target` for itself. `note` is told when the nodes change."""
        for name in ("distributed", "distributed.client"):  # we say what is wrong, in one line
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._address = address
        self._note = note
        self._campaign = secrets.token_hex(8)
        connect: Any = distributed.Client  # it has few annotations
        if not _is_address(address):
            raise InputError(f"--cluster {address!r} is not an address such as tcp://host:8786")
        try:
            self._client = connect(address, timeout=_ANSWER_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        # As a task, not as scattered data: that is sent to each node once, and survives its loss.
        setup = pickle.dumps(node.Setup(plan, target, version("fuzzvm")))
        self._setup = self._client.submit(bytes, setup, pure=False)
        self._waiters = ThreadPoolExecutor(_MAX_TASKS)
        self._lock = threading.Lock()
        self._load: Counter[str | None] = Counter()
        self._threads: dict[str, int] | None = None  # by node, without those refused
        self._refused: dict[str, str] = {}
        self._has_worked = False
        self._counted = self._had_nodes = time.monotonic()
        self._closed = threading.Event()

    def size(self) -> int:
        if self._threads is None or time.monotonic() > self._counted + _RECOUNT_SECONDS:
            self._count_nodes()
        return sum(self._usable().values())

    def submit(self, task: Task, settled: frozenset[str]) -> Future[TaskResult]:
        with self._lock:
            threads = self._usable()
            chosen = min(threads, key=lambda each: self._load[each] / threads[each], default=None)
            self._load[chosen] += 1
        return self._waiters.submit(self._perform, chosen, pickle.dumps((task, settled)))

    def close(self) -> float:
        self._closed.set()
        cpu_seconds = 0.0
        with suppress(Exception):  # the scheduler, or a node, may be gone
            self._client.cancel([self._setup])  # and with it every task
            answers = self._client.run(
                node.release, self._campaign, on_error="ignore", callback_timeout=_ANSWER_SECONDS
            )
            cpu_seconds = sum(answers.values())
        with suppress(OSError):
            self._client.close()
        self._waiters.shutdown(wait=False, cancel_futures=True)
        return cpu_seconds

    def _usable(self) -> dict[str, int]:
        return {each: n for each, n in (self._threads or {}).items() if each not in self._refused}

    def _count_nodes(self) -> None:
        try:
            if self._client.status != "running":
                raise ConnectionError
            present = self._client.nthreads(callback_timeout=3 * _ANSWER_SECONDS)
        except OSError:
            raise HarnessError(f"the Dask scheduler at {self._address} is gone") from None
        before, self._threads = self._threads, present
        self._counted = time.monotonic()
        if usable := self._usable():
            self._had_nodes = self._counted
        elif present and not self._has_worked:
            raise HarnessError(f"every node of {self._address} is refused")
        elif self._counted > self._had_nodes + _PATIENCE_SECONDS:
            raise HarnessError(f"{self._address} has had no node for {_PATIENCE_SECONDS:.0f} s")
        if present != before:
            state = f"nodes {len(usable)}, worker processes {sum(usable.values())}"
            self._note(f"cluster: {state if usable else 'waiting for a node'}")

    def _perform(self, chosen: str | None, work: bytes) -> TaskResult:
        result: TaskResult | node.Refusal
        try:
            result = self._client.submit(
                node.perform,
                self._campaign,
                self._setup,
                work,
                pure=False,
                workers=chosen,
                allow_other_workers=chosen is not None,
            ).result()
        except Exception as error:  # of Dask, or of a node that cannot even import us
            reason = repr(error).partition("\n")[0]
            result = TaskResult(Failure(reason, attempted=self._client.status == "running"))
            if isinstance(error, ImportError) and chosen:
                result = node.Refusal(chosen, reason)
        with self._lock:
            self._load[chosen] -= 1
            if isinstance(result, node.Refusal) and result.address not in self._refused:
                self._refused[result.address] = result.reason
                self._note(f"node {result.address} refused: {result.reason}")
        if isinstance(result, node.Refusal):
            result = TaskResult(Failure(result.reason, attempted=False))
        if isinstance(result.result, Failure):
            self._closed.wait(_RECOUNT_SECONDS)  # the next attempt should know of the change
        else:
            self._has_worked = True
        return result


def _is_address(address: str) -> bool:
    """Given anything else, Dask hangs, or starts a cluster of its own."""
    try:
        host, port = get_address_host_port(address)
    except ValueError:
        return False
    return bool(host) and 0 < port < 2**16
