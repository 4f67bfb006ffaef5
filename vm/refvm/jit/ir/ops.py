"""The opcodes of the IR. What an op computes is named by its micro-op; see `uops`."""

from enum import IntEnum
from typing import Any, NamedTuple

type Operands = tuple[int, ...]


class Opcode(IntEnum):
    ENTRY = 0  # results = the interpreter's stack
    COPY = 1  # result = a new reference to arg. In a variable, it replaces the old value.
    MOVE = 2  # The same, but it takes over the reference of the temporary arg.
    RELEASE = 3  # Drop the reference of arg, which may run a finalizer.
    FORGET = 4  # The same, where nobody can tell: it compiles to nothing.
    APPLY = 5  # results = name(args). An exception leaves by the exit.
    GUARD = 6  # Leave by the exit unless name(args).
    JUMP = 7
    BRANCH = 8  # To the first target if name(args), else to the second.
    EXIT = 9  # Back to the interpreter.
    STOP = 10  # The frame returns or yields, with its state in place.
    RETURN = 11


TERMINATORS = frozenset({Opcode.JUMP, Opcode.BRANCH, Opcode.EXIT, Opcode.STOP, Opcode.RETURN})
TESTS = frozenset({Opcode.GUARD, Opcode.BRANCH})
TRANSFERS = frozenset({Opcode.COPY, Opcode.MOVE})
CONSUMERS = frozenset({Opcode.MOVE, Opcode.RELEASE, Opcode.FORGET})

# The name of a COPY or MOVE whose variable held nothing that has a finalizer.
QUIETLY = "quietly"


class Op(NamedTuple):
    """One op as the reader hands it out. The graph does not keep these."""

    opcode: Opcode
    name: str = ""
    results: Operands = ()
    args: Operands = ()
    # An index into the executor's frame maps, and the values that the map lays out.
    exit: int = 0
    state: Operands = ()
    targets: tuple[int, ...] = ()

    def but(self, **changes: Any) -> "Op":
        """A copy with other fields. `_replace` would call builtins that a program can replace."""
        return tuple.__new__(Op, map(changes.get, self._fields, self))
