"""CPython 3.13."""

import operator
import sys
from typing import Any

from ..host.slots import type_name
from ..interpreter.definitions import handler, instructions_in, operation
from ..interpreter.frame import NULL, Frame, Signal
from ..interpreter.instructions import COMMON, calls
from ..interpreter.instructions.exceptions import exit_arguments
from ..interpreter.instructions.generators import delegate_of
from ..interpreter.lookup import special_method
from .dialect import Dialect, Wording
from .rules import Rules

BINARY_SLICE = COMMON["BINARY_SLICE"].releasing("start", "stop", "owner")
STORE_SLICE = COMMON["STORE_SLICE"].releasing("start", "stop", "value", "owner")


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
    wording=Wording(
        not_awaitable=lambda value: (
            f"object {type_name(value)} can't be used in 'await' expression"
        ),
        await_gave_coroutine=lambda value: "__await__() returned a coroutine",
        await_gave_non_iterator=lambda value, result: (
            f"__await__() returned non-iterator of type '{type_name(result)}'"
        ),
        pattern_needs_class="called match pattern must be a class",
    ),
    rules=Rules(
        backoff_bits=4,
        backoff_values=tuple([(2 << backoff) - 1 for backoff in range(12)]),
        highest_backoff=12,
        first_function_version=1,
        dict_bars_inline_stores=sys.version_info >= (3, 13, 2),
        hinted_stores_need_exact_dict=sys.version_info >= (3, 13, 5),
        general_calls_check_depth=sys.version_info >= (3, 13, 8),
    ),
    releases_locals_in_order=True,
    is_virtual=lambda iterable: False,
    is_placeholder=lambda value: False,
    watch_for_placeholders=lambda namespace: None,
    receiver_slots=1,
    resume_place_mask=0x3,
    counts_surplus=False,
    wrapped_groups_have_traceback=sys.version_info >= (3, 13, 2),
    resolve=lambda value, name, namespace: value,
)
