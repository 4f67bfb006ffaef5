"""Hands out batches and suspects to the worker processes, and takes in their results."""

import math
import os
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzvm.campaign import programs
from fuzzvm.campaign.backlog import MOST_WAITING, SECOND_LOOK_SHARE, Backlog
from fuzzvm.campaign.folder import read_guide
from fuzzvm.campaign.guide import Guide
from fuzzvm.campaign.numbers import first_gap
from fuzzvm.campaign.pool import Pool
from fuzzvm.campaign.recorder import AGAIN, VARIANTS, Recorder
from fuzzvm.campaign.records import Ending
from fuzzvm.campaign.search import Batch
from fuzzvm.campaign.suspects import OLD
from fuzzvm.campaign.tasks import Failure, Task, TaskResult
from fuzzvm.causes import Finding, Rejection, Repeat, Suspect
from fuzzvm.errors import HarnessError

BATCH_SIZE = 200  # as many as share a fork in the worker

_FIRST_BATCH_SIZE = 25  # so that a short run on a slow target finishes some
_VARIANT_SHARE = 0.2
_OLD_SHARE = 0.1  # of the CPU time
_BATCHES_A_SUSPECT = 4
_LAST_SUSPECTS = 2  # times the usual, for one that is slow and that no other process can share
_HANG_SECONDS = 30.0  # to confirm one, most of which is waiting for time limits
_POLL_SECONDS = 0.25
_SAVE_SECONDS = 2.0
_GUIDE_SAVE_SECONDS = 30.0
_SAVING_SHARE = 0.02  # of the time, at most: worker processes may be waiting
_GRACE_SECONDS = 10.0  # past the time, for a run that has yet to finish its first batch
_VERDICT_SECONDS = 120.0  # past the time, for a review: a flaky suspect can take over a minute
_ATTEMPTS = 3  # at one task
_FAILURES_IN_A_ROW = 3  # tasks given up, before the run is


@dataclass(frozen=True)
class _Attempt:
    task: Task
    number: int = 1
    is_stored: bool = False
    """The suspect is a finding already, and is run again for its evidence."""


class Campaign:
    def __init__(self, recorder: Recorder, keep_in: Path | None = None) -> None:
        """`keep_in` is a folder for the source of every program."""
        self._recorder, self._keep_in = recorder, keep_in
        self._plan, self._store = plan, store = recorder.plan, recorder.store
        self._backlog = Backlog(generalize=plan.minimize)
        self._guide = Guide(plan, read_guide(store.folder))
        self._earlier = store.searched(plan.seed)
        self._next = store.shard.start
        self._size = _FIRST_BATCH_SIZE
        self._wanted = math.inf  # programs yet to be handed out
        self._deadline = math.inf
        self._running: dict[Future[TaskResult], _Attempt] = {}
        self._retries: deque[_Attempt] = deque()
        self._stored = recorder.without_evidence() if plan.minimize else []
        self._failures_in_a_row = 0
        self._confirming_seconds = 0.0  # for one suspect, of late
        self._batch_seconds = 0.0
        self._suspects_a_batch = 0.0  # that have to be confirmed
        self._own_cpu_seconds = 0.0
        self.interrupted = False
        """Set it to make `run` save and return in a moment. That is safe in a signal handler."""
        proofs = os.times()
        recorder.count_cpu(proofs.children_user + proofs.children_system)
        for finding in recorder.confirmed():
            for provisional in (finding.signature, *finding.aliases):
                if finding.introduced is not False or provisional.startswith(OLD):
                    self._backlog.learn(provisional, finding.signature)
        for suspect in recorder.inherited():
            self._backlog.add(suspect)

    def run(
        self, pool: Pool, seconds: float | None, count: int | None, on_progress: Callable[[], None]
    ) -> None:
        """Closes the pool. A run that fails says why in the recorder's `failures`."""
        failures, ending = self._recorder.failures, Ending.FAILED
        self._wanted = count or math.inf
        self._deadline = time.monotonic() + (seconds or math.inf)
        try:
            self._drive(pool, on_progress)
            if not failures:
                ending = Ending.INTERRUPTED if self.interrupted else Ending.FINISHED
        except HarnessError as error:
            failures.append(str(error))
        finally:
            cut_short = [each.task for future, each in self._running.items() if future.running()]
            self._count_cpu(pool.close(), *cut_short)
            try:
                self._save(ending)
                self._save_guide()
            except HarnessError as error:
                failures.append(str(error))

    def _drive(self, pool: Pool, on_progress: Callable[[], None]) -> None:
        self._save()  # a folder that cannot be written is told of before any work is done
        chores = (
            _Periodic(self._save, _SAVE_SECONDS),
            _Periodic(self._save_guide, _GUIDE_SAVE_SECONDS),
        )
        while not self.interrupted and time.monotonic() < self._deadline + self._grace_seconds():
            self._fill(pool)  # before all else, so that no process waits for the disk
            if not self._running:
                return
            self._count_own_cpu()
            self._recorder.extend_history()
            on_progress()
            for chore in chores:
                chore.do_if_due()
            finished = wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done
            for future in [each for each in self._running if each in finished]:
                self._take(self._running.pop(future), future.result())

    def _grace_seconds(self) -> float:
        recorder = self._recorder
        if recorder.run.baseline and self._backlog and not recorder.introduced():
            return _VERDICT_SECONDS
        return 0 if recorder.run.programs else _GRACE_SECONDS

    def _fill(self, pool: Pool) -> None:
        size = pool.size()
        while len(self._running) < size + 1 + size // 2:  # spares, for tasks that end at once
            has_time = time.monotonic() + self._to_settle(size) < self._deadline
            searching = self._wanted > 0 and has_time
            if self._retries:
                attempt = self._retries.popleft()
            elif self._stored and (not searching or 2 * self._confirming() < size):
                attempt = _Attempt(self._stored.pop(), is_stored=True)
            elif task := self._next_task(size, searching):
                attempt = _Attempt(task)
            else:
                return
            settled = frozenset[str]()
            if isinstance(attempt.task, Suspect) and not attempt.is_stored:
                settled = self._settled(attempt.task)
            self._running[pool.submit(attempt.task, settled)] = attempt

    def _to_settle(self, size: int) -> float:
        """The time that all that is running or waiting, and one more batch, may yet take."""
        batches = len(self._running) - self._confirming() + 1
        suspects = len(self._backlog) + 1 + batches * self._suspects_a_batch
        work = self._confirming_seconds * suspects + self._batch_seconds * (batches + 1)
        run = self._recorder.run
        pace = min(size, run.cpu_seconds / run.elapsed) if run.programs and run.elapsed else size
        hang = _HANG_SECONDS * self._backlog.has_hang  # it is taken last
        return max(work / pace, _LAST_SUSPECTS * self._confirming_seconds) + hang

    def _confirming(self) -> int:
        return sum(isinstance(each.task, Suspect) for each in self._running.values())

    def _next_task(self, size: int, searching: bool) -> Task | None:
        # CPU time is known only afterwards, so half of the processes at most are trusted with it.
        is_behind = len(self._backlog) > MOST_WAITING
        free = not searching or is_behind or 2 * self._confirming() < size
        if free and (suspect := self._backlog.take(self._share(), searching=searching)):
            return suspect
        if free and self._has_time_for_old(searching) and (suspect := self._backlog.take_old()):
            return suspect
        if not searching or is_behind:
            return None
        indices = first_gap(self._earlier, self._next, int(min(self._size, self._wanted)))
        self._next, self._size = indices.stop, min(2 * self._size, BATCH_SIZE)
        self._wanted -= len(indices)
        has_time = self._share() <= SECOND_LOOK_SHARE
        order = self._guide.order(indices, self._backlog.found(), has_time)
        for_old = self._deadline == math.inf or self._has_time_for_old(searching)
        return replace(order, seen=self._backlog.seen(), has_time_for_old=for_old)

    def _has_time_for_old(self, searching: bool) -> bool:
        """A review is not about the baseline's bugs, and on a slow build one can take a minute."""
        run = self._recorder.run
        if not searching:
            return self._wanted <= 0 and self._deadline == math.inf
        cost = _BATCHES_A_SUSPECT * self._batch_seconds
        return run.confirming_cpu_seconds + cost < _OLD_SHARE * run.cpu_seconds

    def _settled(self, suspect: Suspect) -> frozenset[str]:
        """The signatures that need no more reproducers. Variants are made only in spare time."""
        spare = len(self._backlog) <= 1 and self._share() <= _VARIANT_SHARE
        return frozenset(
            name.removesuffix(AGAIN)
            for each in self._recorder.confirmed()
            if (not spare or each.variants >= VARIANTS)
            and each.introduced == self._expects(suspect)
            for name in each.signatures
        )

    def _expects(self, suspect: Suspect) -> bool | None:
        """Whether its finding will be introduced, as far as the search could tell."""
        return not suspect.is_old if self._plan.abilities.baseline else None

    def _share(self) -> float:
        """The part of the run's CPU time that has gone into confirming suspects."""
        run = self._recorder.run
        return run.confirming_cpu_seconds / (run.cpu_seconds or 1)

    def _count_cpu(self, seconds: float, *tasks: Task) -> None:
        confirming = bool(tasks) and all(isinstance(task, Suspect) for task in tasks)
        self._recorder.count_cpu(seconds, seconds * confirming)

    def _take(self, attempt: _Attempt, done: TaskResult) -> None:
        result = done.result
        self._count_cpu(done.cpu_seconds, attempt.task)
        if isinstance(result, Failure):
            self._take_failure(attempt, result)
            return
        self._failures_in_a_row = 0
        if isinstance(result, Batch):
            self._batch_seconds += (done.cpu_seconds - self._batch_seconds) / 2
            self._take_batch(result)
        elif attempt.is_stored:
            if isinstance(result, Finding) and result.minimized:
                self._recorder.add_evidence(result)
        else:
            self._confirming_seconds += (done.cpu_seconds - self._confirming_seconds) / 4
            self._take_verdict(result)
        self._count_hits()

    def _take_batch(self, batch: Batch) -> None:
        if self._keep_in:
            programs.keep(self._keep_in, self._plan.seed, batch)
        self._recorder.count_cpu(0, confirming=batch.minimizing_cpu_seconds)
        self._recorder.count_batch(batch)
        self._guide.learn(batch)
        before = len(self._backlog)
        for suspect in batch.suspects:
            self._backlog.add(suspect)
        self._suspects_a_batch += (len(self._backlog) - before - self._suspects_a_batch) / 4

    def _take_verdict(self, result: Finding | Repeat | Rejection) -> None:
        if isinstance(result, Rejection):
            self._backlog.settle(result.suspect, None)
            return
        suspect = result.suspect
        name, introduced = (
            (result.cause.signature, result.introduced)
            if isinstance(result, Finding)
            else (result.signature, self._expects(suspect))
        )
        signature = self._recorder.key_for(name, introduced)
        if signature not in self._store.findings:
            self._backlog.hits[signature] -= 1  # it is stored with the hit that `settle` counts
        if isinstance(result, Finding):
            self._recorder.add_finding(result)
        # An old bug that got past the search's check must not explain the patch's suspects.
        if not (exact := introduced != self._expects(suspect)):
            self._recorder.add_alias(signature, suspect.signature)
        self._backlog.settle(suspect, signature, exact=exact)

    def _take_failure(self, attempt: _Attempt, failure: Failure) -> None:
        task = attempt.task
        if not failure.attempted or attempt.number < _ATTEMPTS:
            self._retries.append(replace(attempt, number=attempt.number + failure.attempted))
            return
        if isinstance(task, Suspect):
            path = self._store.folder / "failed" / f"{task.seed}-{task.index}.py"
            self._store.put_file(path, task.source.encode())  # where no later run takes it up
            work = f"confirming {path}"
            if not attempt.is_stored:
                self._backlog.settle(task, None)
        else:
            work = f"searching programs {task.indices[0]} to {task.indices[-1]}"
        problem = f"{work} failed {_ATTEMPTS} times: {failure.reason}"
        self._failures_in_a_row += 1
        if self._failures_in_a_row == _FAILURES_IN_A_ROW:
            raise HarnessError(problem)
        self._recorder.failures.append(problem)

    def _count_hits(self) -> None:
        while self._backlog.hits:
            self._recorder.count_hits(*self._backlog.hits.popitem())

    def _count_own_cpu(self) -> None:
        before, self._own_cpu_seconds = self._own_cpu_seconds, time.process_time()
        self._count_cpu(self._own_cpu_seconds - before)

    def _save(self, ending: Ending = Ending.UNFINISHED) -> None:
        self._count_hits()
        self._count_own_cpu()
        self._recorder.save(self._backlog.unfinished(), self._backlog.unconfirmed, ending)

    def _save_guide(self) -> None:
        if self._plan.guided:
            self._store.save_guide(self._guide.state())


class _Periodic:
    """An action that is due every so often, and less often if it is slow."""

    def __init__(self, action: Callable[[], None], seconds: float) -> None:
        self._action = action
        self._seconds = seconds
        self._due = time.monotonic() + seconds

    def do_if_due(self) -> None:
        if (began := time.monotonic()) >= self._due:
            self._action()
            took = time.monotonic() - began
            self._due = began + max(self._seconds, took / _SAVING_SHARE)
