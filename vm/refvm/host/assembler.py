"""A small assembler for the host's bytecode.

CPython trusts bytecode, so a mistake here would be a segfault somewhere else. `Assembler.finish`
therefore checks that each path agrees on the stack's depth and that none runs off the end.
"""

import dis
import opcode
from dataclasses import dataclass

OPCODES: dict[str, int] = {name: number for name, number in opcode.opmap.items() if number < 256}
_CACHE_ENTRIES: dict[str, int] = vars(opcode)["_inline_cache_entries"]
_ENDS = {"RETURN_VALUE", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD_NO_INTERRUPT"}

# Entries of a line table: the high bit, a four-bit code, and how many code units, less one.
_NO_LOCATION = 0x80 | 15 << 3
_LINE_ONLY = 0x80 | 13 << 3


def size_of(name: str) -> int:
    """The bytes that an instruction takes, with its inline cache."""
    return 2 + 2 * _CACHE_ENTRIES.get(name, 0)


def effect_of(name: str, oparg: int = 0) -> int | None:
    """How much an instruction deepens the stack, or None if this build has no such instruction."""
    if name not in OPCODES:
        return None
    return dis.stack_effect(OPCODES[name], oparg if OPCODES[name] in opcode.hasarg else None)


@dataclass(frozen=True, slots=True)
class Assembly:
    code: bytes
    exception_table: bytes
    line_table: bytes
    stack_size: int


@dataclass(frozen=True, slots=True)
class _Line:
    name: str
    argument: int | str
    handler: str | None
    located: bool

    @property
    def prefixes(self) -> bytes:
        # Jumps are short by construction, so they never need EXTENDED_ARG.
        high = self.argument >> 8 if isinstance(self.argument, int) else 0
        parts = high.to_bytes((high.bit_length() + 7) // 8)
        return b"".join([bytes([OPCODES["EXTENDED_ARG"], part]) for part in parts])


class Assembler:
    def __init__(self) -> None:
        self._lines: list[_Line] = []
        self._labels: dict[str, int] = {}
        # While true, instructions are on the code's first line; afterwards on none.
        self.located = False

    def label(self, name: str) -> None:
        self._labels[name] = len(self._lines)

    def emit(self, name: str, argument: int | str = 0, *, handler: str | None = None) -> None:
        """Add an instruction. A string argument is a label.

        An exception in it goes to the label `handler`, with all but one value popped.
        """
        self._lines.append(_Line(name, argument, handler, self.located))

    def finish(self) -> Assembly:
        offsets = [0]
        for line in self._lines:
            offsets.append(offsets[-1] + len(line.prefixes) + size_of(line.name))
        code, handlers, locations = bytearray(), bytearray(), bytearray()
        for line, start, end in zip(self._lines, offsets, offsets[1:], strict=False):
            if isinstance(line.argument, str):
                low = abs(offsets[self._labels[line.argument]] - end) // 2
            else:
                low = line.argument & 0xFF
            code += (line.prefixes + bytes([OPCODES[line.name], low])).ljust(end - start, b"\0")
            units = (end - start) // 2
            locations += bytes([_LINE_ONLY, 0] if line.located else [_NO_LOCATION]) * units
            if line.handler is not None:
                target = offsets[self._labels[line.handler]] // 2
                handlers += _table_entry(start // 2, units, target, 1 << 1)
        return Assembly(bytes(code), bytes(handlers), bytes(locations), self._verify())

    def _verify(self) -> int:
        depths: dict[int, int] = {}
        pending = [(0, 0)]
        while pending:
            index, depth = pending.pop()
            if index >= len(self._lines) or depth < 0 or depths.get(index, depth) != depth:
                raise SystemError(f"bad stack or missing end at instruction {index}")
            if index in depths:
                continue
            depths[index] = depth
            line = self._lines[index]
            argument = line.argument if isinstance(line.argument, int) else 0
            depth += effect_of(line.name, argument) or 0
            if line.handler is not None:
                pending.append((self._labels[line.handler], 2))
            if isinstance(line.argument, str):
                pending.append((self._labels[line.argument], depth))
            if line.name not in _ENDS:
                pending.append((index + 1, depth))
        return max(depths.values()) + 1


def _table_entry(*numbers: int) -> bytes:
    """An exception table entry: six bits a byte, high first; bit 6 continues, bit 7 starts."""
    entry = bytearray()
    for number in numbers:
        shifts = range(max(number.bit_length() - 1, 0) // 6 * 6, -1, -6)
        entry += bytes([number >> shift & 0x3F | (0x40 if shift else 0) for shift in shifts])
    entry[0] |= 0x80
    return bytes(entry)
