"""Python's syntax, as forms over the subject `x` and its partners `y` and `z`.

Nothing here says which types a form takes: `reflection` finds that out, and adds the forms for
builtin functions and methods. A statement leaves its result in `r`.
"""

import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

from fuzzvm.generate.choices import Table
from fuzzvm.generate.printing import arity


class Operation(NamedTuple):
    family: str
    form: str

    @property
    def tag(self) -> str:
        return self.tag_as("operation")

    def tag_as(self, role: str) -> str:
        return f"{role}:{self.family}/{compact(self.form)}"


def compact(form: str) -> str:
    """A form as one word, for a tag."""
    return re.sub(r"(?<=\w) (?=\w)", "_", form).replace("\n", ";").replace(" ", "")


def _family(name: str, weight: float, *forms: str) -> dict[Operation, float]:
    """The forms share the weight."""
    return {Operation(name, form): weight / len(forms) for form in forms}


def _infix(*operators: str) -> list[str]:
    return [f"x {operator} y" for operator in operators]


_ARITHMETIC = "+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^"
_COMPARISONS = "==", "!=", "<", "<=", ">", ">="
_SYNTAX = json.loads(Path(__file__).with_name("syntax.json").read_text())

OPERATIONS = Table(
    {
        **_family("attribute", 14, "x.a"),
        **_family("attribute", 2, "x.__class__", 'getattr(x, "a", None)', 'hasattr(x, "a")'),
        **_family("store_attribute", 4, "x.a = y\nr = x.a", "x.a = r = y", "x.a += y\nr = x.a"),
        **_family("store_attribute", 1, "x.a = y\nr = x.a\ndel x.a", "x.b = y\nr = x.b"),
        **_family("super", 2.5, "super(y, x).a", "super(y, x).a()", "super(y, x).a(z)"),
        **_family("method", 6, "x.a()", "x.a(y)"),
        **_family("method", 2.5, "x.a(q=y)", "x.a(y, z)", "t = x.a\nr = t(y)", "type(x).a(x, y)"),
        **_family("call", 6, "x()", "x(y)", "x(y, z)"),
        **_family("call", 3, "x(q=y)", "x(y, q=z)", "x(*y)", "x(*[y])", 'x(**{"q": y})'),
        **_family("call", 0.5, "x(*y, **z)", "finish(wait(x(y)))", "[t for t in x(y)][:2]"),
        **_family("arithmetic", 9, *_infix("+", "-", "*"), "y + x", "y - x", "y * x"),
        **_family("arithmetic", 7, *_infix(*_ARITHMETIC[3:]), "x / y", "y / x", "y % x", "x @ y"),
        **_family("in_place", 2, *(f"r = x\nr {operator}= y" for operator in _ARITHMETIC)),
        **_family("in_place", 2, "r = x\nr += y", "r = x\nr = r + y", "r = x + y\nr += y"),
        **_family("unary", 2.5, "-x", "+x", "~x", "not x", "-x"),
        **_family("compare", 5, *_infix(*_COMPARISONS), "x == y", "y <= x < z"),
        **_family("identity", 1.5, *_infix("is", "is not")),
        **_family("truth", 3, "x and y", "x or y", "y if x else z", "bool(x)"),
        **_family("contains", 3, "y in x", "y not in x", "x in y", "x in {0, 1, 2}"),
        **_family("subscript", 7, "x[y]", "x[y]", "x[y]", "y[x]", "x[0]", "x[-1]"),
        **_family("slice", 2, "x[y:z]", "x[1:]", "x[:y]", "x[::y]", "x[:]", "y[x:]"),
        **_family("store_item", 3, "x[y] = z\nr = x[y]", "x[y] = r = z", "y[x] = z\nr = y[x]"),
        **_family(
            "store_item", 1, "x[y] += z\nr = x[y]", "x[y] = r = z\ndel x[y]", "x[y:] = r = z"
        ),
        **_family("append", 2, "x.append(y)\nr = x.pop()", "r = [y]\nr.append(x)"),
        **_family("append", 1, "r = []\nr.append(x)", "r = {}\nr[x] = y", "r = set()\nr.add(x)"),
        **_family("unpack", 3, "t, r = x", "r, t = x", "r, t, u = x", "[r] = x", "t, *r = x"),
        **_family("display", 4, "(x, y)", "(x,)", "(y, x, z)", "[x, y]", "[x]", "{x: y}", "{x}"),
        **_family("display", 1.5, "[*x]", "(*x, y)", "[y, *x]", "{*x}", "{**x}", "slice(x, y)"),
        **_family("format", 2.5, 'f"{x}"', 'f"{x!r}"', 'f"{x!s}{y}"', 'f"{x:>4}"', 'f"{x!a}"'),
        **_family("format", 0.3 * (sys.version_info >= (3, 14)), 't"{x}{y!r}".values'),
        **_family(
            "builtin",
            8,
            *("len(x)", "type(x)", "str(x)", "tuple(x)", "isinstance(x, y)", "isinstance(x, y)"),
            *("isinstance(y, x)", "isinstance(x, (y, z))", "issubclass(x, y)"),
        ),
        **_family(
            "iterate",
            7,
            "r = None\nfor r in x:\n    pass",
            "r = None\nfor r in x:\n    break",
            "r = 0\nfor t in x:\n    r = r, t",
            "r = y\nfor t in x:\n    r = r + t",
            "t = iter(x)\nfor u in t:\n    break\nr = [u for u in t], [*t]",
            "r, u = [], [*x]\nfor t in u:\n    r += t, u.pop()",
            *("[t for t in x]", "[t for t in x if t]", "{t: y for t in x}", "next(x, y)"),
            "{t for t in x}",
            *("(t for t in x)", "[lambda: t for t in x]", "[t for t in range(x, x + 2)]"),
        ),
        **_family("reduce", 1, *(f"{f}(t for t in x)" for f in ("any", "all", "tuple", "list"))),
        **_family(
            "generator",
            3,
            *("relay(x)", "passing(x)", "[t for t in relay(x)]", "[t for t in flatten((x, y))]"),
            "[*relay(relay(x))]",
            "t = relay(x)\nr = next(t), t.send(y), t.close()",
            "t = relay(echo(x))\nr = next(t), t.send(y), next(t, 0)",
            "t = relay(x)\nr = next(t), t.throw(KeyError)",
        ),
        **_family(
            "coroutine",
            1,
            *("finish(wait(x))", "finish(wait(Pause(x)))", "finish(gather(stream(x)))"),
            *("finish(gather(x))", "finish(enter(x))"),
        ),
        **_family(
            "function",
            3,
            *("same(x)", "former(x)", "former(other=y, value=x)", "swap(x, y)", "closing(x)"),
            *("(lambda: x)()", "(lambda p=x, *, q=y: (p, q))()", "lambda q=0: x"),
            "types.MethodType(x, y)",
        ),
        **_family("class", 0.3, "class t:\n    a = x\nr = t().a"),
        **_family("with", 1.5, "with x as r:\n    pass", "with x as r:\n    r = r, 1 // y"),
        **_family(
            "exception",
            1,
            "try:\n    raise x\nexcept y as t:\n    r = t.args",
            "r = 0\ntry:\n    raise KeyError\nexcept x:\n    r = 1",
            "r = 0\ntry:\n    raise KeyError\nexcept* x:\n    r = 1",
            "assert x, y\nr = 0",
        ),
        **_family(
            "match",
            2,
            *(
                f"match x:\n    case {pattern}:\n        pass\n    case _:\n        r = 0"
                for pattern in (
                    *("[_, r]", "[_, *r]", '{"a": r}', '{"a": _, **r}', "int(r)", "object(a=r)"),
                    *("0 | 1 as r", "None as r", "str() | float() as r"),
                )
            ),
        ),
        **_family("variable", 1, "t = x\nr, t = t, y", "t = u = x\nr = t, u", "r = (t := x, t)[y]"),
        **_family("variable", 0.4, "t = x\ndel t\nr = t", "from math import pi as r\nr += x"),
        **_family("syntax", 2, *_SYNTAX),
    }
)

OPERATORS = [
    each
    for each in OPERATIONS
    if each.family in ("arithmetic", "unary", "compare") and arity(each.form) < 3
]

# What an optimizer may come to believe about a value. They need no partner, and are cheap.
QUESTIONS = Table(
    {
        **_family("none", 5, "x is None", "1 if x is None else 0", "1 if x is not None else 0"),
        **_family("truth", 5, "1 if x else 0", "not x", "x is True", "x is False"),
        **_family("type", 5, "type(x)", "type(x)", "x.__class__", "callable(x)"),
        **_family(
            "type", 2, *(f"isinstance(x, {name})" for name in ("int", "float", "str", "tuple"))
        ),
        **_family("equal", 3, "x == x", "x is x", "x != x", "x == 0", "x == 1.0", 'x == ""'),
        **_family("key", 2, "x in {x: 0}", "stored(x)"),
        **_family("number", 4, "x + 1", "x + x", "x * 1.0", "-x", "x < 1", "x - 0.5", "x & 1"),
        **_family("content", 4, "len(x)", "x[0]", "x[-1]", '"%r" % x', 'x + "a"', "[*x]"),
    }
)

# The rest of the round runs only if one of these holds, so the optimizer learns from it.
CONDITIONS = Table(
    {
        **_family("branch", 4, "x", "not x", "x is None", "x is not None", "x is True"),
        **_family("branch", 5, "x == y", "x == y", "y == x", "not x != y", "x != y", "x is y"),
        **_family("branch", 2, "x < y", "x >= y", "x in y", "len(x) == y"),
        **_family("branch", 2, "type(x) is y", "isinstance(x, y)", "x.__class__ is y"),
    }
)

# Each runs `tick`, and so a change that is due, from where no Python code seems to run.
TRIGGERS = Table(
    {
        **_family("call", 3, "tick()", "max(0, 0, key=tick)", "[*map(tick, (0,))]"),
        **_family("elsewhere", 1, "in_thread()", "in_signal_handler()", "in_collection()"),
        **_family(
            "finalizer",
            3,
            *("Fuse() is None", "not Fuse()", "Fuse().a", "ignore(Fuse())", "(Fuse(), 0)[1]"),
            *("type(Fuse())", "isinstance(Fuse(), int)", "len([Fuse()])", "next(guarded())"),
        ),
    }
)
# As a statement that takes hold of a `Fuse`, and a later one that lets go of it.
RELEASES = (
    *(("r = Fuse()", release) for release in ("x = None", "del x", "(x := 0)", "x = 1.5")),
    *(
        ("r = [Fuse()]", release)
        for release in (
            *("x.pop()", "x[0] = None", "ignore(x.pop())", "x.pop() is None", "not x.pop()"),
            *("x.pop().a", "(x.pop(), 0)[1]", "x = None", "for t in x.pop(), 0:\n    pass"),
        )
    ),
    ("r = {0: Fuse()}", "x[0] = None"),
    ("r = Token()\nr.a = Fuse()", "x.a = None"),
    ("r = Token()\nr.a = Fuse()", "del x.a"),
    ("r = Slotted()\nr.a = Fuse()", "x.a = None"),
    ("r = guarded()\nnext(r)", "x = None"),
    ("r = [Token()]\nr.append(weakref.ref(r[0], tick))", "x[0] = None"),
)

# These pass a reference on and ask nothing of the object, so no tier has a reason to keep it.
MOVES = (
    *("x", "x", "(x, 0)", "[x]", "{0: x}", "same(x)", "former(x)", "swap(x, 0)", "closing(x)"),
    *("(x, 0)[0]", "[x].pop()", "x if log else None", "[t for t in (x,)]", "swap(0, x)[0]"),
    *("former(0, x)", "(x, x)[1] is None", "[t for t in passing((x,))]", "Getter(x).value"),
)

# These allocate room for a reference.
STORES = (
    *("r = []\nr.append(x)", "r = [0]\nr.append(x)", "r = {}\nr[0] = x", "r = set()\nr.add(x)"),
    *("r = [x, x]", "r = (x,) + (x,)", "r = {0: x}", "r = [t for t in (x,)]", "r = [x][:]"),
    *("r = Token()\nr.a = x", "r = Getter(x)", "r = former(other=x, value=0)", "r = closing(x)"),
)

# An inlined call may check the recursion limit only when a chunk of the data stack is full. That is
# late, not wrong, so calls go deeper than the largest chunk that the worker makes.
CALLS = 20_000
# Wrappers that can be nested, and how deep it takes to overflow what is meant to be bounded.
WRAPPERS = {
    **dict.fromkeys(("relay", "passing", "lambda t: (u for u in t)"), 500),
    "lambda t: lambda *p: t(*p)": CALLS,
    **dict.fromkeys(("lambda t: (t,)", "lambda t: [t]", "lambda t: {0: t}", "Getter"), 100_000),
}
