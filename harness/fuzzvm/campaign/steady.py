"""Runs programs' loops on unchanging input, and looks for the signals of the JIT."""

from collections.abc import Iterator, Mapping

from fuzzvm.compare.deopts.jit_signals import JitSignal
from fuzzvm.compare.deopts.steady import LEAST_ORPHANS, may_have_signals, steady_signals
from fuzzvm.generate.layout import RENEWED, WARM, source
from fuzzvm.generate.rewrites import LAST_ANSWERS
from fuzzvm.generate.tree import Node, Tree
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT
from fuzzvm.targets.proofs import STEADY_WARMUP, STOCK_WARMUP
from fuzzvm.worker.protocol import Limits, Program

# One program in so many. The last two take twenty times as long as the first.
_PLAIN, _RENEWING, _TIMED = 67, 997, 499
_RENEWALS = Node(RENEWED, (Node(str(LEAST_ORPHANS + 2)),))

Signals = tuple[JitSignal, ...] | str
"""Or why there are none."""


def is_sampled(index: int) -> bool:
    return any(index % interval == 0 for interval in (_PLAIN, _RENEWING, _TIMED))


def steady_faults(
    runner: Runner, trees: Mapping[int, Tree], engine: str, limits: Limits
) -> Iterator[tuple[int, str, Signals]]:
    """For those that may have signals: the number, and the program that was run.

    `trees` go by their programs' numbers, and `engine` is the JIT.
    """

    def program(index: int, tree: Tree) -> Program:
        run = _RENEWALS if index % _RENEWING == 0 else Node(WARM)
        tree = tree._replace(schedule=(run,), rewrites=(*tree.rewrites, Node(LAST_ANSWERS)))
        is_stock = engine == JIT or index % _TIMED == 0
        return Program(source(tree), STOCK_WARMUP if is_stock else STEADY_WARMUP)

    def follow(index: int, tree: Tree) -> tuple[str, Signals]:
        made, timed = program(index, tree), index % _TIMED == 0
        jit = JIT if timed else engine
        return made.source, steady_signals(runner, made, limits, engine=jit, timed=timed)

    screened = {index: program(index, tree) for index, tree in trees.items() if index % _TIMED}
    doubtful = may_have_signals(runner, [*screened.values()], limits, engine)
    quiet = {index for index, doubt in zip(screened, doubtful, strict=True) if not doubt}
    for index in sorted(trees.keys() - quiet):
        text, signals = follow(index, tree := trees[index])
        if tree.rewrites and (names := _signatures(signals)):
            # No edit of the text undoes a rewrite of the whole loop, as into an async generator.
            plain, remaining = follow(index, tree._replace(rewrites=()))
            if names <= _signatures(remaining):
                text, signals = plain, remaining
        yield index, text, signals


def _signatures(signals: Signals) -> set[str]:
    return set() if isinstance(signals, str) else {each.signature for each in signals}
