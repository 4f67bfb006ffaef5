"""Decides whether a candidate still shows the very divergence that its original did."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from fuzzvm.compare import Difference, Divergence, first_difference
from fuzzvm.reduce.stage import Stage
from fuzzvm.worker.protocol import Outcome

_MIN_SECONDS = 0.03
_SLOWDOWN = 4


class TimeIsUp(Exception):
    pass


class Predicate(ABC):
    """Starts out exact. `relax` is for when the code of any other bug is gone."""

    def __init__(self, stage: Stage, divergence: Divergence) -> None:
        self.stage = stage
        """Its time limit follows what the best candidate takes."""
        self.original_stage = stage
        self.divergence = divergence
        self.varies = False
        """Whether each candidate must pass `is_genuine`, which takes three more runs."""
        self.deadline = math.inf
        """No new trial starts once `time.monotonic()` is past it: `TimeIsUp` is raised."""
        self.was_rushed = False
        """Whether `calibrate` gave up on a crash that more runs might have brought."""

    @abstractmethod
    def calibrate(self, source: str, seconds: float = math.inf) -> bool:
        """Learn the symptom from the original. False if it does not show on this stage.

        Repeats stop when they have used `seconds` of CPU time.
        """

    @abstractmethod
    def __call__(self, source: str) -> bool: ...

    def difference(self, source: str) -> Difference | None:
        """The first in one run of each side, whatever the symptom."""
        return first_difference(self.stage.expected(source), self.stage.actual(source))

    def is_genuine(self, source: str) -> bool:
        """Whether it differs in more than what tiers may differ in, and not by luck."""
        return True

    def survives_reformatting(self, source: str) -> bool:
        """`source` is the original in another layout, so its lines may read differently."""
        return self(source)

    def may_have_missed(self, source: str) -> bool:
        """Whether candidates may have been refused by chance. `source` is the best so far."""
        return False

    @contextmanager
    def thoroughly(self) -> Iterator[None]:
        """Leave next to nothing to chance, whatever that costs."""
        yield

    @contextmanager
    def in_any_words(self) -> Iterator[None]:
        """For edits that change only how a result is shown. The new words are held afterwards."""
        yield

    def essentials(self) -> list[str]:
        """Pieces of text that a candidate will hardly do without, if its original has them."""
        return []

    def relax(self, source: str) -> None:
        """Hold on to no more than the gist of the symptom from now on."""
        return

    def go_back_to(self, source: str) -> None:
        """Look for what this earlier source shows, as later steps may have changed the words."""
        return

    def rename(self, names: Mapping[str, str]) -> None:
        """Expect these new names in the symptom."""
        return


def seconds_after(best: float) -> float:
    """A candidate that takes far longer than the best one has lost its way out."""
    return _MIN_SECONDS + _SLOWDOWN * best


def ends_like(original: Outcome, outcome: Outcome) -> bool:
    """A candidate may stop failing as its original did, but must not fail in a new way."""
    raised = [(each.exception or "").partition("(")[0] for each in (original, outcome)]
    return (
        outcome.ending is original.ending
        and raised[1] in ("", raised[0])
        and outcome.status in (0, original.status)
    )
