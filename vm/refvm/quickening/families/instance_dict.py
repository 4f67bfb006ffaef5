"""An instance's own attributes, which LOAD_ATTR and STORE_ATTR cache alike."""

from typing import Any

from ...dialects.current import RULES
from ...host.layout import (
    has_inline_values,
    is_combined,
    is_split,
    key_index,
    key_is_at,
    keys_of,
    managed_dict,
    shared_keys_of,
)
from ...host.slots import INLINE_VALUES, MANAGED_DICT, flags_of
from ..definitions import Chosen, Decline, Specialization, mirror
from ..routes import INSTANCE

UNMANAGED_DICT = Decline("the instance's `__dict__` belongs to a builtin base, such as a module")


@mirror
def values_are_inline(owner: Any) -> bool:
    return has_inline_values(owner)


@mirror
def hint_is_right(owner: Any, name: str, index: int) -> bool:
    if (namespace := managed_dict(owner)) is None:
        return False
    keys = keys_of(namespace)
    usable = not is_split(keys) if RULES.general_hints else is_combined(keys)
    return usable and key_is_at(keys, index, name)


def choose_instance(
    owner: Any,
    name: str,
    version: int,
    inline: Specialization,
    hinted: Specialization,
    *,
    dict_bars_inline: bool,
) -> Chosen:
    if not flags_of(type(owner)) & MANAGED_DICT:
        return UNMANAGED_DICT
    namespace = managed_dict(owner)
    if has_inline_values(owner):
        if namespace is not None and dict_bars_inline:
            return Decline("the instance's `__dict__` has been made, as by `vars()`")
        member, index = inline, key_index(shared_keys_of(type(owner)), name)
    elif type(namespace) is dict and not is_split(keys_of(namespace)):
        member, index = hinted, key_index(keys_of(namespace), name)
    else:
        return decline_dict(owner)
    if index < 0:
        return Decline("the attribute is new to the instance's keys")
    return member.caching(type_version=version, index=index, route=INSTANCE)


def decline_dict(owner: Any) -> Decline:
    """Say why the attributes of an instance without inline values cannot be found by a hint."""
    namespace = managed_dict(owner)
    if namespace is None:
        return Decline("the instance has neither inline values nor a `__dict__` yet")
    if type(namespace) is not dict:
        return Decline("the instance's `__dict__` was replaced with a subclass of dict")
    if flags_of(type(owner)) & INLINE_VALUES:
        return Decline("the instance's `__dict__` was replaced, or has outgrown its inline values")
    return Decline("the instance has no inline values, as its base is a builtin type")
