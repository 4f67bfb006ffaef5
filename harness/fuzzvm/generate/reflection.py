"""What the target offers, found by trying: its types, their methods, and the hooks of operations.

Each answer depends on the target alone, so caching it cannot change what a seed grows into. For
that each is found in a sandbox of its own: a form may assign to the values that it is tried on.
"""

import builtins
import collections
import functools
import itertools
import math
import operator
import types
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from fuzzvm.generate.inspection import is_builtin
from fuzzvm.generate.printing import arity
from fuzzvm.generate.sandbox import Failed, Sandbox, Unfit, call
from fuzzvm.generate.tree import Node, node
from fuzzvm.generate.values import LITERALS

# These show what tiers may differ in (addresses, memory, the interpreter's state), or do I/O.
_OFF_LIMITS = frozenset(
    """
    id hash dir locals globals super input print open breakpoint help exit quit copyright credits
    license compile exec eval __import__ __lazy_import__ __build_class__ __loader__ __hash__
    __sizeof__ __alloc__ __reduce__ __reduce_ex__ __subclasses__ __weakref__ __flags__ __dir__
    __module__ __globals__ __builtins__ __traceback__ is_ is_not
    """.split()  # noqa: SIM905
)
_TYPE_MODULES = builtins, types, collections, functools, itertools, operator
_FUNCTION_MODULES = builtins, math, operator
_SAMPLES_OF_A_TYPE = 3
_ENDLESS = 200
_SUBCLASSABLE = 1 << 10
_ARGUMENT_TYPES = list, dict, str, int, bytes, tuple, types.FunctionType, type


class Hook(NamedTuple):
    """A member of an object that an operation uses."""

    name: str
    arguments: int | None
    """Besides the object. None for an attribute that is only read or written."""


def _public(module: types.ModuleType) -> Iterator[tuple[str, Any]]:
    prefix = "" if module is builtins else f"{module.__name__}."
    for name, value in sorted(vars(module).items()):
        if name not in _OFF_LIMITS and name[0] != "_":
            yield prefix + name, value


@cache
def samples() -> dict[type, list[Node]]:
    """Expressions for values of every builtin type that can be made from the literals."""
    found: dict[Any, list[Node]] = {cls: [*map(Node, texts)] for cls, texts in LITERALS.items()}
    sandbox = Sandbox()

    def consider(expression: Node) -> None:
        with suppress(Failed, Unfit):
            value = sandbox.value(expression)
            cls = type(value)
            if cls in LITERALS or not is_builtin(cls) or not _is_harmless(value):
                return
            if len(found.setdefault(cls, [])) < _SAMPLES_OF_A_TYPE:
                found[cls].append(expression)

    plain = [found[cls][0] for cls in _ARGUMENT_TYPES]
    for module in _TYPE_MODULES:
        for name, cls in _public(module):
            if isinstance(cls, type) and cls not in LITERALS:
                most = 1 if issubclass(cls, BaseException) else 2
                for count in (*range(1, most + 1), 0):
                    for arguments in itertools.product(plain, repeat=count):
                        if len(found.get(cls, ())) < _SAMPLES_OF_A_TYPE:
                            consider(node(f"{name}(...)", *arguments))
    for cls, expressions in [*found.items()]:
        if BaseException not in cls.__mro__:
            for name in attribute_names(cls):
                if name[0] != "_" or cls is int:
                    consider(node(f"x.{name}", expressions[0]))
                    consider(node(f"x.{name}()", expressions[0]))
    for owner in "str", "dict":
        for name in attribute_names(vars(builtins)[owner]):
            consider(Node(f"{owner}.{name}"))
    for expressions in [*found.values()]:
        for expression, form in itertools.product(expressions[:8], ("iter(x)", "reversed(x)")):
            consider(node(form, expression))
    return found


def type_names() -> list[str]:
    return sorted(cls.__name__ for cls in samples())


def _is_harmless(value: Any) -> bool:
    """It ends if it is an iterator, and `except Exception` catches it if it is an error."""
    if isinstance(value, BaseException):
        return isinstance(value, Exception) and not isinstance(value, _FATAL_ERRORS)
    if hasattr(value, "__next__"):
        return len(call(list, itertools.islice(value, _ENDLESS))) < _ENDLESS
    return True


_FATAL_ERRORS = MemoryError, RecursionError, Warning, SystemError


@cache
def other_types() -> list[list[type]]:
    """Those without literals, in groups that are drawn equally often. Errors are one group."""
    others = [cls for cls in samples() if cls not in LITERALS]
    errors = [cls for cls in others if issubclass(cls, BaseException)]
    return [*[errors] * 3, *([cls] for cls in others if cls not in errors)]


@cache
def can_subclass(cls: type) -> bool:
    return bool(cls.__flags__ & _SUBCLASSABLE) and cls is not type and cls in samples()


@cache
def bases_with(name: str) -> list[type]:
    """The types in which a subclass can replace this special method."""
    return [cls for cls in samples() if can_subclass(cls) and name in vars(cls)]


@cache
def spelling(cls: type) -> Node:
    """An expression for the builtin type `cls`."""
    named = (name for module in _TYPE_MODULES for name, value in _public(module) if value is cls)
    name = next(named, None)
    return Node(name) if name else node("type(x)", samples().get(cls, samples()[object])[0])


@cache
def attribute_names(cls: type) -> list[str]:
    names = [name for name in dir(cls) if name[0] != "_" or name.endswith("__")]
    return [name for name in names if name not in _OFF_LIMITS and "offset__" not in name]


@cache
def own_attribute_names(cls: type) -> list[str]:
    """Those that not every object has, and the ordinary ones twice."""
    names = [name for name in attribute_names(cls) if name in vars(cls) or name not in vars(object)]
    return [name for name in names if name[0] != "_"] * 2 + names or attribute_names(cls)


@cache
def data_descriptors(cls: type) -> list[str]:
    """The attributes that `cls` implements in C, some of which can be assigned."""
    kinds = types.GetSetDescriptorType, types.MemberDescriptorType
    names = [n for base in cls.__mro__ for n, each in vars(base).items() if type(each) in kinds]
    return sorted({*names} - _OFF_LIMITS)


@cache
def function_names() -> list[str]:
    """Builtin functions and types. Those of the builtins module are there four times."""
    return [
        name
        for module in (*[builtins] * 3, *_FUNCTION_MODULES)
        for name, value in _public(module)
        if callable(value) and not (isinstance(value, type) and issubclass(value, BaseException))
    ]


@cache
def special_names() -> list[str]:
    """The special methods of builtin types, and those that only classes define."""
    kinds = types.WrapperDescriptorType, types.MethodDescriptorType
    names = {n for cls in samples() for n, each in vars(cls).items() if type(each) in kinds}
    names |= {"__getattr__", "__missing__", "__await__", "__aiter__", "__anext__", "__aenter__"}
    names |= {"__aexit__", "__matmul__", "__iadd__", "__isub__", "__itruediv__", "__hash__"}
    unfit = _OFF_LIMITS - {"__hash__"} | {"__del__"}  # the collector decides when that one runs
    return sorted(name for name in names - unfit if name.startswith("__"))


def _is_accepted(sandbox: Sandbox, form: str, operands: list[Node]) -> bool:
    """An error about a value, rather than its type, leaves hope for other values."""
    try:
        sandbox.try_out(form, operands)
    except Failed as failure:
        return not isinstance(failure.args[0], TypeError | AttributeError)
    except Unfit:
        return False
    return True


def _partner_lists(form: str, first: type) -> Iterator[tuple[type, ...]]:
    """For three operands, the last two are of one type or the last is like the first."""
    count = arity(form) - 1
    candidates = [*dict.fromkeys([first, *LITERALS])]
    if count < 2:
        return itertools.product(candidates, repeat=count)
    return iter(dict.fromkeys((c, last) for c in candidates for last in (c, first, int)))


@cache
def partners(form: str, cls: type) -> list[tuple[type, ...]]:
    """The types of the other operands with which `form` takes a `cls` as its `x`."""
    known, sandbox = samples(), Sandbox()
    if cls not in known:
        return []
    return [
        others
        for others in _partner_lists(form, cls)
        if _is_accepted(sandbox, form, [known[each][0] for each in (cls, *others)])
    ]


@cache
def hooks(form: str) -> list[Hook]:
    """What `form` asks of its `x`, as an object with every special method records it.

    It is tried again without what was asked first, to find what the operation falls back on.
    """
    asked: dict[Hook, None] = {}
    names = {*special_names()} - {"__getattribute__", "__init__", "__setattr__", "__delattr__"}
    sandbox = Sandbox()
    for _ in range(3):
        before = len(asked)
        sandbox.names["recorder"] = _recorder(names, asked)
        for partner in "0", "type(recorder)", "[1, 2]", '{"a": 1}':
            _is_accepted(sandbox, form, [Node("recorder"), *[Node(partner)] * (arity(form) - 1)])
        if len(asked) == before:
            break
        names.discard([*asked][before].name)
    called = {hook.name for hook in asked if hook.arguments is not None}
    return [hook for hook in asked if hook.arguments is not None or hook.name not in called]


def _recorder(names: set[str], asked: dict[Hook, None]) -> object:
    endings = {"__next__": StopIteration, "__anext__": StopAsyncIteration, "__getitem__": KeyError}

    def method(name: str) -> Any:
        def record(self: object, /, *arguments: object, **options: object) -> object:
            asked[Hook(name, len(arguments) + len(options))] = None
            if name in endings:
                raise endings[name]
            return self

        return record

    def attribute(self: object, *_: object) -> Any:
        asked[Hook("a", None)] = None
        return method("a").__get__(self)

    members = {name: method(name) for name in names - {"__getattr__"}}
    members |= {"a": property(attribute, attribute, attribute), "__module__": "__main__"}
    return type("Recorder", (type("Base", (), members),), {"__module__": "__main__"})()


@cache
def answers(form: str, hook: Hook) -> list[type]:
    """The types that `form` accepts from `hook`, or none if it takes anything."""
    accepted, sandbox = [], Sandbox()
    for cls in LITERALS if hook.name != "a" else ():
        answer = samples()[cls][0]
        members = {hook.name: lambda *_, answer=answer, **__: sandbox.value(answer)}
        sandbox.names["probe"] = type("Probe", (), {**members, "__module__": "__main__"})()
        endless = hook.name in ("__getitem__", "__next__")
        others = [samples()[int][0]] * (arity(form) - 1)
        if endless or _is_accepted(sandbox, form, [Node("probe"), *others]):
            accepted.append(cls)
    return [] if len(accepted) > len(LITERALS) // 2 else accepted
