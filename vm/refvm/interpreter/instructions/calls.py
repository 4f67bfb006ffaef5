"""Making functions, calling them and returning from them.

A call leaves `callable, self or NULL, arguments...` on the stack. CPython hands the arguments over
to a Python callee, which may then drop the last reference to one. So no variable here holds an
argument during the call: they go straight from the stack into `callable(*...)`.
"""

from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

from ...host.functions import new_function, set_attribute, set_version
from ...host.slots import is_iterable
from ..definitions import handler, operation
from ..frame import NULL, Frame, Signal, Stop
from ..intercepts import INTERCEPTS
from .variables import optional_item


def gather_arguments(frame: Frame, stack: list[Any], count: int) -> Any:
    """Pop a call, push the list of its arguments with `self` first, and return what to call."""
    function = stack[-count - 2]
    if stack[-count - 1] is not NULL:
        first = -count - 1
    elif type(function) is MethodType:
        first = -count - 1
        stack[first] = function.__self__
        function = function.__func__
    else:
        first = -count or len(stack)
    stack[-count - 2 :] = (stack[first:],)
    if id(function) in INTERCEPTS:
        return partial(INTERCEPTS[id(function)], frame, function)
    return function


def _lent(frame: Frame, stack: list[Any], count: int) -> list[Any] | None:
    """The top `count` values, if they are a call that only borrows them.

    Dropping the list, which lets go of its last item first, releases them in CPython's order.
    """
    function = stack[-count]
    if type(function.__func__ if type(function) is MethodType else function) is FunctionType:
        return None
    return (
        stack[: -count - 1 : -1] if frame.code.dialect.releases_locals_in_order else stack[-count:]
    )


@handler
def CALL(frame: Frame, stack: list[Any], oparg: int) -> None:
    lent = None if type(stack[-oparg - 2]) is FunctionType else _lent(frame, stack, oparg + 2)
    stack.append(gather_arguments(frame, stack, oparg)(*stack.pop()))
    del lent


def _take_keywords(arguments: list[Any], names: tuple[str, ...]) -> dict[str, Any]:
    keywords = dict(zip(names, arguments[-len(names) :], strict=True))
    del arguments[-len(names) :]
    return keywords


@handler
def CALL_KW(frame: Frame, stack: list[Any], oparg: int) -> None:
    names = stack.pop()
    lent = _lent(frame, stack, oparg + 2)
    function = gather_arguments(frame, stack, oparg)
    stack.insert(-1, _take_keywords(stack[-1], names))
    stack.append(function(*stack.pop(), **stack.pop()))
    del function, lent


@handler
def CALL_FUNCTION_EX(frame: Frame, stack: list[Any], oparg: int) -> None:
    lent = _lent(frame, stack, 4)
    function = stack.pop(-4)
    del stack[-3]
    if id(function) in INTERCEPTS and is_iterable(stack[-2]):  # Else the error names it.
        function = partial(INTERCEPTS[id(function)], frame, function)
    if stack[-1] is NULL:
        del stack[-1]
        stack.append(function(*stack.pop()))
    else:
        stack.append(function(*stack.pop(-2), **stack.pop()))
    del function, lent


@handler
def RETURN_VALUE(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    return Stop.RETURN if frame.caller is None else frame.on_return(frame)


@operation()
def MAKE_FUNCTION(code: CodeType, /, frame: Frame) -> FunctionType:
    stub, version = frame.code.machine.load(code)
    function = new_function(stub, frame.globals)
    set_version(function, version)
    return function


@operation()
def SET_FUNCTION_ATTRIBUTE(value: Any, target: FunctionType, /, oparg: int) -> FunctionType:
    set_attribute(target, oparg, value)
    return target


@operation()
def LOAD_BUILD_CLASS(frame: Frame) -> Any:
    if (builder := optional_item(frame.builtins, "__build_class__")) is NULL:
        raise NameError("__build_class__ not found")
    return builder
