"""Notice of changes to dicts and classes, whoever makes them, through the C API's watchers.

A callback runs in the middle of the change, just before it takes effect. It must not run any of
the program: so no collection, and no dropping the last reference to anything of the program's.
"""

import ctypes
import gc
from collections.abc import Callable
from typing import Any

from .layout import assign_type_version
from .memory import INT, INTS, OBJECT, POINTER, WORD, c_function, expect, find_word, object_at

_DictCallback = ctypes.PYFUNCTYPE(INT, INT, POINTER, POINTER, POINTER)
_TypeCallback = ctypes.PYFUNCTYPE(INT, POINTER)
_add_dict_watcher = c_function("PyDict_AddWatcher", INT, _DictCallback)
_add_type_watcher = c_function("PyType_AddWatcher", INT, _TypeCallback)
_watch_dict = c_function("PyDict_Watch", INT, INT, OBJECT)
_unwatch_dict = c_function("PyDict_Unwatch", INT, INT, OBJECT)
_watch_type = c_function("PyType_Watch", INT, INT, OBJECT)
_unwatch_type = c_function("PyType_Unwatch", INT, INT, OBJECT)
_leak = c_function("Py_IncRef", None, OBJECT)
# Says whether it was enabled. As two calls, a collection that is due would get in between.
_pause_collector = c_function("PyGC_Disable", INT)
_LAST_KEYED_EVENT = 2  # Added, modified, deleted.


class Watcher:
    """The host has room for only a few of these, so make one a process.

    `on_item` gets a dict's id and the key that changes, or None if any may. `on_class` gets a
    class's id. Whoever watches an object keeps it alive until it stops.
    """

    def __init__(
        self, on_item: Callable[[int, str | None], None], on_class: Callable[[int], None]
    ) -> None:
        def dict_changed(event: int, address: int, key: int, value: int) -> int:
            enabled = _pause_collector()
            try:
                name = object_at(key) if event <= _LAST_KEYED_EVENT else None
                on_item(address, name if type(name) is str else None)
            finally:
                if enabled:
                    gc.enable()
            return 0

        def type_changed(address: int) -> int:
            enabled = _pause_collector()
            try:
                on_class(address)
            finally:
                if enabled:
                    gc.enable()
            return 0

        callbacks = _DictCallback(dict_changed), _TypeCallback(type_changed)
        _leak(OBJECT(callbacks))
        self._dicts = _add_dict_watcher(callbacks[0])
        self._types = _add_type_watcher(callbacks[1])

    def watch(self, subject: Any) -> None:
        if type(subject) is dict:
            _watch_dict(self._dicts, OBJECT(subject))
        else:
            _watch_type(self._types, OBJECT(subject))

    def unwatch(self, subject: Any) -> None:
        if type(subject) is dict:
            _unwatch_dict(self._dicts, OBJECT(subject))
        else:
            _unwatch_type(self._types, OBJECT(subject))


def can_watch(cls: type) -> bool:
    """A class reports a change only while it has a version tag, and it may have run out."""
    return assign_type_version(cls) != 0


def _probe_collecting() -> int:
    # In the collector's state, `collecting` is near the pointer to gc.callbacks.
    interpreter = c_function("PyInterpreterState_Get", POINTER)()
    near = (interpreter + find_word(interpreter, 2048 * WORD, id(gc.callbacks), "gc")) // 4
    slots = range(near - 8, near + 64)
    during: list[set[int]] = []
    gc.callbacks.append(lambda *_: during.append({slot for slot in slots if INTS[slot] == 1}))
    gc.collect(0)
    gc.callbacks.pop()
    found = [slot for slot in during[0] & during[1] if INTS[slot] == 0]
    expect(len(found) == 1, "the collector's state")
    return found[0]


_COLLECTING = _probe_collecting()


def is_collecting() -> bool:
    """Whether the cycle collector is running, which it may do between any two steps of a trace."""
    return INTS[_COLLECTING] != 0
