"""Has each loop and function traced a few rounds sooner than it would be."""

import ctypes
import dis
from types import CodeType

from fuzzvm.worker.adaptive import counter_constants, nested
from fuzzvm.worker.experiments import ProgramRun

_BACKOFF_BITS = counter_constants()[0]


def start(run: ProgramRun, rounds: int) -> None:
    for code in nested(run.code):
        for each in dis.get_instructions(code):
            if each.opname in ("JUMP_BACKWARD", "RESUME") and not code.co_code[each.offset + 2]:
                address = id(code) + CodeType.__basicsize__ + each.offset + 2
                ctypes.c_uint16.from_address(address).value -= rounds << _BACKOFF_BITS
