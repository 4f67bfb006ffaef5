"""Generators, `yield from`, `await` and `async for`."""

from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from ...dialects.dialect import Dialect
from ...host.assembler import size_of
from ...host.slots import is_iterator, type_name
from ...host.stubs import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_ITERABLE_COROUTINE
from ..definitions import handler, operation
from ..frame import NULL, Frame, Signal, Stop, Unwind
from ..ghosts import frame_object
from ..lookup import find_in_mro, special_method
from .exceptions import CAUSE, matches

SEND_SIZE = size_of("SEND")
_STOP_VALUE = vars(StopIteration)["value"]
_CONTEXT = vars(BaseException)["__context__"]


@handler
def RETURN_GENERATOR(frame: Frame, stack: list[Any], oparg: int) -> Stop:
    return Stop.BEGIN  # The stub makes the generator.


@handler
def YIELD_VALUE(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    return Stop.YIELD if frame.caller is None else frame.code.machine.tier.suspend(frame)


def delegate_of(frame: Frame, iterable: Any) -> Any:
    """What `yield from iterable` sends to."""
    if type(iterable) is CoroutineType:
        # types.coroutine() sets its flag on the stub.
        if not frame_object(frame).f_code.co_flags & (CO_COROUTINE | CO_ITERABLE_COROUTINE):
            raise TypeError("cannot 'yield from' a coroutine object in a non-coroutine generator")
        return iterable
    return iter(iterable)


def send_to(frame: Frame, stack: list[Any], oparg: int, receiver: Any) -> int | None:
    """Replace the top of the stack by the receiver's answer to it; jump if that is its last."""
    try:
        if stack[-1] is None and is_iterator(receiver):
            stack[-1] = next(receiver)
        else:
            stack[-1] = receiver.send(stack[-1])
    except StopIteration as stop:
        stack[-1] = _STOP_VALUE.__get__(stop)
        return frame.pc + SEND_SIZE + 2 * oparg
    return None


@handler
def SEND(frame: Frame, stack: list[Any], oparg: int) -> int | None:
    return send_to(frame, stack, oparg, stack[-2])


@handler
def END_SEND(frame: Frame, stack: list[Any], oparg: int) -> None:
    del stack[-1 - frame.code.dialect.receiver_slots : -1]


@handler
def CLEANUP_THROW(frame: Frame, stack: list[Any], oparg: int) -> Unwind | None:
    error = stack.pop()
    if not matches(error, StopIteration):
        return Unwind(frame, error)
    slots = frame.code.dialect.receiver_slots
    stack[-1 - slots :] = [*[None] * slots, _STOP_VALUE.__get__(error)]
    return None


def _is_coroutine(value: Any) -> bool:
    if type(value) is GeneratorType:
        return bool(value.gi_code.co_flags & CO_ITERABLE_COROUTINE)
    return type(value) is CoroutineType


def _awaited(value: Any, dialect: Dialect) -> Any:
    """The iterator that `await value` sends to."""
    if _is_coroutine(value):
        return value
    if (method := special_method(value, "__await__")) is NULL:
        raise TypeError(dialect.wording.not_awaitable(value))
    iterator = method(*())
    if _is_coroutine(iterator):
        raise TypeError(dialect.wording.await_gave_coroutine(value))
    if not is_iterator(iterator):
        raise TypeError(dialect.wording.await_gave_non_iterator(value, iterator))
    return iterator


@operation()
def GET_AWAITABLE(value: Any, /, oparg: int, dialect: Dialect) -> Any:
    if oparg and not _is_coroutine(value) and find_in_mro(type(value), "__await__") is NULL:
        method = "__aenter__" if oparg == 1 else "__aexit__"
        raise TypeError(
            f"'async with' received an object from {method} that does not implement __await__: "
            f"{type_name(value)}"
        )
    iterator = _awaited(value, dialect)
    if type(iterator) is CoroutineType and iterator.cr_await is not None:
        raise RuntimeError("coroutine is being awaited already")
    return iterator


def _call_async_method(owner: Any, name: str, needs: str) -> Any:
    if (method := special_method(owner, name)) is NULL:
        raise TypeError(f"'async for' requires {needs} with {name} method, got {type_name(owner)}")
    return method(*())


@operation()
def GET_AITER(iterable: Any, /) -> Any:
    iterator = _call_async_method(iterable, "__aiter__", "an object")
    if find_in_mro(type(iterator), "__anext__") is NULL:
        raise TypeError(
            "'async for' received an object from __aiter__ that does not implement __anext__: "
            f"{type_name(iterator)}"
        )
    return iterator


@operation(keeps=True)
def GET_ANEXT(iterator: Any, /, dialect: Dialect) -> Any:
    step = _call_async_method(iterator, "__anext__", "an iterator")
    if type(iterator) is AsyncGeneratorType:
        return step
    try:
        return _awaited(step, dialect)
    except BaseException as cause:
        message = f"'async for' received an invalid object from __anext__: {type_name(step)}"
        raise TypeError(message) from cause


@handler
def END_ASYNC_FOR(frame: Frame, stack: list[Any], oparg: int) -> Unwind | None:
    error = stack.pop()
    if not matches(error, StopAsyncIteration):
        return Unwind(frame, error)
    stack.pop()
    return None


def contain_stop(error: BaseException, frame: Frame) -> BaseException:
    """A StopIteration must not leave a generator, where it would pass for a return."""
    flags = frame.code.original.co_flags
    kind = (
        "async generator"
        if flags & CO_ASYNC_GENERATOR
        else "coroutine"
        if flags & CO_COROUTINE
        else "generator"
    )
    if matches(error, StopIteration):
        replacement = RuntimeError(f"{kind} raised StopIteration")
    elif kind == "async generator" and matches(error, StopAsyncIteration):
        replacement = RuntimeError(f"{kind} raised StopAsyncIteration")
    else:
        return error
    CAUSE.__set__(replacement, error)
    _CONTEXT.__set__(replacement, error)
    return replacement
