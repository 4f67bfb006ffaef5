"""The only code that knows how the IR is laid out.

An op is an opcode byte, followed at once by the fields that its opcode has. Names, exits and blocks
are 16-bit indices. A list of operands is a count and then the operands, each one signed byte, or
four if the opcode's top bit is set. Ops follow each other without gaps, and a block is an offset.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from struct import Struct
from typing import Any

from ...host.memo import memoized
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
    return Struct("=B" + "H" * (named + exits + targets) + count * (results + args + exits))


@functools.cache
def _operands(count: int, wide: int) -> Struct:
    return Struct(f"={count}{'i' if wide else 'b'}")


def _counts(first_byte: int) -> tuple[int, int]:
    """Where the lengths of an op's lists start, and where they end and its operands start."""
    named, _, _, exits, targets = _FIELDS[_OPCODES[first_byte & ~_WIDE]]
    return 1 + 2 * (named + exits + targets), _head(first_byte).size


_COUNTS = {opcode | wide: _counts(opcode | wide) for opcode in Opcode for wide in (0, _WIDE)}


class Codec:
    """Packs and unpacks ops against one table of interned names.

    Most ops come through a pass unchanged, and most traces are made of the same few. So the
    answers are remembered.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self._indices = {name: index for index, name in enumerate(self.names)}
        self.pack_narrow = memoized(functools.partial(self._pack, True))
        self.pack_wide = functools.partial(self._pack, False)
        self.unpack_block = memoized(self._unpack_block)
        self._unpack = memoized(self._unpack_op)

    def _pack(self, narrow: bool, op: Op) -> bytes:
        opcode, name, results, args, exit, state, targets = op
        named, has_results, has_args, exits, _ = _FIELDS[opcode]
        operands = results + args + state
        fits = not operands or (-128 <= min(operands) <= max(operands) < 128 > len(operands))
        wide = 0 if fits and narrow else _WIDE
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
        return _head(head[0]).pack(*head) + _operands(len(operands), wide).pack(*operands)

    def _intern(self, name: str) -> int:
        if name not in self._indices:
            self._indices[name] = len(self.names)
            self.names.append(name)
        return self._indices[name]

    def _unpack_block(self, packed: bytes) -> tuple[Op, ...]:
        ops, start, unpack = [], 0, self._unpack
        while start < len(packed):
            first = packed[start]
            counts_at, operands_at = _COUNTS[first]
            counts = packed[start + counts_at : start + operands_at]
            size = 4 * sum(memoryview(counts).cast("I")) if first & _WIDE else sum(counts)
            end = start + operands_at + size
            ops.append(unpack(packed[start:end]))
            start = end
        return tuple(ops)

    def _unpack_op(self, packed: bytes) -> Op:
        first = packed[0]
        opcode, head = _OPCODES[first & ~_WIDE], _head(first)
        named, results, args, exits, targets = _FIELDS[opcode]
        fields = head.unpack_from(packed)
        counts_at = 1 + named + exits + targets
        operands = _operands(sum(fields[counts_at:]), first & _WIDE).unpack_from(packed, head.size)
        made = fields[counts_at] if results else 0
        used = made + (fields[counts_at + results] if args else 0)
        return Op(
            opcode,
            self.names[fields[1]] if named else "",
            operands[:made],
            operands[made:used],
            fields[1 + named] if exits else 0,
            operands[used:],
            fields[counts_at - targets : counts_at],
        )


@dataclass(slots=True)
class Graph:
    # How many of the registers are variables.
    variables: int
    buffer: bytearray = field(default_factory=bytearray)
    # The offset of each block, by index, in the order of the buffer.
    blocks: dict[int, int] = field(default_factory=dict)
    ops: int = 0
    # All graphs share one, except those that another process has written.
    codec: Codec = Codec()  # noqa: RUF009

    def read(self) -> dict[int, tuple[Op, ...]]:
        """The ops of each block, by its index."""
        packed, unpack = bytes(self.buffer), self.codec.unpack_block
        ends = [*self.blocks.values(), len(packed)]
        return {block: unpack(packed[ends[n] : ends[n + 1]]) for n, block in enumerate(self.blocks)}

    def __iter__(self) -> Iterator[tuple[int, tuple[Op, ...]]]:
        return iter(self.read().items())


class Writer:
    """Appends to a graph, straight into its buffer."""

    def __init__(self, graph: Graph, *, narrow: bool = True) -> None:
        self.graph = graph
        self._pack: Callable[[Any], bytes] = (
            graph.codec.pack_narrow if narrow else graph.codec.pack_wide
        )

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
        self.graph.buffer += self._pack((opcode, name, results, args, exit, state, targets))
        self.graph.ops += 1

    def write(self, block: int, ops: Sequence[Op]) -> None:
        """Add a whole block."""
        self.start(block)
        self.graph.buffer += b"".join(map(self._pack, ops))
        self.graph.ops += len(ops)

    def mark(self) -> tuple[int, int]:
        """A point in the current block that `rewind` can go back to."""
        return len(self.graph.buffer), self.graph.ops

    def rewind(self, mark: tuple[int, int]) -> None:
        size, self.graph.ops = mark
        del self.graph.buffer[size:]
