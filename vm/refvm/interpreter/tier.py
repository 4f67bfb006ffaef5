"""The plain tier, and the points at which the upper tiers extend it."""

import functools
from typing import Any

from ..dialects.dialect import Dialect
from ..errors import UnsupportedError
from .code import NAMES, Code
from .definitions import Handler
from .frame import Frame
from .runtime import Runtime


def _unknown(frame: Frame, stack: list[Any], oparg: int) -> None:
    name = NAMES.get(number := frame.units[frame.pc], f"opcode {number}")
    raise UnsupportedError(f"the program runs {name}, which the VM has no definition of")


@functools.cache
def _generic_table(dialect: Dialect) -> list[Handler]:
    table: list[Handler] = [_unknown] * 256
    for number, name in NAMES.items():
        if instruction := dialect.instructions.get(name):
            table[number] = instruction.handler
    return table


class Tier:
    """Generic instructions only: no cache, no counter and no inlined frame."""

    # Whether hot code is compiled.
    compiles = False
    compiled_instructions = 0

    def __init__(self, machine: Runtime) -> None:
        self.machine = machine

    def build_table(self) -> list[Handler]:
        """The handler of each opcode."""
        return list(_generic_table(self.machine.dialect))

    def adopt(self, code: Code) -> None:
        """Prepare code that has just been loaded."""

    def started(self, frame: Frame) -> bool:
        """A generator's stub runs for the first time. True holds it back, to be run inline."""
        return False

    def drop_executors(self) -> None:
        """Forget all compiled code, and let go of what it keeps alive."""

    def close(self) -> None:
        """Let go of whatever outlives the machine's `with` block."""
