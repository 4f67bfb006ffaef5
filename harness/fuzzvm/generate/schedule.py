"""Grows the schedule: the runs of the hot loop, and what happens between and during them."""

from collections.abc import Callable
from contextlib import suppress

from fuzzvm.generate import changes
from fuzzvm.generate.changes import CHANGES
from fuzzvm.generate.choices import Table
from fuzzvm.generate.counterexamples import counterexamples
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.endings import add_ending
from fuzzvm.generate.layout import (
    DURING,
    ELSEWHERE,
    MIXED,
    OFTEN,
    PROBE,
    WARM,
)
from fuzzvm.generate.requests import Aim
from fuzzvm.generate.sandbox import Failed, Spoilt, Unfit
from fuzzvm.generate.similar import (
    Original,
    neighbours,
    similar,
    with_other_globals,
)
from fuzzvm.generate.steps import trigger
from fuzzvm.generate.tree import (
    FRESH,
    LOG,
    Node,
    assign,
    literal,
    node,
    reads,
    strands,
    transform,
    walk,
)

_TRIES, _EPISODE_TRIES = 5, 3
_LATEST = 12  # ticks, so that the shortest warm-up gets there when a reduction leaves one trigger
_IDLE_CHANGES = 0.12
"""Of the changes that alter no answer, the share that stays: they may alter the path taken."""
_KEPT_IF_IDLE = ".dict", "versions_used_up", "interpreter"  # which are meant to alter only that
_STILL_HANDLED = Node("observe(sys.exception())")  # a tier may leave a handler without unwinding it

EPISODES = Table[Callable[[Draft], None]]()
"""What may follow the warm-up. Each adds to the schedule, or raises `Failed` or `Unfit`."""


def add_schedule(draft: Draft, aim: Aim | None = None) -> None:
    rng = draft.rng
    while draft.chance(0.2):  # the objects have a past
        with draft.attempt():
            draft.schedule.append(draft.carry_out(CHANGES.draw(rng)(draft)))
            if draft.sandbox.has_failed:  # and so would never be traced
                raise Spoilt
    draft.schedule.append(Node(OFTEN, tag="run:short_calls") if draft.chance(0.08) else Node(WARM))
    if aim:
        with draft.attempt():
            change(draft, lambda draft: changes.aimed(draft, aim))
    is_wide = not aim and draft.chance((len(draft.row_inputs) - 2) / 6)
    if is_wide:
        _add_episode(draft, sweep_results)
    for _ in range(rng.choice((1, 1, 2, 2, 3)) - bool(aim or is_wide)):
        _add_episode(draft, lambda draft: EPISODES.draw(rng)(draft))
    if any(each.form.endswith(":") for each in draft.tree().setup):
        # Classes and functions give a tier most to rely on, and a change costs less than a program.
        for _ in range(rng.choice((0, 1, 2, 2))):
            _add_episode(draft, change)
    with draft.attempt():
        add_ending(draft)
    draft.schedule.append(_STILL_HANDLED)


def _add_episode(draft: Draft, episode: Callable[[Draft], None]) -> None:
    length = len(draft.schedule)
    for _ in range(_EPISODE_TRIES):
        if len(draft.schedule) == length and not draft.has_broken_round:
            with draft.attempt():
                episode(draft)


def _usual(draft: Draft, name: str) -> Original:
    definition, draft.focus = draft.definition(name), name
    old = definition.operands[0] if definition and definition.form == FRESH else Node(name)
    return Original(old, draft.value(old))


def _other_input(draft: Draft, name: str) -> Node:
    value = similar(draft, _usual(draft, name))
    draft.sandbox.play(strands(tuple(draft.round))[name], {name: value})
    return value


def _rows(draft: Draft, count: int) -> tuple[Node, ...]:
    """Rounds in which one input is something similar."""
    rows, names = [], draft.row_inputs
    for name in draft.rng.choices(names, k=count) if names else ():
        with draft.attempt():
            rows.append(assign(name, _other_input(draft, name)))
    if not rows:
        raise Unfit
    return tuple(rows)


@EPISODES.entry(7)
def sweep(draft: Draft) -> None:
    """Too few misses to undo a specialization, so every row meets the same guards."""
    rows = _rows(draft, draft.rng.randint(4, 8) + min(len(draft.row_inputs), 6))
    _warm_again(draft)
    draft.schedule.append(Node(PROBE, body=rows))


@EPISODES.entry(4)
def sweep_neighbours(draft: Draft) -> None:
    """For one or two inputs, each with many values."""
    _sweep_with(draft, neighbours, 2)


@EPISODES.entry(4)
def sweep_results(draft: Draft) -> None:
    """One input at a time, since the first guard that fails ends the round's trace."""
    _sweep_with(draft, counterexamples, 16)


def _sweep_with(draft: Draft, others: Callable[[Draft, Original], list[Node]], most: int) -> None:
    names, rows = draft.row_inputs, []
    for name in draft.rng.sample(names, min(len(names), most)):
        strand = strands(tuple(draft.round))[name]
        for value in others(draft, _usual(draft, name)):
            with draft.attempt():
                draft.sandbox.play(strand, {name: value})
                rows.append(assign(name, value))
    if not rows:
        raise Unfit
    _warm_again(draft)
    draft.schedule.append(Node(PROBE, body=tuple(rows)))


@EPISODES.entry(1.5)
def warm_with_others(draft: Draft) -> None:
    """Long enough for sites to specialize again, and for side exits to get traces."""
    mark = draft.rng.choice((WARM, MIXED))
    run = Node(mark, body=_rows(draft, 1 + (mark == MIXED)), tag="run:other_rows")
    comes_first = len(draft.schedule) == 1 and draft.chance(0.3)
    draft.schedule.insert(0 if comes_first else len(draft.schedule), run)


@EPISODES.entry(11)
def change(draft: Draft, propose: Callable[[Draft], Node] | None = None) -> None:
    before = draft.answers()
    for _ in range(_TRIES):
        with suppress(Failed):
            statement = (propose or CHANGES.draw(draft.rng))(draft)
            undo = changes.undoing(draft, statement)
            draft.sandbox.run(statement, checked=False)
            is_kept = statement.tag.endswith(_KEPT_IF_IDLE) or draft.chance(_IDLE_CHANGES)
            if draft.answers() != before or is_kept:
                draft.changes.append(statement)
                draft.has_broken_round = draft.sandbox.has_failed
                is_during = draft.triggers and draft.chance(0.7)
                return (_during_a_run if is_during else _between_runs)(draft, statement)
            if undo:
                undo()


def _warm_again(draft: Draft) -> None:
    """An earlier change has most likely cost the loop its trace and its specializations."""
    if draft.schedule[-1] == Node(PROBE) and draft.chance(0.8):
        draft.schedule[-1] = Node(WARM)


def _between_runs(draft: Draft, statement: Node) -> None:
    _warm_again(draft)
    # No warm-up has a failing round, so only here can a site specialize where it ought to raise.
    is_long = draft.chance(0.5 if draft.has_broken_round else 0.15)
    draft.schedule += statement, Node(WARM if is_long else PROBE)


def _during_a_run(draft: Draft, statement: Node, early: float = 0.15) -> None:
    """`early` is the chance that it comes in the warm-up, before the loop is traced."""
    schedule = draft.schedule
    _warm_again(draft)
    if not (triggers := draft.triggers):
        draft.round.insert(0, trigger(draft))
    delay, run = draft.rng.choice((*[("2", PROBE)] * 3, ("1", PROBE), ("WARMUP - 3", WARM)))
    if triggers > 1:  # a run's first round comes before the trace is entered
        delay, run = str(min(2 * triggers, _LATEST) + draft.rng.randrange(triggers)), WARM
    if schedule == [Node(WARM)] and draft.chance(early):
        delay, run = "0", schedule.pop().form
    schedule += Node(DURING, (Node(delay),), (statement,), tag="time:during"), Node(run)


@EPISODES.entry(3)
def change_behind_its_back(draft: Draft) -> None:
    """A global is read right after each step, where a trace may take it that no code has run."""
    if not draft.triggers:
        raise Unfit
    old, new = map(literal, draft.rng.sample(range(3), 2))
    witness = draft.bind("g", old)

    def witnessed(each: Node) -> Node:
        return each._replace(operands=(witness, *each.operands)) if each.form == LOG else each

    draft.round[:] = transform(tuple(draft.round), witnessed)
    _during_a_run(draft, assign(witness.form, new, "change:global"), early=0)


@EPISODES.entry(0.6)
def change_running_frame(draft: Draft) -> None:
    """Any input, since a trace knows most of those that do not come with its rows."""
    name = draft.rng.choice(reads(draft.round) or ["log"])
    if name[0] != "v" or not draft.definition(name):
        raise Unfit
    operands = literal(_a_running_function(draft)), literal(name), _other_input(draft, name)
    _during_a_run(draft, node("running(x).f_locals[y] = z", *operands, tag="change:running/frame"))


def _a_running_function(draft: Draft) -> str:
    """The hot function, or a callee that a rewrite has made."""
    callees = [each.name for each in walk(draft.round) if each.is_mark and each.name[:1] == "f"]
    return draft.rng.choice(["hot", *callees])


@EPISODES.entry(0.4)
def change_running_function(draft: Draft) -> None:
    function = Node(_a_running_function(draft))
    forms = "x.__code__ = altered(x.__code__)", "x.__code__ = x.__code__.replace()"
    form = draft.rng.choice((forms[0], *forms, "x.__defaults__ = (0,)"))
    statement = node(form, function, tag=f"change:running/{form.split()[0]}")
    if draft.chance(0.8):
        _during_a_run(draft, statement, early=0.5)
    else:
        _between_runs(draft, statement)


@EPISODES.entry(0.7)
def run_elsewhere(draft: Draft) -> None:
    """The same hot code under other globals or builtins."""
    other = with_other_globals(draft, Node("hot"))
    before, draft.sandbox.names = draft.sandbox.names, draft.value(other).__globals__
    try:
        draft.answers()
    finally:
        draft.sandbox.names = before
    if draft.chance(0.6):
        draft.schedule.append(Node(ELSEWHERE, (other,), tag="run:elsewhere"))
    else:
        at = 0 if len(draft.schedule) == 1 and draft.chance(0.5) else len(draft.schedule)
        draft.schedule[at:at] = Node(WARM, (other,), tag="run:elsewhere"), Node(PROBE)
