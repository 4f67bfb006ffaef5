"""Hands out programs and suspects to the worker processes, and takes in their results.

There is one budget. Confirming takes at most `CONFIRMING_SHARE` of the CPU time, except while the
run has nothing to report: then each suspect that could make it red is confirmed at once. New
findings are what a campaign is for, so the time that ends in one is not charged. In a review it is,
since the verdict is settled and another mistake may be waiting to be met.

Sorting failing cases into regions counts as confirming. While both cases and suspects wait, the two
kinds of work get equal time, so that neither can starve the other.
"""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from fuzzvm.campaign import programs
from fuzzvm.campaign.agenda import agenda
from fuzzvm.campaign.backlog import Backlog, State
from fuzzvm.campaign.pool import Pool
from fuzzvm.campaign.recorder import Recorder
from fuzzvm.campaign.records import Ending, swept
from fuzzvm.campaign.search import INVESTIGATIONS, Batch, Item, Order
from fuzzvm.campaign.tasks import Failure, Task, TaskResult
from fuzzvm.campaign.unsorted import MOST_UNSORTED, Unsorted
from fuzzvm.causes import Finding, Rejection, Repeat, Suspect
from fuzzvm.causes.regions import Region
from fuzzvm.errors import HarnessError

CONFIRMING_SHARE = 0.22

_TASK_SECONDS = 0.7  # of CPU time: long enough to pay for its forks, and little is lost at the end
_POLL_SECONDS, _SAVE_SECONDS = 0.25, 2.0
_GRACE_SECONDS = 120.0
"""How long past its time a run goes on, if it has no verdict yet."""
_ATTEMPTS = 3
"""At one task. As many tasks that are given up in a row end the run."""


@dataclass(frozen=True)
class _Attempt:
    task: Task
    number: int = 1


def _is_settling(task: Task) -> bool:
    return isinstance(task, Suspect) or bool(task.failures)


class Campaign:
    def __init__(
        self,
        recorder: Recorder,
        listed: Iterable[Region] = (),
        keep_in: Path | None = None,
        start: os.times_result | None = None,
    ) -> None:
        """`listed` are the corpus's regions. `keep_in` is a folder for the source of every program.

        `start` is what `os.times` said before the run was planned, so that planning is counted too.
        """
        self._recorder, self._keep_in = recorder, keep_in
        self._plan, self._store = plan, store = recorder.plan, recorder.store
        done = swept(store.runs.values(), recorder.run.sweep.name)
        self._agenda = agenda(plan, store.shard, store.searched(plan.seed), done)
        self._backlog = Backlog()
        self._wanted = math.inf  # programs yet to be handed out
        self._deadline = math.inf
        self._blocks_needed = self._blocks_begun = 0
        self._order_size = 4
        self._running: dict[Future[TaskResult], _Attempt] = {}
        self._again: deque[_Attempt] = deque()
        self._failures = Unsorted()
        self._unfinished: list[Item] = []
        """Programs that have been played. One counts as done once its failures are sorted."""
        self._failures_in_a_row = 0
        self._well_spent = 0.0
        self._lead_of_sorting = 0.0
        """How many more CPU-seconds have gone to failing cases than to suspects."""
        now = os.times()
        start = start or now
        self._own_cpu_seconds = start.user + start.system
        self.interrupted = False
        """Set it to make `run` save and return in a moment. That is safe in a signal handler."""
        recorder.count_cpu(now.children_user - start.children_user)
        recorder.count_cpu(now.children_system - start.children_system)
        for region in listed:
            self._backlog.know(region.key, region)
        for finding in recorder.confirmed():
            if finding.introduced is not False:  # an old bug must not explain a patch's failures
                for signature in (finding.signature, *finding.aliases):
                    self._backlog.know(signature, None, finding.signature)
                for region in finding.regions:
                    self._backlog.know(region.key, region, finding.signature)
        for suspect in *recorder.inherited(), *plan.suspects:
            self._backlog.add(suspect)

    def run(
        self,
        pool: Pool,
        seconds: float | None,
        count: int | None,
        on_progress: Callable[[], None],
        blocks: int = 0,
    ) -> None:
        """Closes the pool. A run that fails says why in the recorder's `failures`.

        Unless it is red, it takes the time to do the first so many `blocks` of the sweep.
        """
        failures, ending = self._recorder.failures, Ending.FAILED
        self._blocks_needed = blocks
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
            except HarnessError as error:
                failures.append(str(error))

    def _drive(self, pool: Pool, on_progress: Callable[[], None]) -> None:
        saved = -math.inf  # a folder that cannot be written is told of before any work is done
        while not self.interrupted and time.monotonic() < self._deadline + self._grace_seconds():
            if time.monotonic() > saved + _SAVE_SECONDS:
                self._save()
                saved = time.monotonic()
            while len(self._running) <= pool.size() and (attempt := self._next_attempt()):
                self._running[pool.submit(attempt.task, self._settled(attempt.task))] = attempt
            if not self._running:
                return
            self._count_own_cpu()
            self._recorder.extend_history()
            on_progress()
            finished = wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done
            for future in [each for each in self._running if each in finished]:
                self._take(self._running.pop(future), future.result())

    def _grace_seconds(self) -> float:
        """A run that is not red goes on while a suspect or a first result is still to come."""
        is_open = self._backlog.unsettled() or self._unsorted() or not self._recorder.run.programs
        tasks = (each.task for each in self._running.values() if isinstance(each.task, Order))
        positions = (item.position for task in tasks for item in task.items)
        is_open = is_open or any(at < self._blocks_needed for at in positions)
        return _GRACE_SECONDS if is_open and not self._recorder.is_red() else 0

    def _unsorted(self) -> set[int]:
        """Return the numbers of the programs that have a failing case in no region yet."""
        tasks = (each.task for each in (*self._again, *self._running.values()))
        away = {each.number for task in tasks if isinstance(task, Order) for each in task.failures}
        return away | self._failures.numbers()

    def _next_attempt(self) -> _Attempt | None:
        if self._again:
            return self._again.popleft()
        if self._blocks_begun < self._blocks_needed and not self._recorder.is_red():
            self._deadline = max(self._deadline, time.monotonic() + _SAVE_SECONDS)
        has_time = time.monotonic() < self._deadline
        if task := self._settling(has_time):
            return _Attempt(task)
        has_begun = self._recorder.run.programs or self._running
        if self._wanted <= 0 or (has_begun and not has_time) or len(self._failures) > MOST_UNSORTED:
            return None
        items = tuple(islice(self._agenda, int(min(self._order_size, self._wanted))))
        self._wanted -= len(items)
        self._blocks_begun = max(self._blocks_begun, *(each.position for each in items))
        return _Attempt(self._informed(Order(items)))

    def _settling(self, has_time: bool) -> Task | None:
        """Return a suspect to confirm or failures to look into, if the budget allows either."""
        run, waiting = self._recorder.run, [*self._backlog.in_state(State.WAITING)]
        # CPU time is known only afterwards, so the budget is trusted to one process at a time.
        is_busy = any(_is_settling(each.task) for each in self._running.values())
        charged = run.confirming_cpu_seconds - self._well_spent
        has_budget = charged < CONFIRMING_SHARE * run.cpu_seconds and not is_busy
        is_swamped = len(self._failures) > MOST_UNSORTED
        if not (has_time and (has_budget or is_swamped or self._wanted <= 0)):
            if self._recorder.is_red():
                return None
            waiting = [e for e in waiting if e.is_news and (e.region or not has_time)]
        elif not (waiting or self._failures or self._plan.abilities.baseline):
            waiting = self._backlog.doubted()
        is_news_waiting = any(each.is_news and each.region for each in waiting)
        may_sort = self._failures.has_new_shape and self._recorder.is_red()
        is_sorting_due = is_swamped or (may_sort and self._lead_of_sorting <= 0)
        if self._failures and (is_sorting_due or not is_news_waiting):
            return self._informed(Order(failures=self._failures.take(INVESTIGATIONS)))
        return self._backlog.take(waiting)

    def _informed(self, task: Order) -> Order:
        backlog, lines = self._backlog, self._recorder.run.changed_lines
        is_review = self._plan.abilities.baseline is not None
        return replace(
            task,
            regions=backlog.regions(),
            unseen=backlog.unseen(),
            is_red=is_review and self._recorder.is_red(),
            wants_old=is_review and self._deadline == math.inf,
            wants_sources=bool(self._keep_in),
            wants_lines=bool(lines and lines.never),
        )

    def _settled(self, task: Task) -> frozenset[str]:
        """Return the signatures for which this task need make no reproducer."""
        if not isinstance(task, Suspect):
            return frozenset()
        return self._recorder.settled(self._expects(task))

    def _expects(self, suspect: Suspect) -> bool | None:
        """Return whether its finding will be introduced, as far as the search could tell."""
        return not suspect.is_old if self._plan.abilities.baseline else None

    def _take(self, attempt: _Attempt, done: TaskResult) -> None:
        result = done.result
        self._count_cpu(done.cpu_seconds, attempt.task)
        if isinstance(result, Failure):
            self._take_failure(attempt, result)
            return
        self._failures_in_a_row = 0
        if isinstance(result, Batch):
            self._lead_of_sorting += done.cpu_seconds * _is_settling(attempt.task)
            self._take_batch(result, done.cpu_seconds)
        else:
            self._lead_of_sorting -= done.cpu_seconds
            was_new = len(self._recorder.new)
            self._take_verdict(result)
            if len(self._recorder.new) > was_new and not self._plan.abilities.baseline:
                self._well_spent += done.cpu_seconds

    def _take_batch(self, batch: Batch, cpu_seconds: float) -> None:
        if self._keep_in:
            programs.keep(self._keep_in, self._plan.seed, batch)
        if batch.items:
            each = max(cpu_seconds - batch.sorting_cpu_seconds, 0.001) / len(batch.items)
            self._order_size = max(1, min(2 * self._order_size, int(_TASK_SECONDS / each)))
        self._recorder.count_cpu(0, confirming=batch.sorting_cpu_seconds)
        self._recorder.count_batch(batch)
        for suspect in batch.suspects:
            self._backlog.add(suspect)
        for region in batch.regions:
            self._backlog.hit(region, batch.hits[region.key])
        self._backlog.fold_relatives({each.signature for each in batch.suspects})
        for rejection in batch.rejections:
            self._recorder.add_rejection(rejection)
        self._failures.add(batch.unsorted)
        self._unfinished += batch.items

    def _take_verdict(self, result: Finding | Repeat | Rejection) -> None:
        suspect, recorder = result.suspect, self._recorder
        if isinstance(result, Rejection):
            recorder.add_rejection(result)
            self._backlog.settle(suspect, None)
            return
        if isinstance(result, Finding):
            signature = recorder.key_of(result)
            is_first = signature not in self._store.findings
            recorder.add_finding(result)
        else:
            signature, is_first = recorder.key_for(result.signature, self._expects(suspect)), False
        self._backlog.settle(suspect, signature).hits -= is_first  # it is stored with one hit
        if suspect.region is None:
            recorder.add_alias(signature, suspect.signature)

    def _take_failure(self, attempt: _Attempt, failure: Failure) -> None:
        task = attempt.task
        if not failure.attempted or attempt.number < _ATTEMPTS:
            self._again.append(replace(attempt, number=attempt.number + failure.attempted))
            return
        if isinstance(task, Suspect):
            path = self._store.folder / "failed" / f"{task.seed}-{task.index}.py"
            self._store.put_file(path, task.source.encode())  # where no later run takes it up
            self._backlog.settle(task, None)
            work = f"confirming {path}"
        else:
            numbers = [each.number for each in task.items] + [each.number for each in task.failures]
            work = f"searching programs {min(numbers)} to {max(numbers)}"
        problem = f"{work} failed {_ATTEMPTS} times: {failure.reason}"
        self._failures_in_a_row += 1
        if self._failures_in_a_row == _ATTEMPTS:
            raise HarnessError(problem)
        self._recorder.failures.append(problem)

    def _count_cpu(self, seconds: float, *tasks: Task) -> None:
        confirming = bool(tasks) and all(isinstance(task, Suspect) for task in tasks)
        self._recorder.count_cpu(seconds, seconds * confirming)

    def _count_own_cpu(self) -> None:
        before, self._own_cpu_seconds = self._own_cpu_seconds, time.process_time()
        self._count_cpu(self._own_cpu_seconds - before)

    def _save(self, ending: Ending = Ending.UNFINISHED) -> None:
        for record in self._backlog.in_state(State.FOUND, State.FOLDED):
            if (finding := record.outcome) and (record.hits or record.suspect):
                self._recorder.count_hits(finding, record.hits, record.region)
                record.hits, record.suspect = 0, None
        for record in self._backlog.doubted():  # its region is not shown to be the finding's
            self._recorder.count_hits(record.outcome or "", record.hits)
            record.hits = 0
        self._count_own_cpu()
        unsorted = self._unsorted()
        self._recorder.count_as_done([e for e in self._unfinished if e.number not in unsorted])
        self._unfinished = [each for each in self._unfinished if each.number in unsorted]
        known = {
            e.region.entry
            for e in self._backlog.in_state(State.WAITING, State.CONFIRMING)
            if e.region and e.region.entry
        }
        self._recorder.save(
            self._backlog.unsettled(), ending, unsorted=len(unsorted), entries_met=sorted(known)
        )
