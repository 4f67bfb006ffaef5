"""Keeps chosen sites from specializing.

An adaptive instruction's first cache entry is its counter, and one with all bits set never fires.
"""

import ctypes
import dis
from types import CodeType
from typing import Any

from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.experiments import ProgramRun


def start(run: ProgramRun, places: tuple[tuple[Any, ...], ...]) -> None:
    """Freeze `places`: each is a base instruction's name, with or without its four positions."""
    for code in nested(run.code):
        for each in dis.get_instructions(code):
            is_chosen = (each.opname, *(each.positions or ())) in places or (each.opname,) in places
            if is_chosen and code.co_code[each.offset + 2] == dis.opmap["CACHE"]:
                counter = id(code) + CodeType.__basicsize__ + each.offset + 2
                ctypes.c_uint16.from_address(counter).value = 0xFFFF
