"""Looks at a program's values without running its code, which may have replaced any hook."""

import types
from collections import deque
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
_PLAIN_IDS = frozenset(map(id, PLAIN))
CONTAINERS = list, tuple, dict, set, frozenset, deque
_IMMUTABLE_TYPE = 1 << 8

members: Callable[[type], Mapping[str, Any]] = vars(type)["__dict__"].__get__
mro: Callable[[type], tuple[type, ...]] = vars(type)["__mro__"].__get__
bases: Callable[[type], tuple[type, ...]] = vars(type)["__bases__"].__get__
class_name: Callable[[type], str] = vars(type)["__name__"].__get__
_flags: Callable[[type], int] = vars(type)["__flags__"].__get__


def is_builtin(cls: type) -> bool:
    """Whether no program can change it."""
    return bool(_flags(cls) & _IMMUTABLE_TYPE)


def builtin_type(value: object) -> type:
    """The builtin type that `value` has or extends."""
    cls = type(value)
    return cls if _flags(cls) & _IMMUTABLE_TYPE else next(filter(is_builtin, mro(cls)))


def is_class(value: object) -> bool:
    return issubclass(type(value), type)


def is_own_class(value: Any) -> bool:
    return is_class(value) and members(value).get("__module__") == "__main__"


def is_shared(value: Any) -> bool:
    """Whether a change to `value` would outlast the program."""
    if is_class(value):
        return not (is_builtin(value) or is_own_class(value))
    if type(value) is types.FunctionType:
        return bool(value.__code__.co_filename != "<sandbox>")
    if type(value) is types.ModuleType:
        return dict.get(vars(value), "__spec__") is not None
    return type(value) is dict and ("__builtins__" in value or "__build_class__" in value)


def attributes(value: object) -> dict[Any, Any]:
    """Those in the dict of an instance."""
    try:
        descriptor = next(members(c)["__dict__"] for c in mro(type(value)) if _has_dict(c))
        return dict(dict.items(descriptor.__get__(value)))
    except (AttributeError, StopIteration, TypeError):
        return {}


def _has_dict(cls: type) -> bool:
    kinds = types.GetSetDescriptorType, types.MemberDescriptorType
    return id(type(members(cls).get("__dict__"))) in map(id, kinds)


def items(value: Any) -> list[Any]:
    """What a builtin container holds: of a dict, the keys and then the values."""
    cls: Any = builtin_type(value)
    if cls is dict:
        return [*dict.keys(value), *dict.values(value)]
    return [*cls.__iter__(value)] if cls in CONTAINERS else []


def size(value: object) -> int:
    """0 for what has no length."""
    length = _length_of(builtin_type(value))
    try:
        return length(value) if length else 0
    except OverflowError:
        return 1 << 63
    except Exception:  # a view or a proxy, which asks what is behind it
        return 0


@cache
def _length_of(cls: type) -> Callable[[object], int] | None:
    return getattr(cls, "__len__", None)


def summary(value: object, depth: int = 2) -> object:
    """Enough to tell whether an answer has changed."""
    if id(type(value)) in _PLAIN_IDS:
        return repr(value)
    if is_class(value):
        return id(value)
    return id(type(value)), [summary(each, depth - 1) for each in items(value)] if depth else None
