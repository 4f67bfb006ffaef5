"""One module a family of instructions, or a few that belong together."""

from ...interpreter.code import NUMBERS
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
_DEFINED = [v for module in _MODULES for v in vars(module).values() if isinstance(v, Family)]

# Those that this dialect specializes.
FAMILIES = [f for f in dict.fromkeys(_DEFINED) if f.name in NUMBERS and f.members]


def check_names() -> list[str]:
    members = [member for family in FAMILIES for member in family.members]
    return [member.name_of(check) for member in members for check in member.guards]
