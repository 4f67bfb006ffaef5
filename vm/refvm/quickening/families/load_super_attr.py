"""LOAD_SUPER_ATTR."""

from typing import Any

from ...host.slots import (
    GENERIC_GETATTRO,
    METHOD_DESCRIPTOR,
    flags_of,
    getattro_of,
    is_class,
    mro_of,
    namespace_of,
)
from ...interpreter.definitions import operation
from ...interpreter.frame import NULL, Frame
from ..definitions import Chosen, Decline, Family, guard

family = Family("LOAD_SUPER_ATTR", {"maker": "stack[-3]", "cls": "stack[-2]"})


@guard
def maker_is_super(maker: Any) -> bool:
    return maker is super


@guard
def cls_is_a_class(cls: Any) -> bool:
    return is_class(cls)


def find_after(cls: type, start: type, name: str) -> Any:
    """What `super(cls, instance of start)` finds, before binding; NULL if nothing."""
    passed = False
    for base in mro_of(start) or ():
        if passed and name in namespace_of(base):
            return namespace_of(base)[name]
        passed = passed or base is cls
    return NULL


@operation()
def super_attribute(maker: Any, cls: Any, self: Any, /, frame: Frame, oparg: int) -> Any:
    return getattr(super(cls, self), frame.names[oparg >> 2])


@operation(spreads=lambda oparg: 2)
def super_method(maker: Any, cls: Any, self: Any, /, frame: Frame, oparg: int) -> tuple[Any, Any]:
    name = frame.names[oparg >> 2]
    proxy = super(cls, self)
    start = proxy.__self_class__  # type: ignore[attr-defined]
    # With None for `self` the proxy is unbound, and has no class to start from.
    if start is not None and getattro_of(type(self)) == GENERIC_GETATTRO and name != "__class__":
        found = find_after(cls, start, name)
        if flags_of(type(found)) & METHOD_DESCRIPTOR:
            return found, self
    return getattr(proxy, name), NULL


_GUARDS = [maker_is_super, cls_is_a_class]
LOAD_SUPER_ATTR_ATTR = family.add("LOAD_SUPER_ATTR_ATTR", _GUARDS, super_attribute)
LOAD_SUPER_ATTR_METHOD = family.add("LOAD_SUPER_ATTR_METHOD", _GUARDS, super_method)


@family.chooser
def choose(maker: Any, cls: Any, oparg: int) -> Chosen:
    if maker is not super or not is_class(cls):
        return Decline("`super` is not the builtin, or is not given a class")
    return LOAD_SUPER_ATTR_METHOD if oparg & 1 else LOAD_SUPER_ATTR_ATTR
