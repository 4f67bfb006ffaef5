"""What the passes share: walking a graph forwards while writing the next one."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from ...faults import trips
from ..ir import Graph, Op, Opcode, Writer
from ..ir.ops import QUIETLY, TESTS, TRANSFERS
from ..pool import Pool
from ..registry import UOPS, Effect
from ..settings import Settings
from ..tally import tally


@dataclass(frozen=True, slots=True)
class Context:
    pool: Pool
    settings: Settings
    # Exits at which a guard that the optimizer added has kept failing.
    distrusted: Collection[int] = ()
    # The variables that are unbound at the start of a call, and the block that it starts with.
    unbound: Collection[int] = ()
    call_block: int | None = None

    def writer(self, graph: Graph) -> Writer:
        return Writer(Graph(graph.variables), narrow=self.settings.narrow)


def escapes(op: Op, variables: int) -> bool:
    """Whether `op` may run any of the program, if only a finalizer."""
    if op.opcode is Opcode.APPLY:
        return UOPS[op.name].effect is Effect.ESCAPES and trips("precondition.op_runs_no_code")
    if op.opcode in TRANSFERS:
        replaces = op.results[0] < variables and op.name != QUIETLY
        return replaces and trips("precondition.store_runs_no_code")
    return op.opcode is Opcode.RELEASE and trips("precondition.release_runs_no_code")


class Knowledge(Protocol):
    def copy(self) -> Self: ...

    def learn(self, op: Op) -> None:
        """Take in an op that has been written. A guard has passed."""


# Takes an op and what is known before it. Gives the ops to write in its place, or None to keep it.
type Rule[K] = Callable[[Op, K], list[Op] | None]


def rewrite[K: Knowledge](
    graph: Graph,
    context: Context,
    rule: Rule[K],
    at_merge: Callable[[int], K],
    on_jump: Callable[[int, K], None] | None = None,
) -> Graph:
    """Apply `rule` to every op that can be reached.

    Knowledge flows into a block that has one predecessor. Others start from `at_merge`. A rule may
    treat a BRANCH as the guard that it once was: without it, the first target follows.
    """
    writer = context.writer(graph)
    blocks = graph.read()
    arrivals = tally([target for ops in blocks.values() for target in ops[-1].targets])
    entries = [block for block, ops in blocks.items() if ops[0].opcode is Opcode.ENTRY]
    pending = [(block, at_merge(block)) for block in reversed(entries)]
    seen = set(entries)
    while pending:
        block, known = pending.pop()
        ops, onward = _rewrite_block(blocks[block], known, rule)
        writer.write(block, ops)
        for target, knowledge in onward:
            if arrivals[target] > 1 and on_jump:
                on_jump(target, knowledge)
            if target not in seen:
                seen.add(target)
                pending.append((target, knowledge if arrivals[target] == 1 else at_merge(target)))
    return writer.graph


def _rewrite_block[K: Knowledge](
    ops: Sequence[Op], known: K, rule: Rule[K]
) -> tuple[list[Op], list[tuple[int, K]]]:
    """The new ops, and each block that they lead to with what is known there."""
    written: list[Op] = []
    for op in ops[:-1]:
        if (replacement := rule(op, known)) is None:
            written.append(op)
            known.learn(op)
        else:
            written += replacement
            for new in replacement:
                known.learn(new)
    if (ending := rule(ops[-1], known)) is None:
        ending = [ops[-1]]
    *rest, last = ending or [Op(Opcode.JUMP, targets=ops[-1].targets[:1])]
    for new in rest:
        known.learn(new)
    failed = [(target, known.copy()) for target in last.targets[1:]]
    known.learn(last)
    return [*written, *rest, last], failed + [(target, known) for target in last.targets[:1]]


def is_test(op: Op) -> bool:
    return op.opcode in TESTS


def still_valid(op: Op) -> Op:
    """The guard that must come before anything at `op` that rests on an assumption."""
    return Op(Opcode.GUARD, "still_valid", exit=op.exit, state=op.state)


def load_constant(op: Op, constant: int, pool: Pool) -> list[Op]:
    """The ops that give the result of `op` the value `constant`."""
    load = Op(Opcode.COPY, "", op.results, (constant,))
    return [still_valid(op), load] if constant in pool.promoted else [load]
