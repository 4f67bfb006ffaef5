"""Decides whether a candidate still shows the same divergence as the original."""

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
    """Accepts candidates with the original's symptom.

    At first the symptom must match exactly. `relax` is called once the code of any other bug has
    been deleted.
    """

    def __init__(self, stage: Stage, divergence: Divergence) -> None:
        self.stage = stage
        """Where candidates run. Its time limit shrinks with the time that the best one takes."""
        self.original_stage = stage
        self.divergence = divergence
        self.varies = False
        """Whether each candidate must pass `is_genuine`, which takes three more runs."""
        self.deadline = math.inf
        """Once `time.monotonic()` is past this, the next run raises `TimeIsUp`."""
        self.was_rushed = False
        """Whether `calibrate` gave up on a crash that more runs might have brought."""

    @abstractmethod
    def calibrate(self, source: str, seconds: float = math.inf) -> bool:
        """Learn the symptom from the original. False if it does not show on this stage.

        Repeats stop when they have used `seconds` of CPU time.
        """

    @abstractmethod
    def __call__(self, source: str) -> bool: ...

    @property
    def attempts(self) -> int:
        """How many runs a candidate may get before it is refused."""
        return 1

    def difference(self, source: str) -> Difference | None:
        """Return the first difference in one run of each side, whatever the symptom."""
        return first_difference(self.stage.expected(source), self.stage.actual(source))

    def is_genuine(self, source: str) -> bool:
        """Return whether `source` differs in more than tiers may, and not just by luck."""
        return True

    def survives_reformatting(self, source: str) -> bool:
        """Return whether the bug survives in `source`, which is the original in another layout."""
        return self(source)

    def may_have_missed(self, source: str) -> bool:
        """Return whether candidates may have been refused by chance. `source` is the best one."""
        return False

    @contextmanager
    def thoroughly(self) -> Iterator[None]:
        """Give each candidate enough runs that a rare crash is almost never missed."""
        yield

    @contextmanager
    def in_any_words(self) -> Iterator[None]:
        """Accept any differing words for a while, for edits that change how a result is printed.

        Afterwards, candidates must show the words of the last accepted one.
        """
        yield

    def essentials(self) -> list[str]:
        """Return pieces of text that a candidate very likely needs, if the original has them."""
        return []

    def relax(self, source: str) -> None:
        """From now on, require only the differing words, or a fingerprint without its lines."""
        return

    def go_back_to(self, source: str) -> None:
        """Expect this earlier source's symptom, since later steps may have changed the words."""
        return

    def rename(self, names: Mapping[str, str]) -> None:
        """Expect these new names in the symptom."""
        return


def seconds_after(best: float) -> float:
    """Return a candidate's time limit. One that takes far longer than the best loops forever."""
    return _MIN_SECONDS + _SLOWDOWN * best


def ends_like(original: Outcome, outcome: Outcome) -> bool:
    """Return whether a run succeeds or fails as the original's did, and not in a new way."""
    raised = [(each.exception or "").partition("(")[0] for each in (original, outcome)]
    return (
        outcome.ending is original.ending
        and raised[1] in ("", raised[0])
        and outcome.status in (0, original.status)
    )
