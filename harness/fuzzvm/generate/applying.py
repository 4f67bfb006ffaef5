"""Finds an operation for a value, and partners for both."""

import re
from collections.abc import Sequence

from fuzzvm.generate import fast_paths, reflection
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.inputs import any_type, new_input, related, value_of
from fuzzvm.generate.inspection import PLAIN, builtin_type, is_builtin, members, mro
from fuzzvm.generate.operations import (
    OPERATIONS,
    Operation,
)
from fuzzvm.generate.printing import arity
from fuzzvm.generate.tree import (
    Node,
    node,
)

_BUILTIN_CALL = re.compile(r"(x\.(?P<method>\w+)|(?P<function>[\w.]+))\((?P<arguments>[xyz, ]*)\)")


def operation_on(draft: Draft, subject: Node) -> Node:
    rng, value = draft.rng, draft.value(subject)
    cls = builtin_type(value)
    if cls is type(value) and draft.chance(0.45) and (path := fast_paths.draw(rng, cls)):
        return with_partners(draft, path.operation, subject, types=path.types[1:])
    for _ in range(25):
        operation = _reflected(draft, cls) if draft.chance(0.25) else OPERATIONS.draw(rng)
        if reflection.partners(operation.form, cls) or _has_hook(value, operation.form):
            break
    return with_partners(draft, operation, subject)


def _has_hook(value: object, form: str) -> bool:
    if is_builtin(type(value)) and not callable(value):
        return False
    names = [hook.name for hook in reflection.hooks(form)]
    return "a" in names or any(name in members(c) for c in mro(type(value))[:-1] for name in names)


def _reflected(draft: Draft, cls: type) -> Operation:
    """A call of a builtin function, or the use of something in `dir(cls)`."""
    rng = draft.rng
    if draft.chance(0.4):
        function = rng.choice(reflection.function_names())
        return Operation("builtin", function + rng.choice(("(x)", "(x)", "(x, y)", "(y, x)")))
    name = rng.choice(reflection.own_attribute_names(cls))
    if not callable(getattr(cls, name, None)):
        return Operation("builtin_attribute", f"x.{name}")
    arguments = rng.choice(("", "", "y", "y", "y, z"))
    if draft.chance(0.15):
        return Operation("builtin_method", f"type(x).{name}(x, {arguments})")
    return Operation("builtin_method", f"x.{name}({arguments})")


def with_partners(
    draft: Draft,
    operation: Operation,
    subject: Node,
    closely: float = 0.3,
    types: Sequence[type] = (),
) -> Node:
    """With partners that fit. `closely` is how often one is derived from the subject."""
    rng, form = draft.rng, operation.form
    cls, count = builtin_type(draft.value(subject)), arity(form) - 1
    if form.startswith(("super(", "type(x) is", "x.__class__ is")):
        types, closely = [type, any_type(draft)][:count], 1
    elif count > 0 and not types:
        fitting = reflection.partners(form, cls)
        if fitting and not draft.chance(0.04):
            # The first are those of the subject's own type, for which there are fast paths.
            types = fitting[int(len(fitting) * rng.random() ** 2.5)]
        else:
            types = [any_type(draft) for _ in range(count)]
    partners = [_partner(draft, form, subject, each, closely) for each in types]
    applied = node(form, subject, *partners, tag=operation.tag)
    return _through_input(draft, applied, cls) if draft.chance(0.3) else applied


def _through_input(draft: Draft, applied: Node, cls: type) -> Node:
    """Call a builtin function or method that is an input, and so can give way to another."""
    match = _BUILTIN_CALL.fullmatch(applied.form)
    if not match or not applied.tag.startswith("operation:builtin"):
        return applied
    if match["method"]:
        callee, arguments = node(f"x.{match['method']}", reflection.spelling(cls)), applied.operands
    else:
        callee = Node(match["function"])
        arguments = applied.operands[:: -1 if match["arguments"] == "y, x" else 1]
    return node("x(...)", draft.bind("v", callee, "function:builtin"), *arguments, tag=applied.tag)


def _partner(draft: Draft, form: str, subject: Node, cls: type, closely: float) -> Node:
    value = (
        related(draft, subject, cls) if draft.chance(max(closely, 0.7 * (cls is type))) else None
    )
    if value is None and draft.chance(0.4):
        names = draft.sandbox.names
        if earlier := [name for name in draft.variables if builtin_type(names[name]) is cls]:
            return Node(draft.rng.choice(earlier))
    value = value or value_of(draft, cls)
    in_place = (cls in PLAIN or cls is type) and '"{' not in form and " is " not in form
    return value if in_place and draft.chance(0.45) else new_input(draft, cls, value)
