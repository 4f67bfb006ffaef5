"""A lane is a process with fork servers of its own, which does one task at a time."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait

from fuzzvm.campaign.search import Batch, Plan, search
from fuzzvm.targets import Runner
from fuzzvm.triage import Finding, Rejection, Repeat, Suspect, confirm

Task = range | Suspect
"""Programs to search, or one to confirm."""


@dataclass(frozen=True)
class Done:
    result: Batch | Finding | Repeat | Rejection
    cpu_seconds: float


class Lanes:
    def __init__(self, plan: Plan, count: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._lifeline, self._our_end = context.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(count, context, _open_lane, (plan, self._lifeline))

    def submit(self, task: Task, settled: frozenset[str]) -> Future[Done]:
        """`settled` holds the signatures that need no more reproducers."""
        # A new lane inherits the mask, so that Ctrl-C cannot catch it before it is set up.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return self._pool.submit(_perform, task, settled)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def close(self) -> None:
        """End the lanes at once, whatever they are doing."""
        self._our_end.close()
        self._pool.shutdown(cancel_futures=True)
        self._lifeline.close()


class _Lane:
    current: "_Lane"

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._runner = Runner(plan.abilities)
        self._accounted = 0.0

    def perform(self, task: Task, settled: frozenset[str]) -> Done:
        plan = self._plan
        result: Batch | Finding | Repeat | Rejection
        if isinstance(task, range):
            result = search(self._runner, plan, task)
        else:
            result = confirm(
                self._runner,
                task,
                plan.engines,
                plan.limits,
                minimize=plan.minimize,
                settled=settled,
            )
        ended = os.times()  # counts the parsers of past minimizations
        used = time.process_time() + ended.children_user + ended.children_system
        before, self._accounted = self._accounted, used + self._runner.cpu_seconds
        return Done(result, self._accounted - before)


def _open_lane(plan: Plan, lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    _Lane.current = _Lane(plan)

    def follow_coordinator() -> None:
        wait([lifeline])  # closes however the coordinator ends; our servers follow us likewise
        os._exit(0)

    threading.Thread(target=follow_coordinator, daemon=True).start()


def _perform(task: Task, settled: frozenset[str]) -> Done:
    return _Lane.current.perform(task, settled)
