"""Finds what a program needs in order to differ, by trying variants of its tree in one fork."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from fuzzvm.campaign.needs import Needs
from fuzzvm.compare import Kind, first_difference, same
from fuzzvm.generate.layout import source
from fuzzvm.generate.reduction import reduce, without
from fuzzvm.generate.rewrites import LAST_ANSWERS
from fuzzvm.generate.tree import Node, Tree, tags
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Program

_LIMITS = Limits(seconds=0.5)
_TRIES = 250
_SLOW_TRIES = 32
"""Of those in which an engine meets its time limit."""
_FEW_SLOW_TRIES = 8
_BUGS_IN_ONE_PROGRAM = 2
_EXPLANATIONS_TRIED = 4


@dataclass
class Trials:
    runner: Runner
    label: str
    """How each symptom starts: with the blame, as a rule."""
    engines: tuple[str, str]
    """The reference, and the one that departs from it."""
    warmup: int
    control: str | None = None
    """An engine of the baseline, which has to side with the reference."""
    _tries: int = field(default=0, init=False)
    _slow_tries: int = field(default=0, init=False)
    _reuses: bool = field(default=True, init=False)

    def needs(self, tree: Tree, found: Sequence[Needs]) -> Iterator[tuple[Needs, Tree]]:
        """What it needs, and what else if taking that out is no cure. Each with its smallest tree.

        One that needs all that one of `found` did is not reduced. Nothing, if it agrees now.
        """
        for bugs in range(_BUGS_IN_ONE_PROGRAM):
            self._tries = self._slow_tries = 0
            symptom = self._symptom(tree)
            if not (symptom or bugs):  # what earlier variants have left in the fork may hide it
                self._reuses = False
                symptom = self._symptom(tree)
            if not symptom:
                return
            needs = self._explanation(tree, symptom, found)
            if not (reduced := (needs, tree) if needs else self._reduced(tree, symptom)):
                return
            needs, smallest = reduced
            yield needs, smallest
            before = tree
            for tag in needs.details:
                tree = without(tree, tag)
            if tree == before:
                return

    def _explanation(self, tree: Tree, symptom: str, found: Sequence[Needs]) -> Needs | None:
        """Each of whose parts cures the tree when it is taken out."""
        own, cures = Needs.of(symptom, tags(tree)), dict[str, bool]()
        for needs in [each for each in found if each.tags and each <= own][:_EXPLANATIONS_TRIED]:
            for tag in needs.details:
                if tag not in cures:
                    cures[tag] = not self._shows(symptom, without(tree, tag))
                if not cures[tag]:
                    break
            else:
                return needs
        return None

    def _reduced(self, tree: Tree, symptom: str) -> tuple[Needs, Tree] | None:
        # With lowered thresholds a few rounds may do, but then a stock build would not show it.
        kept = "WARMUP" * ("WARMUP" in source(tree))

        def holds(each: Tree) -> bool:
            return kept in source(each) and self._shows(symptom, each)

        smallest = reduce(tree, holds)
        if self._reuses and not self._slow_tries and not self._shows_alone(symptom, smallest):
            # Some variant has damaged the fork, in which every later one then seemed to differ.
            self._reuses, self._tries = False, 0
            return self._reduced(tree, symptom) if self._shows(symptom, tree) else None
        needs = Needs.of(symptom, tags(smallest))
        if self._slow_tries > _FEW_SLOW_TRIES:  # a hang, which costs too much to confirm it twice
            return needs.events or needs, smallest
        self._tries = 0
        brief = smallest._replace(rewrites=(*smallest.rewrites, Node(LAST_ANSWERS)))
        lasts = self._symptom(brief) == self._symptom(brief, rounds=3) == symptom
        return needs, brief if lasts else smallest

    def _shows(self, symptom: str, tree: Tree) -> bool:
        return self._symptom(tree) == symptom

    def _shows_alone(self, symptom: str, tree: Tree) -> bool:
        alone = replace(self)
        alone._reuses = False
        return alone._shows(symptom, tree)

    def _symptom(self, tree: Tree, rounds: int = 1) -> str | None:
        """Wrong values and wrong errors are all one, as reducing turns one into another."""
        self._tries += 1
        if self._tries > _TRIES or self._slow_tries > _SLOW_TRIES or not tree.round:
            return None
        program = Program(source(tree), rounds * self.warmup)
        expected, actual = self._run(self.engines, program)
        self._slow_tries += expected.met_limit or actual.met_limit
        if expected.ending is not Ending.FINISHED or expected.abstention or actual.abstention:
            return None
        if not (difference := first_difference(expected, actual)):
            return None
        if self.control and not same(expected, *self._run([self.control], program)):
            return None
        dies = difference.kind in (Kind.CRASH, Kind.HANG)
        return f"{self.label} {difference.kind if dies else 'difference'}"

    def _run(self, engines: Sequence[str], program: Program) -> list[Outcome]:
        [row] = self.runner.run_batch(engines, [program], _LIMITS, reuse=self._reuses)
        return [*row.values()]
