"""Grows the round, one step at a time. A step stays only if it runs on the values so far."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FunctionType

from fuzzvm.generate import fast_paths, reflection
from fuzzvm.generate.applying import operation_on, with_partners
from fuzzvm.generate.choices import Table
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.inputs import any_type, new_input, value_of
from fuzzvm.generate.inspection import is_builtin
from fuzzvm.generate.objects import make_object
from fuzzvm.generate.operations import (
    CONDITIONS,
    MOVES,
    OPERATIONS,
    RELEASES,
    TRIGGERS,
    WRAPPERS,
    Operation,
    compact,
)
from fuzzvm.generate.printing import arity, is_expression, uses_once
from fuzzvm.generate.questions import ask, prime
from fuzzvm.generate.sandbox import Failed, Unfit, call
from fuzzvm.generate.tree import (
    ASSIGN,
    BRANCH,
    CATCH,
    GROUP,
    LOG,
    Node,
    assign,
    node,
    reads,
    subject_of,
    transform,
    walk,
)

_ATTEMPTS = 6
_ARITHMETIC = "operation:arithmetic", "operation:unary"
_CHOSEN_ERRORS = 0.1
"""Of the statements that fail, the share that stays, inside a handler."""

STEPS = Table[Callable[[Draft], None]]()
"""Each adds to the round, or raises `Failed` or `Unfit`."""


def add_step(draft: Draft) -> None:
    length = len(draft.round)
    step = STEPS.draw(draft.rng)
    # A change to one object among many would seldom be the one that matters.
    if step is on_own_object and draft.own("C") and draft.chance(0.6):
        step = draft.rng.choice((on_earlier_value, on_earlier_value, interrupted))
    for attempt in range(2 * _ATTEMPTS):
        with draft.attempt():
            step(draft)
        if len(draft.round) > length:
            return
        if attempt == _ATTEMPTS:
            step = on_builtin_value


@STEPS.entry(10)
def on_earlier_value(draft: Draft) -> None:
    if not draft.variables:
        return draft.rng.choice((on_builtin_value, on_own_object))(draft)
    subject = _recent(draft)
    add_operation(draft, operation_on(draft, subject))


@STEPS.entry(5)
def on_fast_path(draft: Draft) -> None:
    take(draft, fast_paths.draw(draft.rng))


def take(draft: Draft, path: fast_paths.FastPath | None) -> None:
    if not path:
        raise Unfit
    length = len(draft.round)
    for _ in range(_ATTEMPTS):  # or a path that few values take would be rare
        with draft.attempt():
            subject = _subject(draft, *path)
            add_operation(
                draft, with_partners(draft, path.operation, subject, types=path.types[1:])
            )
        if len(draft.round) > length:
            return


def toward(draft: Draft, instruction: str) -> None:
    """A step that may reach it. Many a specialization takes an object of the program's own."""
    rng, operations = draft.rng, fast_paths.compiled_to(instruction)
    length, path = len(draft.round), fast_paths.draw_to(rng, instruction)
    if path and draft.chance(0.7):
        take(draft, path)
    step = on_own_object if draft.chance(0.7) else on_builtin_value
    for _ in range(_ATTEMPTS):
        if len(draft.round) == length and any(operations):
            with draft.attempt():
                step(draft, operations)


def _subject(draft: Draft, operation: Operation, types: Sequence[type]) -> Node:
    changes_it = operation.family in ("store_item", "append", "in_place", "builtin_method")
    fresh = changes_it and types[0] in (list, dict, set) and draft.chance(0.5)
    return new_input(draft, types[0], fresh=fresh)


@STEPS.entry(2)
def on_builtin_value(draft: Draft, operations: Table[Operation] = OPERATIONS) -> None:
    """The operation comes first, so that one that few types take is not rare."""
    operation = operations.draw(draft.rng)
    for _ in range(10):
        if reflection.partners(operation.form, cls := any_type(draft)):
            break
    else:
        raise Unfit
    add_operation(draft, with_partners(draft, operation, _subject(draft, operation, [cls])))


@STEPS.entry(1.5)
def on_any_type(draft: Draft) -> None:
    """The value comes first, so that a type that few operations take is not rare."""
    cls = draft.rng.choice(draft.rng.choice(reflection.other_types()))
    subject = new_input(draft, cls if draft.chance(0.5) else any_type(draft))
    add_operation(draft, operation_on(draft, subject))


@STEPS.entry(13)
def on_own_object(draft: Draft, operations: Table[Operation] = OPERATIONS) -> None:
    operation = operations.draw(draft.rng)
    # A named attribute can be had in many more ways than a special method, and is drawn more often.
    names = ("a", "__call__") if draft.chance(0.55) else reflection.special_names()
    while not any(h.name in names for h in reflection.hooks(operation.form)) and draft.chance(0.9):
        operation = operations.draw(draft.rng)
    start = len(draft.setup)
    applied = with_partners(draft, operation, make_object(draft, operation.form))
    if draft.chance(0.1):
        _make_recursive(draft, start, applied)
    add_operation(draft, applied)


@STEPS.entry(4)
def branch(draft: Draft) -> None:
    subject = _recent(draft) if draft.variables else new_input(draft, any_type(draft))
    test = with_partners(draft, CONDITIONS.draw(draft.rng), subject, closely=0.85)
    if not call(bool, draft.sandbox.value(test)):
        raise Unfit
    draft.round.append(node(BRANCH, test))
    _use(draft, test)
    draft.variables.append(subject.form)
    ask(draft, [subject, *_origins(draft, subject)])
    on_earlier_value(draft)  # which relies on what the branch has shown


def _origins(draft: Draft, result: Node) -> list[Node]:
    """The variables that it was computed from, of which a branch on it can tell something too."""
    making = [each for each in draft.round if each.name == result.form]
    return [Node(name) for name in reads(making) if name in draft.variables]


@STEPS.entry(3.5)
def interrupted(draft: Draft) -> None:
    """An earlier operation again, after something that may have changed what it rests on."""
    if not (earlier := _operations(draft)):
        return on_own_object(draft)
    statement = draft.rng.choice(earlier)
    again = _applied_in(statement)._replace(name="")
    kind = draft.rng.random()
    if kind < 0.25:
        between = _write(draft, again)
    elif kind < 0.55:
        hold, release = draft.rng.choice(RELEASES)
        held = Node(hold, name=draft.name("v"))
        draft.sandbox.run(held)
        draft.round.insert(draft.round.index(statement), held)
        between = node(release, Node(held.name), tag=f"trigger:release/{compact(release)}")
    else:
        between = trigger(draft)
    if is_expression(again.form) and is_expression(between.form) and draft.chance(0.4):
        # With its result on the stack.
        add_operation(draft, node("(x, y, z)", again, between, again))
    else:
        draft.sandbox.run(between)
        draft.round.append(between)
        add_operation(draft, again)


@STEPS.entry(2)
def on_lookalike(draft: Draft) -> None:
    """An earlier operation again, on a second input that is made alike and can change apart."""
    if not _operations(draft):
        on_own_object(draft)
    choices = [
        (applied._replace(name=""), name)
        for applied in map(_applied_in, _operations(draft))
        for name in reads([applied])
        if name[0] == "v" and draft.definition(name)
    ]
    if not choices:
        raise Unfit
    (again, old), new = draft.rng.choice(choices), draft.name("v")

    def rename(each: Node) -> Node:
        form, name = (new if text == old else text for text in (each.form, each.name))
        return each._replace(form=form, name=name)

    making = [each for each in draft.setup if subject_of(each) == old]
    *setup, again = transform((*making, again), rename)
    for statement in setup:
        draft.define(statement)
    add_operation(draft, again)


def _operations(draft: Draft) -> list[Node]:
    return [each for each in draft.round if _applied_in(each).tag.startswith("operation:")]


def trigger(draft: Draft) -> Node:
    chosen = TRIGGERS.draw(draft.rng)
    return Node(chosen.form, tag=chosen.tag_as("trigger"))


def _write(draft: Draft, applied: Node) -> Node:
    """Assign what is there already, from an input. Another input makes it a change."""
    subject = Node(draft.rng.choice(reads([applied]) or ["log"]))
    if is_builtin(type(draft.value(subject))) and not callable(draft.value(subject)):
        raise Unfit
    forms = "x.__class__", "x.__class__", "x.a", "type(x).a", "x.__dict__", "x.__code__"
    place = node(draft.rng.choice(forms), subject)
    if not draft.definition(subject.form):
        raise Unfit
    staged = draft.bind("v", place)
    return node(f"{place.form} = y", subject, staged, tag=f"change:in_round/{place.form}")


@STEPS.entry(0.8)
def lifetime(draft: Draft) -> None:
    """An object is passed on, and after each name lets go, the program asks whether it lives."""
    rng, names = draft.rng, [draft.name("v")]
    watch = draft.name("v")
    alive = node("x() is not None", Node(watch), tag="question:alive")
    added = [
        assign(names[0], Node("Token()")),
        assign(watch, node("weakref.ref(x)", Node(names[0]))),
    ]
    for _ in range(rng.randint(1, 2)):
        form = rng.choice(MOVES)
        moved = node(form, Node(rng.choice(names)), tag=f"operation:move/{compact(form)}")
        names.append(draft.name("v"))
        added.append(assign(names[-1], moved))
    rng.shuffle(names)
    for name in names:
        form = rng.choice(("x = None", "del x", "x = 0", "log += (x, (x := None), y)[2],"))
        release = node(form, Node(name), *[alive][: arity(form) - 1])
        added += release._replace(tag=f"operation:release/{compact(form)}"), node(LOG, alive)
    draft.round.append(Node(GROUP, body=tuple(added)))


@STEPS.entry(0.12)
def nesting(draft: Draft) -> None:
    """A value inside wrappers, of which the schedule can ask for any number."""
    # The deepest are costly, so they are drawn less often.
    wrapper = min(draft.rng.choices([*WRAPPERS], k=2), key=WRAPPERS.__getitem__)
    inner = value_of(draft, draft.rng.choice((list, tuple, FunctionType)))
    if any(each.tag.startswith("depth:") for each in walk(draft.round)):
        raise Unfit
    add_operation(
        draft, node("nested(x, y)", Node(wrapper), inner, tag=f"depth:data/{compact(wrapper)}")
    )
    on_earlier_value(draft)


def _make_recursive(draft: Draft, start: int, applied: Node) -> None:
    """Have the functions made since `start` run the operation again, as often as `depth` says."""
    if not all(map(draft.definition, reads([applied]))):
        return
    again = Node("if next(depth[1], 0):", (), (_statement("t", applied),), tag="depth:calls")

    def recurse(each: Node) -> Node:
        is_member = each.form.startswith("def") and "cell" not in each.form and each.name != "mro"
        return each._replace(body=(again, *each.body)) if is_member else each

    draft.setup[start:] = transform(tuple(draft.setup[start:]), recurse)
    draft.replay()


def _recent(draft: Draft) -> Node:
    back = int(len(draft.variables) * draft.rng.random() ** 2.2)
    return Node(draft.variables[-1 - back])


def _statement(name: str, applied: Node) -> Node:
    return assign(name, applied) if is_expression(applied.form) else applied._replace(name=name)


def _applied_in(statement: Node) -> Node:
    return statement.operands[0] if statement.form == ASSIGN else statement


def add_operation(draft: Draft, applied: Node, *, is_plain: bool = False) -> None:
    """Add the statement for an operation, and questions about what it has touched."""
    sandbox = draft.sandbox
    if not is_plain:
        applied = _nested(draft, applied)
        if draft.chance(0.25):
            prime(draft, [Node(name) for name in reads([applied]) if name[0] == "v"])
    statement = _statement(draft.name("v"), applied)
    sandbox.resized = []
    try:
        sandbox.run(statement)
    except Failed as failure:
        if is_plain or not draft.chance(_CHOSEN_ERRORS):
            raise
        sandbox.names[statement.name] = failure.args[0]
        statement = Node(CATCH, (), (statement,), statement.name)
    draft.round.append(statement)
    if sandbox.resized:
        sandbox.play(tuple(draft.round))
    operands = _use(draft, applied)
    if statement.form == CATCH:
        draft.round.append(node(LOG, Node(statement.name)))
    else:
        draft.variables.append(statement.name)
        ask(draft, [Node(statement.name)] * 2 + operands, Node(statement.name), closely=is_plain)


def _nested(draft: Draft, applied: Node) -> Node:
    """Now and then inside further operations: a result that no name holds can be reused."""
    is_arithmetic = applied.tag.startswith(_ARITHMETIC)
    if not is_expression(applied.form) or not draft.chance(0.45 if is_arithmetic else 0.15):
        return applied
    with suppress(Failed):
        draft.sandbox.value(applied)
        for _ in range(7):
            outer = operation_on(draft, applied)
            if outer.tag.startswith(_ARITHMETIC) or not is_arithmetic:
                break
        if uses_once(outer.form):
            draft.sandbox.value(outer)
            applied = outer
    return _nested(draft, applied)


def _use(draft: Draft, applied: Node) -> list[Node]:
    names = [name for name in reads([applied]) if name[0] == "v"]
    draft.variables += [name for name in reversed(names) if name not in draft.variables]
    return [*map(Node, names)]
