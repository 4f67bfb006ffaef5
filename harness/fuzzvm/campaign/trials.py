"""Reduces the tree of a program on which two engines differ, in a fork that stays for each try."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from fuzzvm.campaign.needs import Needs
from fuzzvm.compare import Blame, Kind, first_difference
from fuzzvm.generate.layout import source
from fuzzvm.generate.reduction import reduce, without
from fuzzvm.generate.rewrites import LAST_ANSWERS
from fuzzvm.generate.tree import Node, Tree, tags
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Ending, Limits, Program

_LIMITS = Limits(seconds=0.5)
_TRIES = 250
_SLOW_TRIES = 12
"""Of those in which an engine meets its time limit."""
_BUGS_IN_ONE_PROGRAM = 2


@dataclass
class Trials:
    runner: Runner
    blame: Blame
    engines: tuple[str, str]
    """The reference, and the one that departs from it."""
    warmup: int
    _tries: int = field(default=0, init=False)
    _slow_tries: int = field(default=0, init=False)

    def reduced(self, tree: Tree) -> Iterator[tuple[Needs, Tree]]:
        """The smallest tree that still differs, and another if taking that out is no cure.

        Nothing if the tree does not differ again.
        """
        for _ in range(_BUGS_IN_ONE_PROGRAM):
            self._tries = self._slow_tries = 0
            if not (symptom := self._symptom(tree)):
                return
            smallest = reduce(tree, partial(self._shows, symptom))
            needs = Needs.of(symptom, tags(smallest))
            self._tries = 0
            brief = smallest._replace(rewrites=(*smallest.rewrites, Node(LAST_ANSWERS)))
            lasts = self._symptom(brief) == self._symptom(brief, rounds=3) == symptom
            yield needs, brief if lasts else smallest
            before = tree
            for tag in needs.details:
                tree = without(tree, tag)
            if tree == before:
                return

    def _shows(self, symptom: str, tree: Tree) -> bool:
        return self._symptom(tree) == symptom

    def _symptom(self, tree: Tree, rounds: int = 1) -> str | None:
        """Wrong values and wrong errors are all one, as reducing turns one into another."""
        self._tries += 1
        if self._tries > _TRIES or self._slow_tries > _SLOW_TRIES or not tree.round:
            return None
        program = Program(source(tree), rounds * self.warmup)
        [row] = self.runner.run_batch(self.engines, [program], _LIMITS, reuse=True)
        expected, actual = row.values()
        self._slow_tries += expected.met_limit or actual.met_limit
        if expected.ending is not Ending.FINISHED or expected.abstention or actual.abstention:
            return None
        if not (difference := first_difference(expected, actual)):
            return None
        return f"{self.blame} {'crash' if difference.kind is Kind.CRASH else 'difference'}"
