"""The audit of attribute caches: which way would the generic instruction go right now?

A route is a pair of a kind and a number that identifies what is found. Specializing records the
route that CPython's cache stands for. Each hit works the route out again from first principles,
without running any of the program. If they differ, CPython lacks a guard, even if both routes
happen to end in equal values.
"""

from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from ..host.layout import UNREADABLE_DICTS, member_definition, peek_managed
from ..host.slots import (
    GENERIC_GETATTRO,
    GENERIC_SETATTRO,
    HOOKED_GETATTRO,
    MANAGED_DICT,
    METHOD_DESCRIPTOR,
    OVERRIDDEN_GETATTRO,
    descr_get_of,
    descr_set_of,
    flags_of,
    getattro_of,
    is_subtype,
    setattro_of,
)
from ..interpreter.frame import NULL
from ..interpreter.lookup import find_in_mro, from_instance_dict

type Route = tuple[str, int]

INSTANCE: Route = ("instance", 0)
OWN_CLASS: Route = ("class", 0)
_ELSEWHERE: Route = ("elsewhere", 0)
_PEEKABLE = 0 if UNREADABLE_DICTS else MANAGED_DICT
CLASS_DESCRIPTOR = vars(object)["__class__"]
_LIKE_TYPE = vars(type)["__getattribute__"]
# The lookups whose course `load_route` can follow.
_KNOWN_SLOTS = {getattro_of(cls) for cls in (object, type, ModuleType)}
_KNOWN_METHODS = {id(vars(cls)["__getattribute__"]) for cls in (object, type, ModuleType)}


def peek_instance(owner: Any, cls: type, name: str) -> Any:
    """An instance's own attribute, read without giving the instance a dict."""
    if flags_of(cls) & _PEEKABLE:
        return peek_managed(owner, name, NULL)
    return from_instance_dict(owner, cls, name)


def value_route(value: object) -> Route:
    """The attribute is `value`, found on a class, as it is."""
    return "value", id(value)


def class_route(value: object) -> Route:
    """The owner is a class, and the attribute is `value`, which it has or inherits."""
    return "class value", id(value)


def call_route(function: object) -> Route:
    """A getter is called, or a method is bound."""
    return "call", id(function)


def slot_route(member: MemberDescriptorType) -> Route:
    return "slot", member_definition(member)[1]


def _through(descriptor: Any, owner: object) -> Route:
    if descriptor is CLASS_DESCRIPTOR:
        return OWN_CLASS
    if type(descriptor) is MemberDescriptorType and is_subtype(
        descriptor.__objclass__, type(owner)
    ):
        return slot_route(descriptor)
    return call_route(descriptor.fget if type(descriptor) is property else descriptor)


def load_route(owner: Any, name: str) -> Route:
    cls = type(owner)
    slot, first = getattro_of(cls), None
    if slot != GENERIC_GETATTRO:
        first = find_in_mro(cls, "__getattribute__")
        if type(first) is FunctionType:
            return call_route(first)
        hooked = slot in (HOOKED_GETATTRO, OVERRIDDEN_GETATTRO)
        if id(first) not in _KNOWN_METHODS if hooked else slot not in _KNOWN_SLOTS:
            return _ELSEWHERE
    found = find_in_mro(cls, name)
    binds = found is not NULL and descr_get_of(type(found))
    if binds and descr_set_of(type(found)):
        return _through(found, owner)
    if first is _LIKE_TYPE:
        own = find_in_mro(owner, name)
        # A function asked for on its class gives itself.
        plain = flags_of(type(own)) & METHOD_DESCRIPTOR or not descr_get_of(type(own))
        return class_route(own) if plain else _ELSEWHERE
    if peek_instance(owner, cls, name) is not NULL:
        return INSTANCE
    return _through(found, owner) if binds else value_route(found)


def store_route(owner: Any, name: str) -> Route:
    if setattro_of(type(owner)) != GENERIC_SETATTRO:
        return _ELSEWHERE
    found = find_in_mro(type(owner), name)
    return _through(found, owner) if descr_set_of(type(found)) else INSTANCE
