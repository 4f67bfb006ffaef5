"""CPython 3.15: virtual iterators and lazy imports.

A loop keeps two values on the stack: an iterator and NULL, or a sequence and the next index.
"""

import sys
import types
from collections.abc import Iterator
from typing import Any

from ..host.assembler import effect_of
from ..host.frames import interpreter_frame
from ..host.primitives import import_from
from ..interpreter.definitions import handler, operation
from ..interpreter.frame import NULL, Frame
from ..interpreter.ghosts import frame_object
from ..interpreter.instructions.control import loop_with
from ..interpreter.instructions.generators import SEND_SIZE, delegate_of, send_to
from ..interpreter.instructions.imports import import_name
from .dialect import Change

_LazyImport: Any = vars(types).get("LazyImportType")
_LAZY, _EAGER = 0x1, 0x2
_lazy_mode: Any = vars(sys).get("get_lazy_imports", str)
if _LazyImport:
    from ..host import lazy


def _is_its_own_receiver(sequence: Any) -> bool:
    def delegate() -> Iterator[Any]:
        yield from sequence

    generator: Any = delegate()
    next(generator)
    return generator.gi_yieldfrom is sequence


# Lists and tuples came first, and at first only in loops.
_VIRTUAL = {id(list), id(tuple), *[id(type(s)) for s in ("a", b"a") if _is_its_own_receiver(s)]}


def is_virtual(iterable: Any) -> bool:
    return id(type(iterable)) in _VIRTUAL


@operation(spreads=lambda oparg: 2)
def GET_ITER(iterable: Any, /, frame: Frame, oparg: int) -> tuple[Any, Any]:
    if is_virtual(iterable):
        return iterable, 0
    return delegate_of(frame, iterable) if oparg else iter(iterable), NULL


def _next_virtual(stack: list[Any], at: int) -> Any:
    sequence, index = stack[at - 1], stack[at]
    if index >= len(sequence):
        return NULL
    stack[at] = index + 1
    return sequence[index]


@handler
def FOR_ITER(frame: Frame, stack: list[Any], oparg: int) -> int | None:
    item = next(stack[-2], NULL) if stack[-1] is NULL else _next_virtual(stack, -1)
    return loop_with(frame, stack, oparg, item)


@handler
def POP_ITER(frame: Frame, stack: list[Any], oparg: int) -> None:
    del stack[-2:]


@handler
def SEND(frame: Frame, stack: list[Any], oparg: int) -> int | None:
    if stack[-2] is NULL:
        return send_to(frame, stack, oparg, stack[-3])
    if stack[-1] is not None:
        return send_to(frame, stack, oparg, stack[-3])  # Fails: there is no send().
    if (item := _next_virtual(stack, -2)) is NULL:
        return frame.pc + SEND_SIZE + 2 * oparg
    stack[-1] = item
    return None


def _located(value: Any, frame: Frame) -> Any:
    """Point a lazy import at the running instruction, for its traceback should it fail."""
    if type(value) is _LazyImport:
        lazy.locate(value, frame_object(frame).f_code, frame.code.stub_offset + frame.pc)
    return value


def _asks_for_laziness(frame: Frame) -> bool:
    """Whether an import statement without the keyword may be lazy."""
    return "__lazy_modules__" in frame.globals or _lazy_mode() != "normal"


@operation()
def IMPORT_NAME(level: Any, fromlist: Any, /, frame: Frame, oparg: int) -> Any:
    name = frame.names[oparg >> 2]
    if oparg & _EAGER or not (oparg & _LAZY or _asks_for_laziness(frame)):
        return import_name(frame, name, fromlist, level)
    scopes = frame.builtins, frame.globals, frame.namespace
    module = lazy.import_name(*scopes, name, fromlist, level, keyword=bool(oparg & _LAZY))
    frame.code.machine.watch.cover_loaded_modules()
    return _located(module, frame)


@operation(keeps=True)
def IMPORT_FROM(module: Any, /, frame: Frame, name: str) -> Any:
    if type(module) is _LazyImport:
        address = interpreter_frame(frame_object(frame))
        return _located(lazy.import_from(address, module, name), frame)
    return import_from(module, name)


def _resolve(value: Any, name: str, namespace: Any) -> Any:
    return lazy.reify(value, name, namespace) if type(value) is _LazyImport else value


CHANGES = [
    Change(
        "loops have virtual iterators",
        effect_of("GET_ITER") == 1,
        [GET_ITER, FOR_ITER, POP_ITER],
        {"loop_slots": 2, "is_virtual": is_virtual},
    ),
    Change(
        "`yield from` has virtual iterators",
        effect_of("END_SEND") == -2,
        [SEND],
        {"receiver_slots": 2},
    ),
    Change(
        "imports can be lazy",
        _LazyImport is not None,
        [IMPORT_NAME, IMPORT_FROM],
        {
            "is_placeholder": lambda value: type(value) is _LazyImport,
            "watch_for_placeholders": lambda namespace: lazy.watch(namespace),
            "resolve": _resolve,
        },
    ),
]
