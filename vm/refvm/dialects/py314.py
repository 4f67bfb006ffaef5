"""CPython 3.14: borrowed loads, `with` through LOAD_SPECIAL, and template strings."""

import opcode
import sys
from dataclasses import replace
from typing import Any

from ..host.primitives import primitive
from ..host.slots import METHOD_DESCRIPTOR, descr_get_of, flags_of, qualified_type_name, type_name
from ..interpreter.definitions import handler, instructions_in, operation
from ..interpreter.frame import NULL, Frame
from ..interpreter.instructions import COMMON
from ..interpreter.instructions.exceptions import exit_arguments
from ..interpreter.lookup import bind, find_in_mro
from . import py313

COMMON_CONSTANTS: list[Any] = vars(opcode)["_common_constants"]
_SPECIAL_METHODS: list[str] = vars(opcode)["_special_method_names"]
_PROTOCOLS = (("context manager", "with"), ("asynchronous context manager", "async with"))

# Only the runtime can construct these without importing `string`.
_interpolation = primitive("BUILD_INTERPOLATION", inputs=2)
_template = primitive("BUILD_TEMPLATE", inputs=2)
_Interpolation = type(_interpolation(None, ""))

BINARY_OP = COMMON["BINARY_OP"].releasing("left", "right")
STORE_SLICE = COMMON["STORE_SLICE"].releasing("start", "stop", "owner", "value")
CALL_FUNCTION_EX = COMMON["CALL_FUNCTION_EX"]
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
    return COMMON_CONSTANTS[oparg]


@operation(gathers=lambda oparg: 2 + (oparg & 1))
def BUILD_INTERPOLATION(items: list[Any], /, oparg: int) -> Any:
    return _Interpolation(*items[:2], (None, "s", "r", "a")[oparg >> 2], *items[2:])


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


DIALECT = replace(
    py313.DIALECT,
    instructions={**py313.DIALECT.instructions, **instructions_in(globals())},
    wording=replace(
        py313.DIALECT.wording,
        not_awaitable=lambda value: f"'{type_name(value)}' object can't be awaited",
    ),
    rules=replace(
        py313.DIALECT.rules,
        first_function_version=2,
        hinted_stores_need_exact_dict=False,
        looks_for_shadowing=True,
        module_subclasses=True,
        metaclasses=True,
        unbound_class_methods=sys.version_info >= (3, 14, 4),
        unused_overrides=sys.version_info >= (3, 14, 1),
        getitem_needs_type_version=True,
        general_hints=False,
        splits_methods_early=True,
        calls_any_builtin_class=True,
        dict_bars_inline_values=True,
        property_version=False,
        exact_initializers=False,
        plain_len=True,
    ),
    releases_locals_in_order=False,
    counts_surplus=True,
)
