"""From a raised exception to its handler: traceback entries and the exception table."""

from sys import getrecursionlimit as _limit
from types import TracebackType
from typing import Any

from ..errors import UnsupportedError
from ..host.frames import CURRENT
from ..host.hiding import PRIVATE_BUILTINS, VISIBLE
from .frame import Frame, Unwind
from .ghosts import TRACEBACK, frame_object
from .uses import failing_use, why_abstaining

# A RecursionError this far from both ends of the stack is not about the recursion limit.
_DEEP = 500
TOO_DEEP = "the program recurses too deeply for the VM, which uses the C stack"


def drop_traceback_entry(error: BaseException) -> None:
    TRACEBACK.__set__(error, TRACEBACK.__get__(error).tb_next)


def traceback_entry(frame: Frame, rest: TracebackType | None) -> TracebackType:
    host = frame_object(frame)
    # Stubs and ghosts end in a copy of the original bytecode.
    offset = len(host.f_code.co_code) - len(frame.units) + frame.pc
    return TracebackType(rest, host, offset, frame.code.lines[frame.pc] or -1)


def raised(frame: Frame, error: BaseException) -> Unwind:
    """Record that the current instruction of `frame` raised `error`."""
    rest = TRACEBACK.__get__(error)
    while VISIBLE and rest and rest.tb_frame.f_builtins is PRIVATE_BUILTINS:
        rest = rest.tb_next
    machine = frame.code.machine
    if type(error) is UnsupportedError:
        machine.halt(str(error))
    elif type(error) is RecursionError and _DEEP < CURRENT.thread.depth < _limit() - _DEEP:
        machine.abstain(TOO_DEEP)
    elif machine.proof.unproved and rest is None:
        use = failing_use(frame.code.name_at(frame.pc), error)
        if use in machine.proof.unproved:
            machine.abstain(why_abstaining(use))
    # Until its generator exists a frame is incomplete, and gets no entry.
    started = frame.host is not None or frame.caller is not None
    TRACEBACK.__set__(error, traceback_entry(frame, rest) if started else rest)
    if hooks := machine.hooks:
        hooks.on_raise(frame, error)
    return Unwind(frame, error)


def unwind(signal: Unwind) -> Frame | BaseException:
    """The frame that handles the error, ready to run; or the error, if it leaves the loop."""
    frame, error = signal.frame, signal.error
    origin = frame.pc if signal.origin is None else signal.origin
    while (row := frame.code.handler_at(frame.pc)) is None:
        _truncate(frame.stack, 0)
        frame.pc = origin
        frame.show_line()
        if hooks := frame.code.machine.hooks:
            hooks.on_unwind(frame, error)
        if frame.caller is None:
            return error
        frame = frame.code.machine.tier.abandon(frame, error)
        raised(frame, error)
        origin = frame.pc
    _truncate(frame.stack, row.depth)
    if row.wants_origin:
        frame.stack.append(origin)
    frame.stack.append(error)
    frame.traced_pc, frame.pc = origin, row.target
    return frame


def _truncate(stack: list[Any], depth: int) -> None:
    while len(stack) > depth:
        del stack[-1]  # One at a time from the top, for the order of finalizers.
