"""Constant folding, for any object that the pool holds.

A pure micro-op whose arguments are all constant is run now, by its own definition. If that raises,
it is left to raise when the trace runs.
"""

from ...faults import trips, waived
from ..ir import Graph, Op, Opcode
from ..pool import TRUE
from ..registry import UOPS, Effect, only_compiled
from .facts import Facts
from .rewriting import Context, is_test, load_constant, rewrite


def _fold(op: Op, facts: Facts) -> list[Op] | None:
    if facts.contradicted or not (is_test(op) or op.opcode is Opcode.APPLY):
        return None
    pool, uop = facts.pool, UOPS[op.name]
    if op.name == "type_is":
        return [] if facts.type_constant(op.args[0]) == op.args[1] else None
    constants = [each for each in map(facts.constant, op.args) if each is not None]
    if uop.function is only_compiled or uop.spreads or len(constants) < len(op.args):
        return None
    if uop.effect is not Effect.PURE and trips("precondition.folded_op_is_pure"):
        return None
    try:
        result = pool.promote_to_const_pool(op.name, *constants)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None
    if is_test(op):
        return [] if result == TRUE or waived("precondition.folded_test_passes") else None
    return load_constant(op, result, pool)


def run(graph: Graph, context: Context) -> Graph:
    return rewrite(graph, context, _fold, lambda block: Facts(context.pool, graph.variables))
