"""Accepts candidates that hang on the tested engine, and end as the original does on the other."""

import math
from dataclasses import replace

from fuzzvm.compare import Divergence
from fuzzvm.compare.comparison import BRIEF, HANG_FACTOR
from fuzzvm.reduce.predicate import ends_like
from fuzzvm.reduce.same_failure import Run, SameFailure
from fuzzvm.reduce.stage import Stage
from fuzzvm.worker.protocol import Outcome

_SAMPLES = 3
_MIN_SECONDS = 0.1
_MARGIN_SECONDS = 0.5


class SameHang(SameFailure):
    def __init__(self, stage: Stage, divergence: Divergence) -> None:
        # In a shared fork, a candidate might hang only because of those before it.
        alone = replace(stage.comparison.tested, shares_forks=False)
        super().__init__(stage.testing(alone), divergence)
        self._original: Run | None = None

    def calibrate(self, source: str, seconds: float = math.inf) -> bool:
        for heap_seed in range(_SAMPLES):
            if (run := self._attempt(self.original_stage, source, heap_seed)) is None:
                return False
            self._original = run
            self._pace(run)
            if (seconds := seconds - run.actual.cpu_seconds) <= 0:
                break
        return True

    def is_genuine(self, source: str) -> bool:
        return self._needs_no_fork(source)

    def _attempt(self, stage: Stage, source: str, heap_seed: int) -> Run | None:
        expected, original = stage.expected(source, heap_seed), self._original
        if expected.met_limit or (original and not ends_like(original.expected, expected)):
            return None
        actual = stage.within(hang_seconds(expected)).actual(source, heap_seed)
        has_abstained = expected.abstention or actual.abstention
        return Run(expected, actual) if actual.met_limit and not has_abstained else None

    def _holds_up(self, source: str, run: Run) -> bool:
        comparison = self.stage.comparison
        care = replace(BRIEF, repeats=int(bool(comparison.witness)))
        answer = comparison.ask(self.stage.subject(source), care, run.expected, run.actual)
        return answer.difference is not None


def hang_seconds(expected: Outcome) -> float:
    """Return the time after which a candidate counts as hung. The proof will wait far longer."""
    needed = expected.cpu_seconds
    return max(_MIN_SECONDS, min(HANG_FACTOR * needed, 3 * needed + _MARGIN_SECONDS))
