"""COMPARE_OP and CONTAINS_OP."""

import builtins
from typing import Any

from ...interpreter.instructions.operators import COMPARE_OP, CONTAINS_OP
from ..definitions import Chosen, Decline, Family, mirror
from .binary_op import both
from .binary_op import family as _binary
from .shared import NOT_COMPACT, compact, is_compact

compare = Family("COMPARE_OP", _binary.inputs)
COMPARE_OP_FLOAT = compare.add("COMPARE_OP_FLOAT", both(float), COMPARE_OP)
COMPARE_OP_STR = compare.add("COMPARE_OP_STR", both(str), COMPARE_OP)
COMPARE_OP_INT = compare.add(
    "COMPARE_OP_INT", [*both(int), compact("left"), compact("right")], COMPARE_OP
)
_EQUAL, _NOT_EQUAL = 2, 3


@compare.chooser
def choose_compare(left: Any, right: Any, oparg: int) -> Chosen:
    cls = type(left)
    if cls is not type(right):
        return Decline("the operands are of different types")
    if cls is float:
        return COMPARE_OP_FLOAT
    if cls is int:
        return COMPARE_OP_INT if is_compact(left) and is_compact(right) else NOT_COMPACT
    if cls is not str:
        return Decline("the operands are not exactly ints, floats or strings")
    if oparg >> 5 in (_EQUAL, _NOT_EQUAL):
        return COMPARE_OP_STR
    return Decline("strings have a fast path only for == and !=", inherent=True)


contains = Family("CONTAINS_OP", _binary.inputs)
_FROZEN_DICT = getattr(builtins, "frozendict", dict)


@mirror
def right_is_any_set(right: Any) -> bool:
    return type(right) is set or type(right) is frozenset


@mirror
def right_is_any_dict(right: Any) -> bool:
    return type(right) is dict or type(right) is _FROZEN_DICT


CONTAINS_OP_SET = contains.add("CONTAINS_OP_SET", [right_is_any_set], CONTAINS_OP)
CONTAINS_OP_DICT = contains.add("CONTAINS_OP_DICT", [right_is_any_dict], CONTAINS_OP)


@contains.chooser
def choose_contains(right: Any) -> Chosen:
    if right_is_any_dict.test(right):
        return CONTAINS_OP_DICT
    if right_is_any_set.test(right):
        return CONTAINS_OP_SET
    return Decline("the container is not exactly a set or a dict")
