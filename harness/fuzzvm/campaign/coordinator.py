"""Hands out batches and suspects to the lanes, and takes in what comes of them."""

import math
import os
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzvm.campaign import programs
from fuzzvm.campaign.backlog import Backlog
from fuzzvm.campaign.folder import read_guide, searched
from fuzzvm.campaign.guide import Guide
from fuzzvm.campaign.journal import VARIANTS, Journal
from fuzzvm.campaign.lanes import Lanes
from fuzzvm.campaign.numbers import Shard
from fuzzvm.campaign.records import Ending, StoredFinding
from fuzzvm.campaign.search import Batch, Plan
from fuzzvm.campaign.store import Store
from fuzzvm.campaign.tally import Tally
from fuzzvm.campaign.tasks import Done, Failure, Task
from fuzzvm.causes import Finding, Rejection, Repeat, Suspect
from fuzzvm.errors import HarnessError

BATCH_SIZE = 200  # as many as share a fork in the worker

_FIRST_BATCH_SIZE = 25  # so that a short run on a slow target finishes some
_VARIANT_SHARE = 0.25
_POLL_SECONDS = 0.25
_SAVE_SECONDS = 2.0
_GUIDE_SAVE_SECONDS = 30.0
_SAVING_SHARE = 0.02  # of the time, at most: lanes may be waiting
_GRACE_SECONDS = 10.0  # for confirming the suspects that are left when time is up
_ATTEMPTS = 3  # at one task
_FAILURES_IN_A_ROW = 3  # tasks given up, before the run is


@dataclass(frozen=True)
class _Attempt:
    task: Task
    number: int = 1


class Campaign:
    def __init__(
        self,
        plan: Plan,
        store: Store,
        known: Collection[str],
        on_finding: Callable[[StoredFinding, Path], None],
        on_progress: Callable[[Tally], None],
        *,
        shard: Shard | None = None,
        left_out: Mapping[str, str] | None = None,
        keep_in: Path | None = None,
    ) -> None:
        """`known` holds the corpus's signatures. `on_finding` is also given the reproducer.

        `keep_in` is a folder for the source of every program.
        """
        shard = shard or store.shard
        self._backlog = Backlog(recheck=plan.minimize)
        self.tally = Tally(engines=Counter(dict.fromkeys(plan.engines, 0)))
        self.tally.unconfirmed = self._backlog.unconfirmed
        self._plan = plan
        self._store = store
        self._on_progress = on_progress
        self._keep_in = keep_in
        self._journal = Journal(plan, store, self.tally, shard, known, left_out or {}, on_finding)
        self._guide = Guide(plan, read_guide(store.folder))
        self._earlier = searched(store.runs.values(), plan.seed)
        self._next = shard.start
        self._size = _FIRST_BATCH_SIZE
        self._wanted = math.inf  # programs yet to be handed out
        self._running: dict[Future[Done], _Attempt] = {}
        self._queue: deque[_Attempt] = deque()
        """What an earlier run, or a lane that died, has left undone."""
        self._failures_in_a_row = 0
        self._own_cpu_seconds = 0.0
        proofs = os.times()
        self.tally.cpu_seconds = proofs.children_user + proofs.children_system

        if shard.number == 1:
            numbers = store.waiting_numbers.get(plan.seed, ())
            self._queue.extend(_Attempt(range(n, n + 1)) for n in numbers)
        for finding in self._journal.confirmed():
            for sort in (finding.signature, *finding.aliases):
                self._backlog.learn(sort, finding.signature)
        for suspect in self._journal.inherited():
            self._backlog.add(suspect)

    def interrupt(self) -> None:
        """Make `run` save and return in a moment. Safe in a signal handler."""
        self.tally.interrupted = True

    def run(self, lanes: Lanes, seconds: float | None, count: int | None) -> Tally:
        """Closes the lanes. A run that fails says why in the tally's `failures`."""
        tally, ending = self.tally, Ending.FAILED
        self._wanted = count or math.inf
        try:
            self._drive(lanes, time.monotonic() + (seconds or math.inf))
            if not tally.failures:
                ending = Ending.INTERRUPTED if tally.interrupted else Ending.FINISHED
        except HarnessError as error:
            tally.failures.append(str(error))
        finally:
            self._close(lanes)
            try:
                self._save(ending)
                self._save_guide()
            except HarnessError as error:
                tally.failures.append(str(error))
        tally.waiting = sum(1 for _ in self._backlog.unfinished())
        return tally

    def _close(self, lanes: Lanes) -> None:
        """What is cut short at the end is most often a confirmation, and counts as one."""
        cut = [each.task for future, each in self._running.items() if future.running()]
        used = lanes.close()
        self.tally.cpu_seconds += used
        if cut and all(isinstance(task, Suspect) for task in cut):
            self.tally.confirming_cpu_seconds += used

    def _drive(self, lanes: Lanes, deadline: float) -> None:
        self._save()  # a folder that cannot be written is told of before any work is done
        chores = _Chore(self._save, _SAVE_SECONDS), _Chore(self._save_guide, _GUIDE_SAVE_SECONDS)
        while not self.tally.interrupted and time.monotonic() < deadline + _GRACE_SECONDS:
            self._fill(lanes, deadline)  # before all else, so that no lane waits for the disk
            if not self._running:
                return
            self._count_own_cpu()
            self._journal.tick()
            self._on_progress(self.tally)
            for chore in chores:
                chore.do_if_due()
            finished = wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done
            for future in [each for each in self._running if each in finished]:
                self._take(self._running.pop(future), future.result())

    def _fill(self, lanes: Lanes, deadline: float) -> None:
        width = lanes.width()
        while len(self._running) < width + 1 + width // 2:  # spares, for lanes that finish at once
            searching = self._wanted > 0 and time.monotonic() < deadline
            if self._queue:
                attempt = self._queue.popleft()
            elif task := self._next_task(width, searching):
                attempt = _Attempt(task)
            else:
                return
            settled = self._settled() if isinstance(attempt.task, Suspect) else frozenset()
            self._running[lanes.submit(attempt.task, settled)] = attempt

    def _next_task(self, width: int, searching: bool) -> Task | None:
        # CPU time is known only afterwards, so half of the lanes at most are taken on trust.
        confirming = sum(isinstance(each.task, Suspect) for each in self._running.values())
        free = not searching or 2 * confirming < width
        if free and (suspect := self._backlog.take(self._share(), searching=searching)):
            return suspect
        if not searching:
            return None
        indices = self._earlier.gap(self._next, int(min(self._size, self._wanted)))
        largest = BATCH_SIZE // 2 if self._plan.scouting_engines else BATCH_SIZE
        self._next, self._size = indices.stop, min(2 * self._size, largest)
        self._wanted -= len(indices)
        return self._guide.order(indices)

    def _settled(self) -> frozenset[str]:
        """The causes that need no reproducer now. Variants are for when there is time to spare."""
        spare = not self._backlog.is_behind and self._share() <= _VARIANT_SHARE
        stored = self._journal.confirmed()
        return frozenset(
            each.signature for each in stored if not spare or each.variants >= VARIANTS
        )

    def _share(self) -> float:
        return self.tally.confirming_cpu_seconds / (self.tally.cpu_seconds or 1)

    def _take(self, attempt: _Attempt, done: Done) -> None:
        result = done.result
        self.tally.cpu_seconds += done.cpu_seconds
        if isinstance(attempt.task, Suspect):
            self.tally.confirming_cpu_seconds += done.cpu_seconds
        if isinstance(result, Failure):
            self._take_failure(attempt, result)
            return
        self._failures_in_a_row = 0
        if isinstance(result, Batch):
            self._take_batch(result)
        else:
            self._take_verdict(result)
        self._count_hits()

    def _take_batch(self, batch: Batch) -> None:
        self.tally.confirming_cpu_seconds += batch.minimizing_cpu_seconds
        if batch.indices.start in self._earlier:  # run again only to recover a waiting suspect
            numbers, seed = self._store.waiting_numbers, self._plan.seed
            numbers[seed] = tuple(n for n in numbers[seed] if n not in batch.indices)
        else:
            if self._keep_in:
                programs.keep(self._keep_in, self._plan.seed, batch)
            self.tally.count(batch)
            self._guide.learn(batch)
        for suspect in batch.suspects:
            self._backlog.add(suspect)

    def _take_verdict(self, result: Finding | Repeat | Rejection) -> None:
        if isinstance(result, Rejection):
            self._backlog.settle(result.suspect, None)
            return
        signature = result.cause.signature if isinstance(result, Finding) else result.signature
        if isinstance(result, Finding) and self._journal.record(result):
            self._backlog.hits[signature] -= 1  # it is stored with this hit, and is settled below
        self._store.add_alias(signature, result.suspect.signature)
        self._backlog.settle(result.suspect, signature)

    def _take_failure(self, attempt: _Attempt, failure: Failure) -> None:
        task = attempt.task
        if not failure.attempted or attempt.number < _ATTEMPTS:
            self._queue.append(replace(attempt, number=attempt.number + failure.attempted))
            return
        if isinstance(task, Suspect):
            path = self._store.set_aside(f"{task.seed}-{task.index}", task.source.encode())
            work = f"confirming {path}"
            self._backlog.settle(task, None)
        else:
            indices = task if isinstance(task, range) else task.indices
            work = f"searching programs {indices[0]} to {indices[-1]}"
        problem = f"{work} failed {_ATTEMPTS} times: {failure.reason}"
        self._failures_in_a_row += 1
        if self._failures_in_a_row == _FAILURES_IN_A_ROW:
            raise HarnessError(problem)
        self.tally.failures.append(problem)

    def _count_hits(self) -> None:
        while self._backlog.hits:
            self._journal.count_hits(*self._backlog.hits.popitem())

    def _count_own_cpu(self) -> None:
        before, self._own_cpu_seconds = self._own_cpu_seconds, time.process_time()
        self.tally.cpu_seconds += self._own_cpu_seconds - before

    def _save(self, ending: Ending = Ending.UNFINISHED) -> None:
        self._count_hits()
        self._count_own_cpu()
        self._journal.save(self._backlog.unfinished(), ending)

    def _save_guide(self) -> None:
        if self._plan.guided:
            self._store.save_guide(self._guide.state())


class _Chore:
    """Done every so often, and less often if it is slow."""

    def __init__(self, action: Callable[[], None], seconds: float) -> None:
        self._action = action
        self._seconds = seconds
        self._due = time.monotonic() + seconds

    def do_if_due(self) -> None:
        if (began := time.monotonic()) >= self._due:
            self._action()
            took = time.monotonic() - began
            self._due = began + max(self._seconds, took / _SAVING_SHARE)
