"""Values for the round to work on."""

from fuzzvm.generate import reflection, values
from fuzzvm.generate.choices import Table
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.inspection import PLAIN, builtin_type, is_own_class, items, mro
from fuzzvm.generate.tree import Node, node

_TYPES = Table(values.WEIGHTS)
_DISPLAYS = {list: "[...]", tuple: "(...,)", dict: '{"a": x, 1: y}', frozenset: "frozenset({x})"}


def any_type(draft: Draft) -> type:
    if draft.chance(0.12):
        return draft.rng.choice(draft.rng.choice(reflection.other_types()))
    return _TYPES.draw(draft.rng)


def value_of(draft: Draft, cls: type, depth: int = 2) -> Node:
    """An expression for a value of this builtin type. A container may hold any other."""
    if cls in _DISPLAYS and depth and draft.chance(0.25):
        count = {dict: 2, frozenset: 1}.get(cls) or draft.rng.randint(1, 3)
        return node(_DISPLAYS[cls], *[_element(draft, depth - 1) for _ in range(count)])
    if cls in values.LITERALS:
        return values.draw(draft.rng, cls)
    sample = draft.rng.choice(reflection.samples()[cls])
    if depth and len(sample.operands) == 1 and draft.chance(0.4):
        held = builtin_type(draft.value(sample.operands[0]))
        if held in values.LITERALS:
            return sample._replace(operands=(value_of(draft, held, depth - 1),))
    return sample


def _element(draft: Draft, depth: int) -> Node:
    if draft.chance(0.3) and (made := draft.own("v") + draft.own("C")):
        return draft.rng.choice(made)
    return value_of(draft, any_type(draft), depth)


def new_input(draft: Draft, cls: type, value: Node | None = None, *, fresh: bool = False) -> Node:
    fresh = fresh or (hasattr(cls, "__next__") and draft.chance(0.85))
    tag = f"value:builtin/{cls.__name__}"
    return draft.bind("v", value or value_of(draft, cls), tag, fresh=fresh)


def related(draft: Draft, subject: Node, cls: type) -> Node | None:
    """A `cls` that has to do with the subject: its class, a part of it, or its equal."""
    value = draft.value(subject)
    if cls is type:
        choices = [each for each in mro(type(value)) if is_own_class(each)]
        own = [name for name in draft.own("C") if id(draft.value(name)) in map(id, choices)]
        return draft.rng.choice([*own, *own[-1:]] or [reflection.spelling(builtin_type(value))])
    parts = [each for each in (value, *items(value)) if type(each) is cls and cls in PLAIN]
    return spelt(draft.rng.choice(parts)) if parts else None


def spelt(value: object) -> Node:
    """A literal for a number, a string or a singleton."""
    text = repr(value)
    if isinstance(value, float | complex) and not text[-1].isdigit():
        return Node(f"{type(value).__name__}({text!r})")
    return Node(text)
