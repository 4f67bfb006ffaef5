"""CALL."""

from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType
from typing import Any

from ...dialects.current import RULES
from ...host.functions import version_of
from ...host.layout import (
    METH_FASTCALL,
    METH_KEYWORDS,
    METH_NOARGS,
    METH_O,
    allocator_of,
    assign_type_version,
    constructor_of,
    convention_of,
    type_version_of,
    vectorcall_of,
)
from ...host.memory import c_address
from ...host.slots import IMMUTABLE_TYPE, INLINE_VALUES, flags_of, is_class
from ...host.stubs import CO_OPTIMIZED
from ...interpreter.code import NUMBERS, SIZES
from ...interpreter.definitions import handler
from ...interpreter.frame import NULL, Frame, Signal
from ...interpreter.instructions.calls import CALL
from ...interpreter.lookup import find_in_mro
from .. import inlining
from ..arguments import bind_arguments, is_simple, takes_exactly
from ..definitions import Chosen, Family, Guard, exactly, guard, mirror, when
from .shared import below_recursion_limit, valid_version

family = Family(
    "CALL",
    {"callee": "stack[-oparg - 2]", "self": "stack[-oparg - 1]"},
    cache=("version", "initializer"),
)
_ABSTRACT = 1 << 20
_GENERIC_ALLOC = c_address("PyType_GenericAlloc")


def _count(self: Any, oparg: int) -> int:
    return oparg + (self is not NULL)


@mirror
def no_self(self: Any) -> bool:
    return self is NULL


# -- Functions written in Python


@mirror
def same_function_version(callee: FunctionType, version: int) -> bool:
    return version_of(callee) == version


@mirror
def same_method_version(callee: MethodType, version: int) -> bool:
    return type(callee.__func__) is FunctionType and version_of(callee.__func__) == version


@mirror
def arguments_are_exact(callee: FunctionType, self: Any, oparg: int) -> bool:
    return callee.__code__.co_argcount == _count(self, oparg)


def enter_function(
    frame: Frame, stack: list[Any], count: int, names: tuple[str, ...]
) -> Frame | None:
    """Pop a call whose last arguments have `names`, and make its frame; or None, popping nothing."""
    function, *arguments = stack[-count - 2 :]
    if arguments[0] is NULL and type(function) is MethodType:
        function, arguments[0] = function.__func__, function.__self__
    elif arguments[0] is NULL:
        del arguments[0]
    if not (code := inlining.inlinable(frame, function)):
        return None
    split = len(arguments) - len(names)
    keywords = dict(zip(names, arguments[split:], strict=True)) if names else {}
    if (values := bind_arguments(function, arguments[:split], keywords)) is None:
        return None
    del stack[-count - 2 :]
    return inlining.enter(frame, function, code, values, inlining.CALL)


@handler
def call_python(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    return enter_function(frame, stack, oparg, ()) or CALL.handler(frame, stack, oparg)


FUNCTION = [exactly("callee", FunctionType), same_function_version]
METHOD = [no_self, exactly("callee", MethodType), same_method_version]
CALL_PY_EXACT_ARGS = family.add(
    "CALL_PY_EXACT_ARGS", [*FUNCTION, arguments_are_exact, below_recursion_limit], call_python
)
CALL_PY_GENERAL = family.add("CALL_PY_GENERAL", [*FUNCTION, below_recursion_limit], call_python)
CALL_BOUND_METHOD_EXACT_ARGS = family.add(
    "CALL_BOUND_METHOD_EXACT_ARGS", [*METHOD, below_recursion_limit], call_python
)
CALL_BOUND_METHOD_GENERAL = family.add(
    "CALL_BOUND_METHOD_GENERAL", [*METHOD, below_recursion_limit], call_python
)


def python_version(function: Any) -> int:
    """The version to cache for a call to `function`, or zero if that is not specialized."""
    optimized = type(function) is FunctionType and function.__code__.co_flags & CO_OPTIMIZED
    return valid_version(function) if optimized else 0


def _choose_python(function: Any, count: int, *, bound: bool) -> Chosen:
    if not (version := python_version(function)):
        return None
    if takes_exactly(function, count + bound):
        form = CALL_BOUND_METHOD_EXACT_ARGS if bound else CALL_PY_EXACT_ARGS
    else:
        form = CALL_BOUND_METHOD_GENERAL if bound else CALL_PY_GENERAL
    return form.caching(version=version)


# -- Classes


@mirror
def same_class_version(callee: Any, version: int) -> bool:
    return is_class(callee) and type_version_of(callee) == version


@mirror
def initializer_fits(callee: type, oparg: int) -> bool:
    found = find_in_mro(callee, "__init__")
    return type(found) is not FunctionType or found.__code__.co_argcount == oparg + 1


@guard
def construction_is_plain(callee: type, initializer: int) -> bool:
    """Whether calling the class comes down to allocating and running the cached `__init__`."""
    return (
        find_in_mro(type(callee), "__call__") is vars(type)["__call__"]
        and find_in_mro(callee, "__new__") is vars(object)["__new__"]
        and not flags_of(callee) & _ABSTRACT
        and id(find_in_mro(callee, "__init__")) == initializer
    )


@handler
def enter_initializer(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    cls = stack[-oparg - 2]
    function = find_in_mro(cls, "__init__")
    code = inlining.inlinable(frame, function)
    values = code and bind_arguments(function, stack[-oparg - 1 :], {})
    if not code or not values or not code.original.co_argcount:
        del values
        return CALL.handler(frame, stack, oparg)
    stack[-oparg - 2 :] = (object.__new__(cls),)
    values[0] = stack[-1]
    return inlining.enter(frame, function, code, values, inlining.INITIALIZER)


@mirror
def class_has_vectorcall(callee: Any) -> bool:
    return is_class(callee) and vectorcall_of(callee) != 0


@mirror
def callee_is_not_python(callee: Any) -> bool:
    return type(callee) is not FunctionType and type(callee) is not MethodType


def _is(builtin: Any) -> Guard:
    return Guard(
        f"callee_is_{builtin.__name__}", lambda callee: callee is builtin, ("callee",), True
    )


CALL_ALLOC_AND_ENTER_INIT = family.add(
    "CALL_ALLOC_AND_ENTER_INIT",
    [
        no_self,
        same_class_version,
        *when(RULES.exact_initializers, initializer_fits),
        *when(RULES.initializers_check_depth, below_recursion_limit),
    ],
    enter_initializer,
    audits=[construction_is_plain],
)
CALL_BUILTIN_CLASS = family.add("CALL_BUILTIN_CLASS", [class_has_vectorcall], CALL)
CALL_NON_PY_GENERAL = family.add("CALL_NON_PY_GENERAL", [callee_is_not_python], CALL)
_ONE_ARGUMENT = {
    id(cls): family.add(f"CALL_{cls.__name__.upper()}_1", [no_self, _is(cls)], CALL)
    for cls in (type, str, tuple)
}


def _choose_class(cls: type, count: int, oparg: int) -> Chosen:
    if flags_of(cls) & IMMUTABLE_TYPE:
        if count == oparg == 1 and id(cls) in _ONE_ARGUMENT:
            return _ONE_ARGUMENT[id(cls)]
        return CALL_BUILTIN_CLASS if vectorcall_of(cls) else CALL_NON_PY_GENERAL
    if type(cls) is not type or constructor_of(cls) != constructor_of(object):
        return CALL_NON_PY_GENERAL
    found, version = find_in_mro(cls, "__init__"), assign_type_version(cls)
    if not version:
        return None
    simple = type(found) is FunctionType and is_simple(found.__code__)
    if not simple or allocator_of(cls) != _GENERIC_ALLOC:
        return CALL_NON_PY_GENERAL
    if RULES.exact_initializers:
        if not flags_of(cls) & INLINE_VALUES:
            return CALL_NON_PY_GENERAL
        if found.__code__.co_argcount != count + 1:
            return None
    return CALL_ALLOC_AND_ENTER_INIT.caching(version=version, initializer=id(found))


# -- Functions and methods written in C

_FAST, _FAST_KEYWORDS = METH_FASTCALL, METH_FASTCALL | METH_KEYWORDS


def _convention(cls: type, convention: int) -> list[Guard]:
    def same_convention(callee: Any) -> bool:
        return convention_of(callee) == convention

    return [exactly("callee", cls), mirror(same_convention)]


def _arguments(expected: int) -> Guard:
    def same_argument_count(self: Any, oparg: int) -> bool:
        return _count(self, oparg) == expected

    return mirror(same_argument_count)


@mirror
def receiver_is_of_defining_class(callee: Any, self: Any, stack: list[Any], oparg: int) -> bool:
    count = _count(self, oparg)
    return count > 0 and type(stack[-count]) is callee.__objclass__


@mirror
def self_is_a_list(self: Any) -> bool:
    return type(self) is list if RULES.appends_to_exact_lists else issubclass(type(self), list)


def _builtin(name: str, convention: int, *more: Guard) -> Any:
    return family.add(name, [*_convention(BuiltinFunctionType, convention), *more], CALL)


def _descriptor(name: str, convention: int, *more: Guard) -> Any:
    guards = [*_convention(MethodDescriptorType, convention), *more, receiver_is_of_defining_class]
    return family.add(f"CALL_METHOD_DESCRIPTOR_{name}", guards, CALL)


def _plain(count: int) -> Guard:
    return no_self if RULES.plain_builtin_calls else _arguments(count)


CALL_LEN = family.add("CALL_LEN", [_plain(1), _is(len)], CALL)
CALL_ISINSTANCE = family.add("CALL_ISINSTANCE", [_plain(2), _is(isinstance)], CALL)
CALL_LIST_APPEND = family.add("CALL_LIST_APPEND", [_is(list.append), self_is_a_list], CALL)
_BUILTINS = {
    METH_O: _builtin("CALL_BUILTIN_O", METH_O, _arguments(1)),
    _FAST: _builtin("CALL_BUILTIN_FAST", _FAST),
    _FAST_KEYWORDS: _builtin("CALL_BUILTIN_FAST_WITH_KEYWORDS", _FAST_KEYWORDS),
}
_DESCRIPTORS = {
    METH_NOARGS: _descriptor("NOARGS", METH_NOARGS, _arguments(1)),
    METH_O: _descriptor("O", METH_O, _arguments(2)),
    _FAST: _descriptor("FAST", _FAST),
    _FAST_KEYWORDS: _descriptor("FAST_WITH_KEYWORDS", _FAST_KEYWORDS),
}


def _choose_builtin(callee: Any, count: int, oparg: int) -> Chosen:
    convention = convention_of(callee)
    if convention == METH_O and count != 1:
        return None
    if count == oparg or not RULES.plain_builtin_calls:
        if callee is len:
            return CALL_LEN
        if callee is isinstance and count == 2:
            return CALL_ISINSTANCE
    return _BUILTINS.get(convention, CALL_NON_PY_GENERAL)


def _choose_descriptor(frame: Frame, callee: Any, count: int, oparg: int) -> Chosen:
    convention = convention_of(callee)
    if count != {METH_NOARGS: 1, METH_O: 2}.get(convention, count):
        return None
    discarded = frame.units[frame.pc + SIZES[NUMBERS["CALL"]]] == NUMBERS["POP_TOP"]
    if callee is list.append and oparg == 1:
        if RULES.appends_to_exact_lists and type(frame.stack[-2]) is list:
            return CALL_LIST_APPEND
        if discarded and not RULES.appends_to_exact_lists:
            return CALL_LIST_APPEND
    return _DESCRIPTORS.get(convention, CALL_NON_PY_GENERAL)


@family.chooser
def choose(frame: Frame, callee: Any, self: Any, oparg: int) -> Chosen:
    count = _count(self, oparg)
    if type(callee) is BuiltinFunctionType:
        return _choose_builtin(callee, count, oparg)
    if type(callee) is FunctionType:
        return _choose_python(callee, count, bound=False)
    if type(callee) is MethodType:
        return _choose_python(callee.__func__, count, bound=True)
    if type(callee) is MethodDescriptorType:
        return _choose_descriptor(frame, callee, count, oparg)
    return _choose_class(callee, count, oparg) if is_class(callee) else CALL_NON_PY_GENERAL
