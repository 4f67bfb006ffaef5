"""Guards and tests that several families use."""

from enum import Enum, auto
from types import FunctionType, MemberDescriptorType
from typing import Any

from ...host.functions import CLEARED_VERSION, version_of
from ...host.layout import T_OBJECT, T_OBJECT_EX, member_definition, type_version_of
from ...host.slots import IMMUTABLE_TYPE, METHOD_DESCRIPTOR, descr_get_of, descr_set_of, flags_of
from ...interpreter.frame import NULL, Frame
from .. import inlining
from ..definitions import Decline, Guard, mirror

_DIGIT = 1 << 30

NOT_COMPACT = Decline("an int has more than 30 bits")
NO_TYPE_VERSION = Decline("the class gets no version tag, as when it has been modified too often")
NO_FUNCTION_VERSION = Decline("the function has no version, as when its code or defaults were set")
UNRESOLVED = Decline("the name is a lazy import that has not been resolved")


def is_compact(value: Any) -> bool:
    """Whether `value` is an int of one digit."""
    return type(value) is int and -_DIGIT < value < _DIGIT


def is_index(value: Any) -> bool:
    return type(value) is int and 0 <= value < _DIGIT


def _has_one_digit(value: int) -> bool:
    return -_DIGIT < value < _DIGIT


def compact(parameter: str) -> Guard:
    """For after a guard that `parameter` is an int."""
    return Guard(f"{parameter}_is_compact", _has_one_digit, (parameter,), mirror=True)


def valid_version(function: FunctionType) -> int:
    """The function's version, or zero if it has none that a cache may use."""
    version = version_of(function)
    return version if version > CLEARED_VERSION else 0


@mirror
def same_type_version(owner: Any, type_version: int) -> bool:
    return type_version_of(type(owner)) == type_version


@mirror
def below_recursion_limit(frame: Frame) -> bool:
    return inlining.has_room(frame)


class Kind(Enum):
    """What the specializer makes of a class attribute."""

    ABSENT = auto()
    VALUE = auto()
    METHOD = auto()
    PROPERTY = auto()
    SLOT = auto()
    # Has `__get__` only, like classmethod.
    NON_DATA = auto()
    # An instance of a class that could become a descriptor at any time.
    MUTABLE = auto()
    OTHER = auto()


_KINDS = {
    Kind.ABSENT: "nothing",
    Kind.VALUE: "a plain attribute",
    Kind.METHOD: "a method",
    Kind.PROPERTY: "a property",
    Kind.SLOT: "another class's slot",
    Kind.NON_DATA: "a class method, static method or other non-data descriptor",
    Kind.MUTABLE: "a descriptor or other instance of a mutable class",
    Kind.OTHER: "a data descriptor written in C",
}

# From 3.15 on, a subclass of tuple can have slots. They follow its items, at no fixed offset.
_AFTER_ITEMS = 1 << 4


def kind_of(found: Any) -> Kind:
    cls = type(found)
    if found is NULL:
        return Kind.ABSENT
    if not flags_of(cls) & IMMUTABLE_TYPE:
        return Kind.MUTABLE
    if cls is MemberDescriptorType:
        held, _, flags = member_definition(found)
        is_plain = held in (T_OBJECT_EX, T_OBJECT) and not flags & _AFTER_ITEMS
        return Kind.SLOT if is_plain else Kind.OTHER
    if descr_set_of(cls):
        return Kind.PROPERTY if cls is property else Kind.OTHER
    if descr_get_of(cls):
        return Kind.METHOD if flags_of(cls) & METHOD_DESCRIPTOR else Kind.NON_DATA
    return Kind.VALUE


def class_has(kind: Kind) -> Decline:
    """Decline an attribute for what its class holds under that name."""
    return Decline(f"the class has {_KINDS[kind]} of that name")
