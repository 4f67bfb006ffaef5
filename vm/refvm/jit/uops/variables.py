"""Cells, the slots of frames that keep their own, and globals."""

from types import CellType
from typing import Any

from ...interpreter.frame import NULL, Frame
from ...interpreter.instructions.variables import contents, load_global
from ..registry import ESCAPES, READS, WRITES, define, uop


@uop(READS)
def cell_value(cell: CellType) -> Any:
    return cell.cell_contents


@uop(ESCAPES)
def store_cell(cell: CellType, value: Any) -> None:
    cell.cell_contents = value


@uop(READS, total=True)
def slot_value(frame: Frame, slot: int) -> Any:
    return frame.fast[slot].cell_contents


@uop(READS, total=True)
def slot_or_null(frame: Frame, slot: int) -> Any:
    return contents(frame.fast[slot])


@uop(ESCAPES, total=True)
def store_slot(frame: Frame, slot: int, value: Any) -> None:
    frame.fast[slot].cell_contents = value


@uop(ESCAPES, total=True)
def set_slot(frame: Frame, slot: int, value: Any) -> None:
    if value is NULL:
        del frame.fast[slot].cell_contents
    else:
        frame.fast[slot].cell_contents = value


@uop(WRITES, total=True)
def show_place(frame: Frame, pc: int, line: int) -> None:
    frame.pc, frame.line_field[0] = pc, line


@uop(READS, total=True)
def new_cell() -> CellType:
    return CellType()


@uop(READS)
def named_value(namespace: dict[str, Any], name: str) -> Any:
    return namespace[name]


@uop(READS, total=True)
def lacks_name(namespace: dict[str, Any], name: str) -> bool:
    return name not in namespace


define("load_global", load_global, ESCAPES)
