"""Dead code removal: a value that is only ever released need not be computed."""

from ...faults import waived
from ..ir import Graph, Op, Opcode
from ..registry import UOPS, Effect
from .rewriting import Context


def _is_optional(op: Op) -> bool:
    if op.opcode is Opcode.APPLY:
        uop = UOPS[op.name]
        if uop.effect is not Effect.PURE:
            return waived("precondition.dead_op_is_pure")
        return uop.total or waived("precondition.dead_op_cannot_raise")
    # A copy of a constant; that of a register may be what keeps an object alive.
    return op.opcode is Opcode.COPY and (
        op.args[0] < 0 or waived("precondition.dead_copy_is_constant")
    )


def run(graph: Graph, context: Context) -> Graph:
    writer = context.writer(graph)
    for block, ops in graph:
        kept: list[Op | None] = []
        # Going backwards: the registers that are released with no use before it, and where.
        unused: dict[int, int] = {}
        for op in reversed(ops):
            if op.results and unused.keys() >= set(op.results) and _is_optional(op):
                for register in op.results:
                    kept[unused.pop(register)] = None
                continue
            for register in op.results + op.args + op.state:
                unused.pop(register, None)
            if op.opcode is Opcode.RELEASE or op.opcode is Opcode.FORGET:
                unused[op.args[0]] = len(kept)
            kept.append(op)
        writer.write(block, list(filter(None, reversed(kept))))
    return writer.graph
