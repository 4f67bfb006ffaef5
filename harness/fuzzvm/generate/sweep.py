"""The sweep: a finite, ordered, numbered list of scenarios, each with its cases.

It cuts the `sections` into blocks, and leaves some places between them to chance. The same build
gives the same list, so a sweep can be shared out and resumed, and a run can say how much is done.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, product
from math import ceil
from statistics import mean
from typing import NamedTuple

from fuzzvm.generate.axes import Axes
from fuzzvm.generate.axis import Axis
from fuzzvm.generate.case import Case
from fuzzvm.generate.fairness import is_fair
from fuzzvm.generate.reflection.facts import Facts, Usage
from fuzzvm.generate.scenarios import enumerated
from fuzzvm.generate.sections import Aim, Section, Stage, Start, groups

# Costs are estimates of time. The unit is one case without probes.
_COST_OF_PROBES = 4  # every engine plays such a case, with up to fifty values
_COST_OF_AN_EXAMPLE = 20  # which each block has, for the VM and the baseline
_COST_OF_A_BLOCK = 200
"""Large products are cut to this size so that no task takes long, and small ones are packed."""
_COST_BETWEEN_CHANCES = 500
"""Four times that of a random program, so that those get a fifth of the time."""
_SAMPLES = 6


class Block(NamedTuple):
    """Some usages or scenarios with a product of axes, or a piece of that product for one."""

    stage: Stage
    starts: tuple[Start, ...] = ()
    """Empty for a place that is left to chance."""
    axes: tuple[Axis, ...] = ()
    is_aimed: bool = False
    piece: int = 0
    pieces: int = 1
    cost: float = 0


def _product(cases: Iterable[Case], axes: Sequence[Axis]) -> Iterable[Case]:
    """Return every combination. An axis that has no value for a case leaves it as it is."""
    for axis in axes:
        cases = [variant for each in cases for variant in [*axis.variants(each)] or [each]]
    return cases


def _cost(case: Case, axes: Sequence[Axis]) -> int:
    """Estimate the cost of a product from the first value of each axis."""
    count = 1
    for axis in axes:
        if values := axis.values(case):
            count, case = count * len(values), axis.apply(case, values[0])
    return count * (_COST_OF_PROBES if case.probes.expressions else 1)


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
        since_chance: float = _COST_BETWEEN_CHANCES  # so that even a very short run tries a seed
        for stage, sections in groups(self.axes, self.aim):
            turns = [each for own in sections if own.starts for each in self._cut(stage, own)]
            for _, block in sorted(turns, key=lambda each: (not each[1].is_aimed, each[0])):
                chances, since_chance = divmod(since_chance + block.cost, _COST_BETWEEN_CHANCES)
                ordered += [block, *[Block(stage)] * int(chances)]
        return ordered

    def size_of(self, stage: Stage) -> int:
        """Return how many blocks there are up to the end of this stage."""
        return sum(each.stage <= stage for each in self.blocks)

    def _cut(self, stage: Stage, section: Section) -> Iterator[tuple[float, Block]]:
        """Yield each block of a section with the time at which it is due.

        That is the cost of the blocks before it. Those that are aimed at have a clock of their own.
        """
        starts, axes, aimed_at = section.starts, section.axes, {*self.aim.usages}
        if not section.is_aimed:  # neighbours in the catalogue are alike
            starts = random.Random(len(starts)).sample(starts, len(starts))
        samples = [*map(self._plain, starts[:_SAMPLES])]
        cost = mean(_cost(each, axes) for each in samples)
        most_pieces = min(len(axes[0].values(each)) or 1 for each in samples)
        pieces = min(ceil(cost / _COST_OF_A_BLOCK), most_pieces)
        pack = 1 if section.keeps_apart else int(_COST_OF_A_BLOCK // cost) or 1
        cost = cost * pack / pieces + _COST_OF_AN_EXAMPLE

        def is_aimed(start: Start) -> bool:
            return section.is_aimed or start in aimed_at

        for aimed, group in groupby(sorted(starts, key=is_aimed), is_aimed):
            own = (*group,)
            packs = [own[at : at + pack] for at in range(0, len(own), pack)]
            for turn, (piece, each) in enumerate(product(range(pieces), packs)):
                yield turn * cost, Block(stage, each, axes, aimed, piece, pieces, cost)

    def _plain(self, start: Start) -> Case:
        return enumerated.case_of(start, self.facts) if isinstance(start, Usage) else start

    def cases(self, block: Block) -> list[Case]:
        outer, *inner = block.axes
        firsts: list[Case] = []
        for plain in map(self._plain, block.starts):
            values = outer.values(plain)
            firsts += (outer.apply(plain, each) for each in values[block.piece :: block.pieces])
            firsts += [plain] * (not values and not block.piece)
        return [*filter(is_fair, _product(firsts, inner))]
