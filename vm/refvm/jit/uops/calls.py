"""Calls, and operators that come down to one."""

from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from ...host.memory import object_at
from ...host.slots import IMMUTABLE_TYPE, flags_of, mro_of, type_name
from ...interpreter.frame import NULL
from ...interpreter.intercepts import INTERCEPTS
from ...interpreter.lookup import find_in_mro
from ...quickening.families.call import constructs_plainly
from .. import intercepts  # noqa: F401  It adds to INTERCEPTS.
from ..registry import ESCAPES, PURE, READS, WRITES, define, only_compiled, uop
from .values import ARITHMETIC, OPERATOR_NAMES, SUBSCRIPT


@uop(PURE, total=True)
def is_not_intercepted(callee: Any) -> bool:
    return id(callee) not in INTERCEPTS


_INTERCEPTED_BUILTINS = frozenset(
    [each for each in map(object_at, INTERCEPTS) if type(each) is BuiltinFunctionType]
)


@uop(PURE, total=True)
def builtin_is_not_intercepted(callee: BuiltinFunctionType) -> bool:
    return callee not in _INTERCEPTED_BUILTINS


@uop(READS, total=True)
def has_code(function: FunctionType, stub: object) -> bool:
    return function.__code__ is stub


@uop(PURE, total=True)
def has_namespaces(function: Any, globals: object, builtins: object) -> bool:
    return function.__globals__ is globals and function.__builtins__ is builtins


@uop(READS, total=True)
def has_defaults(function: FunctionType, count: int) -> bool:
    return type(function.__defaults__) is tuple and len(function.__defaults__) == count


@uop(READS)
def default_value(function: Any, index: int) -> Any:
    return function.__defaults__[index]


@uop(PURE, total=True)
def closure_of(function: FunctionType) -> Any:
    return function.__closure__


@uop(PURE, total=True, spreads=True)
def method_parts(method: MethodType) -> tuple[Any, Any]:
    return method.__func__, method.__self__


uop(READS, total=True)(constructs_plainly)
_new_object: Any = object.__new__


@uop(WRITES)
def allocate(cls: type) -> Any:
    return _new_object(cls)


@uop(ESCAPES)
def check_initializer(result: Any) -> None:
    if result is not None:
        raise TypeError(f"__init__() should return None, not '{type_name(result)}'")


# With a star, since the host would specialize a plain call and lend us its bugs.
define("call_any", only_compiled, ESCAPES, "{0}(*(({rest}), {handed})[0])")
define("call_len", only_compiled, ESCAPES, "{0}({rest})", gives=int)
define("call_builtin", only_compiled, ESCAPES, "{0}({rest})")


def special_method_name(instruction: str, oparg: int) -> str | None:
    """The method behind a subscript, or behind arithmetic that is not in place."""
    if instruction == "BINARY_SUBSCR" or (instruction == "BINARY_OP" and oparg == SUBSCRIPT):
        return "__getitem__"
    if instruction == "BINARY_OP" and oparg < len(ARITHMETIC) and ARITHMETIC[oparg] != "**":
        return f"__{OPERATOR_NAMES[ARITHMETIC[oparg]]}__"
    return None


def _is_pure_python(cls: type) -> bool:
    builtin = [base for base in mro_of(cls) or () if flags_of(base) & IMMUTABLE_TYPE]
    return len(builtin) == 1 and cls is not object


@uop(READS, total=True)
def has_last_word(left: type, right: type, name: str) -> bool:
    """Whether no other method gets a turn before or after the left operand's method `name`."""
    if not _is_pure_python(left):
        return False
    if right is left or right is int or right is float:
        return True
    return _is_pure_python(right) and find_in_mro(right, f"__r{name[2:]}") is NULL


def refuse_operands(left: Any, right: Any, oparg: int) -> object:
    names = f"'{type_name(left)[:100]}' and '{type_name(right)[:100]}'"
    raise TypeError(f"unsupported operand type(s) for {ARITHMETIC[oparg]}: {names}")


@uop(ESCAPES)
def check_implemented(result: Any, left: Any, right: Any, oparg: int) -> object:
    return result is NotImplemented and refuse_operands(left, right, oparg)


@uop(ESCAPES)
def call_with_keywords(callee: Any, names: tuple[str, ...], *arguments: Any) -> Any:
    split = len(arguments) - len(names)
    return callee(*arguments[:split], **dict(zip(names, arguments[split:], strict=True)))


@uop(ESCAPES)
def call_starred(callee: Any, arguments: Any, keywords: Any) -> Any:
    return callee(*arguments) if keywords is NULL else callee(*arguments, **keywords)
