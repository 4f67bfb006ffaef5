"""Names the objects that the VM's executors rest on, so that another program can change them.

Only what the program itself has made gets a name. A change to anything else would outlast it.
"""

import builtins
import sys
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from types import FunctionType, GetSetDescriptorType, MethodType, ModuleType
from typing import Any

globals()["__builtins__"] = dict(vars(builtins))  # programs may replace any of them

_DEPTH = 3
_WRAPPERS = property, classmethod, staticmethod
# These read a class without asking its metaclass, which is the program's.
_members, _mro, _bases = (vars(type)[name].__get__ for name in ("__dict__", "__mro__", "__bases__"))


def describe(
    subjects: Iterable[tuple[Any, str | None]], names: Collection[str], namespace: dict[str, Any]
) -> tuple[tuple[str, str, str], ...]:
    """Each assumption as a sort, an expression over the program's globals, and a key or ""."""
    paths = _paths(namespace)
    found: set[tuple[str, str, str]] = set()
    for subject, key in subjects:
        if key is not None:
            if subject is namespace or subject is vars(builtins):  # a global shadows a builtin
                found.add(("entry", "globals()", key))
            elif id(subject) in paths:
                found.add(("entry", paths[id(subject)][0], key))
            continue
        for each in _with_its_classes(subject):
            if id(each) in paths:
                path, value = paths[id(each)]
                if sort := _sort(value):
                    keys = _keys(value, names) if sort in ("class", "instance") else [""]
                    found.update((sort, path, key) for key in keys)
    return tuple(sorted(found))


def _is_class(value: Any) -> bool:
    return issubclass(type(value), type)


def _is_own(cls: type) -> bool:
    module = _members(cls).get("__module__")
    return type(module) is str and module == "__main__"


def _sort(value: Any) -> str | None:
    if _is_class(value):
        return "class"
    if type(value) is FunctionType:
        return "function"
    if issubclass(type(value), _WRAPPERS):
        return "wrapper"
    return "instance" if _is_own(type(value)) or type(value) is ModuleType else None


def _with_its_classes(subject: Any) -> Iterator[Any]:
    yield subject
    yield from _mro(type(subject)) or ()
    if _is_class(subject):
        yield from _mro(subject) or ()


def _keys(value: Any, names: Collection[str]) -> list[str]:
    """The attributes that a trace looks up, or may use unnamed, on this class or instance."""
    mro = _mro(value if _is_class(value) else type(value)) or ()
    defined = {
        name
        for cls in filter(_is_own, mro)
        for name, member in _members(cls).items()
        if type(name) is str and (name in names or type(member) is FunctionType)
    }
    plain = [name for name in names if name.isidentifier() and name.islower()]
    return sorted(defined) or sorted(plain, key=lambda name: (len(name), name))[:1] or [""]


def _paths(namespace: dict[str, Any]) -> dict[int, tuple[str, Any]]:
    """By id, the shortest expression for each object of the program's, and the object.

    Traces know a function by its code, so that stands for the function.
    """
    shared = {id(module) for module in sys.modules.values()} | {id(vars(builtins))}
    paths: dict[int, tuple[str, Any]] = {}
    pending = deque((1, name, value) for name, value in namespace.items() if type(name) is str)
    while pending:
        depth, path, value = pending.popleft()
        if id(value) in paths or id(value) in shared or (_is_class(value) and not _is_own(value)):
            continue
        if type(value) is FunctionType:
            if value.__globals__ is not namespace:
                continue
            paths.setdefault(id(value.__code__), (path, value))
        paths[id(value)] = path, value
        if depth < _DEPTH:
            pending += [(depth + 1, form.format(path), part) for form, part in _parts(value)]
    return paths


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    """What is one step from `value`, with a format for that step."""
    cls = type(value)
    yield "type({})", cls
    if _is_class(value):
        yield from ((f"{{}}.__bases__[{n}]", base) for n, base in enumerate(_bases(value)))
        for name, member in _members(value).items():
            if (
                type(name) is str
                and name.isidentifier()
                and type(member) is not GetSetDescriptorType
            ):
                yield f"vars({{}})[{name!r}]", member
    elif cls is ModuleType:
        yield "vars({})", vars(value)
    elif cls is property:
        yield "{}.fget", value.fget
    elif cls is MethodType or cls is classmethod or cls is staticmethod:  # `in` asks a metaclass
        yield "{}.__func__", value.__func__
    elif cls is list or cls is tuple:
        yield from ((f"{{}}[{n}]", item) for n, item in enumerate(value[:2]))
