"""CPython 3.13."""

import operator
from typing import Any

from ..host.slots import type_name
from ..interpreter.definitions import handler, instructions_in, operation
from ..interpreter.frame import NULL, Frame, Signal
from ..interpreter.instructions import COMMON, calls
from ..interpreter.instructions.exceptions import exit_arguments
from ..interpreter.instructions.generators import delegate_of
from ..interpreter.lookup import special_method
from . import behaviour
from .dialect import Dialect


@operation()
def BINARY_SUBSCR(left: Any, right: Any, /) -> Any:
    return operator.getitem(left, right)


@operation(gathers=lambda oparg: oparg + 1)
def BUILD_CONST_KEY_MAP(items: list[Any], /) -> dict[Any, Any]:
    return dict(zip(items[-1], items, strict=False))


@operation()
def LOAD_ASSERTION_ERROR() -> type:
    return AssertionError


@operation()
def GET_YIELD_FROM_ITER(iterable: Any, /, frame: Frame) -> Any:
    return delegate_of(frame, iterable)


@handler
def RETURN_CONST(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    stack.append(frame.consts[oparg])
    return calls.RETURN_VALUE.handler(frame, stack, 0)


@handler
def CALL_FUNCTION_EX(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    if not oparg & 1:
        stack.append(NULL)
    return calls.CALL_FUNCTION_EX.handler(frame, stack, 0)


def _enter(stack: list[Any], enter_name: str, exit_name: str, kind: str) -> None:
    problem = f"'{type_name(stack[-1])}' object does not support the {kind} protocol"
    if (enter := special_method(stack[-1], enter_name)) is NULL:
        raise TypeError(problem)
    if (leave := special_method(stack[-1], exit_name)) is NULL:
        raise TypeError(f"{problem} (missed {exit_name} method)")
    stack[-1] = leave
    stack.append(enter(*()))


@handler
def BEFORE_WITH(frame: Frame, stack: list[Any], oparg: int) -> None:
    _enter(stack, "__enter__", "__exit__", "context manager")


@handler
def BEFORE_ASYNC_WITH(frame: Frame, stack: list[Any], oparg: int) -> None:
    _enter(stack, "__aenter__", "__aexit__", "asynchronous context manager")


@operation(keeps=True)
def WITH_EXCEPT_START(leave: Any, origin: int, outer: Any, error: BaseException, /) -> Any:
    return leave(*exit_arguments(error))


DIALECT = Dialect(
    instructions=COMMON | instructions_in(globals()),
    wording=behaviour.WORDING,
    loop_slots=1,
    receiver_slots=1,
    resume_place_mask=behaviour.resume_place_mask(),
    counts_surplus=behaviour.counts_surplus(),
    wrapped_groups_have_traceback=behaviour.wrapped_groups_have_traceback(),
    releases_locals_in_order=behaviour.releases_locals_in_order(),
    is_virtual=lambda iterable: False,
    is_placeholder=lambda value: False,
    watch_for_placeholders=lambda namespace: None,
    resolve=lambda value, name, namespace: value,
)
