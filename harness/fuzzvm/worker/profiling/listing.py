"""What can be known of a code object without running it."""

import dis
from functools import cached_property
from itertools import pairwise
from types import CodeType
from typing import Any

from fuzzvm.worker.adaptive import counted_families, opcode_numbers
from fuzzvm.worker.protocol.costs import CodeName, Instruction

FAMILIES = {
    base: frozenset(map(opcode_numbers().get, [base, *forms]))
    for base, forms in counted_families().items()
}
"""The opcodes that a site can have, by its base instruction."""
_JUMPS = frozenset(dis.hasjrel)
_NO_WAY_ON = "RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_"


def name_of(code: CodeType) -> CodeName:
    return CodeName(code.co_filename, code.co_qualname, code.co_firstlineno, len(code.co_code))


class Listing:
    def __init__(self, code: CodeType) -> None:
        bytecode: Any = dis.Bytecode(code)
        self._handlers = bytecode.exception_entries
        self._code = code
        self.instructions: dict[int, dis.Instruction] = {each.offset: each for each in bytecode}
        self.ends = dict(pairwise([*self.instructions, len(code.co_code)]))
        """Where each instruction ends, with its inline cache."""
        self.sites = [at for at, each in self.instructions.items() if each.opname in FAMILIES]
        self.loops = {
            at: range(each.argval, at + 1)
            for at, each in self.instructions.items()
            if each.opname == "JUMP_BACKWARD"
        }
        """The offsets that each jump back encloses."""
        self.variables = len({*code.co_varnames, *code.co_cellvars}) + len(code.co_freevars)

    @cached_property
    def depths(self) -> dict[int, int]:
        """The depth of the stack before each instruction. It is empty if the paths disagree."""
        resume = next(at for at, each in self.instructions.items() if each.opname == "RESUME")
        pending = [(resume, 0)] + [(h.target, h.depth + h.lasti + 1) for h in self._handlers]
        depths: dict[int, int] = {}
        while pending:
            at, depth = pending.pop()
            if depths.get(at, depth) != depth or not 0 <= depth <= self._code.co_stacksize:
                return {}
            if at in depths or at not in self.instructions:
                continue
            depths[at], each = depth, self.instructions[at]
            if each.opcode in _JUMPS:
                effect = dis.stack_effect(each.opcode, each.arg, jump=True)
                pending.append((each.argval, depth + effect))
            if not each.opname.startswith(_NO_WAY_ON):
                effect = dis.stack_effect(each.opcode, each.arg, jump=False)
                pending.append((self.ends[at], depth + effect))
        return depths

    def record(self, at: int, runs: float) -> Instruction:
        each = self.instructions[at]
        line, last_line, start, end = each.positions or dis.Positions()
        operator = each.argrepr if each.opname in ("BINARY_OP", "COMPARE_OP") else ""
        return Instruction(
            each.opname,
            operator.removeprefix("bool(").removesuffix(")"),
            line or 0,
            (start, end) if line == last_line and start is not None and end else None,
            runs,
            each.argval if each.opcode in _JUMPS else None,
        )
