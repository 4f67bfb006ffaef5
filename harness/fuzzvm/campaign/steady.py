"""Runs programs' loops on unchanging input, and looks for the signals of the JIT."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fuzzvm.compare.deopts.jit_signals import JitSignal
from fuzzvm.compare.deopts.records import SignalKind
from fuzzvm.compare.deopts.steady import LEAST_ORPHANS, may_have_signals, steady_signals
from fuzzvm.generate.layout import RENEWED, WARM, source
from fuzzvm.generate.reduction import reduce
from fuzzvm.generate.rewrites import LAST_ANSWERS
from fuzzvm.generate.tree import Node, Tree, pruned
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT
from fuzzvm.targets.proofs import STEADY_WARMUP, STOCK_WARMUP
from fuzzvm.worker.protocol import Limits, Program

# One program in so many. The last two take twenty times as long as the first.
_PLAIN, _RENEWING, _TIMED = 67, 997, 499
_RENEWALS = Node(RENEWED, (Node(str(LEAST_ORPHANS + 2)),))
_REDUCTION_SECONDS = 8.0
_SHORT_ROUND, _PADDING = 3, Node("<size long_jump>")

Signals = tuple[JitSignal, ...] | str
"""Or why there are none."""


def is_sampled(index: int) -> bool:
    return any(index % interval == 0 for interval in (_PLAIN, _RENEWING, _TIMED))


@dataclass(frozen=True)
class Follower:
    runner: Runner
    engine: str
    """The JIT, with the thresholds of the search."""
    limits: Limits

    def faults(self, trees: Mapping[int, Tree]) -> Iterator[tuple[int, Signals]]:
        """For those that may have signals. `trees` go by their programs' numbers."""
        screened = {n: self.program(n, tree) for n, tree in trees.items() if n % _TIMED}
        doubtful = may_have_signals(self.runner, [*screened.values()], self.limits, self.engine)
        quiet = {index for index, doubt in zip(screened, doubtful, strict=True) if not doubt}
        for index in sorted(trees.keys() - quiet):
            yield index, self._signals(index, trees[index], timed=index % _TIMED == 0)

    def program(self, index: int, tree: Tree) -> Program:
        run = _RENEWALS if index % _RENEWING == 0 else Node(WARM)
        tree = tree._replace(schedule=(run,), rewrites=(*tree.rewrites, Node(LAST_ANSWERS)))
        return Program(source(tree), STOCK_WARMUP if self._jit(index) == JIT else STEADY_WARMUP)

    def smallest(self, index: int, tree: Tree, signal: JitSignal) -> Tree:
        """Each try is slow, and an edit of the tree takes far more than one of the text."""

        def shows(each: Tree, *, hasty: bool) -> bool:
            found = self._signals(index, each, timed=signal.kind is SignalKind.SLOW, hasty=hasty)
            return not isinstance(found, str) and signal.signature in [f.signature for f in found]

        def reduced(start: Tree, *marks: Node) -> Tree:
            deadline = time.monotonic() + _REDUCTION_SECONDS

            def marked(each: Tree) -> Tree:
                return each._replace(rewrites=(*each.rewrites, *marks))

            def holds(each: Tree) -> bool:
                return time.monotonic() < deadline and shows(marked(each), hasty=True)

            made = reduce(start, holds)
            return start if made == start else marked(made)

        made = reduced(pruned(tree._replace(schedule=(Node(WARM),))))
        if len(made.round) > _SHORT_ROUND:  # it may need no more of them than their length
            made = reduced(made, _PADDING)
        return made if shows(made, hasty=False) else tree

    def _jit(self, index: int) -> str:
        return self.engine if index % _TIMED else JIT

    def _signals(self, index: int, tree: Tree, *, timed: bool, hasty: bool = False) -> Signals:
        program, engine = self.program(index, tree), self._jit(index)
        return steady_signals(
            self.runner, program, self.limits, engine=engine, timed=timed, hasty=hasty
        )
