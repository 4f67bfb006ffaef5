"""Helpers for writing inputs in one line. This file is run natively and in the VM, not imported."""

# ruff: noqa: F401  The inputs use these modules.
import abc
import builtins
import collections
import enum
import functools
import math
import operator
import re
import sys
import time
import types
from types import ModuleType
from typing import Any

frozendict = getattr(builtins, "frozendict", dict)
# Whoever runs this file may set a limit that is sooner reached.
recursion_limit = 120


def cls(*bases: type, meta: Any = type, **members: Any) -> Any:
    return meta("C", bases, members)


def having(owner: Any, **attributes: Any) -> Any:
    for name, value in attributes.items():
        setattr(owner, name, value)
    return owner


def with_dict(owner: Any, namespace: Any = None) -> Any:
    if namespace is None:
        vars(owner)
    else:
        owner.__dict__ = namespace
    return owner


def without_x(owner: Any) -> Any:
    del owner.x
    return owner


def sibling(owner: Any) -> Any:
    return type(owner)()


def crowded(owner: Any) -> Any:
    return having(owner, **{f"a{i}": i for i in range(40)})


def module(base: Any = ModuleType, **attributes: Any) -> Any:
    return having(base("m"), **attributes)


def versionless(function: Any) -> Any:
    function.__code__ = function.__code__
    return function


def worn_out(owner: Any) -> Any:
    """Change the owner's class until it gets no more versions."""
    change = functools.partial(setattr, type(owner), "y", 1)
    look = functools.partial(getattr, owner, "y")
    collections.deque(map(operator.call, [change, look] * 1001), 0)
    return owner


def lazily(owner: Any) -> Any:
    """Give a module a lazy import as its `x`, on a build that has those."""
    if hasattr(types, "LazyImportType"):
        exec("lazy import sys as x", vars(owner))
    return owner


def lineage(x: Any, **members: Any) -> Any:
    """The operands of a `super()` that finds `x`."""
    derived = cls(cls(x=x), **members)
    return builtins.super, derived, derived()


def reader(namespace: Any, base: Any = None) -> Any:
    """A function that runs code with these globals and builtins, then the two of them."""
    if base is not None:
        namespace["__builtins__"] = base
    return lambda code: types.FunctionType(code, namespace)(), namespace, base


def split(**names: Any) -> Any:
    return vars(having(cls()(), __builtins__={}, **names))


def pair(x: Any, y: Any) -> Any:
    return y


def identity(x: Any, y: Any = 0) -> Any:
    return x


def descend(action: Any) -> None:
    try:
        descend(action)
    except RecursionError:
        action()


def near_the_limit(action: Any) -> None:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(recursion_limit)
    try:
        descend(action)
    finally:
        sys.setrecursionlimit(limit)


def generator() -> Any:
    yield 1
    yield 2


def spent(iterator: Any) -> Any:
    list(iterator)
    return iterator


@types.coroutine
def pause() -> Any:
    yield


async def coroutine() -> None:
    await pause()


async def stream() -> Any:
    yield 1
    await pause()


def drive(runner: Any, value: Any = None) -> None:
    runner.send(None)
    for _ in range(4):
        runner.send(value)
