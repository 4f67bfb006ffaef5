"""The sweep: a finite, ordered, numbered list of scenarios, each with its cases.

It cuts the `sections` into blocks. The same build gives the same list, so a sweep can be shared out
and resumed, and a run can say how much of it is done.
"""

import random
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, product
from math import prod
from typing import NamedTuple

from fuzzvm.generate.axes import Axes
from fuzzvm.generate.axis import Axis
from fuzzvm.generate.case import Case
from fuzzvm.generate.fairness import is_fair
from fuzzvm.generate.reflection.facts import Facts, Usage
from fuzzvm.generate.scenarios import enumerated
from fuzzvm.generate.sections import Aim, Section, Stage, Start, groups

_CASES_IN_A_BLOCK = 300
"""A larger product is cut into pieces of about this many runs, so that no task takes long."""


class Block(NamedTuple):
    """One usage or scenario with a product of axes, or a piece of that product."""

    stage: Stage
    start: Start
    axes: tuple[Axis, ...]
    is_aimed: bool = False
    piece: int = 0
    pieces: int = 1


def _product(cases: Iterable[Case], axes: Sequence[Axis]) -> Iterable[Case]:
    """Return every combination. An axis that has no value for a case leaves it as it is."""
    for axis in axes:
        cases = [variant for each in cases for variant in [*axis.variants(each)] or [each]]
    return cases


class Sweep:
    def __init__(self, facts: Facts, aim: Aim) -> None:
        self.facts, self.aim = facts, aim
        self.axes = Axes(facts)

    @cached_property
    def blocks(self) -> list[Block]:
        """The blocks in their order. The sections of a group take turns, with equal time for each.

        Each is after another kind of mistake, so a large one must not hold up a small one.
        """
        ordered: list[Block] = []
        aimed_at, rng = {*self.aim.usages}, random.Random(0)
        for stage, sections in groups(self.axes, self.aim):
            placed: list[tuple[bool, float, Block]] = []
            for section in sections:
                (pieces, size), starts = self._pieces(section), section.starts
                if not section.is_aimed:  # neighbours in the catalogue are alike
                    starts = rng.sample(starts, len(starts))
                parts = [*product(range(pieces), starts)]
                for at, (piece, start) in enumerate(parts):
                    is_aimed = section.is_aimed or start in aimed_at
                    block = Block(stage, start, section.axes, is_aimed, piece, pieces)
                    placed.append((not is_aimed, at * size, block))
            ordered += [block for *_, block in sorted(placed, key=lambda each: each[:2])]
        return ordered

    def size_of(self, stage: Stage) -> int:
        """Return how many blocks there are up to the end of this stage."""
        return sum(each.stage <= stage for each in self.blocks)

    def _pieces(self, section: Section) -> tuple[int, float]:
        """Return into how many pieces its products are cut, and how many cases each will have.

        The estimate is from a usage with an object if it has one, which gives the largest product.
        """
        with_objects = (
            each for each in section.starts if isinstance(each, Usage) and each.instance
        )
        sample = next(chain(with_objects, section.starts), None)
        if sample is None:
            return 0, 0
        counts = [len(axis.values(self._plain(sample))) or 1 for axis in section.axes]
        pieces = min(counts[0], -(-prod(counts) // _CASES_IN_A_BLOCK))
        return pieces, prod(counts) / pieces

    def _plain(self, start: Start) -> Case:
        return enumerated.case_of(start, self.facts) if isinstance(start, Usage) else start

    def cases(self, block: Block) -> list[Case]:
        plain = self._plain(block.start)
        outer, *inner = block.axes
        values = outer.values(plain)
        starts = [outer.apply(plain, each) for each in values[block.piece :: block.pieces]]
        if not values and not block.piece:
            starts = [plain]
        return [*filter(is_fair, _product(starts, inner))]
