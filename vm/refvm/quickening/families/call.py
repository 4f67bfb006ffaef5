"""CALL: the family, and calls to Python functions and to classes."""

from functools import partial
from operator import is_
from types import FunctionType, MethodType
from typing import Any

from ...dialects.current import RULES
from ...host.functions import version_of
from ...host.layout import (
    allocator_of,
    assign_type_version,
    constructor_of,
    type_version_of,
    vectorcall_of,
)
from ...host.memory import c_address
from ...host.slots import IMMUTABLE_TYPE, INLINE_VALUES, flags_of, is_class
from ...host.stubs import CO_OPTIMIZED
from ...interpreter.definitions import handler
from ...interpreter.frame import NULL, Frame, Signal
from ...interpreter.instructions.calls import CALL
from ...interpreter.lookup import find_in_mro
from .. import inlining
from ..arguments import bind_stacked, is_simple, takes_exactly
from ..definitions import Chosen, Decline, Family, Guard, exactly, guard, mirror, when
from .shared import NO_FUNCTION_VERSION, NO_TYPE_VERSION, below_recursion_limit, valid_version

family = Family(
    "CALL",
    {"callee": "stack[-oparg - 2]", "self": "stack[-oparg - 1]"},
    cache=("version", "initializer"),
)
_ABSTRACT = 1 << 20
_GENERIC_ALLOC = c_address("PyType_GenericAlloc")
WRONG_COUNT = Decline("the call does not have exactly as many arguments as the callee takes")


def count_of(self: Any, oparg: int) -> int:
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
    return callee.__code__.co_argcount == count_of(self, oparg)


def enter_function(
    frame: Frame, stack: list[Any], count: int, names: tuple[str, ...]
) -> Frame | None:
    """Pop a call whose last arguments have `names` and make its frame; or None, popping nothing."""
    if not frame.code.machine.tier.inlines:
        return None
    function, *arguments = stack[-count - 2 :]
    if arguments[0] is NULL and type(function) is MethodType:
        arguments[0] = function.__self__
        function = function.__func__
    elif arguments[0] is NULL:
        del arguments[0]
    if not (code := inlining.inlinable(frame, function)):
        return None
    if (values := bind_stacked(function, arguments, names)) is None:
        return None
    del stack[-count - 2 :]
    return inlining.enter(frame, function, code, values, inlining.CALL)


@handler
def call_python(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    return enter_function(frame, stack, oparg, ()) or CALL.handler(frame, stack, oparg)


FUNCTION = [exactly("callee", FunctionType), same_function_version]
_DEPTH = when(RULES.general_calls_check_depth, below_recursion_limit)
METHOD = [no_self, exactly("callee", MethodType), same_method_version]
CALL_PY_EXACT_ARGS = family.add(
    "CALL_PY_EXACT_ARGS", [*FUNCTION, arguments_are_exact, below_recursion_limit], call_python
)
CALL_PY_GENERAL = family.add("CALL_PY_GENERAL", [*FUNCTION, *_DEPTH], call_python)
CALL_BOUND_METHOD_EXACT_ARGS = family.add(
    "CALL_BOUND_METHOD_EXACT_ARGS", [*METHOD, below_recursion_limit], call_python
)
CALL_BOUND_METHOD_GENERAL = family.add("CALL_BOUND_METHOD_GENERAL", [*METHOD, *_DEPTH], call_python)


def _unpack_method(stack: list[Any], oparg: int, missed: str, guard: str) -> None:
    """CPython tests some guards only after it has split a bound method, and a miss leaves it so.

    The call is the same either way, but the site may now specialize for the plain function.
    """
    if missed == CALL_BOUND_METHOD_EXACT_ARGS.name:
        late = guard in (same_method_version.name, below_recursion_limit.name)
    else:
        late = missed == CALL_BOUND_METHOD_GENERAL.name and guard == below_recursion_limit.name
        late &= RULES.splits_methods_early
    if late:
        method = stack[-oparg - 2]
        stack[-oparg - 2], stack[-oparg - 1] = method.__func__, method.__self__


family.after_miss = _unpack_method


def python_version(function: Any) -> int:
    """The version to cache for a call to `function`, or zero if that is not specialized."""
    optimized = type(function) is FunctionType and function.__code__.co_flags & CO_OPTIMIZED
    return valid_version(function) if optimized else 0


def decline_python(function: Any) -> Decline:
    """Say why `python_version` is zero."""
    if type(function) is not FunctionType:
        return Decline("the method is not made from a function written in Python")
    if not function.__code__.co_flags & CO_OPTIMIZED:
        return Decline("the function's code is that of a module or a class")
    return NO_FUNCTION_VERSION


def choose_python(function: Any, count: int, *, bound: bool) -> Chosen:
    if not (version := python_version(function)):
        return decline_python(function)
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


def constructs_plainly(cls: type) -> bool:
    """Whether calling `cls` comes down to allocating an object and running `__init__`."""
    return (
        find_in_mro(type(cls), "__call__") is vars(type)["__call__"]
        and find_in_mro(cls, "__new__") is vars(object)["__new__"]
        and not flags_of(cls) & _ABSTRACT
    )


@guard
def construction_is_plain(callee: type, initializer: int) -> bool:
    return constructs_plainly(callee) and id(find_in_mro(callee, "__init__")) == initializer


def enter_class(frame: Frame, stack: list[Any], count: int, names: tuple[str, ...]) -> Frame | None:
    """Like `enter_function`, for the `__init__` of a class. The new instance stays on the stack."""
    cls, self, *arguments = stack[-count - 2 :]
    function = find_in_mro(cls, "__init__")
    code = inlining.inlinable(frame, function)
    if not (code and code.original.co_argcount and self is NULL):
        return None
    if (values := bind_stacked(function, [cls, *arguments], names)) is None:
        return None
    values[0] = object.__new__(cls)
    stack[-count - 2 :] = values[:1]
    return inlining.enter(frame, function, code, values, inlining.INITIALIZER)


@handler
def enter_initializer(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    return enter_class(frame, stack, oparg, ()) or CALL.handler(frame, stack, oparg)


@mirror
def class_has_vectorcall(callee: Any) -> bool:
    return is_class(callee) and vectorcall_of(callee) != 0


@mirror
def callee_is_not_python(callee: Any) -> bool:
    return type(callee) is not FunctionType and type(callee) is not MethodType


def callee_is(builtin: Any) -> Guard:
    test = partial(is_, builtin)
    return Guard(f"callee_is_{builtin.__name__}", test, ("callee",), mirror=True, audit=test)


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
    id(cls): family.add(f"CALL_{cls.__name__.upper()}_1", [no_self, callee_is(cls)], CALL)
    for cls in (type, str, tuple)
}


def choose_class(cls: type, count: int, oparg: int) -> Chosen:
    if flags_of(cls) & IMMUTABLE_TYPE:
        if count == oparg == 1 and id(cls) in _ONE_ARGUMENT:
            return _ONE_ARGUMENT[id(cls)]
        if vectorcall_of(cls):
            return CALL_BUILTIN_CLASS
        if RULES.calls_any_builtin_class:
            return CALL_NON_PY_GENERAL
        return Decline("the builtin class has no vectorcall", inherent=True)
    if type(cls) is not type or constructor_of(cls) != constructor_of(object):
        return CALL_NON_PY_GENERAL
    # The class gets its version from the lookup of `__init__`, if CPython comes that far.
    looks_up = flags_of(cls) & INLINE_VALUES or not RULES.exact_initializers
    version = assign_type_version(cls) if looks_up else type_version_of(cls)
    found = find_in_mro(cls, "__init__")
    if not version:
        return NO_TYPE_VERSION
    simple = type(found) is FunctionType and is_simple(found.__code__)
    if not simple or allocator_of(cls) != _GENERIC_ALLOC:
        return CALL_NON_PY_GENERAL
    if RULES.exact_initializers:
        if not flags_of(cls) & INLINE_VALUES:
            return CALL_NON_PY_GENERAL
        if found.__code__.co_argcount != count + 1:
            return WRONG_COUNT
    return CALL_ALLOC_AND_ENTER_INIT.caching(version=version, initializer=id(found))
