"""The runtime's side of lazy imports. Only a dialect that has them imports this module."""

from types import CodeType
from typing import Any

from .frames import thread_state
from .memory import INT, INTS, OBJECT, POINTER, WORD, c_function, find_field

_import_name = c_function("_PyEval_LazyImportName", OBJECT, POINTER, *[OBJECT] * 6, INT)
_import_from = c_function("_PyEval_LazyImportFrom", OBJECT, POINTER, POINTER, OBJECT, OBJECT)
_reify = c_function("_PyLazyImport_Reify", OBJECT, POINTER, OBJECT, OBJECT, OBJECT)
_watch_dict = c_function("PyDict_Watch", INT, INT, OBJECT)
_MODULE_WATCHER = 2  # MODULE_WATCHER_ID, which the runtime reserves


def _has_module_watcher() -> bool:
    try:
        _watch_dict(_MODULE_WATCHER, OBJECT({}))
    except ValueError:
        return False
    return True


_HAS_MODULE_WATCHER = _has_module_watcher()


def watch(namespace: object) -> None:
    """Have the runtime clear the keys' version when a placeholder is stored, as in a module."""
    if _HAS_MODULE_WATCHER:
        _watch_dict(_MODULE_WATCHER, OBJECT(namespace))


def import_name(*arguments: object, keyword: bool) -> Any:
    """Import, lazily if `lazy` was written or the program's settings ask for it.

    The arguments are builtins, globals, locals, name, fromlist and level.
    """
    return _import_name(thread_state(), *map(OBJECT, arguments), keyword)


def import_from(frame_address: int, placeholder: object, name: str) -> Any:
    return _import_from(thread_state(), frame_address, OBJECT(placeholder), OBJECT(name))


def locate(placeholder: object, code: CodeType, offset: int) -> None:
    """Say which instruction of `code` made `placeholder`, for the traceback of a failed import.

    The runtime has noted the stub's. lz_instr_offset follows lz_code, and counts code units.
    """
    INTS[(id(placeholder) + find_field(placeholder, code, "lz_code") + WORD) // 4] = offset // 2


def reify(placeholder: object, name: str, namespace: object) -> Any:
    """Run the import that `placeholder` stands for, and rebind `name` in `namespace`."""
    return _reify(thread_state(), OBJECT(placeholder), OBJECT(name), OBJECT(namespace))
