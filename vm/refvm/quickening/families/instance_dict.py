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
from ...host.slots import MANAGED_DICT, flags_of
from ..definitions import Chosen, Specialization, mirror
from ..routes import INSTANCE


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
        return None
    namespace = managed_dict(owner)
    if has_inline_values(owner):
        if namespace is not None and dict_bars_inline:
            return None
        member, index = inline, key_index(shared_keys_of(type(owner)), name)
    elif type(namespace) is dict and not is_split(keys_of(namespace)):
        member, index = hinted, key_index(keys_of(namespace), name)
    else:
        return None
    return member.caching(type_version=version, index=index, route=INSTANCE) if index >= 0 else None
