"""Binds a call's arguments to parameters, for frames that no stub sets up."""

from types import CodeType, FunctionType
from typing import Any

from ..host.stubs import CO_OPTIMIZED, CO_VARARGS, CO_VARKEYWORDS
from ..interpreter.frame import NULL


def is_simple(code: CodeType) -> bool:
    """Whether `code` is a function's, and takes only positional parameters."""
    flags = code.co_flags & (CO_OPTIMIZED | CO_VARARGS | CO_VARKEYWORDS)
    return flags == CO_OPTIMIZED and not code.co_kwonlyargcount


def takes_exactly(function: FunctionType, count: int) -> bool:
    return is_simple(function.__code__) and function.__code__.co_argcount == count


def bind_stacked(
    function: FunctionType, arguments: list[Any], names: tuple[str, ...]
) -> list[Any] | None:
    """`bind_arguments` for a call as the stack has it, where the last arguments have `names`."""
    split = len(arguments) - len(names)
    keywords = dict(zip(names, arguments[split:], strict=True)) if names else {}
    return bind_arguments(function, arguments[:split], keywords)


def bind_arguments(
    function: FunctionType, arguments: list[Any], keywords: dict[str, Any]
) -> list[Any] | None:
    """The parameters' values, in order. None if the call is wrong, for the stub to say how."""
    code = function.__code__
    positional = code.co_argcount
    if len(arguments) == positional and not keywords and is_simple(code):
        return arguments
    if len(arguments) > positional and not code.co_flags & CO_VARARGS:
        return None
    names = code.co_varnames[: positional + code.co_kwonlyargcount]
    values = arguments[:positional]
    values += [NULL] * (len(names) - len(values))

    surplus = {}
    for name, value in keywords.items():
        if type(name) is not str:
            return None
        if name not in names[code.co_posonlyargcount :]:
            surplus[name] = value
        elif values[names.index(name)] is NULL:
            values[names.index(name)] = value
        else:
            return None
    if surplus and not code.co_flags & CO_VARKEYWORDS:
        return None

    defaults = tuple.__getitem__(function.__defaults__ or (), slice(None))
    for index, name in enumerate(names):
        if values[index] is not NULL:
            continue
        if index >= positional:
            values[index] = dict.get(function.__kwdefaults__ or {}, name, NULL)
        elif positional - index <= len(defaults):
            values[index] = defaults[index - positional]
        if values[index] is NULL:
            return None

    if code.co_flags & CO_VARARGS:
        values.append(tuple(arguments[positional:]))
    if code.co_flags & CO_VARKEYWORDS:
        values.append(surplus)
    return values
