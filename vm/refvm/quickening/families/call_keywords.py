"""CALL_KW and CALL_FUNCTION_EX."""

from types import FunctionType, MethodType
from typing import Any

from ...host.slots import is_iterable
from ...interpreter.definitions import handler
from ...interpreter.frame import NULL, Frame, Signal
from ...interpreter.instructions.calls import CALL_FUNCTION_EX, CALL_KW
from .. import inlining
from ..arguments import bind_arguments
from ..definitions import Chosen, Family, exactly, mirror
from .call import (
    FUNCTION,
    METHOD,
    callee_is_not_python,
    decline_python,
    enter_function,
    python_version,
)
from .shared import below_recursion_limit

keywords = Family(
    "CALL_KW", {"callee": "stack[-oparg - 3]", "self": "stack[-oparg - 2]"}, cache=("version",)
)


@handler
def call_python_with_keywords(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    names = stack.pop()
    if callee := enter_function(frame, stack, oparg, names):
        return callee
    stack.append(names)
    return CALL_KW.handler(frame, stack, oparg)


CALL_KW_PY = keywords.add(
    "CALL_KW_PY", [*FUNCTION, below_recursion_limit], call_python_with_keywords
)
CALL_KW_BOUND_METHOD = keywords.add("CALL_KW_BOUND_METHOD", METHOD, call_python_with_keywords)
CALL_KW_NON_PY = keywords.add("CALL_KW_NON_PY", [callee_is_not_python], CALL_KW)


@keywords.chooser
def choose_keywords(callee: Any) -> Chosen:
    if callee_is_not_python.test(callee):
        return CALL_KW_NON_PY
    bound = type(callee) is MethodType
    function = callee.__func__ if bound else callee
    version = python_version(function)
    form = CALL_KW_BOUND_METHOD if bound else CALL_KW_PY
    return form.caching(version=version) if version else decline_python(function)


def _make_arguments_a_tuple(frame: Frame, stack: list[Any], oparg: int, missed: str) -> None:
    if missed != CALL_EX_PY.name:
        return
    if not is_iterable(stack[-2]):
        CALL_FUNCTION_EX.handler(frame, stack, oparg)  # which raises CPython's own error
    stack[-2] = tuple(stack[-2])


starred = Family("CALL_FUNCTION_EX", {"callee": "stack[-4]"}, before_miss=_make_arguments_a_tuple)


def _enter_starred(frame: Frame, stack: list[Any]) -> Frame | None:
    function, _, arguments, mapping = stack[-4:]
    code = inlining.inlinable(frame, function)
    if not code or not (type(arguments) is tuple or type(arguments) is list):
        return None
    values = bind_arguments(function, list(arguments), {} if mapping is NULL else mapping)
    if values is None:
        return None
    del stack[-4:]
    return inlining.enter(frame, function, code, values, inlining.CALL)


@handler
def call_python_starred(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    return _enter_starred(frame, stack) or CALL_FUNCTION_EX.handler(frame, stack, oparg)


@mirror
def callee_is_not_a_function(callee: Any) -> bool:
    return type(callee) is not FunctionType


CALL_EX_PY = starred.add("CALL_EX_PY", [exactly("callee", FunctionType)], call_python_starred)
CALL_EX_NON_PY_GENERAL = starred.add(
    "CALL_EX_NON_PY_GENERAL", [callee_is_not_a_function], CALL_FUNCTION_EX
)


@starred.chooser
def choose_starred(callee: Any) -> Chosen:
    return CALL_EX_PY if type(callee) is FunctionType else CALL_EX_NON_PY_GENERAL
