"""LOAD_ATTR: the specializations. `load_attr_choice` picks among them.

CPython caches a borrowed pointer to what it found. Here the cache holds only its `route`; once the
audit has confirmed that, the action looks the object up again, so nothing stale is ever touched.
"""

from types import FunctionType, ModuleType
from typing import Any

from ...dialects.current import RULES
from ...host.functions import version_of
from ...host.layout import (
    UNREADABLE_DICTS,
    holds_inline_value,
    holds_pointer,
    keys_of,
    keys_version,
    module_dict,
    shared_keys_of,
    type_version_of,
)
from ...host.slots import HOOKED_GETATTRO, getattro_of, is_class
from ...interpreter.definitions import Instruction, handler, operation
from ...interpreter.frame import Frame, Signal
from ...interpreter.lookup import DISGUISES, find_in_mro
from .. import inlining
from ..arguments import takes_exactly
from ..definitions import Family, Guard, Specialization, guard, mirror, when
from ..routes import Route, call_route, load_route
from .instance_dict import hint_is_right, values_are_inline
from .load_attr_generic import load_generically
from .shared import same_type_version

MODULE_GETATTRO = getattro_of(ModuleType)


family = Family(
    "LOAD_ATTR",
    {"owner": "stack[-1]", "name": "frame.names[oparg >> 1]"},
    cache=("type_version", "other_version", "index", "route"),
    generic=load_generically,
    flaw=UNREADABLE_DICTS,
)


@guard
def load_takes_cached_route(owner: Any, name: str, route: Route) -> bool:
    return load_route(owner, name) == route


def _add(name: str, guards: list[Guard], action: Instruction) -> Specialization:
    return family.add(name, guards, action, audits=[load_takes_cached_route])


# -- The instance's own attributes


@mirror
def inline_value_is_set(owner: Any, index: int) -> bool:
    return holds_inline_value(owner, index)


@mirror
def slot_is_set(owner: Any, index: int) -> bool:
    return holds_pointer(owner, index)


@mirror
def owner_is_a_module(owner: Any) -> bool:
    if RULES.module_subclasses:
        return getattro_of(type(owner)) == MODULE_GETATTRO
    return type(owner) is ModuleType


@mirror
def same_module_keys(owner: Any, other_version: int) -> bool:
    return keys_version(keys_of(module_dict(owner))) == other_version


@operation(pads=True)
def load_own(owner: Any, /, attribute: str) -> Any:
    return getattr(owner, attribute)


@operation(pads=True)
def load_slot(owner: Any, /, attribute: str) -> Any:
    value = getattr(owner, attribute)
    return DISGUISES[attribute](owner, value) if attribute in DISGUISES else value


LOAD_ATTR_INSTANCE_VALUE = _add(
    "LOAD_ATTR_INSTANCE_VALUE",
    [same_type_version, values_are_inline, inline_value_is_set],
    load_own,
)
LOAD_ATTR_WITH_HINT = _add("LOAD_ATTR_WITH_HINT", [same_type_version, hint_is_right], load_own)
LOAD_ATTR_SLOT = _add("LOAD_ATTR_SLOT", [same_type_version, slot_is_set], load_slot)
LOAD_ATTR_MODULE = _add("LOAD_ATTR_MODULE", [owner_is_a_module, same_module_keys], load_own)

# -- Methods and plain values on the instance's class


@mirror
def same_shared_keys(owner: Any, other_version: int) -> bool:
    return keys_version(shared_keys_of(type(owner))) == other_version


@mirror
def dict_is_unmade(owner: Any, index: int) -> bool:
    return not holds_pointer(owner, index)


@operation(spreads=lambda oparg: 2)
def load_unbound_method(owner: Any, /, attribute: str) -> tuple[Any, Any]:
    return find_in_mro(type(owner), attribute), owner


@operation()
def load_from_type(owner: Any, /, attribute: str) -> Any:
    return find_in_mro(type(owner), attribute)


_WITH_VALUES = [same_type_version, values_are_inline, *when(RULES.keys_version, same_shared_keys)]
LOAD_ATTR_METHOD_WITH_VALUES = _add(
    "LOAD_ATTR_METHOD_WITH_VALUES", _WITH_VALUES, load_unbound_method
)
LOAD_ATTR_METHOD_NO_DICT = _add(
    "LOAD_ATTR_METHOD_NO_DICT", [same_type_version], load_unbound_method
)
LOAD_ATTR_METHOD_LAZY_DICT = _add(
    "LOAD_ATTR_METHOD_LAZY_DICT", [same_type_version, dict_is_unmade], load_unbound_method
)
LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES = _add(
    "LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES", _WITH_VALUES, load_from_type
)
LOAD_ATTR_NONDESCRIPTOR_NO_DICT = _add(
    "LOAD_ATTR_NONDESCRIPTOR_NO_DICT", [same_type_version], load_from_type
)

# -- Attributes of a class


@mirror
def same_class_version(owner: Any, other_version: int) -> bool:
    return is_class(owner) and type_version_of(owner) == other_version


@operation(pads=True)
def load_from_class(owner: Any, /, attribute: str) -> Any:
    return find_in_mro(owner, attribute)


LOAD_ATTR_CLASS = _add("LOAD_ATTR_CLASS", [same_class_version], load_from_class)
LOAD_ATTR_CLASS_WITH_METACLASS_CHECK = _add(
    "LOAD_ATTR_CLASS_WITH_METACLASS_CHECK", [same_class_version, same_type_version], load_from_class
)

# -- Getters written in Python


def getter_of(owner: Any, name: str) -> Any:
    """The property's getter, or else the class's `__getattribute__`."""
    override = find_in_mro(type(owner), "__getattribute__")
    if type(override) is FunctionType:
        return override
    found = find_in_mro(type(owner), name)
    return found.fget if type(found) is property else None


@mirror
def getter_is_unchanged(owner: Any, name: str, route: Route, other_version: int) -> bool:
    getter = getter_of(owner, name)
    if call_route(getter) != route:
        return True  # CPython looks at the getter that it cached. The audit will object.
    return version_of(getter) == other_version if other_version else takes_exactly(getter, 1)


@handler
def enter_getter(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    name = frame.names[oparg >> 1]
    getter = getter_of(stack[-1], name)
    code = inlining.inlinable(frame, getter)
    count = 2 if getter is find_in_mro(type(stack[-1]), "__getattribute__") else 1
    has_fallback = getattro_of(type(stack[-1])) == HOOKED_GETATTRO
    if not code or has_fallback or not takes_exactly(getter, count):
        return load_generically.handler(frame, stack, oparg)
    return inlining.enter(frame, getter, code, [stack[-1], name][:count], inlining.GETTER)


_GETTER = [same_type_version, getter_is_unchanged]
LOAD_ATTR_PROPERTY = _add("LOAD_ATTR_PROPERTY", _GETTER, enter_getter)
LOAD_ATTR_GETATTRIBUTE_OVERRIDDEN = _add("LOAD_ATTR_GETATTRIBUTE_OVERRIDDEN", _GETTER, enter_getter)
