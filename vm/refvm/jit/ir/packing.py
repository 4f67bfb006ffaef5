"""The only code that knows how the IR is laid out.

An op is an opcode byte, followed at once by the fields that its opcode has. Names, exits and blocks
are 16-bit indices. A list of operands is a count and then the operands, each one signed byte, or
four if the opcode's top bit is set. Ops follow each other without gaps, and a block is an offset.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from struct import Struct

from .ops import Op, Opcode, Operands

_WIDE = 0x80

# Whether each opcode has a name, results, args, and an exit with its state; and how many targets.
_FIELDS = {
    Opcode.ENTRY: (False, True, False, True, 0),
    Opcode.COPY: (True, True, True, False, 0),
    Opcode.MOVE: (True, True, True, False, 0),
    Opcode.RELEASE: (False, False, True, False, 0),
    Opcode.FORGET: (False, False, True, False, 0),
    Opcode.APPLY: (True, True, True, True, 0),
    Opcode.GUARD: (True, False, True, True, 0),
    Opcode.JUMP: (False, False, False, False, 1),
    Opcode.BRANCH: (True, False, True, False, 2),
    Opcode.EXIT: (False, False, False, True, 0),
    Opcode.STOP: (False, False, False, True, 0),
    Opcode.RETURN: (False, False, True, False, 0),
}
_OPCODES = list(Opcode)


@functools.cache
def _head(first_byte: int) -> Struct:
    """The fixed part of an op: its indices, then the length of each of its lists."""
    named, results, args, exits, targets = _FIELDS[_OPCODES[first_byte & ~_WIDE]]
    count = "I" if first_byte & _WIDE else "B"
    return Struct("<B" + "H" * (named + exits + targets) + count * (results + args + exits))


@functools.cache
def _operands(count: int, wide: int) -> Struct:
    return Struct(f"<{count}{'i' if wide else 'b'}")


@dataclass(slots=True)
class Graph:
    # How many of the registers are variables.
    variables: int
    buffer: bytearray = field(default_factory=bytearray)
    # The offset of each block, by index, in the order of the buffer.
    blocks: dict[int, int] = field(default_factory=dict)
    # The interned names of micro-ops.
    names: list[str] = field(default_factory=list)
    ops: int = 0

    def spans(self) -> dict[int, tuple[int, int]]:
        """Where each block starts and ends."""
        offsets = [*self.blocks.values(), len(self.buffer)]
        return {block: (offsets[i], offsets[i + 1]) for i, block in enumerate(self.blocks)}

    def read(self, start: int, end: int) -> Iterator[Op]:
        buffer, names = self.buffer, self.names
        while start < end:
            first = buffer[start]
            opcode, head = _OPCODES[first & ~_WIDE], _head(first)
            named, results, args, exits, targets = _FIELDS[opcode]
            fields = head.unpack_from(buffer, start)
            counts_at = 1 + named + exits + targets
            body = _operands(sum(fields[counts_at:]), first & _WIDE)
            operands = body.unpack_from(buffer, start + head.size)
            start += head.size + body.size
            made = fields[counts_at] if results else 0
            used = made + (fields[counts_at + results] if args else 0)
            yield Op(
                opcode,
                names[fields[1]] if named else "",
                operands[:made],
                operands[made:used],
                fields[1 + named] if exits else 0,
                operands[used:],
                fields[counts_at - targets : counts_at],
            )

    def __iter__(self) -> Iterator[tuple[int, Iterator[Op]]]:
        """Each block's index and ops."""
        for block, (start, end) in self.spans().items():
            yield block, self.read(start, end)


class Writer:
    """Appends to a graph, straight into its buffer."""

    def __init__(self, graph: Graph, *, narrow: bool = True) -> None:
        self.graph = graph
        self._narrow = narrow
        self._name_index = {name: index for index, name in enumerate(graph.names)}

    def start(self, block: int) -> None:
        if block in self.graph.blocks:
            raise ValueError(f"block {block} is there already")
        self.graph.blocks[block] = len(self.graph.buffer)

    def emit(
        self,
        opcode: Opcode,
        name: str = "",
        results: Operands = (),
        args: Operands = (),
        exit: int = 0,
        state: Operands = (),
        targets: tuple[int, ...] = (),
    ) -> None:
        named, has_results, has_args, exits, _ = _FIELDS[opcode]
        operands = results + args + state
        fits = not operands or (-128 <= min(operands) <= max(operands) < 128 > len(operands))
        wide = 0 if fits and self._narrow else _WIDE
        head = [opcode | wide]
        if named:
            head.append(self._intern(name))
        if exits:
            head.append(exit)
        head += targets
        if has_results:
            head.append(len(results))
        if has_args:
            head.append(len(args))
        if exits:
            head.append(len(state))
        self.graph.buffer += _head(head[0]).pack(*head)
        self.graph.buffer += _operands(len(operands), wide).pack(*operands)
        self.graph.ops += 1

    def _intern(self, name: str) -> int:
        if name not in self._name_index:
            self._name_index[name] = len(self.graph.names)
            self.graph.names.append(name)
        return self._name_index[name]

    def mark(self) -> tuple[int, int]:
        """A point in the current block that `rewind` can go back to."""
        return len(self.graph.buffer), self.graph.ops

    def rewind(self, mark: tuple[int, int]) -> None:
        size, self.graph.ops = mark
        del self.graph.buffer[size:]
