"""What the passes share: walking a graph forwards while writing the next one."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Protocol, Self

from ...faults import trips
from ..ir import Graph, Op, Opcode, Writer
from ..ir.ops import QUIETLY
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
    if op.opcode is Opcode.COPY or op.opcode is Opcode.MOVE:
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
    spans = graph.spans()
    blocks = {block: list(graph.read(*span)) for block, span in spans.items()}
    arrivals = tally([target for ops in blocks.values() for target in ops[-1].targets])
    entries = [block for block, ops in blocks.items() if ops[0].opcode is Opcode.ENTRY]
    pending = [(block, at_merge(block)) for block in reversed(entries)]
    seen = set(entries)
    while pending:
        block, known = pending.pop()
        writer.start(block)
        for target, knowledge in _rewrite_block(blocks[block], known, rule, writer):
            if arrivals[target] > 1 and on_jump:
                on_jump(target, knowledge)
            if target not in seen:
                seen.add(target)
                pending.append((target, knowledge if arrivals[target] == 1 else at_merge(target)))
    return writer.graph


def _rewrite_block[K: Knowledge](
    ops: list[Op], known: K, rule: Rule[K], writer: Writer
) -> Iterator[tuple[int, K]]:
    for op in ops:
        replacement = rule(op, known)
        if op.opcode is Opcode.BRANCH and replacement == []:
            replacement = [Op(Opcode.JUMP, targets=op.targets[:1])]
        for new in (op,) if replacement is None else replacement:
            writer.emit(*new)
            if new.opcode is Opcode.BRANCH:
                yield new.targets[1], known.copy()
            known.learn(new)
            if new.targets:
                yield new.targets[0], known


def is_test(op: Op) -> bool:
    return op.opcode is Opcode.GUARD or op.opcode is Opcode.BRANCH


def still_valid(op: Op) -> Op:
    """The guard that must come before anything at `op` that rests on an assumption."""
    return Op(Opcode.GUARD, "still_valid", exit=op.exit, state=op.state)


def load_constant(op: Op, constant: int, pool: Pool) -> list[Op]:
    """The ops that give the result of `op` the value `constant`."""
    load = Op(Opcode.COPY, "", op.results, (constant,))
    return [still_valid(op), load] if constant in pool.promoted else [load]
