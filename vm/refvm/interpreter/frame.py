"""The interpreter's state.

The registers of a running frame are:

    frame   the Frame itself, which holds the variables and namespaces
    names   the code's names
    consts  the code's constants
    units   the instruction array, and so the first instruction
    pc      the offset in `units` of the next instruction; while that runs, its own
    stack   the value stack

`Frame.__init__` sets them on entry. The dispatch loop calls `load_registers` on entry, on
resumption, and whenever control passes to another frame or to an exception handler. Only `pc`
changes in between, and the loop saves it after each instruction, so a frame is always ready to be
suspended or unwound.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from types import CellType, FrameType
from typing import Any, Final

from ..host.frames import NO_LINE_FIELD, Thread, line_field
from .code import Code


class _Null:
    def __repr__(self) -> str:
        return "NULL"


# What C writes as NULL: no `self` in a call, an unbound variable, a lookup that found nothing.
NULL: Final[Any] = _Null()


class Frame:
    """One activation of a piece of code.

    A frame is either *hosted*, running under a stub's host frame, or *inlined* into the dispatch
    loop of its `caller`.
    """

    __slots__ = (
        "__weakref__",
        "builtins",
        "caller",
        "code",
        "consts",
        "fast",
        "globals",
        "host",
        "line_field",
        "names",
        "namespace",
        "on_return",
        "owner",
        "pc",
        "stack",
        "thread",
        "traced_pc",
        "units",
    )

    globals: dict[str, Any]
    builtins: Any
    thread: Thread
    # For an inlined frame: its function or generator, and what takes the frame when it returns.
    owner: Any
    on_return: Callable[["Frame"], "Signal"] | Any
    traced_pc: int

    def __init__(self, code: Code, cells: list[CellType], namespace: Any = None) -> None:
        self.code = code
        self.names = code.names
        self.consts = code.consts
        self.units = code.units
        self.pc = 0
        self.stack: list[Any] = []
        # One cell a slot, shared with the stub. In the slot of a cell variable it holds a cell.
        self.fast = cells
        self.namespace = namespace
        self.caller: Frame | None = None
        self.host: FrameType | None = None
        self.line_field = NO_LINE_FIELD

    def attach(self, host: FrameType) -> None:
        """Run under `host`, the frame of this code's stub."""
        self.host = host
        self.line_field = line_field(host)
        self.globals = host.f_globals
        self.builtins = host.f_builtins

    def show_line(self) -> None:
        """Make the host frame report the line of the current instruction."""
        self.line_field[0] = self.code.lines[self.pc]

    def load_registers(self) -> tuple[list[Any], int, list[Any]]:
        """The registers that the dispatch loop keeps in its own variables."""
        return self.units, self.pc, self.stack


class Stop(Enum):
    """Why a hosted frame hands control back to its stub. The value is on top of its stack."""

    RETURN = "return"
    YIELD = "yield"
    BEGIN = "begin"  # RETURN_GENERATOR


@dataclass(slots=True)  # A frozen one takes three times as long to make.
class Unwind:
    """Look for a handler of `error`, which gets no new traceback entry."""

    frame: Frame
    error: BaseException
    # Where the error first passed through this frame, if that is not the current instruction.
    origin: int | None = None


# What a handler tells the loop: go on (None), jump to an offset, or run another frame.
type Signal = int | Frame | Stop | Unwind | None
