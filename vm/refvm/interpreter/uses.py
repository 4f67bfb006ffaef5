"""The ways in which a compiler uses an opcode. Each is proved, or left out, on its own.

A use has a name such as `BINARY_OP +=`, `STORE_ATTR of NULL` or `GET_ITER raising TypeError`, and
an opcode's bare name stands for all of its uses. So a build that rewords one error, or gives an old
opcode one more meaning, costs the VM only the programs that come upon that.
"""

import opcode
import types
from collections.abc import Mapping
from typing import Any

from ..errors import UnsupportedError
from ..host.assembler import OPCODES, effect_of
from ..host.memo import memoized
from ..host.slots import type_name
from .code import SIZES, Code
from .definitions import Handler
from .frame import Frame, Signal
from .tracing import Hooks

# The opcodes whose oparg picks from a table of the build's, with that table.
TABLES: dict[str, list[str]] = {
    "BINARY_OP": [symbol for _, symbol in vars(opcode)["_nb_ops"]],
    "CALL_INTRINSIC_1": vars(opcode)["_intrinsic_1_descs"],
    "CALL_INTRINSIC_2": vars(opcode)["_intrinsic_2_descs"],
}
# The start of a `__del__` method, by which a program can see when values are released.
FINALIZER = "RESUME of a finalizer"
_WHOLE = -1
# For other opcodes, the bits of the oparg that say what the instruction does, and not to what.
_FLAGS = {
    **dict.fromkeys(("BUILD_INTERPOLATION", "BUILD_SLICE", "COMPARE_OP", "CONTAINS_OP"), _WHOLE),
    **dict.fromkeys(("CONVERT_VALUE", "GET_AWAITABLE", "GET_ITER", "IS_OP"), _WHOLE),
    **dict.fromkeys(("LOAD_COMMON_CONSTANT", "LOAD_SPECIAL", "RAISE_VARARGS"), _WHOLE),
    **dict.fromkeys(("SET_FUNCTION_ATTRIBUTE", "YIELD_VALUE"), _WHOLE),
    "LOAD_ATTR": 1,
    "LOAD_GLOBAL": 1,
    "LOAD_SUPER_ATTR": 3,
    **({"IMPORT_NAME": 3} if hasattr(types, "LazyImportType") else {}),
}


def opcode_of(use: str) -> str:
    return use.partition(" ")[0]


def failing_use(name: str, error: BaseException) -> str:
    """The use of an instruction that raises `error` itself."""
    return f"{name} raising {type_name(error)}"


def uses_in(code: Code) -> dict[int, str]:
    """The use of each instruction, by its offset."""
    found = {}
    for at in code.offsets():
        name = found[at] = code.name_at(at)
        if name in TABLES and code.oparg_at(at) < len(TABLES[name]):
            found[at] += f" {TABLES[name][code.oparg_at(at)]}"
        elif name in _FLAGS:
            found[at] += f" with oparg {code.oparg_at(at) & _FLAGS[name]}"
    for taker in [_taker_of(code, at) for at, use in found.items() if use == "PUSH_NULL"]:
        if taker is not None and not found[taker].startswith("CALL"):
            found[taker] = f"{code.name_at(taker)} of NULL"
    if code.original.co_name == "__del__":
        found[code.first_resume] = FINALIZER
    return found


def _taker_of(code: Code, start: int) -> int | None:
    """The instruction that pops what the one at `start` pushes, if no branch is taken."""
    at, depth = start, 0
    while at < len(code.units):
        name, oparg = code.name_at(at), code.oparg_at(at)
        if (depth := depth + (effect_of(name, oparg) or 0)) <= 0:
            return at
        if name in ("JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT", "RETURN_VALUE", "RERAISE"):
            break
        at += SIZES[OPCODES[name]] + 2 * oparg * (name == "JUMP_FORWARD")
    return None


def why_abstaining(use: str) -> str:
    return f"the program runs {use}, which the VM is not proved to get right on this build"


def unproved_in(code: Code, unproved: Mapping[str, str]) -> dict[int, str]:
    """The reason to abstain at each instruction of `code` that has an unproved use, by offset."""
    if not [use for use in unproved if OPCODES[opcode_of(use)] in code.opcodes]:
        return {}
    found = uses_in(code).items()
    left_out = [(at, use) for at, use in found if use in unproved or opcode_of(use) in unproved]
    return {at: why_abstaining(use) for at, use in left_out}


def with_refusals(table: list[Handler], unproved: Mapping[str, str]) -> list[Handler]:
    """Have a dispatch table refuse the instructions in `Code.unproved`.

    Only base opcodes need it, since an instruction cannot specialize before it has run.
    """

    def checked(handler: Handler) -> Handler:
        def refuse_or_run(frame: Frame, stack: list[object], oparg: int) -> Signal:
            if frame.pc in frame.code.unproved:
                raise UnsupportedError(frame.code.unproved[frame.pc])
            return handler(frame, stack, oparg)

        return refuse_or_run

    for name in {opcode_of(use) for use in unproved}:
        table[OPCODES[name]] = checked(table[OPCODES[name]])
    return table


class Recorder(Hooks):
    """Collects the uses that a machine of the plain tier runs."""

    def __init__(self, machine: Any) -> None:
        self._places: set[tuple[Code, int]] = set()
        self._failures: set[str] = set()
        self._uses_in = memoized(uses_in)
        self._machine, self._table = machine, [*map(self._recording, machine.table)]
        machine.hooks = self
        self.take()

    def _recording(self, handler: Handler) -> Handler:
        note = self._places.add

        def record(frame: Frame, stack: list[Any], oparg: int) -> Signal:
            note((frame.code, frame.pc))
            return handler(frame, stack, oparg)

        return record

    def on_raise(self, frame: Frame, error: BaseException) -> None:
        if error.__traceback__ is None or error.__traceback__.tb_next is None:
            self._failures.add(failing_use(frame.code.name_at(frame.pc), error))

    def take(self) -> tuple[list[str], str]:
        """Return the uses and any abstention since the last call, and let the machine go on."""
        uses = [*self._failures, *{self._uses_in(code)[at] for code, at in [*self._places]}]
        abstention, self._machine.abstention = self._machine.abstention, None
        self._machine.table[:] = self._table
        self._places.clear()
        self._failures.clear()
        return uses, abstention or ""
