"""CPython 3.15: virtual iterators and lazy imports.

A loop keeps two values on the stack: an iterator and NULL, or a sequence and the next index.
"""

import types
from dataclasses import replace
from typing import Any

from ..host import lazy
from ..host.frames import interpreter_frame
from ..host.primitives import import_from
from ..host.slots import qualified_type_name
from ..interpreter.definitions import handler, instructions_in, operation
from ..interpreter.frame import NULL, Frame
from ..interpreter.ghosts import frame_object
from ..interpreter.instructions import COMMON
from ..interpreter.instructions.control import loop_with
from ..interpreter.instructions.generators import SEND_SIZE, delegate_of, send_to
from ..interpreter.instructions.imports import import_name
from . import py314

_LazyImport = vars(types)["LazyImportType"]
_VIRTUAL = {id(list), id(tuple), id(str), id(bytes)}
_LAZY, _EAGER = 0x1, 0x2

BINARY_OP = COMMON["BINARY_OP"]
BINARY_SLICE = COMMON["BINARY_SLICE"]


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


@operation()
def IMPORT_NAME(level: Any, fromlist: Any, /, frame: Frame, oparg: int) -> Any:
    name = frame.names[oparg >> 2]
    if oparg & _EAGER:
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


def _await_gave(value: Any, result: str) -> str:
    return f"{qualified_type_name(value)}.__await__() must return an iterator, not {result}"


DIALECT = replace(
    py314.DIALECT,
    instructions={**py314.DIALECT.instructions, **instructions_in(globals())},
    wording=replace(
        py314.DIALECT.wording,
        await_gave_coroutine=lambda value: _await_gave(value, "coroutine"),
        await_gave_non_iterator=lambda value, result: _await_gave(
            value, qualified_type_name(result)
        ),
        pattern_needs_class="class pattern must refer to a class",
    ),
    rules=replace(
        py314.DIALECT.rules,
        backoff_bits=3,
        backoff_values=(1, 6, 30, 126, 508, 2052, 8190),
        highest_backoff=6,
        modules_with_getattr=True,
        members_of_their_class=True,
        split_namespaces=False,
        property_version=True,
        unbound_class_methods=True,
        initializers_check_depth=True,
        appends_to_exact_lists=True,
        plain_isinstance=True,
        compact_arithmetic=True,
        negative_list_index=True,
        dict_subclasses=True,
        extends_sequences=True,
        extends_in_place=True,
    ),
    is_virtual=is_virtual,
    is_placeholder=lambda value: type(value) is _LazyImport,
    watch_for_placeholders=lazy.watch,
    receiver_slots=2,
    resume_place_mask=0x7,
    resolve=_resolve,
)
