"""Repeats a run whose failure comes and goes, as often as its measured rate calls for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from fuzzvm.targets import Runner

_Failure = TypeVar("_Failure")


@dataclass
class Retries:
    """An *attempt* is a function that takes a heap seed, and returns its failure or None."""

    runner: Runner
    lowest_rate: float
    """A failure that is rarer than this gets no more runs than one with this rate."""
    rate: float = 1.0
    """The share of attempts that failed when it was last measured."""
    comes_and_goes: bool = False
    """Whether that was ever less than all."""

    def measure(
        self, attempt: Callable[[int], _Failure | None], samples: int, seconds: float = math.inf
    ) -> list[_Failure]:
        """Make up to `samples` attempts in `seconds` of CPU time, and return their failures."""
        deadline = self.runner.cpu_seconds + seconds
        results: list[_Failure | None] = []
        while len(results) < samples and (not results or self.runner.cpu_seconds < deadline):
            results.append(attempt(len(results)))
        failures = [each for each in results if each is not None]
        self.rate = len(failures) / len(results)
        self.comes_and_goes |= self.rate < 1
        return failures

    def runs_for(self, failures: int) -> int:
        """Return how many runs should bring this many failures.

        The chance that they bring none is below e to the minus that many.
        """
        return 1 if self.rate == 1 else math.ceil(failures / max(self.rate, self.lowest_rate))


def first_failure(attempt: Callable[[int], _Failure | None], runs: int) -> _Failure | None:
    return next((each for each in map(attempt, range(runs)) if each is not None), None)
