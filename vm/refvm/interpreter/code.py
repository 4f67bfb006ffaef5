"""The VM's view of a code object."""

import opcode
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, compress
from types import CodeType
from typing import Any

from ..host.assembler import OPCODES, size_of
from ..host.stubs import make_ghost, variables_of
from .runtime import Runtime

# Names and sizes in bytes by opcode, specialized forms included.
NUMBERS: dict[str, int] = {**OPCODES, **vars(opcode)["_specialized_opmap"]}
NAMES = {number: name for name, number in NUMBERS.items()}
BASES = {number: number for number in OPCODES.values()} | {
    NUMBERS[form]: NUMBERS[base]
    for base, forms in vars(opcode)["_specializations"].items()
    for form in forms
}
SIZES = [size_of(NAMES[BASES[number]]) if number in BASES else 2 for number in range(256)]
_SETTING_UP = bytes([OPCODES[name] for name in ("COPY_FREE_VARS", "EXTENDED_ARG", "MAKE_CELL")])


@dataclass(frozen=True, slots=True)
class ExceptionHandler:
    """A row of the exception table. Offsets are in bytes."""

    start: int
    end: int
    target: int
    depth: int
    wants_origin: bool


class Code:
    """A code object, loaded into a machine.

    `units` is the only copy of the instructions that runs. It is laid out like `co_code`, one item
    a byte, so that an offset means the same in both.
    """

    def __init__(self, original: CodeType, machine: Runtime) -> None:
        self.original = original
        self.machine = machine
        self.dialect = machine.dialect
        self.units: list[Any] = list(original.co_code)
        # One a code unit, and zero in inline caches.
        self.opcodes = original.co_code[::2]
        self.names = original.co_names
        self.consts = original.co_consts
        self.variables = variables_of(original) + original.co_freevars
        self.first_free = len(self.variables) - len(original.co_freevars)
        # Zero where there is no line. One object a line, so that the loop can compare identities.
        self.lines: list[int] = []
        for start, end, line in original.co_lines():
            self.lines += [line or 0] * (end - start)
        self.lines += [0] * (len(self.units) + 2 - len(self.lines))
        self.first_resume = self.find("RESUME")
        # By offset: why the machine abstains when it comes to that instruction.
        self.unproved: dict[int, str] = {}
        # How far the original bytecode is shifted in the stub.
        self.stub_offset = 0
        # The upper tiers keep what they learn here.
        self.profile: Any = None
        # If it has been compiled: a way from the stub into that, past the dispatch loop.
        self.shortcut: Any = None

    def find(self, name: str) -> int:
        """The offset of the first instruction called `name`, or -1."""
        at = self.opcodes.find(OPCODES[name]) if name in OPCODES else -1
        return 2 * at if at >= 0 else -1

    def offsets(self) -> list[int]:
        """The offset of each instruction."""
        return list(compress(range(0, len(self.units), 2), self.opcodes))

    def name_at(self, offset: int) -> str:
        """The base name of the instruction at `offset`."""
        return NAMES[BASES[self.units[offset]]]

    def oparg_at(self, offset: int) -> int:
        """The whole argument of the instruction at `offset`, with those of its prefixes."""
        units = self.original.co_code
        extended = offset and units[offset - 2] == OPCODES["EXTENDED_ARG"]
        return units[offset + 1] | (self.oparg_at(offset - 2) << 8 if extended else 0)

    @property
    def begins_early(self) -> bool:
        """Whether it has more to do than setting up its cells before its generator exists."""
        before = self.opcodes[: max(self.find("RETURN_GENERATOR"), 0) // 2]
        return bool(before.translate(None, _SETTING_UP))

    @cached_property
    def handles_exceptions(self) -> bool:
        return self.find("PUSH_EXC_INFO") >= 0

    @cached_property
    def handlers(self) -> list[ExceptionHandler]:
        numbers = [0]
        for byte in self.original.co_exceptiontable:  # Six bits each; the next bit says "more".
            numbers[-1] = numbers[-1] << 6 | byte & 0x3F
            if not byte & 0x40:
                numbers.append(0)
        return [
            ExceptionHandler(2 * start, 2 * (start + size), 2 * target, depth >> 1, depth & 1 == 1)
            for start, size, target, depth in batched(numbers[:-1], 4, strict=True)
        ]

    def handler_at(self, offset: int) -> ExceptionHandler | None:
        for row in self.handlers:
            if row.start <= offset < row.end:
                return row
        return None

    @cached_property
    def ghost(self) -> CodeType:
        return make_ghost(self.original)

    @cached_property
    def prologue_cells(self) -> list[int]:
        """The slots that get a cell before the first RESUME."""
        before = range(0, self.first_resume, 2)
        return [
            self.oparg_at(at) for at in before if self.original.co_code[at] == OPCODES["MAKE_CELL"]
        ]

    @cached_property
    def cell_slots(self) -> list[int]:
        """The slots that may hold a cell of the program's."""
        cells = self.original.co_cellvars
        return [i for i, name in enumerate(self.variables) if name in cells or i >= self.first_free]
