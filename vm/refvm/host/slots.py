"""What a type's C struct says, read without running its metaclass or touching the type cache."""

from collections.abc import Callable
from typing import Any

from .memory import (
    INT,
    OBJECT,
    WORD,
    Member,
    c_address,
    c_function,
    c_method,
    expect,
    exports,
    reader,
)

# Bits of tp_flags.
INLINE_VALUES = 1 << 2
MANAGED_DICT = 1 << 4
SEQUENCE = 1 << 5
MAPPING = 1 << 6
IMMUTABLE_TYPE = 1 << 8
HEAP_TYPE = 1 << 9
METHOD_DESCRIPTOR = 1 << 17
MATCH_SELF = 1 << 22
BASE_EXCEPTION_SUBCLASS = 1 << 30
TYPE_SUBCLASS = 1 << 31


def type_field(index: int, kind: Member = Member.POINTER) -> Callable[[type], Any]:
    """A reader of word `index` of PyTypeObject, counted from tp_name.

    Extensions fill this struct by position, so the order never changes.
    """
    return reader(type, object.__basicsize__ + WORD * (1 + index), kind)


name_of: Callable[[type], str] = type_field(0, Member.STRING)
getattro_of: Callable[[type], int] = type_field(15)
setattro_of: Callable[[type], int] = type_field(16)
flags_of: Callable[[type], int] = type_field(18)
iter_of: Callable[[type], int] = type_field(24)
descr_get_of: Callable[[type], int] = type_field(31)
descr_set_of: Callable[[type], int] = type_field(32)
dict_offset_of: Callable[[type], int] = type_field(33)
mro_of: Callable[[type], tuple[type, ...] | None] = type_field(40, Member.OBJECT)
_iternext_of = type_field(25)

namespace_of: Callable[[type], dict[str, Any]] = c_method("PyType_GetDict", type)
_qualified_name: Callable[[type], str] = c_method("PyType_GetFullyQualifiedName", type)
# Takes (base, derived). Unlike issubclass(), this runs none of the program.
is_subtype: Callable[[type, type], bool] = type.__subclasscheck__
# Where each type has a cache of its own, there may be none to clear.
clear_type_cache: Callable[[], int] = (
    c_function("PyType_ClearCache", INT) if exports("PyType_ClearCache") else int
)
_assign_version = c_function("PyUnstable_Type_AssignVersionTag", INT, OBJECT)
_is_sequence = c_function("PySequence_Check", INT, OBJECT)


class _Plain:
    pass


class _WithGetattr:
    def __getattr__(self, name: str) -> None: ...


class _WithGetattribute:
    def __getattribute__(self, name: str) -> None: ...


_WithGetattribute().probe  # noqa: B018  The first use swaps the slot for a simpler function.

# The values of tp_getattro and tp_setattro that the VM resolves by itself.
GENERIC_GETATTRO = c_address("PyObject_GenericGetAttr")
TYPE_GETATTRO = getattro_of(type)
HOOKED_GETATTRO = getattro_of(_WithGetattr)
OVERRIDDEN_GETATTRO = getattro_of(_WithGetattribute)
GENERIC_SETATTRO = setattro_of(object)
_NO_ITERNEXT = (0, _iternext_of(_Plain))

expect(name_of(_Plain) == "_Plain" and mro_of(bool) == (bool, int, object), "PyTypeObject")
expect(getattro_of(object) == GENERIC_GETATTRO, "tp_getattro")

# Gives an object with a managed dict its dict, whatever its class calls `__dict__`.
materialize_dict: Callable[[object], dict[str, Any]] = c_method("PyObject_GenericGetDict", object)
_DICT_READERS: dict[int, Callable[[object], dict[str, Any] | None]] = {}


def dict_at(owner: object, offset: int) -> dict[str, Any] | None:
    """The dict that `owner` keeps at `offset`, without making one: pickle would see that."""
    if offset not in _DICT_READERS:
        _DICT_READERS[offset] = reader(object, offset, Member.OBJECT)
    return _DICT_READERS[offset](owner)


def type_name(value: object) -> str:
    """The name of `value`'s type, as most of CPython's messages give it."""
    return name_of(type(value))[:200]


def is_iterator(value: object) -> bool:
    return _iternext_of(type(value)) not in _NO_ITERNEXT


def is_iterable(value: object) -> bool:
    return bool(iter_of(type(value)) or _is_sequence(OBJECT(value)))


def is_exception(value: object) -> bool:
    return bool(flags_of(type(value)) & BASE_EXCEPTION_SUBCLASS)


def is_class(value: object) -> bool:
    return bool(flags_of(type(value)) & TYPE_SUBCLASS)


def is_exception_class(value: Any) -> bool:
    return is_class(value) and bool(flags_of(value) & BASE_EXCEPTION_SUBCLASS)


def qualified_type_name(value: object) -> str:
    """The name of `value`'s type, as the %T of CPython's messages gives it."""
    return _qualified_name(type(value))


def count_as_searched(cls: type) -> None:
    """Give `cls` a version tag, as any lookup in CPython does."""
    _assign_version(OBJECT(cls))
