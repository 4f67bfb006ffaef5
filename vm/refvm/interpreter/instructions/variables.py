"""Locals, cells, globals and the names of module and class bodies."""

from types import CellType
from typing import Any

from ...host.slots import type_name
from ..code import Code
from ..definitions import handler, operation
from ..frame import NULL, Frame


def contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return NULL


def unbound(code: Code, slot: int) -> NameError:
    name = code.variables[slot]
    problem = f"variable '{name}' where it is not associated with a value"
    if slot < code.first_free:
        return UnboundLocalError(f"cannot access local {problem}")
    return NameError(f"cannot access free {problem} in enclosing scope", name=name)


def undefined(name: str) -> NameError:
    return NameError(f"name '{name[:200]}' is not defined", name=name)


def optional_item(mapping: Any, name: str) -> Any:
    if type(mapping) is dict:
        return mapping.get(name, NULL)
    try:
        return mapping[name]
    except KeyError:
        return NULL


def _checked(frame: Frame, cell: CellType, slot: int) -> Any:
    if (value := contents(cell)) is NULL:
        raise unbound(frame.code, slot)
    return value


@handler
def LOAD_FAST(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.append(frame.fast[oparg].cell_contents)


@handler
def LOAD_FAST_CHECK(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.append(_checked(frame, frame.fast[oparg], oparg))


@handler
def LOAD_FAST_AND_CLEAR(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.append(contents(frame.fast[oparg]))
    del frame.fast[oparg].cell_contents


@handler
def STORE_FAST(frame: Frame, stack: list[Any], oparg: int) -> None:
    value = stack.pop()
    if value is NULL:  # A comprehension puts back what LOAD_FAST_AND_CLEAR found.
        del frame.fast[oparg].cell_contents
    else:
        frame.fast[oparg].cell_contents = value


@handler
def DELETE_FAST(frame: Frame, stack: list[Any], oparg: int) -> None:
    _checked(frame, frame.fast[oparg], oparg)
    del frame.fast[oparg].cell_contents


@handler
def LOAD_FAST_LOAD_FAST(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.append(frame.fast[oparg >> 4].cell_contents)
    stack.append(frame.fast[oparg & 15].cell_contents)


@handler
def STORE_FAST_LOAD_FAST(frame: Frame, stack: list[Any], oparg: int) -> None:
    STORE_FAST.handler(frame, stack, oparg >> 4)
    stack.append(frame.fast[oparg & 15].cell_contents)


@handler
def STORE_FAST_STORE_FAST(frame: Frame, stack: list[Any], oparg: int) -> None:
    STORE_FAST.handler(frame, stack, oparg >> 4)
    STORE_FAST.handler(frame, stack, oparg & 15)


@handler
def MAKE_CELL(frame: Frame, stack: list[Any], oparg: int) -> None:
    slot = frame.fast[oparg]
    if frame.pc < frame.code.first_resume:
        # The stub's cell becomes the program's, so the host sees the value and not a cell.
        frame.fast[oparg] = CellType(slot)
    else:
        slot.cell_contents = CellType()  # A comprehension has just cleared the slot.


@handler
def COPY_FREE_VARS(frame: Frame, stack: list[Any], oparg: int) -> None:
    frame.fast[-oparg:] = map(CellType, frame.fast[-oparg:])


@handler
def LOAD_DEREF(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.append(_checked(frame, frame.fast[oparg].cell_contents, oparg))


@handler
def STORE_DEREF(frame: Frame, stack: list[Any], oparg: int) -> None:
    frame.fast[oparg].cell_contents.cell_contents = stack.pop()


@operation()
def DELETE_DEREF(frame: Frame, oparg: int) -> None:
    cell = frame.fast[oparg].cell_contents
    _checked(frame, cell, oparg)
    del cell.cell_contents


@operation()
def LOAD_FROM_DICT_OR_DEREF(mapping: Any, /, frame: Frame, oparg: int) -> Any:
    value = optional_item(mapping, frame.code.variables[oparg])
    return _checked(frame, frame.fast[oparg].cell_contents, oparg) if value is NULL else value


def _first_of(frame: Frame, name: str, *namespaces: Any) -> Any:
    for namespace in namespaces:
        if (value := optional_item(namespace, name)) is not NULL:
            return frame.code.dialect.resolve(value, name, namespace)
    raise undefined(name)


def load_global(frame: Frame, name: str) -> Any:
    namespace = frame.globals
    value = namespace.get(name, NULL) if type(namespace) is dict else optional_item(namespace, name)
    if value is NULL:
        namespace = frame.builtins
        if (value := optional_item(namespace, name)) is NULL:
            raise undefined(name)
    return frame.code.dialect.resolve(value, name, namespace)


@handler
def LOAD_GLOBAL(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.append(load_global(frame, frame.names[oparg >> 1]))
    if oparg & 1:
        stack.append(NULL)


@operation()
def LOAD_FROM_DICT_OR_GLOBALS(mapping: Any, /, frame: Frame, name: str) -> Any:
    return _first_of(frame, name, mapping, frame.globals, frame.builtins)


def _writable(globals: Any, change: str) -> Any:
    if not issubclass(type(globals), dict):
        raise TypeError(f"{type_name(globals)} object does not support item {change}")
    return globals


@operation()
def STORE_GLOBAL(value: Any, /, globals: dict[str, Any], name: str) -> None:
    dict.__setitem__(_writable(globals, "assignment"), name, value)


@operation()
def DELETE_GLOBAL(globals: dict[str, Any], name: str) -> None:
    if dict.pop(_writable(globals, "deletion"), name, NULL) is NULL:
        raise undefined(name)


@operation()
def LOAD_LOCALS(frame: Frame) -> Any:
    return frame.namespace


@operation()
def LOAD_NAME(frame: Frame, name: str) -> Any:
    namespace = frame.namespace
    if (value := optional_item(namespace, name)) is NULL:
        # Unlike LOAD_GLOBAL, this ignores the methods of a dict subclass.
        namespace = frame.globals
        base: Any = dict if issubclass(type(namespace), dict) else type(namespace)
        if (value := base.get(namespace, name, NULL)) is NULL:
            return _first_of(frame, name, frame.builtins)
    return frame.code.dialect.resolve(value, name, namespace)


@operation()
def STORE_NAME(value: Any, /, frame: Frame, name: str) -> None:
    frame.namespace[name] = value


@operation()
def DELETE_NAME(frame: Frame, name: str) -> None:
    try:
        del frame.namespace[name]
    except BaseException:  # Whatever went wrong, CPython reports a NameError.
        pass
    else:
        return
    raise undefined(name)


@operation()
def SETUP_ANNOTATIONS(frame: Frame) -> None:
    if optional_item(frame.namespace, "__annotations__") is NULL:
        frame.namespace["__annotations__"] = {}
