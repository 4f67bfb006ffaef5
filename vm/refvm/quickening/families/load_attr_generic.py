"""The generic LOAD_ATTR, with the side effects on which CPython's later choices depend."""

from types import MethodType
from typing import Any

from ...dialects.current import RULES
from ...host.layout import assign_type_version, drop_getattr_hook
from ...host.slots import GENERIC_GETATTRO, HOOKED_GETATTRO, descr_set_of, getattro_of, is_class
from ...interpreter.definitions import handler
from ...interpreter.frame import NULL, Frame
from ...interpreter.lookup import find_in_mro, load_attribute, load_method
from ..routes import peek_instance


def _unbound(cls: type, name: str, pair: tuple[Any, Any]) -> tuple[Any, Any]:
    """Take a class method apart again, where CPython would not have bound it."""
    method = pair[0]
    if type(method) is MethodType and method.__self__ is cls:
        found = find_in_mro(cls, name)
        direct = getattro_of(cls) == GENERIC_GETATTRO and type(found) is classmethod
        if direct and method.__func__ is found.__func__:
            return found.__func__, cls
    return pair


@handler
def load_generically(frame: Frame, stack: list[Any], oparg: int) -> None:
    name, cls = frame.names[oparg >> 1], type(stack[-1])
    assign_type_version(cls)
    # A data descriptor of the metaclass answers before the class is searched.
    if is_class(stack[-1]) and not descr_set_of(type(find_in_mro(cls, name))):
        assign_type_version(stack[-1])
    if getattro_of(cls) == HOOKED_GETATTRO and find_in_mro(cls, "__getattr__") is NULL:
        drop_getattr_hook(cls)
    if oparg & 1:
        pair = load_method(stack[-1], name, peek_instance)
        stack[-1:] = _unbound(cls, name, pair) if RULES.unbound_class_methods else pair
    else:
        stack[-1] = load_attribute(stack[-1], name, peek_instance)
