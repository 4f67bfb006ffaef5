"""Lists what could be asserted of a value, as expressions with the literals that they equal."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import FrameType
from typing import Any

Aspect = tuple[str, str, str]
"""An expression, then its value as a literal or else a word that its value contains."""

_WIDTH = 70
_DEPTH = 6
_TAIL = 50
_CHECKSUM = (
    "__import__('binascii').crc32(__import__('re').sub(' at 0x[0-9a-f]+', '', ascii({})).encode())"
)
_LINKS = "args", "__cause__", "__context__", "__suppress_context__", "__notes__"


def aspects(value: Any, text: str, depth: int = 0) -> Iterator[Aspect]:
    """The simplest come first."""
    if _is_literal(value) and len(ascii(value)) <= _WIDTH and " at 0x" not in ascii(value):
        yield text, ascii(value), ""
    elif type(value) in (str, bytes):
        if len(value) < 4 * _WIDTH and " at 0x" not in ascii(value):
            yield text, ascii(value), ""
        for word in re.findall(r"\w+", value) if type(value) is str else ():
            if not ("0x" in value and re.fullmatch(r"[0-9a-fx]+", word)):  # an address may hold it
                yield text, "", word
    if isinstance(value, type):
        yield f"{text}.__name__", ascii(value.__name__), ""
        yield f"repr({text})", ascii(type.__repr__(value)), ""
    yield f"type({text}).__name__", ascii(type(value).__name__), ""
    if depth == _DEPTH or type(value) is str:
        return
    if isinstance(value, list | tuple):
        for at in range(-1, -1 - min(len(value), _TAIL), -1):
            yield from aspects(value[at], f"{text}[{at}]", depth + 1)
        yield f"len({text})", ascii(len(value)), ""
        if len(value) > _TAIL:
            yield from _counts(value, text)
    elif isinstance(value, dict):
        yield from aspects(list(value.items()), f"list({text}.items())", depth + 1)
    elif isinstance(value, BaseException):
        yield from aspects(str(value), f"str({text})", _DEPTH)
        names = [name for name in dir(value) if not name.startswith("_")]
        for name in dict.fromkeys([*names, *_LINKS]):
            if hasattr(value, name) and not callable(held := getattr(value, name)):
                yield from aspects(held, f"{text}.{name}", depth + 1)
        entry, path = value.__traceback__, f"{text}.__traceback__"
        while entry and len(path) < _WIDTH:
            yield f"{path}.tb_lineno", ascii(entry.tb_lineno), ""
            entry, path = entry.tb_next, f"{path}.tb_next"
        yield f"({path} is None)", ascii(entry is None), ""
    elif isinstance(value, FrameType):
        yield f"{text}.f_code.co_name", ascii(value.f_code.co_name), ""
        yield f"{text}.f_lineno", ascii(value.f_lineno), ""
    else:
        for function in (repr, str):
            with suppress(Exception):
                yield from aspects(function(value), f"{function.__name__}({text})", _DEPTH)


def _counts(items: Any, text: str) -> Iterator[Aspect]:
    """One wrong round in a long log changes how often some value is there."""
    with suppress(Exception):
        for shown, count in islice(Counter(map(repr, items)).items(), _TAIL):
            if len(shown) <= _WIDTH and " at 0x" not in shown:
                yield f"[*map(repr, {text})].count({shown!a})", ascii(count), ""


def _is_literal(value: Any, depth: int = 0) -> bool:
    if type(value) in (list, tuple, set):
        small = depth < _DEPTH and len(value) < _WIDTH
        return small and all(_is_literal(item, depth + 1) for item in value)
    if type(value) in (int, float):
        return bool(abs(value) < 1e60)
    return value is None or type(value) in (bool, str, bytes)


def record(value: object, name: str) -> None:
    found = [*islice(aspects(value, name), 2000)]
    with suppress(Exception):  # the last resort, for a difference that is too deep or too far in
        checksum = _CHECKSUM.format(name)
        found.append((checksum, ascii(eval(checksum, {name: value})), ""))
    for aspect in found:
        os.write(1, f"\naspect {aspect!a}\n".encode())
