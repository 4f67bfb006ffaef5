"""Reads running frames, whose stack and bytecode Python code cannot see.

The offsets are found in a frame whose contents are known. If they are not, importing fails.
"""

import ctypes
import sys
from types import CodeType, FrameType
from typing import Any

FREE_THREADED = "t" in sys.abiflags
WORD = ctypes.sizeof(ctypes.c_void_p)
# All of memory as arrays: BYTES[address], UNITS[address // 2], WORDS[address // WORD].
BYTES = memoryview((ctypes.c_char * (sys.maxsize // 2 + 1)).from_address(0)).cast("B")
UNITS, WORDS = BYTES.cast("H"), BYTES.cast("P")
_OBJECTS = (ctypes.py_object * (sys.maxsize // 2 // WORD)).from_address(0)

_TAGS = _INT_TAG = 0b11  # a slot's low bits, from 3.14 on
_HEADER_WORDS = 16


def _data_of(frame: FrameType) -> int:
    """Return where in WORDS the interpreter's frame is. Its pointer follows `f_back`."""
    return WORDS[(id(frame) + object.__basicsize__) // WORD + 1] // WORD


def _find_fields(known: object) -> tuple[int, int]:
    frame = sys._getframe()
    start = id(frame.f_code) + CodeType.__basicsize__
    header = WORDS[(at := _data_of(frame)) : at + _HEADER_WORDS].tolist()
    instructions = range(start, start + len(frame.f_code.co_code))
    return (
        [word in instructions for word in header].index(True),
        [word & ~_TAGS for word in header].index(id(known)),
    )


_INSTRUCTION, _VARIABLES = _find_fields(object())


def bytecode_of(frame: FrameType) -> int:
    """Return the address of the frame's instructions. A free thread has a copy of its own."""
    return WORDS[_data_of(frame) + _INSTRUCTION] - frame.f_lasti


def values_of(frame: FrameType, slots: range, null: object) -> list[Any]:
    """Return the values in these slots: variables come first, then the stack. All must be live."""
    first, values = _data_of(frame) + _VARIABLES, list[Any]()
    for bits in WORDS[first + slots.start : first + slots.stop]:
        if bits & _TAGS == _INT_TAG:
            values.append(bits >> 2)
        else:
            pointer = ctypes.c_void_p(bits & ~_TAGS)
            values.append(_OBJECTS[ctypes.addressof(pointer) // WORD] if pointer else null)
    return values
