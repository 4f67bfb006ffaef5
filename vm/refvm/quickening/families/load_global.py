"""LOAD_GLOBAL. The cache holds the index of a dict entry, good for as long as the keys stay."""

from typing import Any

from ...dialects.current import DIALECT, RULES
from ...host.layout import (
    UNREADABLE_DICTS,
    assign_keys_version,
    has_entries_of,
    has_string_keys,
    is_combined,
    key_index,
    keys_of,
    keys_version,
)
from ...interpreter.definitions import operation
from ...interpreter.frame import NULL, Frame
from ..definitions import Chosen, Decline, Family, Guard, guard, mirror
from .shared import UNRESOLVED

family = Family(
    "LOAD_GLOBAL",
    {"globals": "frame.globals", "builtins": "frame.builtins", "name": "frame.names[oparg >> 1]"},
    cache=("index", "keys", "globals_version", "builtins_version"),
    flaw=UNREADABLE_DICTS,
)


@mirror
def same_global_keys(globals: Any, globals_version: int) -> bool:
    return type(globals) is dict and keys_version(keys_of(globals)) == globals_version


# Without a function in between, since no other guards run as often.
same_global_entries, same_builtin_entries = (
    Guard(f"same_{each}_entries", has_entries_of, (f"{each}s", f"{each}s_version"), mirror=True)
    for each in ("global", "builtin")
)


def _index_in(namespace: Any, name: str) -> int | None:
    """The entry of `name`, -1 if there is none, or None if the namespace cannot be cached."""
    if type(namespace) is not dict or not has_string_keys(keys_of(namespace)):
        return None
    if not RULES.split_namespaces and not is_combined(keys_of(namespace)):
        return None
    return key_index(keys_of(namespace), name)


@guard
def entry_is_the_global(globals: Any, name: str, keys: int, index: int) -> bool:
    """Only a new keys object can have moved it."""
    return name in globals and (keys_of(globals) == keys or _index_in(globals, name) == index)


@guard
def entry_is_the_builtin(globals: Any, builtins: Any, name: str, keys: int, index: int) -> object:
    return name not in globals and entry_is_the_global.test(builtins, name, keys, index)


@operation(pads=True)
def load_from_globals(globals: Any, attribute: str) -> Any:
    return globals[attribute]


@operation(pads=True)
def load_from_builtins(frame: Frame, attribute: str) -> Any:
    return frame.builtins[attribute]


LOAD_GLOBAL_MODULE = family.add(
    "LOAD_GLOBAL_MODULE", [same_global_entries], load_from_globals, [entry_is_the_global]
)
LOAD_GLOBAL_BUILTIN = family.add(
    "LOAD_GLOBAL_BUILTIN",
    [same_global_keys, same_builtin_entries],
    load_from_builtins,
    [entry_is_the_builtin],
)


@family.chooser
def choose(globals: Any, builtins: Any, name: str) -> Chosen:
    index = _index_in(globals, name)
    if index is None:
        return Decline("the globals are not a plain dict whose keys are all strings")
    if DIALECT.is_placeholder(globals.get(name, NULL)):
        return UNRESOLVED
    version = assign_keys_version(keys_of(globals))
    if index >= 0:
        DIALECT.watch_for_placeholders(globals)
        return LOAD_GLOBAL_MODULE.caching(
            index=index, keys=keys_of(globals), globals_version=version
        )
    index = _index_in(builtins, name)
    if index is None:
        return Decline("the builtins are not a plain dict whose keys are all strings")
    if index < 0:
        return Decline("the name is not defined")
    if DIALECT.is_placeholder(builtins.get(name, NULL)):
        return UNRESOLVED
    DIALECT.watch_for_placeholders(builtins)
    return LOAD_GLOBAL_BUILTIN.caching(
        index=index,
        keys=keys_of(builtins),
        globals_version=version,
        builtins_version=assign_keys_version(keys_of(builtins)),
    )
