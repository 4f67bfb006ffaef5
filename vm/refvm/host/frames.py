"""The two things that the VM changes about a running host frame: its line and its depth."""

import sys
from _thread import _local
from collections.abc import Callable
from types import FrameType
from typing import Any

from .memory import INTS, POINTER, WORD, WORDS, c_function, expect, find_field

thread_state = c_function("PyThreadState_Get", POINTER)
_enter_tracing = c_function("PyThreadState_EnterTracing", None, POINTER)
_leave_tracing = c_function("PyThreadState_LeaveTracing", None, POINTER)


def call_untraced(tracer: Callable[..., Any], *arguments: object) -> Any:
    """Call a trace function as the host does, so that it does not trace itself."""
    _enter_tracing(thread_state())
    try:
        return tracer(*arguments)
    finally:
        _leave_tracing(thread_state())


def _probe_frame() -> tuple[int, int]:
    """The offsets of f_trace and of f_lineno, which is the one that can change the line."""
    # A generator's frame is complete, and so can be had even though this function is hidden.
    generator = (None for _ in ())
    frame: FrameType = generator.gi_frame  # type: ignore[attr-defined]
    frame.f_trace = tracer = lambda *_: None
    trace, lines = find_field(frame, tracer, "f_trace"), list[int]()
    for offset in range(trace + WORD, FrameType.__basicsize__, 4):
        if not lines and not INTS[slot := (id(frame) + offset) // 4]:
            INTS[slot] = 12345
            line, INTS[slot] = frame.f_lineno, 0
            lines += [offset] * (line == 12345)
    expect(bool(lines), "f_lineno")
    return trace, lines[0]


_F_TRACE, _LINE = _probe_frame()


def line_field(frame: FrameType) -> memoryview:
    """Its f_lineno as an array of one. Unless that is zero, it overrides the instruction's line."""
    at = (id(frame) + _LINE) >> 2
    return INTS[at : at + 1]


# Where a frame that has no host frame writes its line.
NO_LINE_FIELD = memoryview(bytearray(4)).cast("i")


def interpreter_frame(frame: FrameType) -> int:
    """The address of the _PyInterpreterFrame behind `frame`: f_frame, just before f_trace."""
    return WORDS[(id(frame) + _F_TRACE - WORD) // WORD]


def _probe_recursion() -> int:
    start = thread_state() // 4
    limit = sys.getrecursionlimit()
    before = INTS[start : start + 64].tolist()
    sys.setrecursionlimit(limit + 77)
    after = INTS[start : start + 64].tolist()
    sys.setrecursionlimit(limit)
    moved = [i for i in range(64) if after[i] == before[i] + 77 and before[i] != limit]
    expect(len(moved) == 1, "py_recursion_remaining")
    return moved[0]


_REMAINING = _probe_recursion()


class Thread:
    """The VM's state for one thread."""

    __slots__ = ("depth", "inlined", "remaining")

    def __init__(self) -> None:
        # How deep the program is, in its own frames; zero outside the VM.
        self.depth = 0
        # How many of those frames have no host frame.
        self.inlined = 0
        # py_recursion_remaining as an array of one: how many more frames the host allows.
        at = thread_state() // 4 + _REMAINING
        self.remaining = INTS[at : at + 1]


class _Current(_local):
    def __init__(self) -> None:
        self.thread = Thread()


CURRENT = _Current()
