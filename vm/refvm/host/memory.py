"""Raw access to the host's objects.

A ctypes call costs several times what a whole instruction should. So fields are read through member
descriptors made at run time, the same objects that serve `__slots__`, and C functions are wrapped
as ordinary method descriptors. Offsets come from probing wherever a probe can tell them.
"""

import ctypes
import sys
from collections.abc import Callable
from enum import IntEnum
from types import MemberDescriptorType
from typing import Any

from ..errors import UnsupportedError, refusing

WORD = ctypes.sizeof(ctypes.c_void_p)

# All of memory as arrays: WORDS[address // WORD], INTS[address // 4], BYTES[address].
_EVERYTHING = (ctypes.c_char * (sys.maxsize // 2 + 1)).from_address(0)
BYTES = memoryview(_EVERYTHING).cast("B")
INTS = BYTES.cast("i")
WORDS = BYTES.cast("P")


class Member(IntEnum):
    """The C type of a field: `Py_T_*` in descrobject.h."""

    INT = 1
    STRING = 5
    OBJECT = 6  # NULL reads as None
    BYTE = 9
    UINT = 11
    POINTER = 19


class _MemberDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        ("offset", ctypes.c_ssize_t),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_METH_KEYWORDS = 0x3
_METH_NOARGS = 0x4
_METH_O = 0x8
OBJECT: Any = ctypes.py_object
POINTER: Any = ctypes.c_void_p
INT: Any = ctypes.c_int
SIZE: Any = ctypes.c_ssize_t


# The functions that the VM has asked for, and that this build does not export.
MISSING: list[str] = []


def exports(name: str) -> bool:
    return hasattr(ctypes.pythonapi, name)


def c_function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """A function of the C API, with a prototype of its own so that no other user is affected."""
    if not exports(name):
        MISSING.append(name)
        return refusing(f"this build does not export {name}")
    function: Callable[..., Any] = ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))
    return function


def c_address(name: str) -> int:
    """The address of a function of the C API. If there is none, a number that no slot holds."""
    function: Any = c_function(name, None)
    address = ctypes.cast(function, POINTER).value if exports(name) else -1
    assert isinstance(address, int)
    return address


_new_member = c_function("PyDescr_NewMember", OBJECT, OBJECT, POINTER)
_new_method = c_function("PyDescr_NewMethod", OBJECT, OBJECT, POINTER)
_new_builtin = c_function("PyCMethod_New", OBJECT, POINTER, OBJECT, OBJECT, POINTER)
_leak = c_function("Py_IncRef", None, OBJECT)
# The object with a given id, which must be alive.
object_at = c_function("Py_NewRef", OBJECT, POINTER)


def _permanent(definition: ctypes.Structure) -> int:
    # A descriptor points into its definition, and finalizers may use it late in shutdown.
    _leak(OBJECT(definition))
    return ctypes.addressof(definition)


def field(owner: type, offset: int, kind: Member) -> MemberDescriptorType:
    """A descriptor that reads and writes the field at `offset` in instances of `owner`."""
    definition = _MemberDef(b"field", kind, offset, 0, None)
    descriptor: MemberDescriptorType = _new_member(owner, _permanent(definition))
    return descriptor


# A member descriptor's tp_descr_get takes (descriptor, instance) and ignores its third argument.
_member_get = c_function("PyType_GetSlot", POINTER, OBJECT, INT)(MemberDescriptorType, 54)
_GETTER = _permanent(_MethodDef(b"getter", _member_get, _METH_O, None))


def getter_of(member: MemberDescriptorType) -> Callable[[Any], Any]:
    """`member.__get__` as a builtin of one argument, which the host calls three times as fast."""
    getter: Callable[[Any], Any] = _new_builtin(_GETTER, OBJECT(member), OBJECT(None), None)
    return getter


def reader(owner: type, offset: int, kind: Member) -> Callable[[Any], Any]:
    """A function that reads the field at `offset` in an instance of `owner`."""
    return getter_of(field(owner, offset, kind))


def c_method(name: str, owner: type, *, binary: bool = False) -> Callable[..., Any]:
    """A fast wrapper for a C function of one or two objects that returns a new reference."""
    if not exports(name):
        return c_function(name, None)
    flags = _METH_O if binary else _METH_NOARGS
    definition = _MethodDef(name.encode(), c_address(name), flags, None)
    method: Callable[..., Any] = _new_method(owner, _permanent(definition))
    return method


def find_word(address: int, size: int, value: int, what: str) -> int:
    """The offset of the only word among `size` bytes at `address` that holds `value`."""
    found = [at for at in range(0, size, WORD) if WORDS[(address + at) // WORD] == value]
    if len(found) != 1:
        raise UnsupportedError(f"cannot find {what} in this build's memory layout")
    return found[0]


def find_field(holder: object, value: object, what: str) -> int:
    """The offset at which `holder` points to `value`."""
    return find_word(id(holder), type(holder).__basicsize__, id(value), what)


def contents_of(holder: object) -> bytes:
    """The bytes of an object's own struct, as they are now."""
    return BYTES[id(holder) : id(holder) + type(holder).__basicsize__].tobytes()


def expect(condition: bool, what: str) -> None:
    """Raise `UnsupportedError` if a probe of the layout does not give the expected answer."""
    if not condition:
        raise UnsupportedError(f"{what} is not where the VM expects it in this build")


_BUILTIN_DEFINITIONS: dict[str, int] = {}
# What each look-alike stands for, by the address of its PyMethodDef.
MODELS: dict[int, Callable[..., Any]] = {}


def as_builtin(function: Callable[..., Any], model: Callable[..., Any]) -> Callable[..., Any]:
    """A builtin function that is named like `model` and calls `function`."""
    name = model.__name__
    if name not in _BUILTIN_DEFINITIONS:
        # As a method of `function`, PyObject_Call has just the signature that a builtin needs.
        signature = getattr(model, "__text_signature__", None)
        doc = (f"{name}{signature}\n--\n\n" if signature else "") + (model.__doc__ or "")
        call = c_address("PyObject_Call")
        definition = _MethodDef(name.encode(), call, _METH_KEYWORDS, doc.encode())
        _BUILTIN_DEFINITIONS[name] = _permanent(definition)
        MODELS[_BUILTIN_DEFINITIONS[name]] = model
    builtin: Callable[..., Any] = _new_builtin(
        _BUILTIN_DEFINITIONS[name], OBJECT(function), OBJECT(model.__module__), None
    )
    return builtin
