"""Questions that the optimizer and the recorder ask of constants.

They are micro-ops so that they go through the pool, and a cached executor can ask them again.
"""

from types import (
    BuiltinFunctionType,
    MethodDescriptorType,
    ModuleType,
    NoneType,
    WrapperDescriptorType,
)
from typing import Any

from ...dialects.current import DIALECT
from ...host import layout
from ...host.slots import (
    GENERIC_GETATTRO,
    GENERIC_SETATTRO,
    IMMUTABLE_TYPE,
    METHOD_DESCRIPTOR,
    dict_offset_of,
    flags_of,
    getattro_of,
    setattro_of,
)
from ...host.stubs import payload_of
from ...interpreter.code import Code
from ...interpreter.dispatch import ENTRIES
from ...interpreter.frame import NULL, Frame
from ...interpreter.lookup import DISGUISES, find_in_mro
from ...quickening.families.shared import Kind, kind_of
from ..registry import PURE, READS, uop

_INERT = (int, float, complex, bool, str, bytes, NoneType, type(NULL), type(iter(range(0))), range)
_INERT_IDS = frozenset(map(id, _INERT))
_BUILTIN_CALLABLES = (BuiltinFunctionType, MethodDescriptorType, WrapperDescriptorType)


def is_inert(cls: object) -> bool:
    """Whether nobody can tell when an instance of exactly `cls` is freed."""
    return id(cls) in _INERT_IDS


def is_fixed(cls: type) -> bool:
    """Whether an instance of `cls` must stay one: `__class__` cannot be assigned."""
    return bool(flags_of(cls) & IMMUTABLE_TYPE) and not issubclass(cls, ModuleType)


@uop(PURE)
def type_of(value: Any) -> type:
    return type(value)


@uop(PURE)
def is_builtin(callee: Any) -> bool:
    immutable_class = type(callee) is type and flags_of(callee) & IMMUTABLE_TYPE
    return bool(immutable_class) or id(type(callee)) in map(id, _BUILTIN_CALLABLES)


@uop(READS)
def reads_plainly(cls: type, name: str) -> bool:
    """Whether loading `name` from an instance of `cls` runs none of the program."""
    plain = kind_of(find_in_mro(cls, name)) in (Kind.ABSENT, Kind.VALUE, Kind.SLOT, Kind.METHOD)
    return plain and getattro_of(cls) == GENERIC_GETATTRO and name not in DISGUISES


@uop(READS)
def writes_plainly(cls: type, name: str) -> bool:
    plain = kind_of(find_in_mro(cls, name)) in (Kind.ABSENT, Kind.VALUE, Kind.SLOT)
    return plain and setattro_of(cls) == GENERIC_SETATTRO


@uop(READS)
def class_method(cls: type, name: str) -> Any:
    found = find_in_mro(cls, name)
    plain = getattro_of(cls) == GENERIC_GETATTRO and flags_of(type(found)) & METHOD_DESCRIPTOR
    return found if plain else NULL


@uop(READS)
def class_value(cls: type, name: str) -> Any:
    """`cls.name`, if that is simply an entry of its MRO; else NULL."""
    found = find_in_mro(cls, name)
    plain = type(cls) is type and find_in_mro(type, name) is NULL
    return found if plain and kind_of(found) in (Kind.VALUE, Kind.METHOD) else NULL


@uop(PURE)
def is_undisguised(name: str) -> bool:
    return name not in DISGUISES


@uop(READS)
def host_caches_soundly(cls: type) -> bool:
    """Whether the host hears of every change along the MRO of `cls`: not if that is custom."""
    return find_in_mro(type(cls), "mro") is vars(type)["mro"]


@uop(PURE)
def has_dict(cls: type) -> bool:
    return dict_offset_of(cls) != 0


@uop(READS)
def module_namespace(module: ModuleType, name: str) -> Any:
    """The dict of `module`, if `module.name` is simply an entry of it; else NULL."""
    namespace = layout.module_dict(module)
    plain = find_in_mro(ModuleType, name) is NULL and name in namespace
    return namespace if plain and not DIALECT.is_placeholder(namespace[name]) else NULL


@uop(PURE)
def code_of(stub: Any) -> Any:
    return payload_of(stub, ENTRIES)


@uop(PURE)
def constant_of(code: Code, index: int) -> Any:
    return code.consts[index]


@uop(PURE)
def small_int(value: int) -> int:
    return value


@uop(PURE)
def home_of(code: Code, stand_in: Frame) -> Any:
    return code.machine.tier.home_of(code, stand_in)


@uop(PURE)
def field_of(record: Any, name: str) -> Any:
    return getattr(record, name)
