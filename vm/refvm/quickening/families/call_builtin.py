"""CALL: functions and methods written in C."""

from types import BuiltinFunctionType, MethodDescriptorType
from typing import Any

from ...dialects.current import RULES
from ...host.layout import (
    METH_FASTCALL,
    METH_KEYWORDS,
    METH_NOARGS,
    METH_O,
    convention_of,
    method_flags,
)
from ...interpreter.code import NUMBERS, SIZES
from ...interpreter.frame import Frame
from ...interpreter.instructions.calls import CALL
from ..definitions import Chosen, Guard, Specialization, exactly, mirror, when
from .call import CALL_NON_PY_GENERAL, WRONG_COUNT, callee_is, count_of, family, no_self

_FAST, _FAST_KEYWORDS = METH_FASTCALL, METH_FASTCALL | METH_KEYWORDS


def _convention(cls: type, convention: int) -> list[Guard]:
    def same_convention(callee: Any) -> bool:
        # Unlike the chooser, the guard also sees flags such as METH_CLASS and METH_COEXIST.
        return method_flags(callee) == convention

    return [exactly("callee", cls), mirror(same_convention)]


def _arguments(expected: int) -> Guard:
    def same_argument_count(self: Any, oparg: int) -> bool:
        return count_of(self, oparg) == expected

    return mirror(same_argument_count)


@mirror
def receiver_is_of_defining_class(callee: Any, self: Any, stack: list[Any], oparg: int) -> bool:
    count = count_of(self, oparg)
    return count > 0 and type(stack[-count]) is callee.__objclass__


@mirror
def self_is_a_list(self: Any) -> bool:
    return type(self) is list if RULES.appends_to_exact_lists else issubclass(type(self), list)


def _builtin(name: str, convention: int, *more: Guard) -> Specialization:
    return family.add(name, [*_convention(BuiltinFunctionType, convention), *more], CALL)


def _descriptor(name: str, convention: int, *more: Guard) -> Specialization:
    guards = [*_convention(MethodDescriptorType, convention), *more, receiver_is_of_defining_class]
    return family.add(f"CALL_METHOD_DESCRIPTOR_{name}", guards, CALL)


CALL_LEN = family.add(
    "CALL_LEN", [no_self if RULES.plain_len else _arguments(1), callee_is(len)], CALL
)
CALL_ISINSTANCE = family.add(
    "CALL_ISINSTANCE",
    [no_self if RULES.plain_isinstance else _arguments(2), callee_is(isinstance)],
    CALL,
)
CALL_LIST_APPEND = family.add("CALL_LIST_APPEND", [callee_is(list.append), self_is_a_list], CALL)
# Only a class method can give a builtin function a `self`, and so change a site's count.
_ONE_ARGUMENT = when(RULES.unbound_class_methods, _arguments(1))
_BUILTINS = {
    METH_O: _builtin("CALL_BUILTIN_O", METH_O, *_ONE_ARGUMENT),
    _FAST: _builtin("CALL_BUILTIN_FAST", _FAST),
    _FAST_KEYWORDS: _builtin("CALL_BUILTIN_FAST_WITH_KEYWORDS", _FAST_KEYWORDS),
}
_DESCRIPTORS = {
    METH_NOARGS: _descriptor("NOARGS", METH_NOARGS, _arguments(1)),
    METH_O: _descriptor("O", METH_O, _arguments(2)),
    _FAST: _descriptor("FAST", _FAST),
    _FAST_KEYWORDS: _descriptor("FAST_WITH_KEYWORDS", _FAST_KEYWORDS),
}


def choose_builtin(callee: Any, count: int, oparg: int) -> Chosen:
    convention = convention_of(callee)
    if convention == METH_O and count != 1:
        return WRONG_COUNT
    if callee is len and (count == oparg or not RULES.plain_len):
        return CALL_LEN
    if callee is isinstance and count == 2 and (count == oparg or not RULES.plain_isinstance):
        return CALL_ISINSTANCE
    return _BUILTINS.get(convention, CALL_NON_PY_GENERAL)


def choose_descriptor(frame: Frame, callee: Any, count: int, oparg: int) -> Chosen:
    convention = convention_of(callee)
    if count != {METH_NOARGS: 1, METH_O: 2}.get(convention, count):
        return WRONG_COUNT
    discarded = frame.units[frame.pc + SIZES[NUMBERS["CALL"]]] == NUMBERS["POP_TOP"]
    appends = callee is list.append and oparg == 1 and (discarded or RULES.appends_give_a_result)
    if appends and (type(frame.stack[-2]) is list or not RULES.appends_to_exact_lists):
        return CALL_LIST_APPEND
    return _DESCRIPTORS.get(convention, CALL_NON_PY_GENERAL)
