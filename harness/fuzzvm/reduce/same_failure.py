"""What the predicates for a wrong value, a crash and a hang have in common."""

import time
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial

from fuzzvm.compare.retries import first_failure
from fuzzvm.reduce.predicate import Predicate, TimeIsUp, seconds_after
from fuzzvm.reduce.stage import Stage
from fuzzvm.worker.protocol import Outcome, Program

_EXPERIMENT_SECONDS = 0.5  # for the imports of an experiment


@dataclass(frozen=True)
class Run:
    """One run of each side that shows the failure."""

    expected: Outcome
    actual: Outcome


class SameFailure(Predicate):
    """Accepts a candidate if an attempt shows the original's failure, and that holds up."""

    def __call__(self, source: str) -> bool:
        run = self._search(self.stage, source, self.attempts)
        if run is None or not self._holds_up(source, run):
            return False
        self._pace(run)
        return True

    def shows(self, stage: Stage, source: str) -> bool:
        """Return whether the failure appears, without the other checks that a candidate gets."""
        patient = stage.within(stage.seconds + _EXPERIMENT_SECONDS)
        return self._search(patient, source, self._attempts_for_a_cure) is not None

    @property
    def words(self) -> tuple[str, str]:
        """The first words in which the reference and the tested engine differ."""
        return "", ""

    @property
    def _attempts_for_a_cure(self) -> int:
        return self.attempts

    @abstractmethod
    def _attempt(self, stage: Stage, source: str, heap_seed: int) -> Run | None:
        """Run both sides, or only one if that is enough to refuse the candidate."""

    @abstractmethod
    def _holds_up(self, source: str, run: Run) -> bool:
        """Return whether the failure repeats, and has the original's blame."""

    def _search(self, stage: Stage, source: str, attempts: int) -> Run | None:
        return first_failure(partial(self._attempt_in_time, stage, source), attempts)

    def _attempt_in_time(self, stage: Stage, source: str, heap_seed: int) -> Run | None:
        if time.monotonic() > self.deadline:
            raise TimeIsUp
        return self._attempt(stage, source, heap_seed)

    def _pace(self, run: Run) -> None:
        """Set the time limit of later candidates. A shorter one is no gain if it is far slower."""
        spent = max(each.cpu_seconds for each in (run.expected, run.actual) if not each.met_limit)
        self.stage = self.stage.within(min(self.original_stage.seconds, seconds_after(spent)))

    def _in_new_interpreters(self) -> Stage | None:
        """Return the stage with a new interpreter for each run, unless it has that or cannot."""
        template = self.original_stage.template
        if isinstance(template, Program) or template.fresh:
            return None
        stage = self.stage.within(self.original_stage.seconds)
        return replace(stage, template=replace(template, fresh=True))

    def _needs_no_fork(self, source: str) -> bool:
        """Return False, and stop using forks, if it depends on the server's heap or counters."""
        fresh = self._in_new_interpreters()
        with self.thoroughly():
            if fresh is None or self.shows(fresh, source):
                return True
        self.stage = fresh
        return False
