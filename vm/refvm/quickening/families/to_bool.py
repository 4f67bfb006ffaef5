"""TO_BOOL."""

from types import NoneType
from typing import Any

from ...dialects.current import RULES
from ...host.layout import assign_type_version
from ...host.slots import HEAP_TYPE, flags_of
from ...interpreter.definitions import operation
from ...interpreter.frame import NULL
from ...interpreter.instructions.operators import TO_BOOL
from ...interpreter.lookup import find_in_mro
from ..definitions import Chosen, Decline, Family, exactly, guard, when
from .shared import NO_TYPE_VERSION, compact, same_type_version

family = Family("TO_BOOL", {"owner": "stack[-1]"}, cache=("type_version",))


@operation()
def always_true(owner: Any, /) -> bool:
    return True


@guard
def class_has_no_truth_test(owner: Any) -> bool:
    cls = type(owner)
    return find_in_mro(cls, "__bool__") is NULL and find_in_mro(cls, "__len__") is NULL


TO_BOOL_NONE = family.add("TO_BOOL_NONE", [exactly("owner", NoneType)], TO_BOOL)
_BY_TYPE = [
    TO_BOOL_NONE,
    family.add("TO_BOOL_BOOL", [exactly("owner", bool)], TO_BOOL),
    family.add("TO_BOOL_LIST", [exactly("owner", list)], TO_BOOL),
    family.add("TO_BOOL_STR", [exactly("owner", str)], TO_BOOL),
    family.add(
        "TO_BOOL_INT",
        [exactly("owner", int), *when(RULES.compact_truth, compact("owner"))],
        TO_BOOL,
    ),
]
TO_BOOL_ALWAYS_TRUE = family.add(
    "TO_BOOL_ALWAYS_TRUE", [same_type_version], always_true, audits=[class_has_no_truth_test]
)


@family.chooser
def choose(owner: Any) -> Chosen:
    for member in _BY_TYPE:
        if member.guards[0].test(owner):
            return member
    if not flags_of(type(owner)) & HEAP_TYPE:
        return Decline("of the builtin types, only bool, int, list, str and None have a fast test")
    if not class_has_no_truth_test.test(owner):
        return Decline("the class has `__bool__` or `__len__`")
    version = assign_type_version(type(owner))
    return TO_BOOL_ALWAYS_TRUE.caching(type_version=version) if version else NO_TYPE_VERSION
