"""Values that pass most of the checks that a given one passes, and fail one."""

import builtins
import re
import types
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from fuzzvm.generate import reflection, values
from fuzzvm.generate.choices import Table
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.functions import answer, odd_answer, with_spare_parameters
from fuzzvm.generate.inputs import any_type, value_of
from fuzzvm.generate.inspection import (
    builtin_type,
    class_name,
    is_builtin,
    is_class,
    is_own_class,
    items,
    members,
    mro,
)
from fuzzvm.generate.objects import STORAGES, builtin_callable
from fuzzvm.generate.sandbox import Failed
from fuzzvm.generate.tree import (
    Node,
    applications,
    literal,
    node,
    reads,
    statements,
    transform,
    walk,
)

_CONVERSIONS: dict[type, tuple[str, ...]] = {
    int: ("-x", "float(x)", "bool(x)", "x + 2**30", "x - 2**30", "x + 1", "x << 62"),
    float: ("-x", "-x", "int(x)", "complex(x)", "x + 1"),
    bool: ("not x", "int(x)", "float(x)"),
    str: ("x.encode()", '"".join([*x])', "x[:0]", r'"\u20ac" + x', "x[1:]", "Text(x)"),
    list: ("tuple(x)", "x[:-1]", "x + x[:1]", "x[:0]", "iter(x)", "passing(x)", "x[::-1]"),
    tuple: ("list(x)", "x[:-1]", "x + x[:1]", "x[:0]", "iter(x)", "passing(x)", "x[::-1]"),
    dict: ("{**x, 0: 0}", "dict.fromkeys(x, 41)", "types.MappingProxyType(x)", "{0: 0, **x}"),
    set: ("frozenset(x)",),
    frozenset: ("set(x)",),
    types.MethodType: ("x.__func__", "types.MethodType(x.__func__, Token())"),
    types.FunctionType: ("types.MethodType(x, 0)", "staticmethod(x)", "functools.partial(x)"),
}
_REFILLED = {id(list): "[y] * len(x)", id(tuple): "(y,) * len(x)", id(dict): "dict.fromkeys(x, y)"}
_LOOKUP_HOOKS = "__get__", "__set__", "__getattribute__", "__getattr__", "__setattr__", "__class__"
_ATTRIBUTE = re.compile(r"\bx\.(\w+)")
_SPACES = Table({"": 8, ', type("Space", (dict,), {})': 1, ", attributes": 1})
MEMBER = "<member>"
"""In focus in place of a variable: something that is found on a class."""


class Original(NamedTuple):
    expression: Node
    value: Any


def names_in_use(draft: Draft) -> list[str]:
    """The attributes and special methods that the round looks for on the variable in focus.

    If it uses none by that name, such as a class, on the program's own objects.
    """
    uses, names, focus = applications(tuple(draft.round)), draft.sandbox.names, Node(draft.focus)
    own = (each for each in uses if not is_builtin(type(names.get(each.operands[0].form))))
    direct = [each for each in uses if focus in each.operands]
    found = [
        hook.name
        for each in direct or [*own] or uses
        for hook in reflection.hooks(each.form)[:3] * (1 if each.tag.startswith("question") else 4)
    ]
    return found or ["a"]


def member_name(draft: Draft) -> str:
    """For a class to gain."""
    kind = draft.rng.random()
    if draft.focus == MEMBER and kind < 0.6:
        return draft.rng.choice(("__get__", "__get__", "__set__"))
    if kind < 0.72:
        return draft.rng.choice(names_in_use(draft))
    return draft.rng.choice(_LOOKUP_HOOKS if kind < 0.93 else reflection.special_names())


def member_value(draft: Draft, name: str) -> Node:
    kind = draft.rng.random()
    if name == "__class__":
        return answer(draft, [type])
    if kind < 0.08:
        return answer(draft)
    if name == "a" and kind < 0.7:
        forms = "x", "x", "property(lambda p: x)", "Accessor(x)", "staticmethod(lambda *p: x)"
        return node(draft.rng.choice(forms), answer(draft))
    uses = [each.form for each in applications(tuple(draft.round))]
    fitting = [(form, h) for form in uses for h in reflection.hooks(form) if h.name == name]
    answers = reflection.answers(*fitting[0]) if fitting else []
    return node("lambda *p, **k: x", answer(draft, answers))


def subclass(draft: Draft, cls: Node, *, same_layout: bool) -> Node:
    """An expression for a subclass, most often with one member replaced."""
    slots = '"__slots__": (), ' * same_layout
    if draft.chance(0.2):
        return node(f'type(x)("Sub", (x,), {{{slots}}})', cls)
    name = member_name(draft)
    form = f'type(x)("Sub", (x,), {{{slots}y: z}})'
    return node(form, cls, literal(name), member_value(draft, name))


def twin(draft: Draft, name: str) -> Node | None:
    """Define a class or a function as `name` is defined, but with other answers."""
    definition = draft.definition(name)
    if definition is None or not definition.form.endswith(":"):
        return None

    def answer_otherwise(each: Node) -> Node:
        if each.form in ("return x", "r = x", "self.a = x") and not each.operands[0].operands:
            old = each.operands[0].form
            types = [cls for cls, texts in values.LITERALS.items() if old in texts]
            if types:
                return each._replace(operands=(answer(draft, types * draft.chance(0.7)),))
        return each._replace(tag="")

    body = transform(definition.body, answer_otherwise)
    return draft.define(definition._replace(body=body, name=draft.name(name[0])))


Kind = Callable[[Draft, Original], Node | None]
KINDS = Table[Kind]()
"""Each returns None where it does not apply."""


@KINDS.entry(5)
def same_type(draft: Draft, old: Original) -> Node | None:
    cls = builtin_type(old.value)
    if is_class(old.value):
        return (
            similar_class(draft, old) if is_own_class(old.value) else values.draw(draft.rng, type)
        )
    return value_of(draft, cls) if cls is type(old.value) and cls in reflection.samples() else None


@KINDS.entry(7)
def converted(draft: Draft, old: Original) -> Node | None:
    forms = _CONVERSIONS.get(builtin_type(old.value))
    return node(draft.rng.choice(forms), old.expression) if forms else None


@KINDS.entry(2)
def equal(draft: Draft, old: Original) -> Node | None:
    """It takes the same branches, after which the optimizer may take it for the other."""
    forms = _CONVERSIONS.get(type(old.value), ()) if is_builtin(type(old.value)) else ()
    for form in draft.rng.sample(forms, len(forms)):
        with suppress(Failed):
            if draft.value(node("x == y", made := node(form, old.expression), old.expression)):
                return made
    return None


@KINDS.entry(2.5)
def other_type(draft: Draft, old: Original) -> Node | None:
    return value_of(draft, any_type(draft))


@KINDS.entry(1)
def recording(draft: Draft, old: Original) -> Node | None:
    return Node("Spy()")


@KINDS.entry(4)
def answering(draft: Draft, old: Original, result: Node | None = None) -> Node | None:
    """It takes what the round does with the old one, and gives a result of another type."""
    names = [name for name in dict.fromkeys(names_in_use(draft)) if name not in _LOOKUP_HOOKS]
    result = result or odd_answer(draft)
    return node(
        'type("Odd", (), dict.fromkeys([...], lambda *p: x))()', result, *map(literal, names)
    )


@KINDS.entry(2)
def borrowing(draft: Draft, old: Original) -> Node | None:
    """Of an unrelated class that has one of its members, so a call gets that on other terms."""
    forms = [e.form for e in applications(tuple(draft.round)) if e.operands[0].form == draft.focus]
    names = [*_ATTRIBUTE.findall("\n".join(forms)), *names_in_use(draft)]
    names = [n for n in names if any(n in members(cls) for cls in mro(type(old.value))[:-1])]
    if not names:
        return None
    name = draft.rng.choice(names)
    form = draft.rng.choice(("type(x).{}", "staticmethod(type(x).{})", "staticmethod(x.{})"))
    return node('type("Odd", (), {x: y})()', literal(name), node(form.format(name), old.expression))


@KINDS.entry(1)
def used_up(draft: Draft, old: Original) -> Node | None:
    """An iterator that has ended holds no sequence any more."""
    is_iterator = "__next__" in vars(builtin_type(old.value))
    return node("spent(x)", old.expression) if is_iterator or items(old.value) else None


@KINDS.entry(0.6)
def its_class(draft: Draft, old: Original) -> Node | None:
    return node("type(x)", old.expression)


@KINDS.entry(3)
def of_subclass(draft: Draft, old: Original) -> Node | None:
    cls = builtin_type(old.value)
    if is_class(old.value) or not reflection.can_subclass(cls):
        return None
    derived = subclass(draft, node("type(x)", old.expression), same_layout=draft.chance(0.3))
    return node("x(...)", derived, *[old.expression] * (cls is not object))


@KINDS.entry(6)
def made_alike(draft: Draft, old: Original) -> Node | None:
    """By the expression that made it, with a twin in place of a class or a function."""
    definition = draft.definition(old.expression.form)
    if definition is None:
        if type(old.value) is types.FunctionType:
            return node("lambda *p, **k: x", answer(draft))
        return None
    if definition.form.endswith(":"):
        return twin(draft, definition.name)
    origin = definition.operands[0]
    names = [name for name in reads([origin]) if name[0] in "Cf"]
    if not names:
        return None
    if origin.tag == "function:closure" and draft.chance(0.6):  # of the same code
        factory = origin.operands[0]
        if draft.chance(0.5):
            factory = with_other_globals(draft, factory)
        return node("x(y)", factory, answer(draft))
    if draft.chance(0.7) and (double := twin(draft, names[0])):
        [origin] = transform((origin,), lambda each: double if each.form == names[0] else each)
    made = draft.bind("g", origin)
    for statement in [*draft.setup]:
        if not statement.name and statement.operands[0] == old.expression and draft.chance(0.8):
            if draft.chance(0.3):
                draft.define(node("x.d = 0", made))
            held = [answer(draft) if draft.chance(0.7) else each for each in statement.operands[1:]]
            draft.define(node(statement.form, made, *held))
    return made


@KINDS.entry(3)
def stored_otherwise(draft: Draft, old: Original) -> Node | None:
    """Of the same class, with its attributes in another place or order, or without them."""
    definition = draft.definition(old.expression.form)
    if definition is None or definition.tag != "object:instance":
        return None
    made = draft.bind("g", definition.operands[0])
    steps = {draft.rng.choice(STORAGES): 0.75, "x.d = 0": 0.4, "x.a = y": 0.6, "del x.a": 0.15}
    for form in [form for form, chance in steps.items() if draft.chance(chance)]:
        with suppress(Failed):
            draft.define(node(form, made, *[answer(draft)] * ("y" in form.split())))
    return made


@KINDS.entry(6)
def other_callable(draft: Draft, old: Original) -> Node | None:
    if not callable(old.value):
        return None
    if type(old.value) is types.FunctionType and draft.chance(0.4):
        return with_other_globals(draft, old.expression)
    return builtin_callable(draft, 1)


@KINDS.entry(3)
def other_signature(draft: Draft, old: Original) -> Node | None:
    """It takes the same arguments, and has parameters that an exact call would leave unset."""
    is_method = type(old.value) is types.MethodType
    function = old.value.__func__ if is_method else old.value
    if type(function) is not types.FunctionType:
        return None
    made = with_spare_parameters(draft, function.__code__)
    return node("types.MethodType(x, y.__self__)", made, old.expression) if is_method else made


@KINDS.entry(4)
def sibling_method(draft: Draft, old: Original) -> Node | None:
    """Of the same builtin type, so it takes the same object, but may be called in another way."""
    if type(old.value) is not types.MethodDescriptorType:
        return None
    name = draft.rng.choice(reflection.own_attribute_names(old.value.__objclass__))
    return node(f"x.__objclass__.{name}", old.expression)


@KINDS.entry(3)
def other_items(draft: Draft, old: Original, item: Node | None = None) -> Node | None:
    """It passes every guard on the container, and none on what comes out of it."""
    form = _REFILLED.get(id(type(old.value)))
    return node(form, old.expression, item or odd_answer(draft)) if form and old.value else None


@KINDS.entry(1.5)
def one_item_replaced(draft: Draft, old: Original) -> Node | None:
    cls = type(old.value)
    if not ((cls is list or cls is tuple) and old.value):
        return None
    item = similar(draft, Original(node("x[0]", old.expression), old.value[0]))
    return node("[x, *y[1:]]" if cls is list else "(x, *y[1:])", item, old.expression)


def similar_class(draft: Draft, old: Original) -> Node:
    """One that an instance or a subclass of the old one can be given in its place."""
    double = twin(draft, class_name(old.value)) if draft.chance(0.5) else None
    return double or subclass(draft, old.expression, same_layout=True)


def with_other_globals(draft: Draft, function: Node) -> Node:
    """A function of the same code, for which one global or one builtin is something else."""
    names = [each.name for each in draft.setup if each.name[:1] in ("g", "v")]
    name = draft.rng.choice([*names, *names, *builtins_in_use(draft), "c"])
    if name in names:
        value = similar(draft, Original(Node(name), draft.value(Node(name))))
        entries = node("{x: y}", literal(name), value)
    else:
        entries = node("{x: lambda *p: y}", literal(name), values.scalar(draft.rng))
        if draft.chance(0.5):
            entries = node('{"__builtins__": vars(builtins) | x}', entries)
    space = _SPACES.draw(draft.rng)
    # Only a function that a definition has made shares the version of the original.
    maker = draft.rng.choice(("rehomed", "redefined"))
    return node(f"{maker}(x, y{space})", function, entries, tag="function:other_globals")


def builtins_in_use(draft: Draft) -> list[str]:
    forms = [each.form for each in walk([*statements(tuple(draft.round)), *draft.setup])]
    called = {form.partition("(")[0]: None for form in forms if "(" in form}
    return [name for name in called if name in vars(builtins) and name != "range"]  # for the runs


def neighbours(draft: Draft, old: Original) -> list[Node]:
    """Many at once, of the kinds that the guards on such a value are about."""
    cls = builtin_type(old.value)
    if draft.chance(0.4) and (forms := _CONVERSIONS.get(cls)):
        unique = dict.fromkeys([*forms, "type(x)"])
        return [node(form, old.expression, tag="similar:converted") for form in unique]
    if draft.chance(0.15):
        return [Node(text, tag="similar:other_type") for text in values.BLANKS]
    kinds: list[Kind] = [borrowing] * 3
    texts = values.LITERALS.get(cls, ())
    if callable(old.value):
        kinds = [other_signature, made_alike, other_callable, sibling_method, sibling_method] * 2
    elif cls is not type(old.value) or cls is object:
        kinds, texts = kinds + [stored_otherwise] * 6, ()
    chosen = draft.rng.sample(texts, min(len(texts), 12))
    made = [Node(text, tag="similar:same_type") for text in chosen]
    return [*made, *filter(None, (tagged(kind, draft, old) for kind in kinds))]


def similar(draft: Draft, old: Original) -> Node:
    while True:
        if made := tagged(KINDS.draw(draft.rng), draft, old):
            return made


def tagged(kind: Kind, draft: Draft, old: Original) -> Node | None:
    made = kind(draft, old)
    return made and made._replace(tag=made.tag or f"similar:{kind.__name__}")
