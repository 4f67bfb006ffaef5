"""STORE_ATTR."""

from typing import Any

from ...dialects.current import RULES
from ...host.layout import (
    READ_ONLY,
    UNREADABLE_DICTS,
    assign_type_version,
    managed_dict,
    member_definition,
)
from ...host.slots import GENERIC_SETATTRO, is_class, is_subtype, setattro_of
from ...interpreter.definitions import operation
from ...interpreter.frame import NULL
from ...interpreter.lookup import find_in_mro
from ..definitions import Chosen, Decline, Family, guard, mirror, when
from ..routes import Route, slot_route, store_route
from .instance_dict import choose_instance, hint_is_right, values_are_inline
from .shared import NO_TYPE_VERSION, Kind, class_has, kind_of, same_type_version

family = Family(
    "STORE_ATTR",
    {"owner": "stack[-1]", "name": "frame.names[oparg]"},
    cache=("type_version", "index", "route"),
    flaw=UNREADABLE_DICTS,
)


@mirror
def instance_has_no_dict(owner: Any) -> bool:
    return managed_dict(owner) is None


@mirror
def dict_is_exact(owner: Any) -> bool:
    return type(managed_dict(owner)) is dict


@guard
def store_takes_cached_route(owner: Any, name: str, route: Route) -> bool:
    return store_route(owner, name) == route


@operation()
def store_own(value: Any, owner: Any, /, name: str) -> None:
    setattr(owner, name, value)


_AUDITS = [store_takes_cached_route]
_EXACT = when(RULES.hinted_stores_need_exact_dict, dict_is_exact)
STORE_ATTR_SLOT = family.add("STORE_ATTR_SLOT", [same_type_version], store_own, _AUDITS)
STORE_ATTR_WITH_HINT = family.add(
    "STORE_ATTR_WITH_HINT", [same_type_version, hint_is_right, *_EXACT], store_own, _AUDITS
)
STORE_ATTR_INSTANCE_VALUE = family.add(
    "STORE_ATTR_INSTANCE_VALUE",
    [same_type_version, instance_has_no_dict, values_are_inline],
    store_own,
    _AUDITS,
)


@family.chooser
def choose(stack: list[Any], owner: Any, name: str) -> Chosen:
    if stack[-2] is NULL:
        return Decline("it deletes", inherent=True, unasked=not RULES.deletions_back_off)
    cls = type(owner)
    if setattro_of(cls) != GENERIC_SETATTRO:
        if is_class(owner):
            return Decline("the store modifies a class, which voids all that is cached about it")
        return Decline("the class has its own `__setattr__` or `__delattr__`")
    if not (version := assign_type_version(cls)):
        return NO_TYPE_VERSION
    found = find_in_mro(cls, name)
    kind = kind_of(found)
    if kind is Kind.ABSENT:
        forms, barred = (
            (STORE_ATTR_INSTANCE_VALUE, STORE_ATTR_WITH_HINT),
            RULES.dict_bars_inline_stores,
        )
        return choose_instance(owner, name, version, *forms, dict_bars_inline=barred)
    if kind is not Kind.SLOT or not is_subtype(found.__objclass__, cls):
        return class_has(kind)
    if member_definition(found)[2] & READ_ONLY:
        return Decline("the slot is read-only")
    return STORE_ATTR_SLOT.caching(type_version=version, route=slot_route(found))
