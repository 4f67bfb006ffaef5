"""Steps that try many operations on a few values. Most rules of an optimizer are about one
operation and its operands' types, and a program costs little more for having several of them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial

from fuzzvm.generate import reflection, values
from fuzzvm.generate.applying import operation_on, with_partners
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.functions import SIDE_EFFECTS
from fuzzvm.generate.inputs import any_type, new_input
from fuzzvm.generate.objects import make_object
from fuzzvm.generate.operations import OPERATIONS, OPERATORS, Operation
from fuzzvm.generate.printing import arity
from fuzzvm.generate.questions import prime
from fuzzvm.generate.reflection import Hook
from fuzzvm.generate.steps import STEPS, add_operation
from fuzzvm.generate.tree import Node, node


@STEPS.entry(3)
def operator_table(draft: Draft) -> None:
    """On one pair of values."""
    rng = draft.rng
    first = any_type(draft) if draft.chance(0.3) else rng.choice((int, float))
    second = first if draft.chance(0.55) else rng.choice((int, float, any_type(draft)))
    operands = _known(draft, first, second)

    def applied(operation: Operation) -> Node:
        return node(operation.form, *operands[: arity(operation.form)], tag=operation.tag)

    _add_each(draft, (partial(applied, each) for each in rng.sample(OPERATORS, 8)))


@STEPS.entry(0.7)
def operation_table(draft: Draft) -> None:
    """Whatever takes one value."""
    [subject] = _known(draft, any_type(draft))
    _add_each(draft, [partial(operation_on, draft, subject)] * 6)


@STEPS.entry(0.7)
def hook_table(draft: Draft) -> None:
    """Each runs another special method, and all of those have the same side effect."""
    effect = SIDE_EFFECTS.draw(draft.rng)

    def applied(uses: list[tuple[Operation, Hook]]) -> Node:
        operation, hook = draft.rng.choice(uses)
        return with_partners(draft, operation, make_object(draft, operation.form, hook, effect))

    _add_each(draft, (partial(applied, each) for each in draft.rng.sample(_by_hook(), 5)))


@cache
def _by_hook() -> list[list[tuple[Operation, Hook]]]:
    uses = defaultdict[str, list[tuple[Operation, Hook]]](list)
    for operation in OPERATIONS:
        for hook in reflection.hooks(operation.form)[: operation.family != "syntax"]:
            uses[hook.name].append((operation, hook))
    return [*uses.values()]


def _known(draft: Draft, *types: type) -> list[Node]:
    """New inputs, whose types the optimizer has most often learned."""
    rng, is_plain = draft.rng, draft.chance(0.5)
    inputs = [new_input(draft, cls, None if is_plain else values.any_of(rng, cls)) for cls in types]
    if draft.chance(0.75):
        prime(draft, inputs)
    return inputs


def _add_each(draft: Draft, proposals: Iterable[Callable[[], Node]]) -> None:
    for propose in proposals:
        with draft.attempt():
            add_operation(draft, propose(), is_plain=True)
