"""CALL_INTRINSIC_1 and CALL_INTRINSIC_2: rare operations, chosen by the oparg."""

import opcode
import sys
from collections.abc import Callable
from typing import Any

from ...host.primitives import primitive
from ..definitions import operation
from ..frame import Frame
from .generators import contain_stop
from .imports import import_star


def _display(value: Any, frame: Frame) -> Any:
    if "displayhook" not in vars(sys):
        raise RuntimeError("lost sys.displayhook")
    return sys.displayhook(value)


_OWN: dict[str, Callable[[Any, Frame], Any]] = {
    "INTRINSIC_PRINT": _display,
    "INTRINSIC_IMPORT_STAR": import_star,
    "INTRINSIC_STOPITERATION_ERROR": contain_stop,
    "INTRINSIC_UNARY_POSITIVE": lambda value, frame: +value,
    "INTRINSIC_LIST_TO_TUPLE": lambda value, frame: tuple(value),
}
UNARY_NAMES: list[str] = vars(opcode)["_intrinsic_1_descs"]
_BINARY_NAMES: list[str] = vars(opcode)["_intrinsic_2_descs"]

# The rest construct objects that only the runtime can: type parameters and aliases, the wrapper
# around what an async generator yields, and the group that `except*` raises again.
_UNARY = [primitive("CALL_INTRINSIC_1", at, inputs=1) for at in range(len(UNARY_NAMES))]
_BINARY = [primitive("CALL_INTRINSIC_2", at, inputs=2) for at in range(len(_BINARY_NAMES))]


@operation()
def CALL_INTRINSIC_1(value: Any, /, frame: Frame, oparg: int) -> Any:
    own = _OWN.get(UNARY_NAMES[oparg])
    return own(value, frame) if own else _UNARY[oparg](value)


@operation()
def CALL_INTRINSIC_2(left: Any, right: Any, /, oparg: int) -> Any:
    return _BINARY[oparg](left, right)
