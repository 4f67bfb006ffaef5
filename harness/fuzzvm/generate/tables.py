"""Steps that try many operations on a few values. Most rules of an optimizer are about one
operation and its operands' types, and a program costs little more for having several of them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial

from fuzzvm.generate import fast_paths, reflection, values
from fuzzvm.generate.applying import operation_on, with_partners
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.functions import SIDE_EFFECTS, TICK
from fuzzvm.generate.inputs import any_type, new_input
from fuzzvm.generate.inspection import PLAIN
from fuzzvm.generate.objects import make_object
from fuzzvm.generate.operations import OPERATIONS, OPERATORS, Operation
from fuzzvm.generate.printing import arity
from fuzzvm.generate.questions import prime
from fuzzvm.generate.reflection import Hook
from fuzzvm.generate.steps import STEPS, add_operation, take
from fuzzvm.generate.tree import Node, node

# Those that an optimizer can know a value to have, and has rules for.
_KNOWABLE: tuple[type, ...] = (*values.SCALARS, float, tuple, list)
_LOOKUPS = [each for each in OPERATIONS if each.family in ("subscript", "contains")]


@STEPS.entry(2)
def operator_table(draft: Draft) -> None:
    """On two inputs and two constants of their types, in any order, or on one of them twice."""
    rng = draft.rng
    first = any_type(draft) if draft.chance(0.1) else rng.choice(_KNOWABLE)
    second = first if draft.chance(0.55) else rng.choice((int, float, any_type(draft)))
    inputs = _known(draft, first, second)
    constants = [values.constant(rng, cls) for cls in (first, second) if cls in PLAIN]

    def applied(operation: Operation) -> Node:
        operands = inputs if draft.chance(0.5) else rng.choices(2 * inputs + constants, k=2)
        return node(operation.form, *operands[: arity(operation.form)], tag=operation.tag)

    _add_each(draft, (partial(applied, each) for each in rng.sample(OPERATORS, 10)))


def result_table(draft: Draft) -> None:
    """A whole round, of about as many operations as fit into the shortest trace, 3.13's.

    Most have inputs of their own, so that another value for one gets past the earlier operations.
    Operators come first, since the others may end the trace.
    """
    cells = [_operator_cell] * 7 + [_operation_cell] * 3
    _add_each(draft, (partial(each, draft) for each in cells))


def _operator_cell(draft: Draft) -> Node:
    rng = draft.rng
    first = rng.choice(_KNOWABLE)
    second = first if draft.chance(0.6) else rng.choice((int, float, *rng.sample(_KNOWABLE, 1)))
    operation = rng.choice(_operators_on(first, second))
    if arity(operation.form) == 1 or draft.chance(0.12):
        operands = [_operand(draft, first)] * arity(operation.form)
    else:
        constant = rng.randrange(5)  # one at most, or the compiler would fold the two
        operands = [
            values.constant(rng, cls) if at == constant else _operand(draft, cls)
            for at, cls in enumerate((first, second))
        ]
    return node(operation.form, *operands, tag=operation.tag)


@cache
def _operators_on(first: type, second: type) -> list[Operation]:
    return [
        each
        for each in (*OPERATORS, *_LOOKUPS)
        if (second,)[: arity(each.form) - 1] in reflection.partners(each.form, first)
    ]


def _operation_cell(draft: Draft) -> Node:
    cls = draft.rng.choice(_KNOWABLE) if draft.chance(0.6) else any_type(draft)
    return operation_on(draft, _operand(draft, cls))


def _operand(draft: Draft, cls: type) -> Node:
    """Now and then an earlier result, whose type or value the optimizer has worked out."""
    names = draft.sandbox.names
    results = [n for n in draft.variables if type(names[n]) is cls and not draft.definition(n)]
    if results and draft.chance(0.2):
        return Node(draft.rng.choice(results))
    made = new_input(draft, cls)
    if draft.chance(0.6):
        prime(draft, [made])
    return made


@STEPS.entry(2.5)
def fast_path_table(draft: Draft) -> None:
    """Each on inputs of its own, so that no guard has been passed before."""
    for _ in range(4):
        with draft.attempt():
            take(draft, fast_paths.draw(draft.rng))


@STEPS.entry(1)
def operation_table(draft: Draft) -> None:
    """Whatever takes one value."""
    [subject] = _known(draft, any_type(draft) if draft.chance(0.5) else draft.rng.choice(_KNOWABLE))
    _add_each(draft, [partial(operation_on, draft, subject)] * 6)


@STEPS.entry(1.5)
def hook_table(draft: Draft) -> None:
    """Each runs another special method, and all of those have the same side effects."""
    effects = dict.fromkeys([TICK, SIDE_EFFECTS.draw(draft.rng)])

    def applied(uses: list[tuple[Operation, Hook]]) -> Node:
        operation, hook = draft.rng.choice(uses)
        return with_partners(draft, operation, make_object(draft, operation.form, hook, *effects))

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
