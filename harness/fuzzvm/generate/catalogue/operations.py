"""Python's operations, as forms over the operands `x`, `y` and `z`.

A form is an expression, or statements that leave their result in `r`. They may use `t` and `u` for
their own ends. Nothing here says which types a form takes: `reflection` finds that out, and adds
the forms for builtin functions and methods.
"""

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from fuzzvm.generate.catalogue.templates import renamed, variables

OPERANDS = "x", "y", "z"


class Operation(NamedTuple):
    family: str
    form: str

    @property
    def arity(self) -> int:
        return _arity(self.form)

    @property
    def is_starved(self) -> bool:
        """Whether it runs out of memory. Which allocation fails is up to the tier and the heap."""
        return self.family == "allocation"

    def statement(self, result: str, *operands: str) -> str:
        """Return the source that applies it to these expressions, and binds the name `result`."""
        return _statement(self.form, result, operands)


@cache
def _arity(form: str) -> int:
    return max((at + 1 for at, name in enumerate(OPERANDS) if name in variables(form)), default=0)


@lru_cache(1 << 14)
def _statement(form: str, result: str, operands: tuple[str, ...]) -> str:
    whole = form if "r" in variables(form) else f"r = {form}"
    return renamed(whole, r=result, **dict(zip(OPERANDS, operands, strict=False)))


def _family(name: str, *forms: str) -> list[Operation]:
    return [Operation(name, form) for form in forms]


_BASIC = "+", "-", "*", "/"
_ARITHMETIC = *_BASIC, "//", "%", "**", "<<", ">>", "&", "|", "^", "@"
_COMPARISONS = "==", "!=", "<", "<=", ">", ">="
_PATTERNS = (
    *("[_, r]", "[_, *r]", '{"a": r}', '{"a": _, **r}', "int(r)", "object(a=r)"),
    *("0 | 1 as r", "None as r", "str() | float() as r"),
)
# Each place, with the operand that is stored to it.
_PLACES = {"x[y]": "z", "x.a": "y", "type(x).a": "y", "t": "x"}
# Each passes a reference on and asks nothing of the object, so no tier has a reason to keep it.
_MOVES = (
    *("t", "(t, 0)", "[t]", "{0: t}", "same(t)", "former(0, t)", "swap(t, 0)", "closing(t)"),
    *("(t, 0)[0]", "[t].pop()", "t if x else None", "[u for u in passing((t,))]", "Getter(t)"),
    *(f"drained({each})" for each in ("iter((t, 0))", "iter([t])", "passing((t,))")),
)
# Each puts a list into the container `u`, which the collector has had no need to track.
_LINKS = (
    *("u = {0: 0}\nu[0] = [x]", "u = {0: [x]}", "u = 0, [x]", "u = {0: [t] for t in (x,)}"),
    "t = Token()\nt.a = 0\nu = vars(t)\nt.a = [x]",
    't = Token()\nt.__dict__ = u = {"a": 0}\nt.a = [x]',
)
RELEASES = (
    *("It()", "It() is None", "not It()", "It().a", "ignore(It())", "former(0, It())"),
    *("(It(), 0)[1]", "type(It())", "isinstance(It(), int)", "len([It()])"),
    *("t = It()\nt = None", "t = It()\ndel t", "t = It()\n((t := 0), not None)"),
    *("t = [It()]\nt[0] = None", "t = [It()]\nt.pop()", "t = {0: It()}\nt[0] = None"),
    *("t = Token()\nt.a = It()\nt.a = None", "t = Slotted()\nt.a = It()\nt.a = None"),
    "for t in It(), 0:\n    pass",
)
"""Each lets go of an instance of some class `It`, where no Python code seems to run."""
# Each allocates room for a reference. Only these are starved of memory: elsewhere CPython's generic
# code may crash for the lack of it, and each tier gets to another allocation first.
_STORES = "t.append(x)", "u[0] = x", "[x, x]", "(x,) + (x,)", "{0: x}", "Getter(x)", "former(0, x)"
_STARVED = """\
r, t, u = 0, [], {{}}
try:
    _testcapi.set_nomemory({0}, {0} + 1)
    {1}
except MemoryError:
    pass
finally:
    _testcapi.remove_mem_hooks()"""

OPERATIONS = (
    *_family("attribute", "x.a", "x.__class__", 'getattr(x, "a", None)', 'hasattr(x, "a")'),
    # An object's type has descriptors of these names.
    *_family("special attribute", "(x.a, x.__class__, x.__doc__)", "(x.a, x.__name__)"),
    *_family("store attribute", "x.a = y\nr = x.a", "x.a = r = y", "x.a += y\nr = x.a"),
    *_family("store attribute", "x.a = y\nr = x.a\ndel x.a", "x.b = y\nr = x.b"),
    *_family("super", "super(y, x).a", "super(y, x).a()", "super(y, x).a(z)"),
    *_family("method", "x.a(y)", "x.a()", "x.a(q=y)", "x.a(y, z)", "t = x.a\nr = t(y)"),
    *_family("method", "type(x).a(x, y)"),
    *_family("call", "x(y)", "x()", "x(y, z)", "x(q=y)", "x(y, q=z)", "x(*y)", "x(*[y])"),
    *_family(
        "call", 'x(**{"q": y})', "x(*y, **z)", "finish(wait(x(y)))", "[type(t) for t in x(y)]"
    ),
    *_family("keywords", "dict(a=0, **{x: 1})"),
    *_family("arithmetic", *(f"x {sign} y" for sign in _ARITHMETIC), "x + x", "x * x", "x - x"),
    *_family("arithmetic", *(f"x {sign} 2**63" for sign in (*_BASIC, "//", "%", "&"))),
    # A result that no name holds can be reused in place.
    *_family("nested arithmetic", *(f"(x {a} y) {b} z" for a in _BASIC for b in _BASIC)),
    *_family("nested arithmetic", *(f"z {sign} x * y" for sign in _BASIC), "-(x * y)"),
    *_family("fresh operand", "x[y * 1.5]", "x(y * 1.5)", "x.a(y * 1.5)", "x + y * 1.5"),
    *_family("fresh pair", "x[y, y]", "x((y, y))"),
    *_family("in place", *(f"r = x\nr {sign}= y" for sign in _ARITHMETIC)),
    *_family("in place", "r = x\nr = r + y", "r = x + y\nr += y"),
    *_family("unary", "-x", "+x", "~x", "not x", "t = not x\nr = not t"),
    *_family("compare", *(f"x {sign} y" for sign in _COMPARISONS), "y <= x < z"),
    *_family("branch", *(f"1 if x {sign} y else 0" for sign in _COMPARISONS)),
    *_family("branch", "1 if x else 0", "1 if x is None else 0", "1 if x is not None else 0"),
    *_family("branch", "1 if type(x) is y else 0", "1 if isinstance(x, y) else 0"),
    *_family("branch", "1 if x in y else 0", "1 if len(x) == y else 0", "1 if x is True else 0"),
    *_family("identity", "x is y", "x is not y", "x is None"),
    *_family("truth", "x and y", "x or y", "y if x else z", "bool(x)"),
    *_family("contains", "y in x", "y not in x", "x in {0, 1, 2}"),
    *_family("subscript", "x[y]", "x[0]", "x[-1]"),
    *_family("slice", "x[y:z]", "x[1:]", "x[:y]", "x[::y]", "x[:]"),
    *_family("store item", "x[y] = z\nr = x[y]", "x[y] = r = z", "x[y] += z\nr = x[y]"),
    *_family("store item", "x[y] = r = z\ndel x[y]", "x[y:] = r = z"),
    *_family("append", "x.append(y)\nr = x.pop()", "r = [y]\nr.append(x)", "r = []\nr.append(x)"),
    *_family("append", "r = {}\nr[x] = y", "r = set()\nr.add(x)", "stored(x)"),
    *_family("unpack", "t, r = x", "r, t = x", "r, t, u = x", "[r] = x", "t, *r = x"),
    *_family("unpack", "t = x, x, 1\nr, *t, u = x"),
    *_family("display", "(x, y)", "(x,)", "(y, x, z)", "[x, y]", "[x]", "{x: y}", "{x}"),
    *_family("display", "[*x]", "(*x, y)", "[y, *x]", "{*x}", "{**x}", "slice(x, y)"),
    *_family("format", 'f"{x}"', 'f"{x!r}"', 'f"{x!s}{y}"', 'f"{x:>4}"', 'f"{x!a}"'),
    *_family("format", 't"{x}{y!r}".values'),
    *_family("builtin", "len(x)", "type(x)", "str(x)", "tuple(x)", "isinstance(x, y)"),
    *_family("builtin", "isinstance(x, (y, z))", "issubclass(x, y)", "next(x, y)"),
    *_family(
        "iterate",
        "r = None\nfor r in x:\n    pass",
        "r = None\nfor r in x:\n    break",
        "r = 0\nfor t in x:\n    r = r, t",
        "r = y\nfor t in x:\n    r = r + t",
        "r = 0\nfor t in x:\n    r = mode, r",
        "t = iter(x)\nfor u in t:\n    break\nr = [u for u in t], [*t]",
        *("[t for t in x]", "[t for t in x if t]", "{t: y for t in x}", "{t for t in x}"),
        *("(t for t in x)", "[lambda: t for t in x]", "[t for t in range(x, x + 2)]"),
    ),
    *_family(
        "iterate and resize",
        "r = []\nfor t in x:\n    r += t, x.pop()",
        "r = 0\nfor t in x:\n    r += 1\n    x.clear()",
        "t = iter(x)\nfor u in t:\n    pass\nx.append(y)\nr = [u for u in t]",
        "t = iter(x)\nfor u in t:\n    pass\nx[y] = y\nr = [u for u in t]",
    ),
    *_family("reduce", *(f"{name}(t for t in x)" for name in ("any", "all", "tuple", "list"))),
    *_family(
        "generator",
        *("relay(x)", "[t for t in relay(x)]", "[t for t in flatten((x, y))]"),
        *("[*relay(relay(x))]", "[t for t in catching(handling(x))]"),
        "t = relay(x)\nr = next(t), t.send(y), t.close()",
        "t = relay(echo(x))\nr = next(t), t.send(y), next(t, 0)",
        "t = relay(x)\nr = next(t), t.throw(KeyError)",
        "t = catching(handling(x))\nr = next(t), t.throw(KeyError), next(t)",
        "t = handling(catching(x))\nr = next(t), next(t), t.throw(KeyError), [*t]",
    ),
    *_family("generator state", "[t for t in peering(x)]", "[t for t in relay(peering(x))]"),
    *_family(
        "generator state",
        "t = relay(x)\nfor r in t:\n    break\nr = t.gi_suspended, t.gi_yieldfrom is None",
    ),
    # The probe None takes these past the recursion limit.
    *_family("depth", *(f"[*nested({e}, 1500 if x is None else 2)]" for e in ("passing", "relay"))),
    *_family("coroutine", "finish(wait(x))", "finish(wait(Pause(x)))", "finish(enter(x))"),
    *_family("coroutine", "finish(gather(stream(x)))", "finish(gather(x))"),
    *_family("function", "same(x)", "former(x)", "former(other=y, value=x)", "swap(x, y)"),
    *_family("function", "closing(x)", "(lambda: x)()", "(lambda p=x, *, q=y: (p, q))()"),
    *_family("function", "r = lambda q=0: x\nr()", "types.MethodType(x, y)"),
    *_family("class", "class t:\n    a = x\nr = t().a"),
    *_family(
        "with", "with x as r:\n    pass", "with x:\n    r = mode", "with x as r:\n    r = r, 1 // 0"
    ),
    *_family(
        "exception",
        "try:\n    raise x\nexcept y as t:\n    r = t.args",
        "r = 0\ntry:\n    raise KeyError\nexcept x:\n    r = 1",
        "r = 0\ntry:\n    raise KeyError\nexcept* x:\n    r = 1",
        "assert x, y\nr = 0",
        "try:\n    raise OSError\nexcept OSError:\n    r = recovering(x), sys.exception()",
    ),
    *_family(
        "match",
        *(f"r = 0\nmatch x:\n    case {pattern}:\n        pass" for pattern in _PATTERNS),
    ),
    *_family("variable", "t = x\nr, t = t, y", "t = u = x\nr = t, u", "r = (t := x, t)[y]"),
    *_family("variable", "if x:\n    t = y\nr = t\ndel t", "from math import pi as r\nr += x"),
    *_family(
        "replace",
        # A call of C, since a trace may end at a class with an `__init__`.
        *(
            f"{at} = operator.call(Witness, lambda: {at})\n{at} = r = {new}"
            for at, new in _PLACES.items()
        ),
    ),
    *_family(
        "lifetime",
        *(
            f"t = Token()\nr = weakref.ref(t)\nu = {move}\nt = x\nr = r, r() is None\n"
            "u = x\nr = r[1], r[0]() is None"
            for move in _MOVES
        ),
    ),
    *_family("tracking", *(f"{each}\nr = gc.is_tracked(u)" for each in _LINKS)),
    *_family("release", *(f"{each.replace('It', 'Onlooker')}\nr = x" for each in RELEASES)),
    *_family("allocation", *(_STARVED.format(at, store) for store in _STORES for at in (0, 1))),
    *_family("syntax", *json.loads(Path(__file__).with_name("syntax.json").read_text("utf-8"))),
)

# A wrong belief about a value does no harm until something is folded on the strength of it.
QUESTIONS = (
    *_family("question", "x is None", "1 if x is None else 0", "1 if x is not None else 0"),
    *_family("question", "1 if x else 0", "not x", "x is True", "x is False", "x is x"),
    *_family("question", "type(x)", "x.__class__", "callable(x)", "x in {x: 0}", "stored(x)"),
    *_family("question", *(f"isinstance(x, {cls})" for cls in ("int", "float", "str", "tuple"))),
    *_family("question", "x == x", "x != x", "x == 0", "x == 1.0", 'x == ""', "x < 1"),
    *_family("question", "x + 1", "x + x", "x * 1.0", "-x", "x - 0.5", "x & 1", "not x - 2"),
    *_family("question", "len(x)", "x[0]", "x[-1]", '"%r" % (x,)', 'x + "a"'),
)
USUAL_QUESTIONS = (*_family("question", "1 if x else 0", "1 if x is None else 0", "type(x)"),)
"""These are asked of every result, since any value can answer them."""

_GUARDS = {"int": "x + x", "float": "x + x", "str": "x + x", "bool": "not x"}


def guarding(kind: str) -> Operation:
    """Return an operation that guards this type, unless the optimizer believes that it knows it."""
    return Operation("question", _GUARDS.get(kind, "x.__class__"))


STAND_INS = (*_family("stand-in", "1000", "same(1000)"),)
"""The plainest operations. One takes the place of a failing case's own, if any will do there."""
READ_MODE = Operation("global", "mode")
TRIGGER = Operation("trigger", "")
"""Stands in a round where a change may be delivered. The case's delivery supplies the source."""
