"""Builds functions as MAKE_FUNCTION does: in steps, with no checks and no change of version."""

from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from .memory import Member, c_method, contents_of, expect, field, getter_of
from .primitives import primitive

_make_function = primitive("MAKE_FUNCTION", inputs=1)

# Unlike FunctionType(), this lets the closure come later.
new_function: Callable[[CodeType, dict[str, Any]], FunctionType]
new_function = c_method("PyFunction_New", CodeType, binary=True)


_setters = {1 << bit: primitive("SET_FUNCTION_ATTRIBUTE", 1 << bit, inputs=2) for bit in range(5)}


def _find_version() -> tuple[int, int]:
    """The offset of func_version, and its value once cleared. Assigning code changes no more."""

    def sample() -> None: ...

    before = memoryview(contents_of(sample)).cast("I")
    sample.__code__ = sample.__code__
    after = memoryview(contents_of(sample)).cast("I")
    changed = [(4 * at, after[at]) for at in range(len(before)) if before[at] > after[at]]
    expect(len(changed) == 1, "func_version")
    return changed[0]


# Only a version above the cleared one is valid.
_OFFSET, CLEARED_VERSION = _find_version()
_VERSION = field(FunctionType, _OFFSET, Member.UINT)

# The guard of every specialized call. CPython clears it when the code or the defaults change.
version_of: Callable[[FunctionType], int] = getter_of(_VERSION)
set_version: Callable[[FunctionType, int], None] = _VERSION.__set__


def set_attribute(function: FunctionType, flag: int, value: object) -> None:
    """Fill the field that `flag`, the argument of SET_FUNCTION_ATTRIBUTE, stands for."""
    _setters[flag](value, function)


def version_for(code: CodeType) -> int:
    """The version that MAKE_FUNCTION gives to functions of `code`: its co_version."""
    return version_of(_make_function(code))
