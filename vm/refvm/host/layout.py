"""The hidden state that CPython's guards test: version tags, dict keys and inline values.

Python code cannot see these, and most ways of looking at an object change them: `vars(o)` gives it
a dict. Everything here only reads, apart from handing out version numbers.
"""

import ctypes
import itertools
import sys
from collections.abc import Callable
from struct import Struct
from types import BuiltinFunctionType, MemberDescriptorType, MethodDescriptorType, ModuleType
from typing import Any

from ..errors import UnsupportedError
from .memo import memoized
from .memory import (
    BYTES,
    INTS,
    MODELS,
    WORD,
    WORDS,
    Member,
    contents_of,
    expect,
    field,
    find_field,
    find_word,
    object_at,
)
from .memory import reader as field_reader
from .slots import (
    INLINE_VALUES,
    OVERRIDDEN_GETATTRO,
    TYPE_GETATTRO,
    count_as_searched,
    dict_at,
    flags_of,
    type_field,
)

if "t" in sys.abiflags:
    raise UnsupportedError("the VM does not model how free-threaded builds specialize")

_HEAD = object.__basicsize__
_OBJECTS = (ctypes.py_object * (sys.maxsize // 2 // WORD)).from_address(0)

# -- Types

basic_size_of: Callable[[type], int] = type_field(1)
allocator_of: Callable[[type], int] = type_field(35)
constructor_of: Callable[[type], int] = type_field(36)
vectorcall_of: Callable[[type], int] = type_field(47)
# Zero from any change to the type or a base until the next lookup.
type_version_of: Callable[[type], int] = type_field(45, Member.UINT)


def assign_type_version(cls: type) -> int:
    """Its version tag after a lookup. Zero if it can have none."""
    if not type_version_of(cls):
        count_as_searched(cls)
    return type_version_of(cls)


_mapping_methods_of = type_field(11)
_GETATTRO = field(type, _HEAD + 16 * WORD, Member.POINTER)
MP_SUBSCRIPT, MP_ASS_SUBSCRIPT = 1, 2


def mapping_slot_of(cls: type, index: int) -> int:
    """A function of the type's PyMappingMethods, or zero."""
    methods = _mapping_methods_of(cls)
    return WORDS[methods // WORD + index] if methods else 0


def drop_getattr_hook(cls: type) -> None:
    """Do what `cls`'s hook does on first use, if there is no `__getattr__`: take itself out."""
    _GETATTRO.__set__(cls, OVERRIDDEN_GETATTRO)


# -- Dict keys: struct _dictkeysobject, by its address

_GENERAL_KEYS, _UNICODE_KEYS, _SPLIT_KEYS = 0, 1, 2
# Far above what the host hands out, so that none of its own caches can match by accident.
_next_keys_version = itertools.count(1 << 30).__next__
_versions_keys = True


class _Sample:
    def __init__(self) -> None:
        self.first, self.second = 1, 2


def _find_keys() -> int:
    """The offset of ma_keys: the one word that two instances' dicts share, and no other dict."""
    dicts = vars(_Sample()), vars(_Sample()), {"first": 1, "second": 2}
    words = zip(*[memoryview(contents_of(each)).cast("P") for each in dicts], strict=True)
    found = [at * WORD for at, (a, b, c) in enumerate(words) if a == b != c and a > 1 << 16]
    expect(len(found) == 1, "ma_keys")
    return found[0]


def _find_indices() -> int:
    """The offset of dk_indices. The smallest keys have eight bytes of them, then their entries."""
    sample = {"key": None}
    return find_word(keys_of(sample), 16 * WORD, id("key"), "dk_indices") - 8


keys_of: Callable[[dict[Any, Any]], int] = field_reader(dict, _find_keys(), Member.POINTER)
_INDICES = _find_indices()
# An address is too large an int for the host's quick arithmetic, so fields are read together.
_kind_and_version = Struct(f"{WORD + 2}xBi").unpack_from
_index_kind_and_count = Struct(f"{WORD + 1}xBB{WORD + 5}xn").unpack_from
_word = Struct("P").unpack_from


def has_string_keys(keys: int) -> bool:
    return BYTES[keys + WORD + 2] != _GENERAL_KEYS


def is_combined(keys: int) -> bool:
    """Whether these keys are all strings and hold their own values, unlike an instance's."""
    return BYTES[keys + WORD + 2] == _UNICODE_KEYS


def is_split(keys: int) -> bool:
    """Whether these keys are those that the instances of a class share."""
    return BYTES[keys + WORD + 2] == _SPLIT_KEYS


def keys_version(keys: int) -> int:
    """Zero from any insertion or deletion until the next `assign_keys_version`."""
    version: int = _kind_and_version(BYTES, keys)[1]
    return version


def has_entries_of(namespace: Any, version: int) -> bool:
    """Whether `namespace` is a dict whose keys have this version, and hold their own values."""
    if type(namespace) is not dict:
        return False
    return _kind_and_version(BYTES, keys_of(namespace)) == (_UNICODE_KEYS, version)


def leave_keys_unversioned() -> None:
    """Hand out no more versions. With one of ours, the host could not specialize for the keys."""
    global _versions_keys
    _versions_keys = False


def assign_keys_version(keys: int) -> int:
    if not keys_version(keys):
        if not _versions_keys:
            return -1  # which no guard finds again
        INTS[(keys + WORD + 4) // 4] = _next_keys_version()
    return keys_version(keys)


def _key_slots(keys: int) -> range:
    """Where in WORDS the key of each entry is. Only general keys store a hash before it."""
    log2_index_bytes, kind, count = _index_kind_and_count(BYTES, keys)
    first = (keys + (_INDICES + (1 << log2_index_bytes))) // WORD
    width = 3 if kind == _GENERAL_KEYS else 2
    return range(first + width - 2, first + width * count, width)


def key_is_at(keys: int, index: int, name: str) -> bool:
    """Whether entry `index` has this very string as its key."""
    log2_index_bytes, kind, count = _index_kind_and_count(BYTES, keys)
    word = 3 * index + 1 if kind == _GENERAL_KEYS else 2 * index
    offset = _INDICES + (1 << log2_index_bytes) + WORD * word
    return index < count and _word(BYTES, keys + offset) == (id(name),)


def key_index(keys: int, name: str) -> int:
    """The index of the entry that a lookup of `name` finds, or -1. No `__eq__` is called."""
    slots = _key_slots(keys)
    addresses = WORDS[slots.start : slots.stop : slots.step].tolist()
    if id(name) in addresses:
        return addresses.index(id(name))
    for index, slot in enumerate(slots):
        key: Any = _OBJECTS[slot] if addresses[index] else None
        hashes_alike = slots.step == 2 or WORDS[slot - 1] == hash(name) % (1 << 8 * WORD)
        if hashes_alike and issubclass(type(key), str) and str.__eq__(key, name):
            return index
    return -1


# -- Instances

MANAGED_DICT_OFFSET = -3 * WORD
shared_keys_of: Callable[[type], int] = field_reader(
    type,
    find_word(id(_Sample), type.__basicsize__, keys_of(vars(_Sample())), "ht_cached_keys"),
    Member.POINTER,
)
module_dict: Callable[[ModuleType], dict[str, Any]] = field_reader(
    ModuleType, find_field(sys, vars(sys), "md_dict"), Member.OBJECT
)


def managed_dict(owner: object) -> dict[str, Any] | None:
    """The dict of an instance with a managed dict, if it has been made."""
    return dict_at(owner, MANAGED_DICT_OFFSET)


def has_inline_values(owner: object) -> bool:
    """Whether the attributes of `owner` still live right behind it."""
    cls = type(owner)
    return flags_of(cls) & INLINE_VALUES > 0 and BYTES[id(owner) + (basic_size_of(cls) + 3)] > 0


def holds_inline_value(owner: object, index: int) -> bool:
    return WORDS[(id(owner) + (basic_size_of(type(owner)) + WORD * (1 + index))) // WORD] != 0


def holds_pointer(owner: object, offset: int) -> bool:
    return WORDS[(id(owner) + offset) // WORD] != 0


@memoized
def _indices(entries: bytes) -> dict[str, int]:
    """Of shared keys, none of which is ever deleted. Holding them keeps their addresses theirs."""
    addresses = memoryview(entries).cast("P")[::2]
    return {object_at(each): at for at, each in enumerate(addresses)}


def peek_managed(owner: object, name: str, default: object) -> Any:
    """An attribute of an instance with a managed dict, read without making that dict."""
    cls = type(owner)
    values = id(owner) + basic_size_of(cls)
    if not (flags_of(cls) & INLINE_VALUES and BYTES[values + 3]):
        namespace = dict_at(owner, MANAGED_DICT_OFFSET)
        return default if namespace is None else dict.get(namespace, name, default)
    log2_index_bytes, _, count = _index_kind_and_count(BYTES, keys := shared_keys_of(cls))
    start = keys + (_INDICES + (1 << log2_index_bytes))
    index = _indices(BYTES[start : start + 2 * WORD * count].tobytes()).get(name)
    if index is None or not WORDS[slot := values // WORD + (1 + index)]:
        return default
    return _OBJECTS[slot]


# -- Descriptors and builtins

METH_VARARGS, METH_KEYWORDS, METH_NOARGS, METH_O, METH_FASTCALL = 0x1, 0x2, 0x4, 0x8, 0x80
_CONVENTIONS = METH_VARARGS | METH_KEYWORDS | METH_NOARGS | METH_O | METH_FASTCALL | 0x200
T_OBJECT, T_OBJECT_EX = 6, 16
READ_ONLY, AUDITED = 0x1, 0x2


def method_flags(function: BuiltinFunctionType | MethodDescriptorType) -> int:
    """The ml_flags of a function written in C, or of the one that the VM has swapped it for."""
    offset = _HEAD + (3 * WORD if type(function) is MethodDescriptorType else 0)
    definition = WORDS[(id(function) + offset) // WORD]
    if type(model := MODELS.get(definition)) is BuiltinFunctionType:
        return method_flags(model)
    return INTS[(definition + 2 * WORD) // 4]


def convention_of(function: BuiltinFunctionType | MethodDescriptorType) -> int:
    """Those of its flags that say how a function written in C takes its arguments."""
    return method_flags(function) & _CONVENTIONS


def member_definition(member: MemberDescriptorType) -> tuple[int, int, int]:
    """The C type, offset and flags of a slot."""
    definition = WORDS[(id(member) + _HEAD) // WORD + 3]
    return (
        INTS[(definition + WORD) // 4],
        WORDS[definition // WORD + 2],
        INTS[(definition + 3 * WORD) // 4],
    )


def _check_dicts() -> None:
    """Check each field before anything is read through it, so that a wrong one crashes nothing."""
    space, mixed, sample = {"a": 1, "b": 2}, {1: 1, "b": 2}, _Sample()
    expect(_index_kind_and_count(BYTES, keys_of(space)) == (3, _UNICODE_KEYS, 2), "dk_nentries")
    expect(key_index(keys_of(space), "b") == 1 and not keys_version(keys_of(space)), "dk_version")
    expect(not has_string_keys(keys_of(mixed)) and key_index(keys_of(mixed), "b") == 1, "dk_kind")
    expect(has_inline_values(sample) and holds_inline_value(sample, 1), "an inline value")
    expect(not holds_pointer(sample, MANAGED_DICT_OFFSET), "a managed dict")
    expect(peek_managed(sample, "second", None) == 2, "an inline value")
    expect(id(vars(sample)) == WORDS[(id(sample) + MANAGED_DICT_OFFSET) // WORD], "a managed dict")


def _check() -> None:
    class Slotted:
        __slots__ = ("slot",)

    expect(_GETATTRO.__get__(type) == TYPE_GETATTRO, "tp_getattro")
    expect(bool(mapping_slot_of(tuple, MP_SUBSCRIPT)), "tp_as_mapping")
    expect(not mapping_slot_of(tuple, MP_ASS_SUBSCRIPT), "tp_as_mapping")
    expect(assign_type_version(_Sample) > 0, "tp_version_tag")
    setattr(_Sample, "changed", True)  # noqa: B010
    expect(type_version_of(_Sample) == 0, "tp_version_tag")
    expect(convention_of(len) == convention_of(list.append) == METH_O, "ml_flags")  # type: ignore[arg-type]
    expect(member_definition(vars(Slotted)["slot"]) == (T_OBJECT_EX, _HEAD, 0), "PyMemberDef")


_check()

# Why keys and inline values cannot be read, if they cannot. The families that cache their indices
# then stay generic.
UNREADABLE_DICTS = ""
try:
    _check_dicts()
except UnsupportedError as error:
    UNREADABLE_DICTS = str(error)
