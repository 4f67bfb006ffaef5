"""What a worker process does: search a batch or confirm a suspect, on fork servers of its own."""

import gc
import os
import pickle
import sys
import threading
import time
import traceback
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from fuzzvm.campaign.marked import lines_of
from fuzzvm.campaign.plan import Plan
from fuzzvm.campaign.search import Batch, Order, search
from fuzzvm.causes import Finding, Rejection, Repeat, Suspect, confirm
from fuzzvm.errors import HarnessError
from fuzzvm.targets import Runner

_ALLOCATIONS_PER_COLLECTION = 50_000  # a task makes very many tuples, and hardly any cycles

Task = Order | Suspect
"""Programs to search, or one to confirm."""


@dataclass(frozen=True)
class Failure:
    reason: str
    attempted: bool = True
    """False if the task never began, and so cannot be to blame."""


Result = Batch | Finding | Repeat | Rejection | Failure


@dataclass(frozen=True)
class TaskResult:
    result: Result
    cpu_seconds: float = 0.0


def serve() -> None:
    """Read a plan from stdin, then answer each task on stdout."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()
    plan: Plan = inbox.get()
    gc.freeze()  # the plan is large, and stays
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    runner = Runner(plan.abilities)
    accounted = 0.0
    while True:
        result = _perform(runner, plan, *inbox.get())
        before, accounted = accounted, cpu_seconds(runner)
        try:
            replies.write(pickle.dumps(TaskResult(result, accounted - before)))
            replies.flush()
        except BrokenPipeError:
            os._exit(0)


def cpu_seconds(runner: Runner) -> float:
    """Of this process and all that it has started."""
    ended = os.times()
    of_children = ended.children_user + ended.children_system + runner.cpu_seconds_of_running
    return time.process_time() + of_children


def _listen(inbox: SimpleQueue[Any]) -> None:
    """On a thread of its own, so that the coordinator's end is noticed in the midst of a task."""
    try:
        while True:
            inbox.put(pickle.load(sys.stdin.buffer))
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)
    except Exception:
        traceback.print_exc()
        os._exit(1)


def _perform(runner: Runner, plan: Plan, task: Task, settled: frozenset[str]) -> Result:
    try:
        if not isinstance(task, Suspect):
            batch = search(runner, plan, task)
            # The coordinator takes a listed region for no news, so that has to be shown by now.
            batch.suspects = [plan.corpus.vetted(runner, each) for each in batch.suspects]
            return batch
        verdict = confirm(
            runner,
            task,
            plan.engines,
            plan.limits,
            minimize=plan.minimize,
            settled=settled,
            corpus=plan.corpus,
        )
        if isinstance(verdict, Finding) and verdict.introduced:
            lines = lines_of(runner, plan, verdict.reproducer.text, verdict.divergence.blame)
            return replace(verdict, changed_lines=lines)
        return verdict
    except (HarnessError, OSError) as error:
        return Failure(str(error))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[-3:]
        places = ", ".join(f"{Path(each.filename).name}:{each.lineno}" for each in frames)
        return Failure(f"{error!r} at {places}")
