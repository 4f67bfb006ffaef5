"""Attributes. The rules of lookup are in `lookup`."""

from typing import Any

from ...host.slots import is_class
from ..definitions import handler, operation
from ..frame import NULL, Frame
from ..intercepts import INTERCEPTS, assign
from ..lookup import load_attribute, load_method, store_attribute


@handler
def LOAD_ATTR(frame: Frame, stack: list[Any], oparg: int) -> None:
    if oparg & 1:
        stack[-1:] = load_method(stack[-1], frame.names[oparg >> 1])
    else:
        stack[-1] = load_attribute(stack[-1], frame.names[oparg >> 1])


@operation()
def STORE_ATTR(value: Any, owner: Any, /, frame: Frame, name: str) -> None:
    assign(frame, owner, name, value)


@operation()
def DELETE_ATTR(owner: Any, /, name: str) -> None:
    store_attribute(owner, name, NULL)


@operation(spreads=lambda oparg: 1 + (oparg & 1))
def LOAD_SUPER_ATTR(maker: Any, cls: Any, self: Any, /, frame: Frame, oparg: int) -> Any:
    if oparg & 2 or (maker is super and is_class(cls)):
        proxy = maker(*(cls, self))
    elif id(maker) in INTERCEPTS:
        proxy = INTERCEPTS[id(maker)](frame, maker)
    else:
        proxy = maker(*())
    value = load_attribute(proxy, frame.names[oparg >> 2])
    return (value, NULL) if oparg & 1 else (value,)
