"""The functions that a program's objects answer with."""

from collections.abc import Callable, Sequence
from types import CodeType
from typing import NamedTuple

from fuzzvm.generate import values
from fuzzvm.generate.choices import Table
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.reflection import spelling
from fuzzvm.generate.tree import Block, Node, node

_ERRORS = "AttributeError", "ValueError", "KeyError(1)", "IndexError", "TypeError", "StopIteration"
_EXTENSIBLE = int, float, str, tuple


class Contract(NamedTuple):
    """What the caller of a function expects."""

    name: str
    parameters: tuple[str, ...]
    answers: Sequence[type] = ()
    """None for anything."""


def parameters(count: int, *, bound: bool) -> tuple[str, ...]:
    """The last is always `q`, which is the keyword that operations pass."""
    return ("self",) * bound + tuple("nopq"[4 - min(count, 4) :])


def answer(draft: Draft, types: Sequence[type] = ()) -> Node:
    """A value of one of these types, now and then of a subclass or of another type."""
    rng = draft.rng
    if not types or draft.chance(0.05):
        cls = rng.choice(values.SCALARS) if draft.chance(0.7) else rng.choice([*values.LITERALS])
    else:
        cls = types[int(len(types) * rng.random() ** 2)]
    is_extended = cls in _EXTENSIBLE and draft.chance(0.12)
    return _of_subclass(draft, cls) if is_extended else values.draw(rng, cls)


def odd_answer(draft: Draft, usual: type = object) -> Node:
    """A number or a string, or of a subclass, so that a guard for another one has to refuse it."""
    if usual in _EXTENSIBLE:
        return _of_subclass(draft, usual)
    if draft.chance(0.4):
        return _of_subclass(draft, draft.rng.choice(_EXTENSIBLE))
    return values.draw(draft.rng, draft.rng.choice((int, float, float, str, bool)))


def _of_subclass(draft: Draft, cls: type) -> Node:
    """It adds differently, so that it shows where it is taken for its base."""
    form = 'type("Sub", (x,), {"__add__": lambda *p: 41})(y)'
    return node(form, spelling(cls), values.draw(draft.rng, cls), tag="answer:subclass")


def _return(value: Node, tag: str = "") -> Node:
    return node("return x", value, tag=tag and f"body:{tag}")


BODIES = Table[Callable[[Draft, Contract], Block]]()


@BODIES.entry(10)
def constant(draft: Draft, contract: Contract) -> Block:
    return (_return(answer(draft, contract.answers)),)


@BODIES.entry(3)
def global_variable(draft: Draft, contract: Contract) -> Block:
    return (_return(draft.bind("g", answer(draft, contract.answers)), "global"),)


@BODIES.entry(3)
def argument(draft: Draft, contract: Contract) -> Block:
    if contract.answers or not contract.parameters:
        return constant(draft, contract)
    forms = "x", "x", "x", "(x, 0)", "x.b", "x is None", "type(x)", "not x"
    name = Node(draft.rng.choice(contract.parameters))
    return (_return(node(draft.rng.choice(forms), name), "argument"),)


@BODIES.entry(1)
def builtin(draft: Draft, contract: Contract) -> Block:
    return (_return(Node(draft.rng.choice(("abs(-7)", 'len("a")'))), "builtin"),)


@BODIES.entry(1.5)
def error(draft: Draft, contract: Contract) -> Block:
    raised = _ERRORS[int(len(_ERRORS) * draft.rng.random() ** 2)]
    fail = Node(f"raise {raised}", tag="body:raise")
    if draft.chance(0.5):
        return (fail,)
    return Node("if next(rarely):", (), (fail,)), *constant(draft, contract)


@BODIES.entry(1)
def generator(draft: Draft, contract: Contract) -> Block:
    # Calling one checks for no signal, so nothing could end a loop in C that called these.
    if contract.name in ("__next__", "__getitem__"):
        return constant(draft, contract)
    return tuple(node("yield x", answer(draft), tag="body:yield") for _ in range(2))


@BODIES.entry(0.7)
def not_implemented(draft: Draft, contract: Contract) -> Block:
    return (_return(Node("NotImplemented"), "not_implemented"),)


TICK = Node("tick()", tag="trigger:hook")
# What a function may do before it answers. The program observes all that goes into `seen`.
SIDE_EFFECTS = Table(
    {
        TICK: 4,
        Node("seen.append(0)", tag="body:counts"): 2,
        Node("seen.append(sys._getframe(1).f_lineno)", tag="body:caller_line"): 3,
        Node("seen.append(type(sys.exception()))", tag="body:handled_error"): 0.5,
        Node("seen.append(len(sys._getframe(1).f_locals))", tag="body:caller_locals"): 0.7,
    }
)
# More parameters than the caller passes. Each takes another way to call.
_SPARE_PARAMETERS = Table({"": 14, "s=5": 3, "*, s=5": 1, "*s, **k": 1.5, "s": 0.2})


def function(draft: Draft, contract: Contract) -> Node:
    body = BODIES.draw(draft.rng)(draft, contract)
    spare = _SPARE_PARAMETERS.draw(draft.rng)
    if "s=5" in spare and not contract.answers and draft.chance(0.6):
        body = (_return(Node("s"), "default"),)
    if contract.name == "__init__" and draft.chance(0.9):
        held = Node("q") if "q" in contract.parameters and draft.chance(0.6) else answer(draft)
        body = (node("self.a = x", held),)
    elif contract.name == "__next__" and draft.chance(0.8):
        body = Node("if next(rarely):", (), (Node("raise StopIteration"),)), *body
    # A special method runs where a trace may take it that no Python code does.
    if draft.chance(0.6 if contract.name.startswith("__") else 0.3):
        body = SIDE_EFFECTS.draw(draft.rng), *body
    signature = ", ".join(filter(None, (*contract.parameters, spare)))
    return Node(f"def r({signature}):", (), body, contract.name)


def with_spare_parameters(draft: Draft, code: CodeType) -> Node:
    """A function with as many positional parameters as `code`, which answers with one more."""
    spare = draft.rng.choice(("*, s=5", "*s", "**s"))
    signature = ", ".join([*parameters(code.co_argcount, bound=False), spare])
    return Node(f"lambda {signature}: s")


def function_value(draft: Draft, contract: Contract) -> Node:
    """An expression for a function of the setup, or for a closure that one of those makes."""
    made = function(draft, contract._replace(name=draft.name("f")))
    if draft.chance(0.7):
        return draft.define(made)
    if draft.chance(0.5):
        made = made._replace(body=(*made.body[:-1], _return(Node("cell"), "cell")))
    factory = draft.define(
        Node("def r(cell):", (), (made, _return(Node(made.name))), draft.name("f"))
    )
    if draft.chance(0.3):  # as if it were imported
        factory = node("rehomed(x, {})", factory, tag="function:other_globals")
    return node("x(y)", factory, answer(draft, contract.answers), tag="function:closure")
