"""BINARY_OP: arithmetic. Its subscript forms are in `subscript`."""

from collections.abc import Callable
from math import isnan
from typing import Any

from ...dialects.current import RULES
from ...interpreter.code import NUMBERS, SIZES
from ...interpreter.frame import Frame
from ...interpreter.instructions.operators import BINARY_OP, BINARY_OPERATORS
from ...interpreter.instructions.variables import contents
from ..definitions import Chosen, Decline, Family, Guard, Specialization, exactly, mirror, when
from .shared import NOT_COMPACT, compact, is_compact

family = Family("BINARY_OP", {"left": "stack[-2]", "right": "stack[-1]"}, cache=("extension",))

# Opargs. The in-place form of an operator is IN_PLACE higher.
ADD, AND, MULTIPLY, OR, SUBTRACT, DIVIDE, XOR, IN_PLACE, SUBSCRIPT = 0, 1, 5, 7, 10, 11, 12, 13, 26


@mirror
def result_is_compact(left: Any, right: Any, oparg: int) -> bool:
    return is_compact(BINARY_OPERATORS[oparg](left, right))


@mirror
def left_is_stored_next(frame: Frame, left: str) -> bool:
    following = frame.pc + SIZES[frame.units[frame.pc]]
    if frame.units[following] != NUMBERS["STORE_FAST"]:
        return False
    return contents(frame.fast[frame.units[following + 1]]) is left


def both(cls: type) -> list[Guard]:
    return [exactly("right", cls), exactly("left", cls)]


def _arithmetic(name: str) -> dict[type, Specialization]:
    small = when(RULES.compact_arithmetic, compact("right"), compact("left"), result_is_compact)
    return {
        int: family.add(f"BINARY_OP_{name}_INT", [*both(int), *small], BINARY_OP),
        float: family.add(f"BINARY_OP_{name}_FLOAT", both(float), BINARY_OP),
    }


_ARITHMETIC = {
    ADD: _arithmetic("ADD"),
    SUBTRACT: _arithmetic("SUBTRACT"),
    MULTIPLY: _arithmetic("MULTIPLY"),
}
BINARY_OP_ADD_UNICODE = family.add("BINARY_OP_ADD_UNICODE", both(str), BINARY_OP)
BINARY_OP_INPLACE_ADD_UNICODE = family.add(
    "BINARY_OP_INPLACE_ADD_UNICODE", [*both(str), left_is_stored_next], BINARY_OP
)

# -- BINARY_OP_EXTEND: a table of further cases, each with its own test. The site caches the test.

type Extension = Callable[[Any, Any], bool]


def _is_number(value: Any) -> bool:
    return type(value) is float and not isnan(value)


def _ints(left: Any, right: Any) -> bool:
    return is_compact(left) and is_compact(right)


def _float_int(left: Any, right: Any) -> bool:
    return _is_number(left) and is_compact(right)


def _int_float(left: Any, right: Any) -> bool:
    return is_compact(left) and _is_number(right)


def _divisible(test: Extension) -> Extension:
    return lambda left, right: test(left, right) and right != 0


def _types(first: type, second: type) -> Extension:
    return lambda left, right: type(left) is first and type(right) is second


def _extensions() -> dict[int, list[Extension]]:
    table: dict[int, list[Extension]] = {
        **{op + form: [_ints] for op in (AND, OR, XOR) for form in (0, IN_PLACE)},
        **{op: [_float_int, _int_float] for op in (ADD, SUBTRACT, MULTIPLY)},
        DIVIDE: [_divisible(_float_int), _divisible(_int_float)],
    }
    if RULES.extends_in_place:
        table |= {op + IN_PLACE: list(table[op]) for op in (ADD, SUBTRACT, MULTIPLY, DIVIDE)}
    if RULES.extends_sequences:
        repeats = [t for cls in (str, bytes, tuple) for t in (_types(cls, int), _types(int, cls))]
        table[ADD] += [_types(cls, cls) for cls in (list, tuple, bytes)]
        table[ADD + IN_PLACE] += [_types(bytes, bytes)]
        table[MULTIPLY] += repeats
        table[MULTIPLY + IN_PLACE] += repeats
        for oparg in (OR, OR + IN_PLACE):
            table[oparg].append(_types(dict, dict))
    return table


@mirror
def extension_applies(left: Any, right: Any, extension: Extension) -> bool:
    return extension(left, right)


BINARY_OP_EXTEND = family.add("BINARY_OP_EXTEND", [extension_applies], BINARY_OP)
_EXTENSIONS = _extensions() if BINARY_OP_EXTEND.exists else {}


def choose_arithmetic(frame: Frame, left: Any, right: Any, oparg: int) -> Chosen:
    cls, operator = type(left), oparg % IN_PLACE
    if cls is type(right) and operator in _ARITHMETIC:
        if cls is str and operator == ADD:
            in_place = left_is_stored_next.test(frame, left)
            return BINARY_OP_INPLACE_ADD_UNICODE if in_place else BINARY_OP_ADD_UNICODE
        if cls is float or (cls is int and (_ints(left, right) or not RULES.compact_arithmetic)):
            return _ARITHMETIC[operator][cls]
    for extension in _EXTENSIONS.get(oparg, ()):
        if extension(left, right):
            return BINARY_OP_EXTEND.caching(extension=extension)
    return _decline(left, right, oparg)


def _decline(left: Any, right: Any, oparg: int) -> Decline:
    numbers = [each for each in (left, right) if type(each) is int or type(each) is float]
    if len(numbers) < 2:
        return Decline("this operator has no fast path for these types")
    is_arithmetic = oparg % IN_PLACE in _ARITHMETIC
    if is_arithmetic and type(left) is not type(right) and oparg not in _EXTENSIONS:
        return Decline("one operand is an int and the other a float")
    if is_arithmetic or _ints in _EXTENSIONS.get(oparg, ()):
        big = [each for each in numbers if type(each) is int and not is_compact(each)]
        return NOT_COMPACT if big else Decline("a float is a NaN")
    return Decline("CPython has no fast path for this operator", inherent=True)
