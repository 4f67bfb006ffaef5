"""One dimension in which a case can be varied, and ways to combine several."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from fuzzvm.generate.case import Case, coordinates
from fuzzvm.generate.fairness import is_fair


class Axis(NamedTuple):
    values: Callable[[Case], Sequence[Any]]
    apply: Callable[[Case, Any], Case]

    def variants(self, case: Case) -> Iterator[Case]:
        return (self.apply(case, each) for each in self.values(case))


def together(*axes: Axis) -> Axis:
    """Return an axis that goes along all of these at once, until the longest has had each value.

    Each starts at a place that depends on the case, so that other cases get other combinations.
    """

    def rows(case: Case) -> list[list[int]]:
        rng = random.Random(
            str(sorted((name, sorted(own)) for name, own in coordinates(case).items()))
        )
        starts = [rng.randrange(1 << 16) for _ in axes]
        return [
            [start + row for start in starts]
            for row in range(max(len(e.values(case)) for e in axes))
        ]

    def apply(case: Case, row: list[int]) -> Case:
        for axis, number in zip(axes, row, strict=True):
            if choices := axis.values(case):
                varied = axis.apply(case, choices[number % len(choices)])
                case = varied if is_fair(varied) else case
        return case

    return Axis(rows, apply)


def either(*axes: Axis) -> Axis:
    """Return an axis with the values of all of these, one after another."""
    return Axis(
        lambda case: [(axis, value) for axis in axes for value in axis.values(case)],
        lambda case, choice: choice[0].apply(case, choice[1]),
    )


def first(count: int, axis: Axis) -> Axis:
    return Axis(lambda case: axis.values(case)[:count], axis.apply)


AS_IT_IS = Axis(lambda _: (None,), lambda case, _: case)
