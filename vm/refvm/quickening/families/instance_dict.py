"""An instance's own attributes, which LOAD_ATTR and STORE_ATTR cache alike."""

from typing import Any

from ...dialects.current import RULES
from ...host.layout import (
    has_inline_values,
    has_string_keys,
    is_combined,
    key_index,
    key_is_at,
    keys_of,
    managed_dict,
    shared_keys_of,
)
from ...host.slots import MANAGED_DICT, flags_of
from ..definitions import Chosen, Specialization, mirror
from ..routes import INSTANCE


@mirror
def values_are_inline(owner: Any) -> bool:
    return has_inline_values(owner)


@mirror
def hint_is_right(owner: Any, name: str, index: int) -> bool:
    namespace = managed_dict(owner)
    if namespace is None or not has_string_keys(keys_of(namespace)):
        return False
    return key_is_at(keys_of(namespace), index, name) and is_combined(keys_of(namespace))


def choose_instance(
    owner: Any, name: str, version: int, inline: Specialization, hinted: Specialization
) -> Chosen:
    if not flags_of(type(owner)) & MANAGED_DICT:
        return None
    namespace = managed_dict(owner)
    if has_inline_values(owner):
        if namespace is not None and RULES.dict_bars_inline_values:
            return None
        member, index = inline, key_index(shared_keys_of(type(owner)), name)
    elif type(namespace) is dict and is_combined(keys_of(namespace)):
        member, index = hinted, key_index(keys_of(namespace), name)
    else:
        return None
    return member.caching(type_version=version, index=index, route=INSTANCE) if index >= 0 else None
