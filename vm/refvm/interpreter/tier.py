"""The plain tier, and the points at which the upper tiers extend it."""

from typing import TYPE_CHECKING, Any

from ..errors import UnsupportedError
from .code import NAMES, Code
from .definitions import Handler
from .frame import Frame

if TYPE_CHECKING:
    from ..machine import Machine


def _unknown(frame: Frame, stack: list[Any], oparg: int) -> None:
    raise UnsupportedError(f"the VM has no instruction {NAMES.get(frame.units[frame.pc])}")


class Tier:
    """Generic instructions only: no cache, no counter and no inlined frame."""

    # Whether hot code is compiled.
    compiles = False
    compiled_instructions = 0

    def __init__(self, machine: "Machine") -> None:
        self.machine = machine

    def build_table(self) -> list[Handler]:
        """The handler of each opcode."""
        table: list[Handler] = [_unknown] * 256
        for number, name in NAMES.items():
            if instruction := self.machine.dialect.instructions.get(name):
                table[number] = instruction.handler
        return table

    def adopt(self, code: Code) -> None:
        """Prepare code that has just been loaded."""

    def started(self, frame: Frame) -> bool:
        """A generator's stub runs for the first time. True holds it back, to be run inline."""
        return False

    def drop_executors(self) -> None:
        """Forget all compiled code, and let go of what it keeps alive."""

    def close(self) -> None:
        """Let go of whatever outlives the machine's `with` block."""
