"""Arithmetic once the types are known, and containers."""

import operator
from typing import Any

from ...interpreter.frame import NULL
from ...interpreter.instructions import operators
from ..registry import ESCAPES, PURE, READS, define, only_compiled, uop
from ..templates import RUNTIME

ARITHMETIC = "+ & // << @ * % | ** >> - / ^".split()  # noqa: SIM905  By the oparg of BINARY_OP.
SUBSCRIPT = 2 * len(ARITHMETIC)
COMPARISONS = "< <= == != > >=".split()  # noqa: SIM905
# The interpreter's own functions, so that folding computes what it does.
_FUNCTIONS = dict(zip(ARITHMETIC, operators.BINARY_OPERATORS, strict=False))
_FUNCTIONS |= zip(COMPARISONS, operators.COMPARISONS, strict=True)
OPERATOR_NAMES = {symbol: function.__name__.rstrip("_") for symbol, function in _FUNCTIONS.items()}


def _define_operator(kind: str, symbol: str, gives: type | None, *, total: bool) -> None:
    name, source = f"{kind}_{OPERATOR_NAMES[symbol]}", f"{{0}} {symbol} {{1}}"
    define(name, _FUNCTIONS[symbol], PURE, source, total=total, gives=gives)


for _symbol in ("+", "-", "*", "&", "|", "^", "//", "%", "<<", ">>"):
    _define_operator("int", _symbol, int, total=_symbol in "+-*&|^")
_define_operator("int", "/", float, total=False)
for _symbol in ("+", "-", "*", "/", "//", "%", "**"):
    _gives = None if _symbol == "**" else float  # A negative base can give a complex number.
    _define_operator("float", _symbol, _gives, total=_symbol in ("+", "-", "*"))
    _define_operator("mixed", _symbol, _gives, total=False)
_define_operator("str", "+", str, total=True)
for _symbol in COMPARISONS:
    _define_operator("plain", _symbol, bool, total=True)
define("int_neg", operator.neg, PURE, "-{0}", total=True, gives=int)
define("float_neg", operator.neg, PURE, "-{0}", total=True, gives=float)

define("build_list", lambda *items: list(items), READS, "[{all}]", total=True, gives=list)
define("build_tuple", lambda *items: items, READS, "({all},)", total=True, gives=tuple)
define("build_slice", slice, READS, "slice({all})", total=True, gives=slice)
define("items", tuple, READS, "{0}", spreads=True)
define("list_item", operator.getitem, READS, "{0}[{1}]")
define("tuple_item", operator.getitem, PURE, "{0}[{1}]")
define("length", len, READS, "len({0})", total=True, gives=int)
define("next_item", only_compiled, ESCAPES, "next({0}, NULL)")
RUNTIME["NULL"] = NULL


@uop(READS, total=True)
def has_index(sequence: Any, index: int) -> bool:
    return index < len(sequence)


@uop(READS, total=True)
def lacks_index(sequence: Any, index: int) -> bool:
    return index >= len(sequence)
