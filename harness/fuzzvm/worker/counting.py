"""Counts how often tier 1 runs an instruction (3.13 and later).

Only tier 1 counts an instruction's counter down. So one that is made generic, with a full counter,
tells how often a trace has left at it, even where the exit has no temperature.
"""

import ctypes
import dis
from types import CodeType
from typing import Any, NamedTuple

from fuzzvm.worker.adaptive import counted_families, opcode_numbers
from fuzzvm.worker.executors import BACKOFF_BITS

MOST_RUNS = 4000
FULL = MOST_RUNS << BACKOFF_BITS | 1
_FAMILIES, _NUMBERS = counted_families(), opcode_numbers()


def runs_since_full(counter: int) -> int | None:
    """Return how far a `FULL` counter has fallen, or None if it has run out and been restarted."""
    runs, rest = divmod(FULL - counter, 1 << BACKOFF_BITS)
    return None if rest or runs < 0 else runs


class Site(NamedTuple):
    code: CodeType
    name: str
    offset: int
    start: int
    """The offset of its first EXTENDED_ARG, or its own if it has none."""
    line: int
    previous: int | None
    """The start of the nearest site before it, if tier 1 can get here only from that."""

    @property
    def units(self) -> "ctypes.Array[ctypes.c_uint16]":
        """The instruction as it is now, and its counter."""
        address = id(self.code) + CodeType.__basicsize__ + self.offset
        return (ctypes.c_uint16 * 2).from_address(address)

    @property
    def is_specialized(self) -> bool:
        return self.units[0] & 0xFF in map(_NUMBERS.get, _FAMILIES[self.name])

    def start_counting(self) -> None:
        if self.is_specialized or self.units[0] & 0xFF == _NUMBERS[self.name]:
            self.units[:] = [self.units[0] & 0xFF00 | _NUMBERS[self.name], FULL]

    def stop_counting(self) -> int | None:
        """Return how often it has run, or None if it was not counting or its counter ran out."""
        opcode, counter = self.units
        if opcode & 0xFF != _NUMBERS[self.name] or (runs := runs_since_full(counter)) is None:
            return None
        self.units[1] = 1  # so that its next run specializes it again
        return runs


def sites_in(code: CodeType) -> dict[int, Site]:
    """Return the instructions that can specialize, by their start."""
    listing: Any = dis.Bytecode(code)
    instructions, sites, previous = [*listing], {}, None
    entries = {each.jump_target for each in instructions}
    entries |= {each.target for each in listing.exception_entries}
    for each in instructions:
        previous = None if each.offset in entries else previous
        if each.opname in _FAMILIES:
            start, line = each.start_offset, each.line_number or 0
            sites[start] = Site(code, each.opname, each.offset, start, line, previous)
            previous = start
    return sites


def jumps_around(code: CodeType, offset: int) -> list[Site]:
    """Return the jumps back to the head of the innermost loop that holds the offset."""
    listing: Any = dis.Bytecode(code)
    jumps = (each for each in listing if each.opname == "JUMP_BACKWARD")
    around = [each for each in jumps if each.argval <= offset < each.offset]
    head = max((each.argval for each in around), default=None)
    return [
        Site(code, each.opname, each.offset, each.start_offset, each.line_number or 0, None)
        for each in around
        if each.argval == head
    ]
