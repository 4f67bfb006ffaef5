"""A trace in the making: the symbolic state of its frames, and how micro-ops are written.

Loading a variable or a constant writes nothing: the symbolic stack just names it. A temporary is
released at the end of the instruction after which no frame names it any more.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...interpreter.code import NUMBERS
from ...interpreter.definitions import Handler
from ...interpreter.frame import Frame, Signal
from ..exits import GENERATOR, ROOT, FrameMap, FrameShape
from ..flow import Step
from ..ir import Graph, Opcode, Writer
from ..ir.ops import Operands
from ..traces import Traces

# What a translator may return: more to write once the instruction has run and its outcome is known.
type Finish = Callable[[], None] | None
type Translator = Callable[["Recording"], Finish]


class UntraceableError(Exception):
    """The interpreter must run this instruction, so the trace ends before it."""


def translates(table: dict[str, Translator], *names: str) -> Callable[[Translator], Translator]:
    def register(translator: Translator) -> Translator:
        table.update(dict.fromkeys(names, translator))
        return translator

    return register


@dataclass(slots=True)
class Level:
    """A real frame, and the operands that stand for what is in it. Compare `FrameShape`."""

    frame: Frame
    linkage: str
    stand_in: int
    owners: list[int] = field(default_factory=list)
    variables: list[int] = field(default_factory=list)
    stack: list[int] = field(default_factory=list)
    exhausted: int = 0

    def operands(self) -> list[int]:
        return self.owners + self.variables + self.stack


class Recording:
    def __init__(self, traces: Traces, origin: FrameMap, frame: Frame) -> None:
        """Start at the exit or merge `origin`, whose innermost frame is now `frame`."""
        assert origin.block is not None
        self.traces = traces
        self.pool = traces.pool
        self.graph = Graph(traces.graph.variables)
        self.writer = Writer(self.graph, narrow=traces.settings.narrow)
        self.writer.start(origin.block)
        self.levels = _levels(origin, frame)
        self.owned = list(origin.owned)
        self.uncounted = origin.uncounted
        self.length = 0
        self.ended = self._stopped = False
        # The merge that the trace jumped to, if it did.
        self.reached: FrameMap | None = None
        self._origin = origin
        self._release_dead()

    # -- The current instruction

    step: Step
    # The handler that will run it for real.
    handler: Handler
    # Where it must go on, if its translation rests on something that the collector could change.
    expected: int | None

    @property
    def level(self) -> Level:
        return self.levels[-1]

    @property
    def frame(self) -> Frame:
        return self.levels[-1].frame

    @property
    def stack(self) -> list[int]:
        return self.levels[-1].stack

    @property
    def is_empty(self) -> bool:
        """Whether the trace only leaves again where it began."""
        return not (self.length or self._stopped or self.reached)

    @property
    def attempts(self) -> int:
        """How many traces have failed a guard at this very instruction on the way here."""
        return 0 if self.length else self._origin.attempts

    def begin_step(self) -> None:
        frame = self.frame
        self.step = self.traces.tier.flow_of(frame.code).steps[frame.pc]
        self.handler = self.traces.tier.generic[NUMBERS[self.step.name]]
        self._before = self._snapshot(frame.pc, self.uncounted)
        self._shared_exit: int | None = None
        if self.traces.flow.in_view:
            place = self.step.pc, frame.code.lines[frame.pc]
            self.apply("show_place", 0, *map(self.pool.literal, place), results=0)
        self._checkpoint = self.writer.mark(), tuple(self.owned)
        self.expected = None

    def execute(self) -> Signal:
        """Run the instruction. If all goes well, returns the frame that runs next."""
        frame = self.frame
        frame.pc = self.step.pc
        frame.show_line()
        signal = self.handler(frame, frame.stack, self.step.oparg)
        if signal is None or type(signal) is int:
            frame.pc = self.step.next if signal is None else signal
            return frame
        return signal

    def went_as_written(self) -> bool:
        in_view = not self.traces.tier.inlines
        return self.expected in (None, self.frame.pc) and in_view == self.traces.flow.in_view

    def end_step(self) -> None:
        self._release_dead()
        self.uncounted += 1
        self.length += 1

    def abandon_step(self, *, may_grow: bool) -> None:
        """Take back what was written for this instruction, and end the trace before it."""
        mark, self.owned[:] = self._checkpoint
        self.writer.rewind(mark)
        self.ended = True
        layout, state = self._before
        exit = self._growing(layout, state, 1) if may_grow else self.traces.add_map(layout)
        self.writer.emit(Opcode.EXIT, exit=exit, state=state)

    # -- Writing micro-ops

    def pop(self, count: int) -> list[int]:
        at = len(self.stack) - count
        values, self.stack[at:] = self.stack[at:], []
        return values

    def temporary(self) -> int:
        register = self.traces.first_temporary
        while register in self.owned:
            register += 1
        self.owned.append(register)
        return register

    def apply(self, name: str, *args: int, results: int = 1) -> Operands:
        """Write a micro-op. If it raises, the frames are as they were before the instruction."""
        layout, state = self._before
        if self._shared_exit is None:
            self._shared_exit = self.traces.add_map(layout)
        made = tuple([self.temporary() for _ in range(results)])
        self.writer.emit(Opcode.APPLY, name, made, args, self._shared_exit, state)
        return made

    def value(self, name: str, *args: int) -> int:
        return self.apply(name, *args)[0]

    def guard(self, check: str, name: str, *args: int) -> None:
        """Unless the test holds, leave before the instruction, which must have done nothing yet.

        `check` is what `faults` calls this guard, and `name` is the micro-op that tests.
        """
        layout, state = self._before
        exit = self._growing(layout, state, self.attempts + 1, check)
        self.writer.emit(Opcode.GUARD, name, (), args, exit, state)

    def guard_type(self, check: str, operand: int, cls: type) -> None:
        self.guard(check, "type_is", operand, self.pool.observe(cls))

    def branch(self, check: str, name: str, *args: int, otherwise: int, stack: list[int]) -> None:
        """Unless the test holds, leave after the instruction: at `otherwise`, with `stack`."""
        kept, self.level.stack = self.stack, stack
        layout, state = self._snapshot(otherwise, self.uncounted + 1)
        self.level.stack = kept
        exit = self._growing(layout, state, 0, check)
        self.writer.emit(Opcode.GUARD, name, (), args, exit, state)

    def copy(self, operand: int) -> int:
        register = self.temporary()
        self.writer.emit(Opcode.COPY, "", (register,), (operand,))
        return register

    def assign(self, register: int, operand: int) -> None:
        """Put a value that has been popped into a variable, or into a free register."""
        if operand in self.owned and not self.names(operand):
            self.owned.remove(operand)
            self.writer.emit(Opcode.MOVE, "", (register,), (operand,))
        else:
            self.writer.emit(Opcode.COPY, "", (register,), (operand,))

    def detach(self, register: int) -> None:
        """Before `register` changes, give whatever names its value a copy."""
        if self.names(register):
            copy = self.copy(register)
            for level in self.levels:
                for operands in (level.owners, level.variables, level.stack):
                    operands[:] = [copy if each == register else each for each in operands]

    def names(self, operand: int) -> bool:
        return True in [operand in level.operands() for level in self.levels]

    def release(self, operand: int) -> None:
        """Release `operand` now, if it is a temporary that nothing names."""
        if operand in self.owned and not self.names(operand):
            self.owned.remove(operand)
            self.writer.emit(Opcode.RELEASE, args=(operand,))

    def _release_dead(self) -> None:
        named = {operand for level in self.levels for operand in level.operands()}
        for register in [each for each in self.owned if each not in named]:
            self.owned.remove(register)
            self.writer.emit(Opcode.RELEASE, args=(register,))

    # -- Ending the trace

    def count(self, name: str, extra: int, layout: FrameMap, state: Operands) -> None:
        count = self.pool.literal(float(self.uncounted + extra))
        self.writer.emit(Opcode.APPLY, name, (), (count,), self.traces.add_map(layout), state)

    def stop(self, opcode: Opcode, *args: int) -> None:
        """End with the root frame's RETURN, or a STOP at the instruction that returns or yields."""
        layout, state = self._snapshot(self.step.pc, 0)
        self.count("count", opcode is Opcode.RETURN, layout, state)
        state = state if opcode is Opcode.STOP else ()
        self.writer.emit(opcode, args=args, exit=self.traces.add_map(layout), state=state)
        self.ended = self._stopped = True

    def is_at_merge(self) -> bool:
        if len(self.levels) > 1 or self.frame.pc not in self.traces.flow.merges:
            return False
        # A trace must not jump straight back to the instruction that it is an alternative for.
        merge = self.traces.merge_at(self.frame.pc, len(self.stack))
        retries = self._origin.attempts or merge is self._origin
        return bool(self.length) or not retries

    def jump(self) -> None:
        """Go to the merge at which the root frame stands, with each value in its usual place."""
        merge = self.reached = self.traces.merge_at(self.frame.pc, len(self.stack))
        places = list(zip(merge.values, range(len(self.stack)), strict=True))
        for register, depth in places:
            if self.stack[depth] != register:
                self.detach(register)
                self.release(register)
        for register, depth in places:
            if (operand := self.stack[depth]) != register:
                self.stack[depth] = register
                self.assign(register, operand)
        assert merge.block is not None
        backward = bool(self.length) and self.step.name.startswith("JUMP_BACKWARD")
        layout = FrameMap(merge.frames, 0)
        if self.uncounted:
            self.count("count_round" if backward else "count", 0, layout, merge.values)
        if backward:
            self.check_budget(layout, merge.values)
        self.writer.emit(Opcode.JUMP, targets=(merge.block,))
        self.ended = True

    def check_budget(self, layout: FrameMap, state: Operands) -> None:
        if self.traces.tier.meter.limited:
            exit = self.traces.add_map(layout)
            self.writer.emit(Opcode.GUARD, "within_budget", (), (), exit, state)

    def here(self) -> tuple[FrameMap, Operands]:
        """The state before the current instruction."""
        return self._before

    def _snapshot(self, pc: int, uncounted: int) -> tuple[FrameMap, Operands]:
        shapes = [
            FrameShape(
                level.linkage,
                level.stand_in,
                pc if level is self.level else level.frame.pc,
                len(level.variables),
                len(level.stack),
                level.exhausted,
            )
            for level in self.levels
        ]
        state = tuple([operand for level in self.levels for operand in level.operands()])
        return FrameMap(tuple(shapes), uncounted), state

    def _growing(self, layout: FrameMap, state: Operands, attempts: int, check: str = "") -> int:
        block = self.traces.new_block()
        layout = FrameMap(
            layout.frames, layout.uncounted, block, state, tuple(self.owned), attempts, check
        )
        return self.traces.add_map(layout)


def _levels(origin: FrameMap, frame: Frame) -> list[Level]:
    frames: list[Any] = [frame]
    while len(frames) < len(origin.frames):
        frames.insert(0, frames[0].caller)
    levels, values = [], list(origin.values)
    for real, shape in zip(frames, origin.frames, strict=True):
        parts = []
        for count in (shape.owners, shape.variables, shape.depth):
            parts.append(values[:count])
            del values[:count]
        level = Level(real, shape.linkage, shape.stand_in, parts[0], parts[1], parts[2])
        level.exhausted = shape.exhausted
        levels.append(level)
    return levels


def frame_operand(trace: Recording) -> int:
    """The real frame of the current level if it has one in the trace, else a stand-in."""
    if trace.level.linkage == GENERATOR:
        return trace.level.owners[1]
    if trace.level.linkage == ROOT and not trace.traces.flow.in_registers:
        return 0
    return trace.level.stand_in
