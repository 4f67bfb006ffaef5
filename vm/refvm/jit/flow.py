"""A code object's control-flow graph, as the recorder and the cache need it."""

import opcode
from typing import NamedTuple

from ..host.stubs import CO_OPTIMIZED, CO_SUSPENDS
from ..interpreter.code import NAMES, SIZES, Code
from ..interpreter.frame import Frame
from .tally import tally

_ENDS = {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"}
_JUMPS = {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"}
_SMALL = 80
# How far each jump goes for each unit of its argument.
_STRIDES = {
    number: -2 if "BACKWARD" in NAMES[number] else 2
    for number in opcode.hasjrel
    if number in NAMES and NAMES[number] != "END_ASYNC_FOR"
}


class Step(NamedTuple):
    """One instruction, with its EXTENDED_ARG prefixes."""

    name: str
    oparg: int
    # Its own offset, after the prefixes; the offset that follows it; and where it may jump.
    pc: int
    next: int
    target: int | None

    @property
    def successors(self) -> list[int]:
        onward = [] if self.name in _ENDS or self.name in _JUMPS else [self.next]
        return onward if self.target is None else [*onward, self.target]


class Flow:
    def __init__(self, code: Code, *, in_view: bool) -> None:
        """`in_view` says that the program may walk the stack, so frames must stay up to date."""
        self.in_view = in_view
        self.steps = _decode(code)
        # Filled in by `cache.keys` when it is first needed.
        self.digest = ""
        arrivals = tally([to for step in self.steps.values() for to in step.successors])
        loops = {s.target for s in self.steps.values() if s.name == "JUMP_BACKWARD" and s.target}
        # Where paths meet. Traces end and begin at these.
        self.merges = {pc for pc, count in arrivals.items() if count > 1} | loops
        self.generator_at = code.find("RETURN_GENERATOR")
        self.begins_early = code.begins_early
        flags = code.original.co_flags
        # A generator's variables outlive a run, and a module's frame is in everyone's view.
        self.in_registers = flags & (CO_OPTIMIZED | CO_SUSPENDS) == CO_OPTIMIZED and not in_view
        small = len(self.steps) <= _SMALL and not code.original.co_cellvars
        # Whether every path through it soon returns or yields, so that a caller can take it in.
        self.inlinable = small and not self._can_spin(loops) and code.find("SEND") < 0

    def _can_spin(self, loops: set[int]) -> bool:
        """Whether some loop can go round without yielding."""
        for header in loops:
            seen, pending = set(), list(self.steps[header].successors)
            while pending:
                pc = pending.pop()
                if pc == header:
                    return True
                if pc not in seen and self.steps[pc].name != "YIELD_VALUE":
                    seen.add(pc)
                    pending += self.steps[pc].successors
        return False


def run_prologue(frame: Frame, until: int) -> int:
    """Run the instructions that set up a new frame's cells. Returns how many there were."""
    machine, count = frame.code.machine, 0
    steps = machine.tier.flow_of(frame.code).steps
    while frame.pc < until:
        step = steps[frame.pc]
        machine.table[frame.units[step.pc]](frame, frame.stack, step.oparg)
        frame.pc = step.next
        count += 1
    return count


def _decode(code: Code) -> dict[int, Step]:
    units = code.original.co_code
    steps = {}
    start = pc = oparg = 0
    while pc < len(units):
        number, oparg = units[pc], oparg << 8 | units[pc + 1]
        after = pc + SIZES[number]
        if (name := NAMES[number]) != "EXTENDED_ARG":
            target = after + _STRIDES[number] * oparg if number in _STRIDES else None
            steps[start] = Step(name, oparg, pc, after, target)
            start, oparg = after, 0
        pc = after
    return steps
