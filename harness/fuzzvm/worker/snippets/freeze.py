"""Keeps chosen sites of a running module from specializing.

An adaptive instruction's first cache entry is its counter, and one with all bits set never fires.
"""

import dis
from types import CodeType
from typing import Any


def freeze(code: CodeType, places: set[tuple[Any, ...]]) -> None:
    """A place is an instruction's base name and its four source positions."""
    ctypes: Any = __import__("_ctypes")  # `ctypes` takes longer to import than most programs run
    unit: Any = type("unit", (ctypes._SimpleCData,), {"_type_": "H"})
    for each in dis.get_instructions(code):
        if (each.opname, *(each.positions or ())) in places:
            unit.from_address(id(code) + CodeType.__basicsize__ + each.offset + 2).value = 0xFFFF
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            freeze(constant, places)
