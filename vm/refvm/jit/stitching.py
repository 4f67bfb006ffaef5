"""Joins recorded traces into one graph, for the optimizer."""

from collections.abc import Iterable, Sequence

from .exits import FrameMap
from .ir import Graph, Opcode, Writer

_LEAVING = (Opcode.GUARD, Opcode.EXIT)


def stitch(
    traces: Graph,
    maps: Sequence[FrameMap],
    merges: Iterable[int],
    entries: dict[int, int],
    writer: Writer,
) -> Graph:
    """Send each exit that has a side trace to it, and add the blocks that enter and leave.

    `merges` are the frame maps of the merges, and `entries` gives those of the places where the
    interpreter may enter, by the block that is to do so. New blocks are numbered from the top.
    """
    for block, exit in entries.items():
        layout = maps[exit]
        assert layout.block is not None
        writer.start(block)
        writer.emit(Opcode.ENTRY, results=layout.values, exit=exit, state=layout.values)
        writer.emit(Opcode.JUMP, targets=(layout.block,))
    leaves = {maps[exit].block: exit for exit in merges if maps[exit].block not in traces.blocks}
    blocks = traces.read()
    spare = 0xFFFF
    pending = [maps[exit].block for exit in entries.values()]
    while pending:
        start = pending.pop()
        assert start is not None
        if start in writer.graph.blocks:
            continue
        writer.start(start)
        if start in leaves:
            writer.emit(Opcode.EXIT, exit=leaves[start], state=maps[leaves[start]].values)
            continue
        for op in blocks[start]:
            side = maps[op.exit].block if op.opcode in _LEAVING else None
            if side is None or side not in blocks:
                writer.emit(*op)
                pending += op.targets
                continue
            pending.append(side)
            if op.opcode is Opcode.EXIT:
                writer.emit(Opcode.JUMP, targets=(side,))
            else:
                writer.emit(Opcode.BRANCH, op.name, args=op.args, targets=(spare, side))
                writer.start(spare)
                spare -= 1
    return writer.graph
