"""Builtins that the program must not call unseen.

Some take code and would run it natively, some look at the calling frame, and some observe what no
VM can match. Each gets a replacement, which takes the frame, the builtin and its arguments.
"""

import __future__

import builtins
import typing
from collections.abc import Callable
from functools import partial
from types import CodeType, FunctionType, coroutine
from typing import Any

from ..host.hiding import VISIBLE
from ..host.slots import clear_type_cache, is_class
from .disguises import REPLACEMENTS
from .frame import Frame
from .ghosts import call_in_ghost, makes_cells_late
from .lookup import DISGUISES, store_attribute

type Intercept = Callable[..., Any]

# By the id of the builtin: looking a callable up must not run its `__hash__`.
INTERCEPTS: dict[int, Intercept] = {}
DISGUISES |= REPLACEMENTS

_NOTHING = compile("None", "<string>", "eval")
_FUTURE_FLAGS = sum({getattr(__future__, n).compiler_flag for n in __future__.all_feature_names})
_FUTURE_FLAGS &= ~__future__.nested_scopes.compiler_flag


def _intercepts(*functions: object) -> Callable[[Intercept], Intercept]:
    def register(intercept: Intercept) -> Intercept:
        INTERCEPTS.update(dict.fromkeys(map(id, functions), intercept))
        return intercept

    return register


@_intercepts(locals, vars, dir, super, globals)
def _from_frame(frame: Frame, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
    if args and builtin is not exec and builtin is not eval:
        return builtin(*args, **keywords)
    if frame.caller is not None or VISIBLE or makes_cells_late(frame.code):
        return call_in_ghost(frame, partial(builtin, *args, **keywords))
    return builtin(*args, **keywords)


_NAMED_AFTER_CALLER = [
    *[getattr(typing, name) for name in ("TypeVar", "TypeVarTuple", "ParamSpec", "TypeAliasType")],
    *[value for name, value in vars(builtins).items() if name == "sentinel"],
]


@_intercepts(*_NAMED_AFTER_CALLER)
def _from_module(frame: Frame, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
    # These take their `__module__` from the running function, even if that is hidden.
    return call_in_ghost(frame, partial(builtin, *args, **keywords))


@_intercepts(compile)
def _compile(frame: Frame, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
    # The builtin would inherit the future statements of the VM's frame.
    inherited = frame.code.original.co_flags & _FUTURE_FLAGS
    if inherited and len(args) <= 4 and not keywords.get("dont_inherit"):
        if len(args) == 4:
            return builtin(*args[:3], args[3] | inherited, **keywords)
        keywords["flags"] = keywords.get("flags", 0) | inherited
    return builtin(*args, **keywords)


@_intercepts(exec, eval)
def _evaluate(frame: Frame, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
    source: Any = args[0] if args else None
    if type(source) is not CodeType:
        if not issubclass(type(source), str):
            try:
                source = bytes(memoryview(source))
            except TypeError:
                source = None
        if source is None or keywords.get("closure") is not None:
            return builtin(*args, **keywords)  # To be refused in CPython's own words.
        if builtin is eval:
            source = source.lstrip(b" \t") if type(source) is bytes else source.lstrip(" \t")
        if len(args) > 1 and (type(args[1]) is not dict or len(args) > 2):
            builtin(_NOTHING, *args[1:], **keywords)  # Bad namespaces come before bad syntax.
        source = _compile(frame, compile, source, "<string>", builtin.__name__)
    stub = frame.code.machine.stub_for(source)
    if len(args) > 1 and type(args[1]) is dict and "__builtins__" in args[1]:
        return builtin(stub, *args[1:], **keywords)
    return _from_frame(frame, builtin, stub, *args[1:], **keywords)


@_intercepts(FunctionType)
def _new_function(frame: Frame, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
    stub_for = frame.code.machine.stub_for
    if args and type(args[0]) is CodeType:
        args = (stub_for(args[0]), *args[1:])
    elif type(keywords.get("code")) is CodeType:
        keywords["code"] = stub_for(keywords["code"])
    return builtin(*args, **keywords)


def assign(frame: Frame, owner: Any, name: str, value: Any) -> None:
    """`owner.name = value`, where a function gets a stub in place of new code."""
    if type(owner) is FunctionType and type(value) is CodeType and name == "__code__":
        value = frame.code.machine.stub_for(value)
    store_attribute(owner, name, value)


@_intercepts(coroutine)
def _coroutine(frame: Frame, decorator: Any, /, *args: Any, **keywords: Any) -> Any:
    # It gives a generator function a copy of its code, and a copy of a stub would run the original.
    stub = args[0].__code__ if args and type(args[0]) is FunctionType else None
    result = decorator(*args, **keywords)
    if stub and (copy := args[0].__code__) is not stub:
        original = DISGUISES["__code__"](args[0], stub)
        if original is not stub:
            flags = original.co_flags | (copy.co_flags & ~stub.co_flags)
            assign(frame, args[0], "__code__", original.replace(co_flags=flags))
    return result


@_intercepts(setattr, delattr)
def _change_attribute(frame: Frame, builtin: Any, /, *args: Any, **keywords: Any) -> None:
    if builtin is setattr and len(args) == 3 and type(args[1]) is str and not keywords:
        assign(frame, *args)
        return
    builtin(*args, **keywords)
    if is_class(args[0]):
        clear_type_cache()


@_intercepts(getattr)
def _getattr(frame: Frame, builtin: Any, /, *args: Any, **keywords: Any) -> Any:
    value = builtin(*args, **keywords)
    if type(args[1]) is str and args[1] in DISGUISES:
        return DISGUISES[args[1]](args[0], value)
    return value
