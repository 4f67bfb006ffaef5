"""Borrowed loads: a pooled value needs no reference of its own while the pool is sure to keep it.

The load and its release are removed, and the ops between name the constant itself. A promoted
constant can be released by any op that escapes, so it is borrowed only up to the first of those.
"""

from ...faults import trips
from ..ir import Graph, Op, Opcode
from ..ir.ops import CONSUMERS
from .rewriting import Context, escapes


def _end_of_loan(ops: list[Op], start: int, variables: int, *, pinned: bool) -> int | None:
    """Where the temporary that `ops[start]` loads is consumed, if it can be borrowed until then."""
    register = ops[start].results[0]
    escaped = False
    for at in range(start + 1, len(ops)):
        op = ops[at]
        if op.opcode in CONSUMERS and op.args[0] == register:
            late = escaped and op.opcode is Opcode.MOVE
            return None if late and trips("precondition.loan_lasts_until_move") else at
        used = register in op.args or register in op.state
        if escaped and used and trips("precondition.loan_lasts_until_use"):
            return None
        if not pinned and escapes(op, variables):
            # If the op fails, its exit must not need the value other than as the op's own input.
            needed = op.state.count(register) > op.args.count(register)
            if needed and trips("precondition.loan_lasts_until_exit"):
                return None
            escaped = True
    return None


def _borrow(ops: list[Op], start: int, end: int) -> None:
    register, constant = ops[start].results[0], ops[start].args[0]
    for at in range(start + 1, end + 1):
        op = ops[at]
        if register in op.args or register in op.state:
            ops[at] = op.but(
                args=tuple([constant if each == register else each for each in op.args]),
                state=tuple([constant if each == register else each for each in op.state]),
            )
    if ops[end].opcode is Opcode.MOVE:
        ops[end] = ops[end].but(opcode=Opcode.COPY)
    else:
        del ops[end]
    del ops[start]


def run(graph: Graph, context: Context) -> Graph:
    writer = context.writer(graph)
    for block, original in graph:
        ops = list(original)
        # Last first: the release of one loan would look like an escape to those around it.
        for start in reversed(range(len(ops))):
            op = ops[start]
            if op.opcode is Opcode.COPY and op.args[0] < 0 and op.results[0] >= graph.variables:
                pinned = op.args[0] not in context.pool.promoted
                end = _end_of_loan(ops, start, graph.variables, pinned=pinned)
                if end is not None:
                    _borrow(ops, start, end)
        writer.write(block, ops)
    return writer.graph
