"""Runs a program's loop on unchanging input, and looks for the signals of the JIT."""

from fuzzvm.compare.deopts.jit_signals import JitSignal
from fuzzvm.compare.deopts.steady import LEAST_ORPHANS, steady_signals
from fuzzvm.generate.layout import RENEWED, WARM, source
from fuzzvm.generate.rewrites import LAST_ANSWERS
from fuzzvm.generate.tree import Node, Tree
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT
from fuzzvm.targets.proofs import STEADY_WARMUP, STOCK_WARMUP
from fuzzvm.worker.protocol import Limits, Program

# One program in so many: each of the two takes some fifty times as long.
_RENEWING, _TIMED = 29, 31
_RENEWALS = Node(RENEWED, (Node(str(LEAST_ORPHANS + 2)),))


def steady_faults(
    runner: Runner, tree: Tree, index: int, engine: str, limits: Limits
) -> tuple[str, tuple[JitSignal, ...] | str]:
    """The program that was run, and its signals or why there are none. `engine` is the JIT."""
    run = _RENEWALS if index % _RENEWING == 0 else Node(WARM)
    text = source(tree._replace(schedule=(run,), rewrites=(*tree.rewrites, Node(LAST_ANSWERS))))
    timed = index % _TIMED == 0
    engine = JIT if timed else engine
    program = Program(text, STOCK_WARMUP if engine == JIT else STEADY_WARMUP)
    return text, steady_signals(runner, program, limits, engine=engine, timed=timed)
