"""Host frames on demand, for the builtins and tracebacks that need one.

An inlined frame has no host frame, and a stub does not see the cells that a comprehension makes.
A ghost is a host frame that shows a frame's variables and line for the length of one call.
"""

from collections.abc import Callable
from functools import partial
from sys import _getframe  # The real one: a machine swaps the attribute.
from types import CellType, FrameType
from typing import Any

from ..host.assembler import OPCODES
from ..host.frames import line_field
from ..host.stubs import haunt
from .code import Code
from .frame import Frame

# Through this descriptor, since an exception's class may forbid setting attributes.
TRACEBACK = vars(BaseException)["__traceback__"]


def makes_cells_late(code: Code) -> bool:
    """Whether a comprehension in `code` makes a cell, which its stub does not see."""
    return OPCODES["MAKE_CELL"] in code.original.co_code[code.first_resume :: 2]


def call_in_ghost(frame: Frame, thunk: Callable[[], Any]) -> Any:
    """Call `thunk` as if straight from `frame`."""
    code = frame.code
    cells = list(frame.fast)
    for slot in code.cell_slots:
        try:
            inner = cells[slot].cell_contents
        except ValueError:
            continue
        if type(inner) is CellType:
            cells[slot] = inner
    try:
        return haunt(code.ghost, cells, frame.globals, frame.namespace, code.lines[frame.pc], thunk)
    except BaseException as error:
        entry = TRACEBACK.__get__(error)
        while entry and entry.tb_frame.f_code is not code.ghost:
            entry = entry.tb_next
        if entry:
            TRACEBACK.__set__(error, entry.tb_next)
        raise


def frame_object(frame: Frame) -> FrameType:
    """The frame object that stands for `frame` in tracebacks."""
    if frame.host is not None:
        return frame.host
    ghost: FrameType = call_in_ghost(frame, partial(_getframe))
    frame.host, frame.line_field = ghost, line_field(ghost)
    return ghost
