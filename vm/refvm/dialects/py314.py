"""CPython 3.14: borrowed loads, `with` through LOAD_SPECIAL, and template strings."""

import opcode
from typing import Any

from ..host.assembler import OPCODES, effect_of
from ..host.memo import memoized
from ..host.primitives import primitive
from ..host.slots import METHOD_DESCRIPTOR, descr_get_of, flags_of, qualified_type_name
from ..interpreter.definitions import handler, operation
from ..interpreter.frame import NULL, Frame
from ..interpreter.instructions import COMMON
from ..interpreter.instructions.exceptions import exit_arguments
from ..interpreter.lookup import bind, find_in_mro
from .dialect import Change

_SPECIAL_METHODS: list[str] = vars(opcode).get("_special_method_names", [])
_PROTOCOLS = (("context manager", "with"), ("asynchronous context manager", "async with"))


@memoized
def _common_constant(oparg: int) -> Any:
    return primitive("LOAD_COMMON_CONSTANT", oparg, inputs=0)()


# Only the runtime can construct templates without importing `string`.
@memoized
def _interpolation(oparg: int) -> Any:
    return primitive("BUILD_INTERPOLATION", oparg, inputs=2 + (oparg & 1))


_template = primitive("BUILD_TEMPLATE", inputs=2)

NOT_TAKEN = COMMON["NOP"].renamed("NOT_TAKEN")
POP_ITER = COMMON["POP_TOP"].renamed("POP_ITER")
# Borrowing changes only reference counts.
LOAD_FAST_BORROW = COMMON["LOAD_FAST"].renamed("LOAD_FAST_BORROW")
LOAD_FAST_BORROW_LOAD_FAST_BORROW = COMMON["LOAD_FAST_LOAD_FAST"].renamed(
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW"
)


@handler
def LOAD_SMALL_INT(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.append(oparg)


@operation()
def LOAD_COMMON_CONSTANT(oparg: int) -> Any:
    return _common_constant(oparg)


@operation(gathers=lambda oparg: 2 + (oparg & 1))
def BUILD_INTERPOLATION(items: list[Any], /, oparg: int) -> Any:
    return _interpolation(oparg)(*items)


@operation()
def BUILD_TEMPLATE(strings: tuple[str, ...], interpolations: tuple[Any, ...], /) -> Any:
    return _template(strings, interpolations)


@operation(spreads=lambda oparg: 2)
def LOAD_SPECIAL(owner: Any, /, oparg: int) -> tuple[Any, Any]:
    cls = type(owner)
    found = find_in_mro(cls, _SPECIAL_METHODS[oparg])
    if flags_of(type(found)) & METHOD_DESCRIPTOR:
        return found, owner
    if found is not NULL:
        return bind(found, owner, cls), NULL
    message = (
        f"'{qualified_type_name(owner)}' object does not support the {_PROTOCOLS[oparg >> 1][0]} "
        f"protocol (missed {_SPECIAL_METHODS[oparg]} method)"
    )
    other = 1 - (oparg >> 1)
    names = _SPECIAL_METHODS[2 * other : 2 * other + 2]
    if 0 not in [descr_get_of(type(find_in_mro(cls, name))) for name in names]:
        protocol, statement = _PROTOCOLS[other]
        message += f" but it supports the {protocol} protocol. Did you mean to use '{statement}'?"
    raise TypeError(message)


@operation(keeps=True)
def WITH_EXCEPT_START(
    leave: Any, self: Any, origin: int, outer: Any, error: BaseException, /
) -> Any:
    return leave(*(() if self is NULL else (self,)), *exit_arguments(error))


_NEW = (
    *(BUILD_INTERPOLATION, BUILD_TEMPLATE, LOAD_COMMON_CONSTANT, LOAD_SMALL_INT),
    *(LOAD_FAST_BORROW, LOAD_FAST_BORROW_LOAD_FAST_BORROW, NOT_TAKEN, POP_ITER),
)
CHANGES = [
    Change("the new opcodes of 3.14", any(each.name in OPCODES for each in _NEW), _NEW),
    Change(
        "`with` loads its methods by LOAD_SPECIAL",
        "LOAD_SPECIAL" in OPCODES,
        [LOAD_SPECIAL, WITH_EXCEPT_START],
    ),
    Change(
        "CALL_FUNCTION_EX always takes keywords",
        effect_of("CALL_FUNCTION_EX") == -3,
        [COMMON["CALL_FUNCTION_EX"]],
    ),
]
