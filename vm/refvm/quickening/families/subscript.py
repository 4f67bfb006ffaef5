"""Loading and storing `left[right]`. Loads are BINARY_SUBSCR, or forms of BINARY_OP."""

from types import FunctionType
from typing import Any

from ...dialects.current import RULES
from ...host.functions import version_of
from ...host.layout import (
    MP_ASS_SUBSCRIPT,
    MP_SUBSCRIPT,
    assign_type_version,
    mapping_slot_of,
    type_version_of,
)
from ...host.slots import HEAP_TYPE, flags_of
from ...interpreter.code import NUMBERS
from ...interpreter.definitions import handler, operation
from ...interpreter.frame import Frame, Signal
from ...interpreter.lookup import find_in_mro
from .. import inlining
from ..arguments import takes_exactly
from ..definitions import Chosen, Decline, Family, Guard, exactly, guard, mirror
from . import binary_op
from .shared import NO_FUNCTION_VERSION, NO_TYPE_VERSION, is_index, valid_version

if "BINARY_SUBSCR" in NUMBERS:
    load, _PREFIX = Family("BINARY_SUBSCR", binary_op.family.inputs), "BINARY_SUBSCR"
else:
    load, _PREFIX = binary_op.family, "BINARY_OP_SUBSCR"


@operation()
def get_item(left: Any, right: Any, /) -> Any:
    return left[right]


@operation()
def set_item(value: Any, left: Any, right: Any, /) -> None:
    left[right] = value


@mirror
def index_in_range(left: Any, right: int) -> bool:
    lowest = -len(left) if RULES.negative_list_index and type(left) is list else 0
    return lowest <= right < len(left)


@mirror
def character_is_ascii(left: str, right: int) -> bool:
    return left[right].isascii()


@mirror
def string_is_ascii(left: str) -> bool:
    return left.isascii()


def _uses_dict(slot: int) -> Guard:
    """A guard that `left` is a dict, or in some dialects anything with the same `slot`."""
    if not RULES.dict_subclasses:
        return exactly("left", dict)

    def left_acts_as_dict(left: Any) -> bool:
        return mapping_slot_of(type(left), slot) == mapping_slot_of(dict, slot)

    return mirror(left_acts_as_dict)


def _indexing(cls: type) -> list[Guard]:
    return [exactly("right", int), exactly("left", cls), index_in_range]


# -- `__getitem__` in Python. CPython caches it on the class, where all sites share it.


def _cached_getitem(frame: Frame, left: Any) -> tuple[int, int, int]:
    cache: dict[int, tuple[int, int, int]] = frame.code.machine.tier.getitem_cache
    return cache.get(id(type(left)), (-1, 0, 0))


@mirror
def class_caches_getitem(frame: Frame, left: Any) -> bool:
    return _cached_getitem(frame, left)[0] == type_version_of(type(left))


@mirror
def same_getitem_version(frame: Frame, left: Any) -> bool:
    _, version, identity = _cached_getitem(frame, left)
    found = find_in_mro(type(left), "__getitem__")
    return id(found) != identity or version_of(found) == version


@guard
def getitem_is_the_cached_one(frame: Frame, left: Any) -> bool:
    return id(find_in_mro(type(left), "__getitem__")) == _cached_getitem(frame, left)[2]


@handler
def enter_getitem(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    function = find_in_mro(type(stack[-2]), "__getitem__")
    if (code := inlining.inlinable(frame, function)) and takes_exactly(function, 2):
        return inlining.enter(frame, function, code, stack[-2:], inlining.SUBSCRIPT)
    return get_item.handler(frame, stack, oparg)


_reads_dict = _uses_dict(MP_SUBSCRIPT)
USTR_INT = load.add(f"{_PREFIX}_USTR_INT", [*_indexing(str), character_is_ascii], get_item)
STR_INT = load.add(
    f"{_PREFIX}_STR_INT",
    [*_indexing(str), string_is_ascii if USTR_INT.exists else character_is_ascii],
    get_item,
)
LIST_INT = load.add(f"{_PREFIX}_LIST_INT", _indexing(list), get_item)
TUPLE_INT = load.add(f"{_PREFIX}_TUPLE_INT", _indexing(tuple), get_item)
LIST_SLICE = load.add(
    f"{_PREFIX}_LIST_SLICE", [exactly("right", slice), exactly("left", list)], get_item
)
DICT = load.add(f"{_PREFIX}_DICT", [_reads_dict], get_item)
GETITEM = load.add(
    f"{_PREFIX}_GETITEM",
    [class_caches_getitem, same_getitem_version],
    enter_getitem,
    audits=[getitem_is_the_cached_one],
)


def choose_load(frame: Frame, left: Any, right: Any) -> Chosen:
    cls = type(left)
    if cls is list and is_index(right):
        return LIST_INT
    if cls is tuple and is_index(right):
        return TUPLE_INT
    if cls is str and is_index(right):
        return USTR_INT if USTR_INT.exists and not left.isascii() else STR_INT
    if _reads_dict.test(left):
        return DICT
    if cls is list and type(right) is slice and LIST_SLICE.exists:
        return LIST_SLICE
    found = find_in_mro(cls, "__getitem__")
    if type(found) is not FunctionType or not flags_of(cls) & HEAP_TYPE:
        return _decline_subscript(left, right, list, tuple, str)
    if not takes_exactly(found, 2):
        return Decline("`__getitem__` does not take exactly two plain arguments")
    versions = assign_type_version(cls), valid_version(found)
    if not versions[1]:
        return NO_FUNCTION_VERSION
    if not versions[0] and RULES.getitem_needs_type_version:
        return NO_TYPE_VERSION
    frame.code.machine.tier.getitem_cache[id(cls)] = (*versions, id(found))
    return GETITEM


def _decline_subscript(left: Any, right: Any, *sequences: type) -> Decline:
    """`sequences` are the types that the instruction can index with an int."""
    if not [each for each in sequences if type(left) is each]:
        names = ", ".join([each.__name__ for each in sequences])
        return Decline(f"the container is not exactly a {names} or dict")
    if type(right) is not int:
        return Decline(
            f"the index is {'a slice' if type(right) is slice else 'not exactly an int'}"
        )
    return Decline(f"the index is {'negative' if right < 0 else 'out of range'}")


@binary_op.family.chooser
def choose_binary_op(frame: Frame, left: Any, right: Any, oparg: int) -> Chosen:
    if oparg == binary_op.SUBSCRIPT:
        return choose_load(frame, left, right)
    return binary_op.choose_arithmetic(frame, left, right, oparg)


if load is not binary_op.family:
    load.chooser(choose_load)

store = Family("STORE_SUBSCR", binary_op.family.inputs)
_writes_dict = _uses_dict(MP_ASS_SUBSCRIPT)
STORE_SUBSCR_DICT = store.add("STORE_SUBSCR_DICT", [_writes_dict], set_item)
STORE_SUBSCR_LIST_INT = store.add("STORE_SUBSCR_LIST_INT", _indexing(list), set_item)


@store.chooser
def choose_store(left: Any, right: Any) -> Chosen:
    if type(left) is list and is_index(right) and right < len(left):
        return STORE_SUBSCR_LIST_INT
    return STORE_SUBSCR_DICT if _writes_dict.test(left) else _decline_subscript(left, right, list)
