"""Building containers and taking them apart."""

from typing import Any

from ...dialects.dialect import Dialect
from ...host.primitives import merge_keywords
from ...host.slots import is_iterable, type_name
from ..definitions import handler, operation
from ..frame import NULL, Frame


def _oparg(oparg: int) -> int:
    return oparg


@operation(gathers=_oparg)
def BUILD_TUPLE(items: list[Any], /) -> tuple[Any, ...]:
    return tuple(items)


@operation(gathers=_oparg)
def BUILD_LIST(items: list[Any], /) -> list[Any]:
    return items


@operation(gathers=_oparg)
def BUILD_SET(items: list[Any], /) -> set[Any]:
    return set(items)


@operation(gathers=lambda oparg: 2 * oparg)
def BUILD_MAP(items: list[Any], /) -> dict[Any, Any]:
    return dict(zip(items[::2], items[1::2], strict=True))


@operation(gathers=_oparg)
def BUILD_SLICE(items: list[Any], /) -> slice:
    return slice(*items)


@operation(gathers=_oparg)
def BUILD_STRING(items: list[str], /) -> str:
    return "".join(items)


@operation()
def LIST_APPEND(value: Any, /, container: list[Any]) -> None:
    container.append(value)


@operation()
def SET_ADD(value: Any, /, container: set[Any]) -> None:
    container.add(value)


@operation()
def MAP_ADD(key: Any, value: Any, /, container: dict[Any, Any]) -> None:
    container[key] = value


@operation()
def LIST_EXTEND(iterable: Any, /, container: list[Any]) -> None:
    container += [*iterable]


@operation()
def SET_UPDATE(iterable: Any, /, container: set[Any]) -> None:
    container.update(iterable)


@operation()
def DICT_UPDATE(mapping: Any, /, container: dict[Any, Any]) -> None:
    container.update({**mapping})


@handler
def DICT_MERGE(frame: Frame, stack: list[Any], oparg: int) -> None:
    mapping = stack.pop()
    merge_keywords(stack[-oparg - 3], None, None, stack[-oparg], mapping)


def _unpacking(sequence: Any) -> Any:
    if not is_iterable(sequence):
        raise TypeError(f"cannot unpack non-iterable {type_name(sequence)} object")
    return iter(sequence)


def _take(iterator: Any, count: int) -> list[Any]:
    # Not islice(), which would call `__iter__` once more.
    items: list[Any] = []
    while len(items) < count and (item := next(iterator, NULL)) is not NULL:
        items.append(item)
    return items


def _too_few(expected: object, items: list[Any]) -> ValueError:
    return ValueError(f"not enough values to unpack (expected {expected}, got {len(items)})")


@operation(spreads=_oparg)
def UNPACK_SEQUENCE(sequence: Any, /, oparg: int, dialect: Dialect) -> Any:
    kind = type(sequence)
    if (kind is tuple or kind is list) and len(sequence) == oparg:
        return sequence[::-1]
    items = _take(_unpacking(sequence), oparg + 1)
    if len(items) < oparg:
        raise _too_few(oparg, items)
    if len(items) > oparg:
        sized = dialect.counts_surplus and (kind is tuple or kind is list or kind is dict)
        surplus = f", got {len(sequence)}" if sized else ""
        raise ValueError(f"too many values to unpack (expected {oparg}{surplus})")
    return items[::-1]


@operation(spreads=lambda oparg: (oparg & 0xFF) + 1 + (oparg >> 8))
def UNPACK_EX(sequence: Any, /, oparg: int) -> list[Any]:
    before, after = oparg & 0xFF, oparg >> 8
    iterator = _unpacking(sequence)
    head = _take(iterator, before)
    rest = list(iterator) if len(head) == before else []
    if len(head) + len(rest) < before + after:
        raise _too_few(f"at least {before + after}", head + rest)
    split = len(rest) - after
    return [*head, rest[:split], *rest[split:]][::-1]
