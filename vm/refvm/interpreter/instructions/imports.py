"""Import statements."""

import sys
from typing import Any

from ...host.primitives import import_from, sequence_item
from ...host.slots import is_subtype, type_name
from ..definitions import operation
from ..frame import NULL, Frame
from .variables import optional_item


def import_name(frame: Frame, name: str, fromlist: Any, level: Any) -> Any:
    if (function := optional_item(frame.builtins, "__import__")) is NULL:
        raise ImportError("__import__ not found")
    module = function(*(name, frame.globals, frame.namespace, fromlist, level))
    frame.code.machine.watch.cover_loaded_modules()
    return module


@operation()
def IMPORT_NAME(level: Any, fromlist: Any, /, frame: Frame, name: str) -> Any:
    return import_name(frame, name, fromlist, level)


@operation(keeps=True)
def IMPORT_FROM(module: Any, /, name: str) -> Any:
    return import_from(module, name)


def import_star(module: Any, frame: Frame) -> None:
    names, where = getattr(module, "__all__", NULL), "Item in {}.__all__"
    private = names is NULL
    if private:
        if (namespace := getattr(module, "__dict__", NULL)) is NULL:
            raise ImportError("from-import-* object has no __dict__ and no __all__")
        names, where = list(namespace.keys()), "Key in {}.__dict__"
    for index in range(sys.maxsize):
        try:
            name = sequence_item(names, index)
        except IndexError:
            return
        if not is_subtype(str, type(name)):
            if not is_subtype(str, type(module.__name__)):
                raise TypeError(
                    f"module __name__ must be a string, not {type_name(module.__name__)}"
                )
            raise TypeError(f"{where.format(module.__name__)} must be str, not {type_name(name)}")
        if not (private and name.startswith("_")):
            frame.namespace[name] = getattr(module, name)
