"""Checks what every pass must preserve.

* Each block ends in a terminator, and has no other.
* A temporary is defined before it is used.
* Ownership balances: on every path each temporary is consumed exactly once, paths that meet own the
  same temporaries, and none is left at a RETURN. An exit takes whatever is owned.
"""

from .ops import CONSUMERS, TERMINATORS, Op, Opcode
from .packing import Graph


class VerificationError(Exception):
    pass


def verify(graph: Graph) -> None:
    blocks = graph.read()
    for block, ops in blocks.items():
        if not ops or [op for op in ops if op.opcode in TERMINATORS] != [ops[-1]]:
            raise VerificationError(f"b{block} must end in its only terminator")
    pending = [block for block, ops in blocks.items() if ops[0].opcode is Opcode.ENTRY]
    owned_at: dict[int, set[int]] = {block: set() for block in pending}
    while pending:
        block = pending.pop()
        owned = set(owned_at[block])
        for op in blocks[block]:
            if problem := _step(op, owned, graph.variables):
                raise VerificationError(f"b{block}: {op.opcode.name} {op.name} {problem}")
        for target in blocks[block][-1].targets:
            if target not in blocks:
                raise VerificationError(f"b{block} goes to b{target}, which is missing")
            if target not in owned_at:
                owned_at[target] = owned
                pending.append(target)
            elif owned_at[target] != owned:
                raise VerificationError(f"paths into b{target} own different temporaries")
    if stray := blocks.keys() - owned_at.keys():
        raise VerificationError(f"b{min(stray)} cannot be reached")


def _step(op: Op, owned: set[int], variables: int) -> str | None:
    if op.opcode is Opcode.ENTRY:
        owned.update(op.results)
        return None
    for operand in op.args + op.state:
        if operand >= variables and operand not in owned:
            return f"uses r{operand}, which holds nothing"
    if op.opcode in CONSUMERS and op.args[0] < variables:
        return "consumes what it does not own"
    if op.opcode in CONSUMERS or op.opcode is Opcode.RETURN:
        owned.discard(op.args[0])
    for register in op.results:
        if register in owned:
            return f"overwrites r{register}, which still owns a reference"
        if register >= variables:
            owned.add(register)
    if op.opcode is Opcode.RETURN and owned:
        return f"leaks r{min(owned)}"
    return None
