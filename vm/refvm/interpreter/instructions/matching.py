"""The `match` statement. A failed match pushes None."""

from typing import Any

from ...dialects.dialect import Dialect
from ...host.slots import MAPPING, MATCH_SELF, SEQUENCE, flags_of, is_class, name_of, type_name
from ..definitions import operation
from ..frame import NULL


@operation(keeps=True)
def GET_LEN(subject: Any, /) -> int:
    return len(subject)


@operation(keeps=True)
def MATCH_MAPPING(subject: Any, /) -> bool:
    return bool(flags_of(type(subject)) & MAPPING)


@operation(keeps=True)
def MATCH_SEQUENCE(subject: Any, /) -> bool:
    return bool(flags_of(type(subject)) & SEQUENCE)


@operation(keeps=True)
def MATCH_KEYS(subject: Any, keys: tuple[Any, ...], /) -> tuple[Any, ...] | None:
    if not keys:
        return ()
    # get(), so that a defaultdict gains no keys.
    get, absent = subject.get, object()
    seen, values = set(), []
    for key in keys:
        if key in seen:
            raise ValueError(f"mapping pattern checks duplicate key ({key!r})")
        seen.add(key)
        if (value := get(key, absent)) is absent:
            return None
        values.append(value)
    return tuple(values)


def _positional_names(cls: type, count: int) -> tuple[Any, ...]:
    """The attributes that positional sub-patterns match; NULL stands for the subject itself."""
    names: tuple[Any, ...] = getattr(cls, "__match_args__", NULL)
    if names is NULL:
        names = (NULL,) if flags_of(cls) & MATCH_SELF else ()
    elif type(names) is not tuple:
        raise TypeError(f"{name_of(cls)}.__match_args__ must be a tuple (got {type_name(names)})")
    if len(names) < count:
        plural = "" if len(names) == 1 else "s"
        raise TypeError(
            f"{name_of(cls)}() accepts {len(names)} positional sub-pattern{plural} ({count} given)"
        )
    return names[:count]


@operation()
def MATCH_CLASS(
    subject: Any, cls: Any, keywords: tuple[str, ...], /, oparg: int, dialect: Dialect
) -> tuple[Any, ...] | None:
    if not is_class(cls):
        raise TypeError(dialect.wording.pattern_needs_class(cls))
    if not isinstance(subject, cls):
        return None
    values: dict[str, Any] = {}
    for name in (_positional_names(cls, oparg) if oparg else ()) + keywords:
        if name is NULL:
            values[name] = subject
            continue
        if type(name) is not str:
            raise TypeError(f"__match_args__ elements must be strings (got {type_name(name)})")
        if name in values:
            raise TypeError(f"{name_of(cls)}() got multiple sub-patterns for attribute {name!r}")
        values[name] = getattr(subject, name, NULL)
        if values[name] is NULL:
            return None
    return tuple(values.values())
