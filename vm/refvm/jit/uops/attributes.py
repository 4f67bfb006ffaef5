"""Attributes and methods."""

from types import MethodType
from typing import Any

from ...interpreter import lookup
from ...interpreter.frame import NULL
from ...interpreter.lookup import DISGUISES, find_in_mro
from ...quickening.routes import peek_instance
from ..registry import ESCAPES, READS, define, only_compiled, uop
from ..templates import RUNTIME
from .questions import class_method


@uop(ESCAPES)
def load_attribute(owner: Any, name: str) -> Any:
    if name in DISGUISES:
        return lookup.load_attribute(owner, name, peek_instance)
    return getattr(owner, name)


@uop(ESCAPES, spreads=True)
def load_method(owner: Any, name: str) -> tuple[Any, Any]:
    return lookup.load_method(owner, name, peek_instance)


@uop(READS, total=True)
def method_of(owner: Any, name: str) -> Any:
    """The function that `owner.name(...)` calls with `owner` first; NULL if it is not so simple."""
    found = class_method(type(owner), name)
    return found if peek_instance(owner, type(owner), name) is NULL else NULL


@uop(READS, total=True)
def class_attribute(cls: type, name: str) -> Any:
    return find_in_mro(cls, name)


define("call_getattr", getattr, ESCAPES, "getattr({0}, {1})")
define("read_attribute", getattr, READS, "{0}.{1:name}")
define("write_attribute", only_compiled, ESCAPES, "{1}.{2:name} = {0}")
# No instance attribute hides the method: binding it gives what binding the class's would.
define(
    "binds_method",
    only_compiled,
    READS,
    "type(bound := {0}.{1:name}) is MethodType and bound.__func__ is {2} and bound.__self__ is {0}"
    " and not (bound := None)",
    total=True,
)
RUNTIME["MethodType"] = MethodType


@uop(READS, total=True)
def lacks_own(owner: Any, name: str) -> bool:
    return peek_instance(owner, type(owner), name) is NULL
