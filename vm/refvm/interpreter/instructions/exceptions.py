"""Raising, matching and handling exceptions, and leaving a `with` block by one."""

import sys
from types import TracebackType
from typing import Any

from ...host.primitives import begin_handling, end_handling
from ...host.slots import is_exception, is_exception_class, is_subtype, type_name
from ..definitions import handler, operation
from ..frame import Frame, Unwind
from ..ghosts import TRACEBACK
from ..unwinding import traceback_entry

CAUSE = vars(BaseException)["__cause__"]


def _instance(value: Any, role: str) -> Any:
    if is_exception(value):
        return value
    if not is_exception_class(value):
        raise TypeError(f"{role} must derive from BaseException")
    instance = value(*())
    if not is_exception(instance):
        raise TypeError(
            f"calling {value!r} should have returned an instance of BaseException, "
            f"not {type(instance)!r}"
        )
    return instance


@handler
def RAISE_VARARGS(frame: Frame, stack: list[Any], oparg: int) -> Unwind:
    if not oparg:
        if (error := sys.exception()) is None:
            raise RuntimeError("No active exception to reraise")
        return Unwind(frame, error)
    error = _instance(stack[-oparg], "exceptions")
    if oparg == 2:
        CAUSE.__set__(
            error, None if stack[-1] is None else _instance(stack[-1], "exception causes")
        )
    raise error


@handler
def RERAISE(frame: Frame, stack: list[Any], oparg: int) -> Unwind:
    error = stack.pop()
    return Unwind(frame, error, stack[-oparg] if oparg else None)


@handler
def PUSH_EXC_INFO(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.insert(-1, begin_handling(stack[-1]))


@handler
def POP_EXCEPT(frame: Frame, stack: list[Any], oparg: int) -> None:
    end_handling(stack.pop())


def _classes(pattern: Any) -> list[type]:
    classes = list(tuple.__iter__(pattern)) if is_subtype(tuple, type(pattern)) else [pattern]
    if not all(map(is_exception_class, classes)):
        raise TypeError("catching classes that do not inherit from BaseException is not allowed")
    return classes


def matches(error: object, *classes: type) -> bool:
    """Whether `except classes` catches `error`. No `__subclasscheck__` has a say."""
    return True in [is_subtype(cls, type(error)) for cls in classes]


@handler
def CHECK_EXC_MATCH(frame: Frame, stack: list[Any], oparg: int) -> None:
    if is_exception_class(stack[-1]):
        stack[-1] = is_subtype(stack[-1], type(stack[-2]))
    else:
        stack[-1] = matches(stack[-2], *_classes(stack[-1]))


@operation(spreads=lambda oparg: 2)
def CHECK_EG_MATCH(error: Any, pattern: Any, /, frame: Frame) -> tuple[Any, Any]:
    classes = _classes(pattern)
    if True in [issubclass(cls, BaseExceptionGroup) for cls in classes]:
        raise TypeError("catching ExceptionGroup with except* is not allowed. Use except instead.")
    match, rest = None, error
    if matches(error, *classes):
        match, rest = error, None
        if not matches(error, BaseExceptionGroup):
            match = BaseExceptionGroup("", (error,))
            if frame.code.dialect.wrapped_groups_have_traceback:
                TRACEBACK.__set__(match, traceback_entry(frame, None))
    elif matches(error, BaseExceptionGroup):
        match, rest = _split(error, pattern)
    if match is not None:
        end_handling(match)
    return rest, match


def _split(group: Any, pattern: Any) -> tuple[Any, ...]:
    pair = group.split(pattern)
    if type(pair) is not tuple:
        raise TypeError(f"{type_name(group)}.split must return a tuple, not {type_name(pair)}")
    if len(pair) < 2:
        raise TypeError(
            f"{type_name(group)}.split must return a 2-tuple, got tuple of size {len(pair)}"
        )
    return pair[:2]


def exit_arguments(error: BaseException) -> tuple[type, BaseException, TracebackType | None]:
    """What `__exit__` is called with."""
    return type(error), error, TRACEBACK.__get__(error)
