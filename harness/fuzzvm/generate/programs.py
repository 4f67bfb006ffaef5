"""Numbers the programs of a campaign. A program is one scenario with its cases."""

import random
from collections.abc import Sequence
from functools import cached_property

from fuzzvm.generate.axis import either
from fuzzvm.generate.case import Case
from fuzzvm.generate.fairness import is_fair
from fuzzvm.generate.reflection.facts import Facts, Usage
from fuzzvm.generate.scenarios.grown import Grower, vary
from fuzzvm.generate.sections import Aim
from fuzzvm.generate.sweep import Block, Sweep

_PERIOD = 5
"""One program in so many is left to chance, and the rest go on with the sweep."""
_VM_INTERVAL = 16
_SEED_CASES = 40


def position_in_sweep(index: int) -> int | None:
    """Return which block of the sweep a program is in a run that starts at the first block."""
    rounds, place = divmod(index, _PERIOD)
    return None if place == _PERIOD - 1 else rounds * (_PERIOD - 1) + place


class Programs:
    def __init__(self, facts: Facts, aim: Aim | None = None, seeds: Sequence[Case] = ()) -> None:
        """`seeds` are the scenarios of scripts."""
        self.sweep = Sweep(facts, aim or Aim())
        self._seeds = seeds

    @cached_property
    def grower(self) -> Grower:
        return Grower(self.sweep.facts, self.sweep.axes, self.sweep.aim.usages)

    def block_at(self, position: int | None) -> Block | None:
        blocks = self.sweep.blocks
        return blocks[position] if position is not None and position < len(blocks) else None

    def cases(self, seed: int, index: int, position: int | None) -> list[Case]:
        """Return the cases of the block at this position, or else of a random scenario."""
        if block := self.block_at(position):
            return self.sweep.cases(block)
        rng = random.Random(f"{seed}/{index}")
        turn, is_grown = divmod(index // _PERIOD if position is None else index, 3)
        return self.grower.cases(rng) if is_grown or not self._seeds else self._of_a_seed(turn, rng)

    def is_for_the_vm(self, index: int, position: int | None) -> bool:
        """The VM plays a case of each scenario when it first comes, and of a few later blocks."""
        is_later = self.block_at(position) and position not in self._firsts
        return not is_later or index % _VM_INTERVAL == 0

    @cached_property
    def _firsts(self) -> set[int]:
        """The position of the first block of each operation."""
        starts = reversed([*enumerate(block.start for block in self.sweep.blocks)])
        return {*{e.operation if isinstance(e, Usage) else e: at for at, e in starts}.values()}

    def _of_a_seed(self, turn: int, rng: random.Random) -> list[Case]:
        """Seeds take turns. Each gets its values and direct changes before random cases."""
        visit, number = divmod(turn, len(self._seeds))
        plain, axes = self._seeds[number], self.sweep.axes
        if visit:
            return [*filter(is_fair, (vary(plain, axes, rng) for _ in range(_SEED_CASES)))]
        return [
            plain,
            *either(axes.near_probes, axes.far_probes, axes.direct_changes).variants(plain),
        ]


def example(cases: Sequence[Case], index: int) -> Case:
    """Return the case that stands for a program: on the VM, and wherever the program is printed."""
    return random.Random(index).choice(cases) if cases else Case((), ())
