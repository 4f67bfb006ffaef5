"""Builds functions as MAKE_FUNCTION does: in steps, with no checks and no change of version."""

from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MemberDescriptorType
from typing import Any

from .memory import WORD, Member, c_method, expect, field, find_field
from .primitives import primitive

_make_function = primitive("MAKE_FUNCTION", inputs=1)

# Unlike FunctionType(), this lets the closure come later.
new_function: Callable[[CodeType, dict[str, Any]], FunctionType]
new_function = c_method("PyFunction_New", CodeType, binary=True)


def _probe_fields() -> tuple[dict[int, MemberDescriptorType], MemberDescriptorType]:
    def sample() -> object:
        return code

    code = sample.__code__
    probe = FunctionType(code, {}, None, (None,), (CellType(),))
    probe.__kwdefaults__ = {}
    probe.__annotations__ = {}
    parts = {0x1: "__defaults__", 0x2: "__kwdefaults__", 0x4: "__annotations__", 0x8: "__closure__"}
    offsets = {flag: find_field(probe, getattr(probe, name), name) for flag, name in parts.items()}
    if hasattr(probe, "__annotate__"):
        setattr(probe, "__annotate__", sample)  # noqa: B010  Not in every version's type stubs.
        offsets[0x10] = find_field(probe, sample, "__annotate__")
    version = field(FunctionType, FunctionType.__basicsize__ - WORD, Member.UINT)
    expect(version.__get__(probe) == 0 and version.__get__(sample) > 0, "func_version")
    return {flag: field(FunctionType, at, Member.OBJECT) for flag, at in offsets.items()}, version


_ATTRIBUTES, _VERSION = _probe_fields()

# The guard of every specialized call. CPython clears it when the code or the defaults change.
version_of: Callable[[FunctionType], int] = _VERSION.__get__
set_version: Callable[[FunctionType, int], None] = _VERSION.__set__


def set_attribute(function: FunctionType, flag: int, value: object) -> None:
    """Fill the field that `flag`, the argument of SET_FUNCTION_ATTRIBUTE, stands for."""
    _ATTRIBUTES[flag].__set__(function, value)


def version_for(code: CodeType) -> int:
    """The version that MAKE_FUNCTION gives to functions of `code`: its co_version."""
    return version_of(_make_function(code))
