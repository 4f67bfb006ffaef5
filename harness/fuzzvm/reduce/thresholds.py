"""Has a program that fails at lowered thresholds of the JIT fail at the stock ones."""

import ast
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

from fuzzvm.compare import Blame, comparison_for
from fuzzvm.inputs.syntax import DEFINITIONS, Edit, changed, walk
from fuzzvm.reduce.driver import Reduction
from fuzzvm.reduce.same_failure import SameFailure
from fuzzvm.targets import Runner, engines
from fuzzvm.targets.engines import JIT, of_baseline
from fuzzvm.targets.proofs import STOCK_WARMUP

_THRESHOLD_VARIABLES = "PYTHON_JIT_"
_FACTORS = 200, 2_000
_SECONDS = 2.0


def at_stock_thresholds(reduction: Reduction, stack: ExitStack) -> Reduction | None:
    """Return a reduction of the best source with longer loops, if those show the bug unaided.

    `stack` closes its runner.
    """
    predicate = reduction.predicate
    stage, divergence = predicate.original_stage, predicate.divergence
    given = stage.comparison.tested.runner.abilities
    if divergence.blame is not Blame.JIT or not isinstance(predicate, SameFailure):
        return None
    env = tuple(each for each in given.target.env if not each[0].startswith(_THRESHOLD_VARIABLES))
    stock = {
        name: replace(engines.jit(), name=name, build=given.engines[name].build)
        for name in (JIT, of_baseline(JIT))
        if name in given.engines
    }
    calm = replace(given, target=replace(given.target, env=env), engines={**given.engines, **stock})
    if calm == given or (tree := reduction.parser.parse(reduction.source)) is None:
        return None
    runner = stack.enter_context(Runner(calm))
    limits = replace(stage.comparison.limits, seconds=min(_SECONDS, stage.seconds))
    stage = stage.moved_to(comparison_for(runner, divergence, limits))
    longer = filter(None, (reduction.parser.unparse(tree, edit) for edit in _longer_loops(tree)))
    watched = stage.testing(replace(predicate.stage.comparison.tested, runner=runner))
    texts = dict.fromkeys([reduction.source, *longer])
    starts = ((text, stage) for text in texts if predicate.shows(watched, text))
    return Reduction.start(reduction.parser, divergence, starts)


def _longer_loops(tree: ast.Module) -> Iterator[Edit]:
    """Raise one count, then all counts in proportion, and then repeat one statement."""
    counts: dict[int, list[ast.AST]] = {}
    for node in walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) is int and node.value > 1:
            counts.setdefault(node.value, []).append(node)
    for count in sorted(counts, reverse=True):
        yield dict.fromkeys(counts[count], ast.Constant(STOCK_WARMUP))
    for factor in _FACTORS:  # a change may have to come at a certain share of the rounds
        for least in sorted(counts):
            large = (count for count in counts if count >= least)
            yield {node: ast.Constant(count * factor) for count in large for node in counts[count]}
    rounds = ast.parse(f"range({STOCK_WARMUP})", mode="eval").body
    for statement in tree.body:
        if not isinstance(statement, (*DEFINITIONS, ast.Import, ast.ImportFrom)):
            yield {statement: ast.For(ast.Name("_", ast.Store()), rounds, [changed(statement)], [])}
