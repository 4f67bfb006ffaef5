"""Tells what a program has altered since the last look, however it went about that.

It looks only at what an optimizer may rest on, and runs none of the program's code.
"""

import builtins
import sys
from collections.abc import Iterator
from itertools import islice
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any

globals()["__builtins__"] = dict(vars(builtins))  # programs may replace any of them

_DEPTH = 4
_ITEMS = 8
# These read a class without asking its metaclass, which is the program's.
_members, _mro, _bases = (vars(type)[name].__get__ for name in ("__dict__", "__mro__", "__bases__"))
_namespace = vars(ModuleType)["__dict__"].__get__


class Heap:
    def __init__(self) -> None:
        self.has_custom_mro = self.has_private_builtins = False
        self._states: dict[int, tuple[Any, dict[str, Any]]] = {}  # by id, with the object
        self._depths: dict[int, int] = {}  # by id, how far this look has gone on from each object
        self._names: dict[str, set[str]] = {"namespace": set(), "module": set()}

    def mark_hot(self, frame: FrameType) -> None:
        """Record that this frame's code is hot.

        An entry of a namespace matters only if hot code names it. Code at the top of a module looks
        its globals up each time.
        """
        self._names["module"].update(frame.f_code.co_names)
        if frame.f_code.co_name != "<module>":
            self._names["namespace"].update(frame.f_code.co_names)

    def changes(self, frame: FrameType | None) -> set[str]:
        """Return what has changed in the objects seen so far, and add those `frame` reaches."""
        found: set[str] = set()
        for key, (value, before) in [*self._states.items()]:
            now = self._state(value)
            self._states[key] = value, now
            found.update(kind for kind in now if self._differs(kind, before[kind], now[kind]))
        if frame:
            self._depths.clear()
            self._follow(frame.f_globals)
            self._reach(frame.f_globals, 1)
            self._follow(frame.f_builtins)
            for root in (*frame.f_globals.values(), *frame.f_locals.values()):
                self._reach(root, _DEPTH)
        return found

    def _differs(self, kind: str, before: Any, now: Any) -> bool:
        if kind not in self._names:
            return bool(before != now)
        return any(before.get(name) != now.get(name) for name in self._names[kind])

    def _follow(self, value: Any) -> None:
        if id(value) not in self._states:
            self._states[id(value)] = value, self._state(value)

    def _reach(self, value: Any, depth: int) -> None:
        if depth <= self._depths.get(id(value), 0):
            return
        self._depths[id(value)] = depth
        if not _is_shared(value):
            if type(value) is dict:
                used = value.get("__builtins__", builtins)
                self.has_private_builtins |= used is not builtins and used is not vars(builtins)
            elif id(value) not in self._states and self._state(value):
                self._follow(value)
            for part in _parts(value):
                self._reach(part, depth - 1)

    def _state(self, value: Any) -> dict[str, Any]:
        """Return an object's state, by kind of change.

        It holds ids, since holding a value would keep its finalizer from running.
        """
        cls = type(value)
        if issubclass(cls, type):
            self.has_custom_mro |= any("mro" in _members(each) for each in _mro(cls)[:-2])
            return {"class": _ids(_members(value)), "__bases__": [*map(id, _bases(value))]}
        if cls is FunctionType:
            defaults = id(value.__defaults__), _ids(value.__kwdefaults__ or {})
            return {"__code__": id(value.__code__), "__defaults__": defaults}
        if issubclass(cls, property | classmethod | staticmethod):
            return {"__init__": [*map(id, _parts(value))]}
        if issubclass(cls, ModuleType):
            return {"module": _ids(_namespace(value))}
        return {"namespace": _ids(value)} if cls is dict else {}


def _ids(mapping: Any) -> dict[str, int]:
    ignored = "__annotations__", "__annotations_cache__"  # which reading them fills in
    return {
        key: id(value) for key, value in mapping.items() if type(key) is str and key not in ignored
    }


def _is_shared(value: Any) -> bool:
    """Return whether the value is the interpreter's own, and not something the program made."""
    if issubclass(type(value), type):
        home = _members(value).get("__module__", "builtins")
        return type(home) is str and home.partition(".")[0] in sys.stdlib_module_names
    return type(value) is ModuleType and sys.modules.get(_namespace(value).get("__name__")) is value


def _parts(value: Any) -> Iterator[Any]:
    cls = type(value)
    yield cls
    if issubclass(cls, type):
        yield from (*(_mro(value) or ())[1:], *_members(value).values())
    elif issubclass(cls, property):
        yield from (vars(property)[name].__get__(value) for name in ("fget", "fset", "fdel"))
    elif cls is MethodType or cls is classmethod or cls is staticmethod:  # `in` asks a metaclass
        yield value.__func__
    elif issubclass(cls, ModuleType):
        yield from _namespace(value).values()
    elif cls is list or cls is tuple or cls is dict:
        yield from islice(value.values() if cls is dict else value, _ITEMS)
