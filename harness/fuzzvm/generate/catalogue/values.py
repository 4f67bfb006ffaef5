"""Builtin values, on both sides of each boundary that a fast path or an optimizer rule checks.

A value is the source of an expression. Its kind is the name of its type.
"""

from typing import NamedTuple


class Value(NamedTuple):
    expression: str
    kind: str
    is_special: bool = False
    """True if it does not stand for its kind, although no table here lists it."""


PLAIN = 3
"""The first so many values of a kind are plain: they stand for the kind, and lie on no boundary.

The very first is mortal, and so are its items, so that a lost or surplus reference to it shows.
"""

LITERALS: dict[str, tuple[str, ...]] = {
    "int": ("1000", "2", "1", "0", "-1", "3", "7", "-5"),
    "float": (
        *("1.5", "2.0", "1.0", "0.0", "-0.0", "-2.5", "0.5", "1e999", "-1e999"),
        *("1e999 - 1e999", "2.0**53", "1e308", "5e-324"),
    ),
    "str": (
        *('"a b"', '"a"', '"%s"', '""', '"abc"', '"1"', r'"\xe9ab"', r'"a\u20acb"', r'"ab\xe9"'),
        *(r'"ab\U0001f600"', '"%.1f"', '"{}"'),
    ),
    "list": (
        "[1000, 2000]",
        "[1.5, 1000, 3]",
        "[1000]",
        "[]",
        '["a", "b"]',
        "[[1], []]",
        "[0, None]",
    ),
    "tuple": ("(1000, 2000)", "(1.5, 0, 3)", "(1000,)", "()", '(1.5, "")', "([], None, 0)"),
    "dict": ('{1000: 2000, "a b": "c d"}', '{"q": 1000}', '{"a": 1.5}', "{}", '{0: "a", 2: None}'),
    "bool": ("True", "False"),
    "NoneType": ("None",),
    "set": ("{1000, 2}", '{"a"}', "{1.5}", "set()"),
    "frozenset": ("frozenset({1000, 2})", 'frozenset({"a"})', "frozenset({1.5})", "frozenset()"),
    "bytes": ('b"a b"', 'b"a"', 'b"%s"', 'b""', r'b"\xff\x80\xfe"', r'b"\0\0\0"'),
    "range": (
        *("range(1000, 1002)", "range(3)", "range(1)", "range(0)", "range(5, 0, -2)"),
        *("range(2**30 - 2, 2**30 + 1)", "range(2**63 - 3, 2**63 - 1)", "range(0, 2**63, 2**62)"),
        "range(2**63 - 1, 2**63 + 1)",
    ),
    "slice": ("slice(1, 3)", "slice(None)", "slice(None, None, -1)", "slice(-9, 2**63)"),
    "complex": ("1 + 2j", "0j"),
    "type": ("int", "KeyError", "object", "str", "tuple", "type", "float", "list", "bool", "Token"),
    "Token": ("Token()",),
    "function": ("same", "swap", "closing(1)", "former", "lambda *p, **q: (p, q)"),
    "generator": ("passing((1000, 1.5))", "relay([1000, 2, 3])", "echo(1000)", "passing(())"),
}
LARGE_INTS = (
    *("256", "1025", "2**29", "2**30 - 1", "1 - 2**30", "2**30", "-2**30"),
    *("2**31", "2**53 + 1", "2**62", "2**63 - 1", "2**63", "-2**63", "1 << 1100"),
)
"""These are kept from an operand whose size decides the operation's cost, as an exponent's does."""

CALLABLES = (
    *("len", "abs", "divmod", "max", "isinstance", "type", "str", "tuple", "int", "range", "dict"),
    *("list.append", "str.upper", "str.split", "dict.get", "list.index", "int.__add__"),
    *('"a b".split', "[1000].count", "[].copy", "types.MethodType(swap, 0)", "staticmethod(same)"),
    *("functools.partial(swap, 0)", "Token", "Getter"),
)
"""One for each way in which the interpreter calls something. Each is a kind of its own."""

BLANKS = "0", "0.0", '""', "()", "[]", "{}", "None", "False"
"""Read as another type, one of these passes the checks of size and sign that follow a guard."""

# Each adds in a way of its own, so that it shows where it is taken for its base.
_IMPOSTORS = "odd(['__add__'], 7, str, 'b')", "odd(['__add__'], 7, int, 2)"

# Probes are written over `x`, the value that has warmed the loop, and `hooks`, the names of the
# special methods that the operation looks for.
STRANGERS = (
    *BLANKS,
    *("2", "2.5", '"b"', "True", "(2, 3)", "[2, 3]", "Token()", "type(x)", "attempt(type(x))"),
    *(f"odd(hooks, {answer})" for answer in ("0", "2", "2.5", *_IMPOSTORS)),
)
"""Values of other kinds, to try in the place of any value."""

_ITERATORS = "iter(x)", "after(iter(x), list)"
RELATIVES: dict[str, tuple[str, ...]] = {
    "int": ("float(x)", "-x"),
    "float": ("int(x)", "-x"),
    "str": ("x.encode()", '"".join([*x])'),
    "list": ("tuple(x)", *_ITERATORS, "[2.5] * len(x)", '["b"] * len(x)'),
    "tuple": ("list(x)", *_ITERATORS, "(2.5,) * len(x)", '("b",) * len(x)'),
    "dict": (
        *("dict.fromkeys(x, 2.5)", "dict.fromkeys(x, 2)", "types.MappingProxyType(x)"),
        *("collections.defaultdict(int)", "collections.OrderedDict(x)"),
    ),
    "generator": ("iter([2, 3])", "after(passing([2]), list)"),
    "function": (
        *(*CALLABLES, "types.MethodType(x, 0)", "lambda p, *, s=5: s"),
        *("rehomed(x, {})", "rehomed(lambda *p, **q: (p, q), {})"),
    ),
}
"""Values that pass most of the checks that `x` passes, by the kind of `x`."""

SUBCLASSED = "odd((), 0, type(x), x)", "odd(hooks, 2.5, type(x), x)", "odd(hooks, 0, type(x), x)"
"""Values that equal `x` and are of a subclass of its type."""
