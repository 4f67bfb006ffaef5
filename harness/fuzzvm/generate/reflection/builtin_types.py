"""Finds the builtin types of the running Python, their members, and how each can be changed."""

import builtins
import collections
import functools
import itertools
import math
import operator
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fuzzvm.generate.catalogue.changes import WITHIN_THE_LIMIT, Sort
from fuzzvm.generate.catalogue.objects import Feature, base_feature
from fuzzvm.generate.catalogue.operations import Operation
from fuzzvm.generate.catalogue.templates import fill
from fuzzvm.generate.catalogue.values import CALLABLES, LITERALS
from fuzzvm.generate.reflection.sandbox import Sandbox

Samples = dict[str, tuple[str, ...]]

# These show what tiers may differ in (addresses, memory, the interpreter's state), or do I/O.
OFF_LIMITS = frozenset(
    """
    id hash dir locals globals vars super input print open breakpoint help exit quit copyright
    credits license compile exec eval __hash__ __sizeof__ __alloc__ __reduce__ __reduce_ex__
    __del__ __dir__ __weakref__ __module__ __globals__ __builtins__ is_ is_not
    """.split()  # noqa: SIM905
)
_TYPE_MODULES = builtins, types, collections, functools, itertools, operator
_ARGUMENTS = "[1000, 1.5]", '{"a": 1000}', '"a b"', "2", 'b"abcd"', "same", "int"
_ENDLESS = 200
_STORE = "try:\n    x.{0} = 1000\nexcept (AttributeError, TypeError):\n    pass\nr = x.{0}"
_SUBCLASSABLE, _HEAP_TYPE, _IMMUTABLE = 1 << 10, 1 << 9, 1 << 8
# Whether a generator's end shows as one or the other is up to the tier, as `sys.monitoring` says.
_UNFIT_EVENTS = "STOP_ITERATION", "RAISE", "NO_EVENTS", "C_RETURN", "C_RAISE"


def _public(owner: Any) -> Iterator[tuple[str, Any]]:
    prefix = "" if owner is builtins else f"{owner.__name__}."
    for name, value in sorted(vars(owner).items()):
        if name not in OFF_LIMITS and not name.startswith("_"):
            yield prefix + name, value


def _constructions() -> Iterator[tuple[str, str]]:
    """Yield each public type with argument lists that it may accept. One error stands for all."""
    for module in _TYPE_MODULES:
        for name, cls in _public(module):
            if isinstance(cls, type) and (cls is KeyError or not issubclass(cls, BaseException)):
                for count in 1, 2, 0:
                    for arguments in itertools.product(_ARGUMENTS, repeat=count):
                        yield name, ", ".join(arguments)


def find_samples() -> tuple[Samples, tuple[Feature, ...]]:
    """Return values of every builtin type that literals can make, and the types to extend."""
    found: Samples = {**LITERALS, **{each: (each,) for each in CALLABLES if each not in LITERALS}}
    found |= {f"the class {each}": (each,) for each in CALLABLES if each in LITERALS}
    sandbox, bases = Sandbox(), dict[object, Feature]()

    def consider(expression: str) -> type | None:
        with suppress(Exception):
            value = sandbox.value(expression)
            if _is_builtin(cls := type(value)) and _ends(value):
                found.setdefault(cls.__name__, (expression,))
                return cls
        return None

    for name, arguments in _constructions():
        cls = consider(f"{name}({arguments})")
        is_named = cls is sandbox.value(name) and cls not in (type, object)
        if cls and is_named and cls.__flags__ & _SUBCLASSABLE:
            bases.setdefault(_build_of(cls), base_feature(cls.__name__, name, arguments))
    for expressions in [*found.values()]:
        owner = f"({expressions[0]})"
        for name in _attribute_names(sandbox.value(owner)):
            consider(f"{owner}.{name}")
            consider(f"{owner}.{name}()")
    for expressions in [*found.values()]:
        for expression, way in itertools.product(expressions, ("iter", "reversed")):
            consider(f"{way}({expression})")
    return found, tuple(bases.values())


def _build_of(cls: type) -> object:
    """Return what a fast path can tell this type by, as a base. One type stands for each build."""
    if cls.__name__ in LITERALS:
        return cls
    hooks = [name in vars(cls) for name in ("__get__", "__call__", "__next__", "__getitem__")]
    is_kin = [base.__name__ for base in cls.__mro__[1:]], cls is types.ModuleType
    return repr((bool(cls.__dictoffset__), bool(cls.__itemsize__), hooks, is_kin))


def _is_builtin(cls: type) -> bool:
    return not cls.__flags__ & _HEAP_TYPE or bool(cls.__flags__ & _IMMUTABLE)


def _ends(value: Any) -> bool:
    if isinstance(value, types.CodeType | types.FrameType | types.CoroutineType):
        return False
    return not is_iterator(value) or len([*itertools.islice(value, _ENDLESS)]) < _ENDLESS


def is_iterator(value: object) -> bool:
    return hasattr(type(value), "__next__")


def can_subclass(value: object) -> bool:
    """Return whether a subclass of its type makes a copy of it when it is called on it."""
    with suppress(Exception):
        return bool(type("Copy", (type(value),), {})(value) == value) and not is_iterator(value)
    return False


def is_frozen(value: object) -> bool:
    """Return whether its type is a container of any objects, and can be hashed."""
    with suppress(Exception):
        filled = Sandbox().value("refilled")(value)
        return (
            hasattr(value, "__len__")
            and bool(type(value).__hash__)
            and "Fickle(" in repr([*filled.values()] if hasattr(filled, "keys") else [*filled])
        )
    return False


def _attribute_names(value: object) -> list[str]:
    return [name for name in dir(type(value)) if name not in OFF_LIMITS and name[0] != "_"]


def special_names(samples: Samples) -> set[str]:
    """Return the special methods of builtin types, and those that only classes define."""
    sandbox, kinds = Sandbox(), (types.WrapperDescriptorType, types.MethodDescriptorType)
    classes = {type(sandbox.value(each[0])) for each in samples.values()}
    names = {name for cls in classes for name, each in vars(cls).items() if type(each) in kinds}
    names |= {"__await__", "__aenter__", "__aexit__", "__matmul__", "__rmatmul__", "__missing__"}
    names |= {
        f"__i{name[3:]}" for name in names if name.startswith("__r") and f"__{name[3:]}" in names
    }
    return {name for name in names if name.startswith("__") and name not in OFF_LIMITS} | {
        "__hash__"
    }


def builtin_operations(samples: Samples) -> Iterator[tuple[Operation, str | None]]:
    """Yield a form for each builtin function, method and attribute, with the kind that has it."""
    for module in builtins, math, operator:
        for name, value in _public(module):
            if callable(value) and not (
                isinstance(value, type) and issubclass(value, BaseException)
            ):
                for arguments in "x", "x, y":
                    yield Operation("builtin function", f"{name}({arguments})"), None
    sandbox = Sandbox()
    for kind, (expression, *_) in samples.items():
        value = sandbox.value(expression)
        for name in _attribute_names(value) if type(value).__name__ == kind else ():
            if not callable(getattr(value, name, None)):
                yield Operation("builtin attribute", f"x.{name}"), kind
                if isinstance(getattr(type(value), name), types.MemberDescriptorType):
                    yield Operation("builtin attribute", _STORE.format(name)), kind
            elif kind in LITERALS:
                for arguments in "", "y", "y, z":
                    yield Operation("builtin method", f"x.{name}({arguments})"), kind


def find_writes(samples: Samples) -> dict[str, tuple[str, ...]]:
    """Return, by sort of place, the assignments and method calls that change such an object."""
    owners = {kind: samples[kind][0] for kind in ("list", "dict", "set")}
    owners |= {
        "property": "property(same)",
        Sort.FUNCTION: "lambda p, q=0, *, s=5: p",
        Sort.CLASS: 'type("Fresh", (Token,), {})',
    }
    found = {str(sort): [*_writes(expression)] for sort, expression in owners.items()}
    local, everywhere = _events()
    found[Sort.LOOP] = [f'monitor("{name}", $it)' for name in local]
    found[Sort.FUNCTION] += found[Sort.LOOP]
    found[Sort.INTERPRETER] = [f'monitor("{name}")' for name in everywhere]
    found[Sort.INTERPRETER] += [f'glance("{name}")' for name in local]
    found[Sort.INTERPRETER] += [f'glance("{name}")\nmonitor("{name}")' for name in local]
    found[Sort.NESTING] = [WITHIN_THE_LIMIT] * _has_room_to_recurse()
    return {str(sort): tuple(templates) for sort, templates in found.items()}


def _writes(expression: str) -> Iterator[str]:
    sandbox = Sandbox()
    cls = type(sandbox.value(expression))

    def first_to_work(templates: list[str], *, must_show: bool = False) -> list[str]:
        for template in templates:
            it = sandbox.names["it"] = sandbox.value(expression)
            before = repr(it), getattr(it, "fget", None)
            with suppress(Exception):
                sandbox.run([fill(template, it="it", other="(lambda _: 41)")])
                if not must_show or before != (repr(it), getattr(it, "fget", None)):
                    return [template]
        return []

    for name, member in sorted(vars(cls).items()):
        if name in OFF_LIMITS or name == "__dict__":
            continue
        if isinstance(member, types.GetSetDescriptorType | types.MemberDescriptorType):
            values = "(41,)", '{"s": 41}', '"b"'
            yield from first_to_work([f"$it.{name} = {each}" for each in values])
        elif callable(member) and cls not in (type, types.FunctionType):
            arguments = "", "[41]", "41", "1000", '"a"', "0, 41", '{"a": 41}', "$other"
            yield from first_to_work([f"$it.{name}({each})" for each in arguments], must_show=True)


def _events() -> tuple[list[str], list[str]]:
    """Return the names of the events that one function can be monitored for, and of all."""
    monitoring = vars(sys).get("monitoring")
    names = (
        [name for name in vars(monitoring.events) if name not in _UNFIT_EVENTS]
        if monitoring
        else []
    )
    local = []
    for name in names:
        sandbox = Sandbox()
        with suppress(ValueError):
            sandbox.run([f'monitor("{name}", same)'])
            local.append(name)
        sandbox.run(["sys.monitoring.free_tool_id(2)"])
    return local, names


def _has_room_to_recurse() -> bool:
    """Return whether calls that go through C can nest as deeply as the recursion limit says."""

    class Deep:
        def __init__(self, levels: int) -> None:
            self.inner = levels and functools.partial(Deep, levels=levels - 1)()

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(400)
    try:
        return bool(Deep(300))
    except RecursionError:
        return False
    finally:
        sys.setrecursionlimit(limit)
