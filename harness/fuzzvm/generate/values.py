"""Builtin values on both sides of each boundary that a fast path or an optimizer rule checks."""

import random
import types

from fuzzvm.generate.tree import Node

# Earlier ones are drawn more often: rules are mostly about None, True, False, 0 and "".
LITERALS: dict[type, tuple[str, ...]] = {
    int: (
        *("0", "1", "2", "-1", "3", "7", "-5", "255", "256", "1000", "1025", "32768", "2**29"),
        *("2**30 - 1", "1 - 2**30", "2**30", "-2**30", "2**31", "2**53 + 1", "2**62", "2**63 - 1"),
        *("2**63", "-2**63", "1 << 1100"),
    ),
    float: (
        *("0.0", "1.5", "-0.0", "1.0", "1e999", "-2.5", "1e999 - 1e999", "0.5", "-1e999"),
        *("2.0**53", "1e308", "5e-324"),
    ),
    str: (
        *('"a"', '""', '"abc"', '"ab"', '"%s"', '"a b c"', r'"\xe9ab"', r'"a\u20acb"', '"1"'),
        *(r'"ab\U0001f600"', '"%r"', '"%.1f"', '"{}"'),
    ),
    type(None): ("None",),
    bool: ("True", "False"),
    list: ("[1, 2]", "[]", "[1, 2, 3]", "[0]", '[0.5, "a", None]', '["a", "b"]', "[[1], []]"),
    tuple: ("(1, 2)", "()", "(1, 0, 3)", "(0,)", '(1.5, "")', '(0.5, "a", None)', "([], 1000)"),
    dict: ('{"a": 1, 1: 2}', "{}", '{"q": 1}', '{0: "a", 1: None, 2: 0.5}', '{"a": [1]}'),
    set: ("{1, 2}", "set()", '{"a"}'),
    frozenset: ("frozenset({1, 2})", "frozenset()", 'frozenset({"a"})'),
    bytes: ('b"abc"', 'b""', 'b"a"'),
    range: (
        *("range(3)", "range(0)", "range(2)", "range(5, 0, -2)", "range(2**30 - 2, 2**30 + 1)"),
        *("range(2**63 - 3, 2**63 - 1)", "range(2**63 - 1, 2**63 + 1)", "range(0, 2**63, 2**62)"),
    ),
    slice: ("slice(1, 3)", "slice(None)", "slice(None, None, -1)", "slice(-9, 2**63)"),
    complex: ("1 + 2j", "0j"),
    type: ("int", "object", "KeyError", "str", "list", "float", "bool", "tuple", "type", "dict"),
    object: ("Token()", "object()"),
    types.FunctionType: ("same", "swap", "former", "closing(1)", "lambda *p, **q: (p, q)"),
    types.GeneratorType: ("passing((1, 2))", "relay([1, 2, 3])", "echo(0)", "passing(())"),
}

# How often each type is drawn. `reflection` adds all the others.
WEIGHTS: dict[type, float] = {
    **dict.fromkeys(LITERALS, 1),
    int: 12,
    float: 9,
    str: 7,
    list: 6,
    tuple: 6,
    dict: 4,
    type(None): 4,
    bool: 4,
    object: 3,
    type: 2,
    range: 2,
    types.GeneratorType: 2,
    complex: 0.5,
}
# Read as another type, one of these passes the checks of size and sign that follow a guard.
BLANKS = "0", "0.0", '""', "()", "[]", "{}", "None", "False"
SCALARS = int, int, float, str, type(None), bool


def draw(rng: random.Random, cls: type) -> Node:
    texts = LITERALS[cls]
    return Node(texts[int(len(texts) * rng.random() ** 1.8)])


def constant(rng: random.Random, cls: type) -> Node:
    """To stand beside an operator. The rules for those are mostly about zero, one and the empty."""
    return Node(rng.choice(LITERALS[cls][:4])) if rng.random() < 0.6 else draw(rng, cls)


def scalar(rng: random.Random) -> Node:
    return draw(rng, rng.choice(SCALARS))


def any_of(rng: random.Random, cls: type) -> Node | None:
    """With no preference for the plain ones. None for a type that has no literals."""
    return Node(rng.choice(LITERALS[cls])) if cls in LITERALS else None
