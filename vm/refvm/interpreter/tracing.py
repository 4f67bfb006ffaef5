"""Tracing events, in the order in which `sys.monitoring` gives them.

A machine with hooks runs on a second dispatch table, in which the instructions that events belong
to raise them. A machine without pays nothing for that.
"""

import opcode
import sys
from collections.abc import Callable
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from ..host.assembler import OPCODES, size_of
from ..host.frames import call_untraced
from .code import BASES, NAMES, Code
from .definitions import Handler
from .frame import Frame, Signal

# These finish what another instruction began, and so never start a line.
_CONTINUATIONS = {"END_ASYNC_FOR", "END_FOR", "END_SEND", "POP_ITER", "RESUME"}
# After these a line starts anew. A frame stands at its YIELD_VALUE when it is thrown into.
_RESUMPTIONS = {"RESUME", "YIELD_VALUE"}


class Hooks:
    """Override `event`, or the method for one kind of event."""

    def event(self, kind: str, frame: Frame, detail: object = None) -> None:
        """Called for each event whose own method is not overridden."""

    def on_start(self, frame: Frame) -> None:
        self.event("start", frame)

    def on_resume(self, frame: Frame) -> None:
        """A generator goes on, because of a send or a throw."""
        self.event("resume", frame)

    def on_line(self, frame: Frame) -> None:
        self.event("line", frame)

    def on_yield(self, frame: Frame) -> None:
        self.event("yield", frame)

    def on_return(self, frame: Frame) -> None:
        self.event("return", frame)

    def on_raise(self, frame: Frame, error: BaseException) -> None:
        """An exception reaches the frame, other than by being raised again there."""
        self.event("raise", frame, error)

    def on_unwind(self, frame: Frame, error: BaseException) -> None:
        """An exception leaves the frame."""
        self.event("unwind", frame, error)


class Stream(Protocol):
    def write(self, text: str, /) -> object: ...


class Printer(Hooks):
    """Writes one line an event. It never calls the program's `__repr__`."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream

    def event(self, kind: str, frame: Frame, detail: object = None) -> None:
        code = frame.code.original
        place = f"{code.co_filename}:{frame.code.lines[frame.pc]}"
        suffix = "" if detail is None else f" {type(detail).__name__}"
        self.stream.write(f"{kind:<7}{code.co_qualname} {place}{suffix}\n")


class LinesForTracers(Hooks):
    """Gives a `sys.settrace` tracer its line events. The host gives the others, for the stubs."""

    def on_line(self, frame: Frame) -> None:
        host = frame.host
        if host and host.f_trace and host.f_trace_lines and sys.gettrace():
            host.f_trace = call_untraced(host.f_trace, host, "line", None) or host.f_trace


def _line_starts(code: Code) -> set[int]:
    """The instructions that may raise a line event: those that control can reach from elsewhere."""
    starts = {row.target for row in code.handlers}
    current, started = 0, False
    for at in code.offsets():
        name, oparg = code.name_at(at), code.oparg_at(at)
        if name == "RESUME":
            started |= not oparg & code.dialect.resume_place_mask
        if not started or name in _CONTINUATIONS:
            continue
        if OPCODES[name] in opcode.hasjump:
            starts.add(at + size_of(name) + 2 * (-oparg if "BACKWARD" in name else oparg))
        if code.lines[at] != current:
            starts.add(at)
        current = code.lines[at]
    return {at for at in starts if code.lines[at] and code.name_at(at) not in _CONTINUATIONS}


def traced(table: list[Handler], hooks: Hooks) -> list[Handler]:
    """A copy of a dispatch table that reports to `hooks`."""
    starts: WeakKeyDictionary[Code, set[int]] = WeakKeyDictionary()

    def resumed(frame: Frame, oparg: int) -> None:
        if not oparg & frame.code.dialect.resume_place_mask:
            hooks.on_start(frame)
        elif frame.pc != frame.code.first_resume:
            hooks.on_resume(frame)

    events: dict[str, Callable[[Frame, int], None]] = {
        "RESUME": resumed,
        "YIELD_VALUE": lambda frame, oparg: hooks.on_yield(frame),
        "RETURN_VALUE": lambda frame, oparg: hooks.on_return(frame),
        "RETURN_CONST": lambda frame, oparg: hooks.on_return(frame),
    }

    def wrap(inner: Handler, name: str) -> Handler:
        event = events.get(name)

        def handler(frame: Frame, stack: list[Any], oparg: int) -> Signal:
            code, pc = frame.code, frame.pc
            if code not in starts:
                starts[code] = _line_starts(code)
            if pc in starts[code]:
                last = getattr(frame, "traced_pc", pc)
                if code.lines[last] != code.lines[pc] or code.name_at(last) in _RESUMPTIONS:
                    hooks.on_line(frame)
            # CPython skips the END_FOR of a loop, and with it anything that it would report.
            if name != "END_FOR":
                frame.traced_pc = pc
            if event:
                event(frame, oparg)
            return inner(frame, stack, oparg)

        return handler

    return [wrap(inner, NAMES.get(BASES.get(at, 0), "")) for at, inner in enumerate(table)]
