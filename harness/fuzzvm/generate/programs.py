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

_VM_INTERVAL = 7
_SEED_CASES = 40


class Programs:
    def __init__(self, facts: Facts, aim: Aim | None = None, seeds: Sequence[Case] = ()) -> None:
        """`seeds` are the scenarios of scripts."""
        self.sweep = Sweep(facts, aim or Aim())
        self._seeds = seeds

    @cached_property
    def grower(self) -> Grower:
        return Grower(self.sweep.facts, self.sweep.axes, self.sweep.aim.usages)

    def block_at(self, position: int) -> Block | None:
        """Return None for a place that is left to chance, as all are beyond the sweep's end."""
        blocks = self.sweep.blocks
        return blocks[position] if position < len(blocks) and blocks[position].starts else None

    def cases(self, seed: int, index: int, position: int) -> list[Case]:
        """Return the cases of the block at this position, or else of a random scenario."""
        if block := self.block_at(position):
            return self.sweep.cases(block)
        rng = random.Random(f"{seed}/{index}")
        turn, is_grown = divmod(self._chances.get(position, index), 3)
        return self.grower.cases(rng) if is_grown or not self._seeds else self._of_a_seed(turn, rng)

    def is_for_the_vm(self, index: int, position: int) -> bool:
        """The VM plays a case of each scenario when it first comes, and of a few later blocks."""
        is_later = self.block_at(position) and position not in self._firsts
        return not is_later or index % _VM_INTERVAL == 0

    @cached_property
    def _chances(self) -> dict[int, int]:
        """For each place that is left to chance, how many come before it."""
        places = (at for at, each in enumerate(self.sweep.blocks) if not each.starts)
        return {at: number for number, at in enumerate(places)}

    @cached_property
    def _firsts(self) -> set[int]:
        """For each operation, the position of the first block that has no other."""
        blocks = reversed([*enumerate(self.sweep.blocks)])
        starts = ((at, each.starts[0]) for at, each in blocks if len(each.starts) == 1)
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
