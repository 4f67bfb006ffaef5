"""Arithmetic, comparisons, subscripts and formatting.

These go through `operator`'s C functions: the host would specialize `left + right` here, and so
lend the VM any bug that it has.
"""

import opcode
import operator
from typing import Any

from ...errors import refusing
from ..definitions import operation

_SYMBOLS = "+ - * / // % ** @ & | ^ << >>"
_NAMES = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
_ARITHMETIC = dict(zip(_SYMBOLS.split(), _NAMES.split(), strict=True))
_BY_SYMBOL = {
    **{symbol: getattr(operator, f"__{name}__") for symbol, name in _ARITHMETIC.items()},
    **{f"{symbol}=": getattr(operator, f"__i{name}__") for symbol, name in _ARITHMETIC.items()},
    "[]": operator.getitem,
}
# By the oparg of BINARY_OP.
BINARY_OPERATORS = tuple(
    [
        _BY_SYMBOL.get(symbol) or refusing(f"the VM has no operator {symbol}")
        for _, symbol in vars(opcode)["_nb_ops"]
    ]
)
COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge)
_CONVERSIONS = {1: str, 2: repr, 3: ascii}


@operation()
def BINARY_OP(left: Any, right: Any, /, oparg: int) -> Any:
    return BINARY_OPERATORS[oparg](left, right)


@operation()
def COMPARE_OP(left: Any, right: Any, /, oparg: int) -> Any:
    result = COMPARISONS[oparg >> 5](left, right)
    return operator.truth(result) if oparg & 16 else result


@operation()
def IS_OP(left: Any, right: Any, /, oparg: int) -> bool:
    return left is not right if oparg else left is right


@operation()
def CONTAINS_OP(left: Any, right: Any, /, oparg: int) -> bool:
    return not operator.contains(right, left) if oparg else operator.contains(right, left)


@operation()
def TO_BOOL(value: Any, /) -> bool:
    return operator.truth(value)


@operation()
def UNARY_NOT(value: bool, /) -> bool:
    return not value


@operation()
def UNARY_NEGATIVE(value: Any, /) -> Any:
    return -value


@operation()
def UNARY_INVERT(value: Any, /) -> Any:
    return ~value


@operation()
def STORE_SUBSCR(value: Any, owner: Any, key: Any, /) -> None:
    operator.setitem(owner, key, value)


@operation()
def DELETE_SUBSCR(owner: Any, key: Any, /) -> None:
    del owner[key]


@operation()
def BINARY_SLICE(owner: Any, start: Any, stop: Any, /) -> Any:
    return owner[start:stop]


@operation()
def STORE_SLICE(value: Any, owner: Any, start: Any, stop: Any, /) -> None:
    owner[start:stop] = value


@operation()
def CONVERT_VALUE(value: Any, /, oparg: int) -> Any:
    return _CONVERSIONS[oparg](value)


@operation()
def FORMAT_SIMPLE(value: Any, /) -> str:
    return format(value)


@operation()
def FORMAT_WITH_SPEC(value: Any, spec: str, /) -> str:
    return format(value, spec)
