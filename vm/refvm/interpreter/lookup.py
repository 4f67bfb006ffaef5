"""Attribute lookup from first principles.

These functions walk the MRO's dicts themselves. They never ask CPython's type attribute cache, so
they are right where that cache is stale. Types with a `tp_getattro` of their own in C, such as
modules and `super`, are left to it.
"""

from collections.abc import Callable
from types import FunctionType, MemberDescriptorType, MethodType
from typing import Any

from ..host.slots import (
    GENERIC_GETATTRO,
    GENERIC_SETATTRO,
    HOOKED_GETATTRO,
    METHOD_DESCRIPTOR,
    OVERRIDDEN_GETATTRO,
    TYPE_GETATTRO,
    clear_type_cache,
    count_as_searched,
    descr_get_of,
    descr_set_of,
    dict_at,
    dict_offset_of,
    flags_of,
    getattro_of,
    is_class,
    materialize_dict,
    mro_of,
    name_of,
    namespace_of,
    setattro_of,
)
from .frame import NULL

# Reads an attribute from an instance's own storage, giving NULL if it is not there.
type Storage = Callable[[Any, type, str], Any]

# Attributes that would give a stub away, each with a function from (owner, value) to what to show.
DISGUISES: dict[str, Callable[[Any, Any], Any]] = {}

_dict_get = dict.get


def find_in_mro(cls: type, name: str) -> Any:
    for base in mro_of(cls) or ():
        namespace = namespace_of(base)
        if name in namespace:
            return namespace[name]
    return NULL


def from_instance_dict(owner: Any, cls: type, name: str) -> Any:
    offset = dict_offset_of(cls)
    if offset < 0:
        return _dict_get(materialize_dict(owner), name, NULL)
    if offset and (namespace := dict_at(owner, offset)) is not None:
        return _dict_get(namespace, name, NULL)
    return NULL


def bind(found: Any, owner: Any, cls: type) -> Any:
    """Apply the descriptor protocol to what was found on `cls`. `owner` is NULL for the class."""
    kind = type(found)
    if kind is FunctionType:
        return found if owner is NULL else MethodType(found, owner)
    if not descr_get_of(kind) or (get := find_in_mro(kind, "__get__")) is NULL:
        return found
    return get(*(found, None if owner is NULL else owner, cls))


def special_method(owner: Any, name: str) -> Any:
    """The bound special method `name` of `owner`, or NULL."""
    count_as_searched(type(owner))
    found = find_in_mro(type(owner), name)
    return found if found is NULL else bind(found, owner, type(owner))


def _call_method(found: Any, owner: Any, *arguments: Any) -> Any:
    """Call the special method that was found on the type of `owner`, as the type's slot would."""
    if flags_of(type(found)) & METHOD_DESCRIPTOR:
        return found(*(owner, *arguments))
    return bind(found, owner, type(owner))(*arguments)


def _object_attribute(owner: Any, cls: type, name: str, storage: Storage) -> Any:
    found = find_in_mro(cls, name)
    if found is NULL:
        return storage(owner, cls, name)
    if type(found) is MemberDescriptorType:  # The commonest case of the next.
        value = found.__get__(owner)
    elif descr_set_of(type(found)) and descr_get_of(type(found)):
        value = bind(found, owner, cls)
    else:
        value = storage(owner, cls, name)
        return bind(found, owner, cls) if value is NULL else value
    return DISGUISES[name](owner, value) if name in DISGUISES else value


def _class_attribute(owner: type, meta: type, name: str, storage: Storage) -> Any:
    on_meta = find_in_mro(meta, name)
    if on_meta is not NULL and descr_set_of(type(on_meta)) and descr_get_of(type(on_meta)):
        return bind(on_meta, owner, meta)
    if (found := find_in_mro(owner, name)) is not NULL:
        return bind(found, NULL, owner)
    return on_meta if on_meta is NULL else bind(on_meta, owner, meta)


_RESOLVERS = {GENERIC_GETATTRO: _object_attribute, TYPE_GETATTRO: _class_attribute}
_WRAPPED = {
    id(vars(object)["__getattribute__"]): _object_attribute,
    id(vars(type)["__getattribute__"]): _class_attribute,
}


def _missing(owner: Any, name: str, resolver: object) -> AttributeError:
    if resolver is _class_attribute:
        message = f"type object '{name_of(owner)[:100]}' has no attribute '{name}'"
    else:
        message = f"'{name_of(type(owner))[:100]}' object has no attribute '{name}'"
    return AttributeError(message, name=name, obj=owner)


def _hooked_attribute(owner: Any, cls: type, name: str, storage: Storage) -> Any:
    """For classes that define `__getattribute__` or `__getattr__` in Python."""
    fallback = find_in_mro(cls, "__getattr__")
    first = find_in_mro(cls, "__getattribute__")
    resolver = _WRAPPED.get(id(first))
    try:
        if resolver is None or (resolver is _class_attribute) != is_class(owner):
            return _call_method(first, owner, name)
        if (value := resolver(owner, cls, name, storage)) is not NULL:
            return value
        if fallback is NULL:
            raise _missing(owner, name, resolver)
    except AttributeError:
        if fallback is NULL:
            raise
    return _call_method(fallback, owner, name)


_RESOLVERS |= dict.fromkeys((HOOKED_GETATTRO, OVERRIDDEN_GETATTRO), _hooked_attribute)
_ERROR_NAME, _ERROR_OBJ = vars(AttributeError)["name"], vars(AttributeError)["obj"]


def name_the_attribute(error: AttributeError, owner: Any, name: str) -> None:
    """Fill in `name` and `obj`, as any failed lookup does unless one of them is set."""
    if _ERROR_NAME.__get__(error) is None and _ERROR_OBJ.__get__(error) is None:
        error.name, error.obj = name, owner


def load_attribute(owner: Any, name: str, storage: Storage = from_instance_dict) -> Any:
    cls = type(owner)
    resolver = _RESOLVERS.get(getattro_of(cls))
    # `__get__` cannot be told to bind to None.
    if resolver is None or owner is None:
        value = getattr(owner, name)
        return DISGUISES[name](owner, value) if name in DISGUISES else value
    try:
        value = resolver(owner, cls, name, storage)
    except AttributeError as error:
        name_the_attribute(error, owner, name)
        raise
    if value is NULL:
        raise _missing(owner, name, resolver)
    return value


def load_method(owner: Any, name: str, storage: Storage = from_instance_dict) -> tuple[Any, Any]:
    """The callable and `self` (or NULL) for `owner.name(...)`, without making a bound method."""
    cls = type(owner)
    if getattro_of(cls) != GENERIC_GETATTRO:
        return load_attribute(owner, name, storage), NULL
    found = find_in_mro(cls, name)
    if type(found) is FunctionType or flags_of(type(found)) & METHOD_DESCRIPTOR:
        value = storage(owner, cls, name)
        return (found, owner) if value is NULL else (value, NULL)
    # On this path CPython leaves an AttributeError from a descriptor as it is.
    value = getattr(owner, name) if owner is None else _object_attribute(owner, cls, name, storage)
    if value is NULL:
        raise _missing(owner, name, _object_attribute)
    return value, NULL


def store_attribute(owner: Any, name: str, value: Any) -> None:
    """Set an attribute, or delete it if `value` is NULL."""
    cls = type(owner)
    if setattro_of(cls) == GENERIC_SETATTRO and value is not NULL:
        found = find_in_mro(cls, name)
        if found is not NULL and descr_set_of(type(found)):
            setter = find_in_mro(type(found), "__set__")
            if setter is not NULL:
                count_as_searched(cls)
                _call_method(setter, found, owner, value)
                return
        setattr(owner, name, value)
        return
    if value is NULL:
        delattr(owner, name)
    else:
        setattr(owner, name, value)
    if is_class(owner):
        # Native code, len() for one, still uses the cache. Leave it nothing stale to find.
        clear_type_cache()
