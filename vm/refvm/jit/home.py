"""Where the executor of one code object in one namespace lives, and the ways into it.

A home outlasts its executors, so compiled callers can always call `home.function`.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from types import CellType, FrameType
from typing import Any

from ..host.frames import CURRENT
from ..host.hiding import VISIBLE
from ..host.primitives import reraise
from ..host.stubs import CO_VARARGS, CO_VARKEYWORDS, RAISED, RETURNED, YIELDED, Outcome
from ..interpreter.code import NUMBERS, Code
from ..interpreter.dispatch import DEEPEST_GENERATOR, HEADROOM, run, suspension
from ..interpreter.frame import NULL, Frame, Signal, Stop
from ..quickening import inlining
from . import cache
from .compiler import CompilingTier
from .executor import Executor, is_due
from .exits import Resume, cells_for
from .flow import run_prologue
from .pausing import CollectorPaused
from .recorder import start_at
from .tally import tally
from .traces import Traces

_recursion_limit = sys.getrecursionlimit
_references = sys.getrefcount
_POP_TOP, _YIELD_VALUE = NUMBERS["POP_TOP"], NUMBERS["YIELD_VALUE"]
# The hidden host frames from a stub to a compiled function, which must not count as recursion.
_HIDDEN = 3


def _return_to_trace(frame: Frame) -> Stop:
    if frame.code.dialect.releases_locals_in_order:
        frame.fast.reverse()
    frame.fast.clear()
    return Stop.RETURN


class Home:
    def __init__(self, tier: CompilingTier, store: cache.Store, code: Code, like: Frame) -> None:
        self.tier, self._store = tier, store
        self.is_dropped = False
        self.globals, self.builtins = like.globals, like.builtins
        # Serves micro-ops that want a frame only for its code and namespaces.
        self.stand_in = Frame(code, cells_for([NULL] * len(code.variables)))
        self.stand_in.globals, self.stand_in.builtins = like.globals, like.builtins
        original = code.original
        starred = (original.co_flags & (CO_VARARGS | CO_VARKEYWORDS)).bit_count()
        self.parameters = original.co_argcount + original.co_kwonlyargcount + starred
        self.executor: Executor | None = None
        self.entries: frozenset[int] = frozenset()
        # Like `Executor.function`, but always there to be called without a frame.
        self.function: Callable[..., Any] = self._interpret
        self._is_callable = False
        self._heat: defaultdict[int, int] = tally()
        # Thresholds are multiplied by this, which doubles with each invalidation.
        self.patience = 1
        # Whether a stack walk would miss what a trace does; see `limits`.
        self._unseen = int(tier.inlines)

    @cached_property
    def traces(self) -> Traces:
        """Made when first needed, since most code never gets hot."""
        return Traces(self.tier, self.stand_in)

    def adopt(self, executor: Executor | None) -> None:
        """Point callers at `executor`, or back at the interpreter."""
        code = self.stand_in.code
        self.executor = executor
        if executor:
            self.traces = executor.traces  # new, if it came from the cache
        self.entries = executor.entries if executor else frozenset()
        self._is_callable = self.traces.flow.in_registers and code.first_resume in self.entries
        self.function = executor.function if executor and self._is_callable else self._interpret
        code.shortcut = self if executor else None
        if not executor:
            self._heat.clear()

    def may_compile(self) -> bool:
        """Not if a profiler would see the compiler at work."""
        return not self.is_dropped and (VISIBLE or not (sys.getprofile() or sys.gettrace()))

    def compile(self) -> None:
        """Replace the executor by one for the traces as they are now."""
        with CollectorPaused(), self.tier.statistics.timing("compiling"):
            old, new = self.executor, Executor(self, self.traces)
            new.compile()
            self.tier.statistics.compilations += 1
            if new.valid:  # Another thread may have broken an assumption meanwhile.
                self.adopt(new)
            if old:
                old.retire()

    # -- From the dispatch loop

    def arrive(self, frame: Frame, threshold: int) -> Signal:
        """`frame` stands at a loop's head or a RESUME. None lets the interpreter go on."""
        # Variables cannot move into registers while the program holds the frame object.
        held = frame.host is not None and _references(frame.host) > 3
        if held and self.traces.flow.in_registers:
            return None
        if frame.pc not in self.entries:
            self._heat[frame.pc] += 1
            if not is_due(self._heat[frame.pc], threshold * self.patience):
                return None
            if not self.traces.maps:
                with CollectorPaused():
                    cache.load(self._store, self, self.traces)
            if frame.pc not in self.entries:
                return self._start(frame)
        # The collector may retire it from here on, and then it leaves at its first check.
        if (executor := self.executor) is None or frame.pc not in executor.entries:
            return None
        self.tier.statistics.entries += 1
        thread, in_registers = frame.thread, self.traces.flow.in_registers
        thread.inlined += self._unseen
        try:
            blanks = [None] * (self.parameters * in_registers + 1)
            result = executor.function(*blanks, _recursion_limit() - thread.depth, frame)
        finally:
            thread.inlined -= self._unseen
        if type(result) is Resume:
            return result.take()
        if not in_registers:
            return frame
        frame.stack.append(result)
        del result
        return Stop.RETURN if frame.caller is None else frame.on_return(frame)

    def _start(self, frame: Frame) -> Signal:
        if not self.may_compile():
            return None
        pc = frame.pc
        signal = start_at(self.traces, frame)
        if pc in self.traces.starts and pc not in self.entries and self.may_compile():
            self.compile()
        return signal

    # -- From another trace

    def finish_call(self, room: int, prepare: Callable[[Frame], Signal]) -> Any:
        """Have the interpreter run a call that has no frame yet, from where `prepare` puts it."""
        code = self.stand_in.code
        thread = self.stand_in.thread = CURRENT.thread
        saved = thread.depth, thread.inlined
        frame = Frame(code, cells_for([NULL] * len(code.variables)))
        thread.depth = _recursion_limit() - room - 1
        try:
            inlining.link(frame, self.stand_in, None, _return_to_trace)  # type: ignore[arg-type]
            start = Resume(prepare(frame))
            thread.depth -= 1  # `run` counts the frame again.
            outcome, value = run(frame, start.take())
        finally:
            thread.depth, thread.inlined = saved
        del frame
        if outcome is RAISED:
            reraise(value)
        return value

    def _interpret(self, *arguments: Any) -> Any:
        """What a compiled caller gets while this code has no trace of its start."""
        *values, closure, room, _ = arguments
        del arguments

        def prepare(frame: Frame) -> None:
            frame.fast[: len(values)] = cells_for(values)
            frame.fast[frame.code.first_free :] = closure or ()
            values.clear()

        return self.finish_call(room, prepare)

    # -- From a stub, past the dispatch loop

    def call(self, cells: list[CellType], host: FrameType) -> tuple[Outcome, Any] | None:
        """Run a call, whose arguments are in `cells`. None if the interpreter must."""
        thread = CURRENT.thread
        room, remaining = _recursion_limit() - thread.depth - 1, thread.remaining
        if not (
            self._is_callable
            and host.f_globals is self.globals
            and host.f_builtins is self.builtins
            and thread is self.tier.thread
            and room > 0
            and remaining[0] > HEADROOM
        ):
            return None
        # In a list of its own, so that nothing here holds an argument during the call.
        handed: list[list[Any]] = [[cell.cell_contents for cell in cells[: self.parameters]]]
        handed[0] += cells[self.stand_in.code.first_free :], room, None
        for cell in cells[: self.parameters]:
            del cell.cell_contents
        thread.depth += 1
        thread.inlined += 1
        remaining[0] += _HIDDEN
        try:
            return RETURNED, self.function(*handed.pop())
        except BaseException as error:
            return RAISED, error
        finally:
            remaining[0] -= _HIDDEN
            thread.inlined -= 1
            thread.depth -= 1

    def begin(self, frame: Frame) -> tuple[Outcome, Any]:
        """Run a generator's frame up to RETURN_GENERATOR."""
        flow = self.traces.flow
        if flow.begins_early:
            return run(frame)
        self.tier.meter.count += run_prologue(frame, flow.generator_at) + 1
        return RETURNED, frame

    def resume(self, frame: Frame) -> tuple[Outcome, Any]:
        """Run a generator's frame, which stands at a RESUME, until it yields or ends."""
        units, stack, meter = frame.units, frame.stack, self.tier.meter
        if units[frame.pc] == _POP_TOP:  # It starts by dropping what it was sent.
            del stack[-1]
            frame.pc += 2
            meter.count += 1.0
        thread = frame.thread = CURRENT.thread
        depth, inlined, remaining = thread.depth, thread.inlined, thread.remaining
        room, allowed = _recursion_limit() - depth - 1, remaining[0]
        if not (
            frame.pc in self.entries
            and (executor := self.executor)
            and frame.globals is self.globals
            and frame.builtins is self.builtins
            and thread is self.tier.thread
            and room > 0
            and allowed > HEADROOM
            and depth < DEEPEST_GENERATOR
        ):
            return run(frame)
        thread.depth, thread.inlined = depth + 1, inlined + self._unseen
        remaining[0] = allowed + _HIDDEN
        try:
            result = executor.function(None, room, frame)
        finally:
            remaining[0] -= _HIDDEN
            thread.depth, thread.inlined = depth, inlined
        if result is not frame:
            return run(frame, result.take())
        meter.count += 1.0
        frame.line_field[0] = frame.code.lines[pc := frame.pc]
        if units[pc] != _YIELD_VALUE:
            return RETURNED, stack.pop()
        return suspension(frame, stack.pop()) if units[pc + 1] else (YIELDED, stack.pop())
