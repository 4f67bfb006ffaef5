"""LOAD_ATTR: which specialization CPython picks for an owner and a name."""

from types import FunctionType
from typing import Any

from ...dialects.current import DIALECT, RULES
from ...host.layout import (
    AUDITED,
    MANAGED_DICT_OFFSET,
    assign_keys_version,
    assign_type_version,
    holds_pointer,
    is_combined,
    is_split,
    key_index,
    keys_of,
    managed_dict,
    member_definition,
    module_dict,
    shared_keys_of,
)
from ...host.memory import WORD
from ...host.slots import (
    GENERIC_GETATTRO,
    HOOKED_GETATTRO,
    IMMUTABLE_TYPE,
    INLINE_VALUES,
    MANAGED_DICT,
    OVERRIDDEN_GETATTRO,
    TYPE_GETATTRO,
    descr_get_of,
    descr_set_of,
    dict_at,
    dict_offset_of,
    flags_of,
    getattro_of,
    is_class,
    is_subtype,
)
from ...interpreter.frame import NULL
from ...interpreter.lookup import find_in_mro
from ..arguments import takes_exactly
from ..definitions import Chosen, Decline
from ..routes import (
    CLASS_DESCRIPTOR,
    INSTANCE,
    OWN_CLASS,
    call_route,
    class_route,
    slot_route,
    value_route,
)
from . import load_attr as forms
from .instance_dict import UNMANAGED_DICT, choose_instance, decline_dict
from .shared import (
    NO_FUNCTION_VERSION,
    NO_TYPE_VERSION,
    UNRESOLVED,
    Kind,
    class_has,
    kind_of,
    valid_version,
)

_PLAIN_GETATTRIBUTE = vars(object)["__getattribute__"]
_TYPE_OFFSET = object.__basicsize__ - WORD
_NON_DATA = (Kind.ABSENT, Kind.VALUE, Kind.METHOD, Kind.NON_DATA)
_OWN_LOOKUP = Decline("the class has its own `__getattribute__`")


@forms.family.chooser
def choose(owner: Any, name: str, oparg: int) -> Chosen:
    if forms.owner_is_a_module.test(owner):
        return _for_module(module_dict(owner), name)
    if is_class(owner):
        return _for_class(owner, name)
    return _for_instance(owner, name, for_call=bool(oparg & 1))


def _for_module(namespace: dict[str, Any], name: str) -> Chosen:
    if not is_combined(keys_of(namespace)):
        return Decline("the module's `__dict__` has keys that are not strings")
    if name not in namespace:
        return Decline("the name is not in the module's `__dict__`, but left to `__getattr__`")
    if DIALECT.is_placeholder(namespace[name]):
        return UNRESOLVED
    if "__getattr__" in namespace and not RULES.modules_with_getattr:
        return Decline("the module has a `__getattr__`")
    version = assign_keys_version(keys_of(namespace))
    return forms.LOAD_ATTR_MODULE.caching(other_version=version, route=INSTANCE)


def _looks_up_plainly(cls: type) -> bool:
    """Whether instances of `cls` start with the generic lookup. `__getattr__` may follow it."""
    if getattro_of(cls) in (HOOKED_GETATTRO, OVERRIDDEN_GETATTRO):
        return find_in_mro(cls, "__getattribute__") is _PLAIN_GETATTRIBUTE
    return getattro_of(cls) == GENERIC_GETATTRO


def _for_class(owner: type, name: str) -> Chosen:
    meta = type(owner)
    on_meta = kind_of(find_in_mro(meta, name))
    if RULES.metaclasses:
        if getattro_of(meta) != TYPE_GETATTRO or on_meta not in _NON_DATA:
            return Decline("the metaclass has a data descriptor of that name, or its own lookup")
    elif meta is not type or on_meta is not Kind.ABSENT:
        return Decline("the class has a metaclass, or `type` has an attribute of that name")
    # CPython asks how the class's instances look things up, though none is involved.
    if not _looks_up_plainly(owner):
        return _OWN_LOOKUP
    if not (version := assign_type_version(owner)):
        return NO_TYPE_VERSION
    found = find_in_mro(owner, name)
    kind = kind_of(found)
    describes = descr_get_of(owner) or descr_set_of(owner)
    if RULES.members_of_their_class and type(found) is owner and not describes:
        kind = Kind.VALUE
    if kind is not Kind.METHOD and kind is not Kind.VALUE:
        return class_has(kind)
    if flags_of(meta) & IMMUTABLE_TYPE:
        return forms.LOAD_ATTR_CLASS.caching(other_version=version, route=class_route(found))
    if not (meta_version := assign_type_version(meta)):
        return NO_TYPE_VERSION
    return forms.LOAD_ATTR_CLASS_WITH_METACLASS_CHECK.caching(
        type_version=meta_version, other_version=version, route=class_route(found)
    )


def _instances_have(owner: Any, name: str) -> bool:
    """Whether objects like `owner` tend to have an attribute `name` of their own."""
    flags = flags_of(type(owner))
    if flags & INLINE_VALUES:
        return key_index(shared_keys_of(type(owner)), name) >= 0
    namespace = managed_dict(owner) if flags & MANAGED_DICT else None
    if type(namespace) is not dict or is_split(keys_of(namespace)):
        return False
    return key_index(keys_of(namespace), name) >= 0


def _for_instance(owner: Any, name: str, *, for_call: bool) -> Chosen:
    cls = type(owner)
    if not (version := assign_type_version(cls)):
        return NO_TYPE_VERSION
    has_getattr = getattro_of(cls) != GENERIC_GETATTRO
    if not _looks_up_plainly(cls):
        override = find_in_mro(cls, "__getattribute__")
        unused = RULES.unused_overrides and getattro_of(cls) == HOOKED_GETATTRO
        overridden = unused or getattro_of(cls) == OVERRIDDEN_GETATTRO
        if not overridden or find_in_mro(cls, "__getattr__") is not NULL:
            return _OWN_LOOKUP
        return _OWN_LOOKUP if for_call else _for_getter(override, 2, version)

    found = find_in_mro(cls, name)
    kind = kind_of(found)
    if found is CLASS_DESCRIPTOR and name == "__class__":
        return forms.LOAD_ATTR_SLOT.caching(
            type_version=version, index=_TYPE_OFFSET, route=OWN_CLASS
        )
    if kind is Kind.PROPERTY and not for_call and not has_getattr:
        return _for_getter(found.fget, 1, version)
    if kind is Kind.SLOT and is_subtype(found.__objclass__, cls):
        _, offset, flags = member_definition(found)
        slot = forms.LOAD_ATTR_SLOT
        cache = {"type_version": version, "index": offset, "route": slot_route(found)}
        return Decline("the slot is audited") if flags & AUDITED else slot.caching(**cache)
    if kind is Kind.PROPERTY:
        beside = "its value is called" if for_call else "the class has `__getattr__`"
        return Decline(f"the attribute is a property, and {beside}")
    if kind not in _NON_DATA:
        return class_has(kind)

    own = _instances_have(owner, name)
    if own if RULES.looks_for_shadowing else kind is Kind.ABSENT:
        inline, hinted = forms.LOAD_ATTR_INSTANCE_VALUE, forms.LOAD_ATTR_WITH_HINT
        barred = RULES.dict_bars_inline_values
        chosen = choose_instance(owner, name, version, inline, hinted, dict_bars_inline=barred)
        is_elsewhere = type(chosen) is Decline and not own
        return _decline_absent(owner, name) if is_elsewhere else chosen
    if kind is Kind.ABSENT:
        return Decline(_decline_absent(owner, name).reason, stays=True)
    if kind is (Kind.METHOD if for_call else Kind.VALUE) and not own:
        return _for_class_attribute(owner, found, version, for_call=for_call)
    if own:
        return Decline("an attribute of the instances hides one of the class")
    if kind is Kind.METHOD:
        return Decline("the method is bound first, as when it is stored or its owner was imported")
    return class_has(kind)


def _decline_absent(owner: Any, name: str) -> Decline:
    """Say why a name is neither on the class nor among the keys that CPython looks at."""
    cls = type(owner)
    is_managed = flags_of(cls) & MANAGED_DICT
    offset = MANAGED_DICT_OFFSET if is_managed else max(dict_offset_of(cls), 0)
    namespace = dict_at(owner, offset) if offset else None
    if namespace is None or key_index(keys_of(namespace), name) < 0:
        has_hook = find_in_mro(cls, "__getattr__") is not NULL
        return Decline(f"the attribute {'comes from `__getattr__`' if has_hook else 'is missing'}")
    return decline_dict(owner) if is_managed else UNMANAGED_DICT


def _for_getter(getter: Any, arguments: int, version: int) -> Chosen:
    if type(getter) is not FunctionType or not takes_exactly(getter, arguments):
        what = "the property's getter" if arguments == 1 else "`__getattribute__`"
        return Decline(f"{what} is not a Python function that takes just its arguments")
    getter_version = 0
    if (arguments == 2 or RULES.property_version) and not (getter_version := valid_version(getter)):
        return NO_FUNCTION_VERSION
    form = forms.LOAD_ATTR_PROPERTY if arguments == 1 else forms.LOAD_ATTR_GETATTRIBUTE_OVERRIDDEN
    return form.caching(
        type_version=version, other_version=getter_version, route=call_route(getter)
    )


def _for_class_attribute(owner: Any, found: Any, version: int, *, for_call: bool) -> Chosen:
    """A method or value of the class, which needs proof that the instance does not hide it."""
    cls = type(owner)
    cache = {"type_version": version, "route": (call_route if for_call else value_route)(found)}
    if flags_of(cls) & INLINE_VALUES:
        form = (
            forms.LOAD_ATTR_METHOD_WITH_VALUES
            if for_call
            else forms.LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES
        )
        return form.caching(**cache, other_version=assign_keys_version(shared_keys_of(cls)))
    offset = MANAGED_DICT_OFFSET if flags_of(cls) & MANAGED_DICT else dict_offset_of(cls)
    if not offset:
        form = forms.LOAD_ATTR_METHOD_NO_DICT if for_call else forms.LOAD_ATTR_NONDESCRIPTOR_NO_DICT
        return form.caching(**cache)
    if for_call and not holds_pointer(owner, offset):
        return forms.LOAD_ATTR_METHOD_LAZY_DICT.caching(**cache, index=offset)
    return Decline("the instance has a `__dict__` that could hide the class's attribute")
