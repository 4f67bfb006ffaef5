"""One module a family of instructions, or a few that belong together."""

from ..definitions import Family
from . import (
    binary_op,
    call_choice,
    call_keywords,
    compare,
    counterless,
    iteration,
    load_attr,
    load_attr_choice,
    load_global,
    load_super_attr,
    store_attr,
    subscript,
    to_bool,
    unpack,
)

_MODULES = (
    binary_op,
    call_choice,
    call_keywords,
    compare,
    counterless,
    iteration,
    load_attr,
    load_attr_choice,
    load_global,
    load_super_attr,
    store_attr,
    subscript,
    to_bool,
    unpack,
)
DEFINED = {v.name: v for module in _MODULES for v in vars(module).values() if isinstance(v, Family)}

# Those that the VM specializes on this build.
FAMILIES = [family for family in DEFINED.values() if not family.obstacle]


def check_names() -> list[str]:
    members = [member for family in FAMILIES for member in family.members]
    return [member.name_of(check) for member in members for check in member.guards]
