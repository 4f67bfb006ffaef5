"""Grows the schedule: the runs of the hot loop, and what happens between and during them."""

import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress

from fuzzvm.generate import changes
from fuzzvm.generate.changes import CHANGES
from fuzzvm.generate.choices import Table
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.inspection import is_builtin
from fuzzvm.generate.layout import (
    DEEP,
    DURING,
    ELSEWHERE,
    MIXED,
    OFTEN,
    ONCE,
    OUTLIVED,
    PROBE,
    RACE,
    RELEASE,
    STARVE,
    STARVED,
    WARM,
    row_inputs,
)
from fuzzvm.generate.operations import CALLS, WRAPPERS, compact
from fuzzvm.generate.requests import Aim
from fuzzvm.generate.sandbox import Failed, Spoilt, Unfit
from fuzzvm.generate.similar import Original, similar, with_other_globals
from fuzzvm.generate.steps import trigger
from fuzzvm.generate.tree import FRESH, LOG, Node, assign, literal, node, reads, tags, walk

_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
# A generator's end may show as either of the two, as the documentation of `sys.monitoring` says.
_UNFIT_EVENTS = "STOP_ITERATION", "RAISE", "NO_EVENTS", "C_RETURN", "C_RAISE"
_EVENTS = [
    name
    for name in (vars(vars(sys)["monitoring"].events) if sys.version_info >= (3, 12) else ())
    if name not in _UNFIT_EVENTS
]
_TRIES, _EPISODE_TRIES = 5, 3
_IDLE_CHANGES = 0.12
"""Of the changes that alter no answer, the share that stays: they may alter the path taken."""
_KEPT_IF_IDLE = ".dict", "versions_used_up", "interpreter"  # which are meant to alter only that

EPISODES = Table[Callable[[Draft], None]]()
"""What may follow the warm-up. Each adds to the schedule, or raises `Failed` or `Unfit`."""


def add_schedule(draft: Draft, aim: Aim | None = None) -> None:
    rng = draft.rng
    while draft.chance(0.2):  # the objects have a past
        with draft.attempt():
            draft.schedule.append(_make(draft, CHANGES.draw(rng)(draft)))
    draft.schedule.append(Node(OFTEN, tag="run:short_calls") if draft.chance(0.08) else Node(WARM))
    if aim:
        with draft.attempt():
            change(draft, lambda draft: changes.aimed(draft, aim))
    for _ in range(rng.choice((1, 1, 2, 2, 3)) - bool(aim)):
        length = len(draft.schedule)
        for _ in range(_EPISODE_TRIES):
            if len(draft.schedule) == length:
                with draft.attempt():
                    EPISODES.draw(rng)(draft)
    with draft.attempt():
        _add_ending(draft)


def _make(draft: Draft, statement: Node) -> Node:
    """Carry out a change, and see that the round is still fit to run."""
    draft.sandbox.run(statement, checked=False)
    draft.changes.append(statement)
    _answers(draft)
    return statement


def _answers(draft: Draft) -> object:
    try:
        return draft.sandbox.play(tuple(draft.round))
    except (Failed, Unfit):
        raise Spoilt from None


def _can_tick(draft: Draft) -> bool:
    return any(each.tag.startswith("trigger:") for each in walk(draft.setup + draft.round))


def _other_input(draft: Draft, name: str) -> Node:
    definition, draft.focus = draft.definition(name), name
    old = definition.operands[0] if definition and definition.form == FRESH else Node(name)
    value = similar(draft, Original(old, draft.value(old)))
    draft.sandbox.play(tuple(draft.round), {name: value})
    return value


def _rows(draft: Draft, count: int) -> tuple[Node, ...]:
    """Rounds in which one input is something similar."""
    rows, names = [], row_inputs(draft.tree())
    for name in draft.rng.choices(names, k=count) if names else ():
        with draft.attempt():
            rows.append(assign(name, _other_input(draft, name)))
    if not rows:
        raise Unfit
    return tuple(rows)


@EPISODES.entry(7)
def sweep(draft: Draft) -> None:
    """Too few misses to undo a specialization, so every row meets the same guards."""
    rows = _rows(draft, draft.rng.randint(4, 8))
    _warm_again(draft)
    draft.schedule.append(Node(PROBE, body=rows))


@EPISODES.entry(1.5)
def warm_with_others(draft: Draft) -> None:
    """Long enough for sites to specialize again, and for side exits to get traces."""
    mark = draft.rng.choice((WARM, MIXED))
    run = Node(mark, body=_rows(draft, 1 + (mark == MIXED)), tag="run:other_rows")
    draft.schedule.insert(0 if len(draft.schedule) == 1 and draft.chance(0.3) else 99, run)


@EPISODES.entry(11)
def change(draft: Draft, propose: Callable[[Draft], Node] | None = None) -> None:
    before = _answers(draft)
    for _ in range(_TRIES):
        with suppress(Failed):
            statement = (propose or CHANGES.draw(draft.rng))(draft)
            undo = changes.undoing(draft, statement)
            draft.sandbox.run(statement, checked=False)
            is_kept = statement.tag.endswith(_KEPT_IF_IDLE) or draft.chance(_IDLE_CHANGES)
            if _answers(draft) != before or is_kept:
                draft.changes.append(statement)
                is_during = _can_tick(draft) and draft.chance(0.7)
                return (_during_a_run if is_during else _between_runs)(draft, statement)
            if undo:
                undo()


def _warm_again(draft: Draft) -> None:
    """An earlier change has most likely cost the loop its trace and its specializations."""
    if draft.schedule[-1] == Node(PROBE) and draft.chance(0.8):
        draft.schedule[-1] = Node(WARM)


def _between_runs(draft: Draft, statement: Node) -> None:
    _warm_again(draft)
    draft.schedule += statement, Node(WARM if draft.chance(0.15) else PROBE)


def _during_a_run(draft: Draft, statement: Node, early: float = 0.15) -> None:
    """`early` is the chance that it comes in the warm-up, before the loop is traced."""
    schedule = draft.schedule
    _warm_again(draft)
    if not _can_tick(draft):
        draft.round.insert(0, trigger(draft))
    delay, run = draft.rng.choice((*[("2", PROBE)] * 3, ("1", PROBE), ("WARMUP - 3", WARM)))
    if schedule == [Node(WARM)] and draft.chance(early):
        delay, run = "0", schedule.pop().form
    schedule += Node(DURING, (Node(delay),), (statement,), tag="time:during"), Node(run)


@EPISODES.entry(0.3)
def change_running_frame(draft: Draft) -> None:
    name = draft.rng.choice(row_inputs(draft.tree()) or ["log"])
    if not draft.definition(name):
        raise Unfit
    value = _other_input(draft, name)
    form = 'running("hot").f_locals[x] = y'
    _during_a_run(draft, node(form, literal(name), value, tag="change:running/frame"))


@EPISODES.entry(0.4)
def change_running_function(draft: Draft) -> None:
    """The hot function, or a callee that a rewrite has made."""
    callees = [each.name for each in walk(draft.round) if each.is_mark and each.name[:1] == "f"]
    function = Node(draft.rng.choice(["hot", *callees]))
    forms = "x.__code__ = altered(x.__code__)", "x.__code__ = x.__code__.replace()"
    form = draft.rng.choice((forms[0], *forms, "x.__defaults__ = (0,)"))
    statement = node(form, function, tag=f"change:running/{form.split()[0]}")
    if draft.chance(0.8):
        _during_a_run(draft, statement, early=0.5)
    else:
        _between_runs(draft, statement)


def _add_instrumentation(draft: Draft) -> None:
    """Events are observed, and a tracer can run the changes that are due.

    Instrumenting resets the counters that keep `cold` generic. One round is too few for that to
    tell. After more `cold` abstains, and `warm` is still compared with `jit`.
    """
    forms = ["trace(tracer)"] * 3 + ["sys.setprofile(tracer)"]
    forms += [f'monitor("{name}")' for name in draft.rng.sample(_EVENTS, min(2, len(_EVENTS)))]
    form = draft.rng.choice(forms)
    statement = Node(form, tag=f"instrument:{form.partition('(')[0]}")
    if _can_tick(draft) and draft.chance(0.5):
        draft.schedule += Node(DURING, (Node("2"),), (statement,), tag="time:during"), Node(PROBE)
    else:
        draft.schedule.append(statement)
        if draft.chance(0.2):
            with draft.attempt():
                made = _make(draft, CHANGES.draw(draft.rng)(draft))
                delay = literal(draft.rng.randrange(4, 12))
                draft.schedule.append(Node(DURING, (delay,), (made,), tag="time:during"))
        draft.schedule.append(Node(ONCE if draft.chance(0.75) else PROBE))


@EPISODES.entry(0.7)
def run_elsewhere(draft: Draft) -> None:
    """The same hot code under other globals or builtins."""
    other = with_other_globals(draft, Node("hot"))
    before, draft.sandbox.names = draft.sandbox.names, draft.value(other).__globals__
    try:
        _answers(draft)
    finally:
        draft.sandbox.names = before
    draft.schedule.append(Node(ELSEWHERE, (other,)))


def _add_ending(draft: Draft) -> None:
    """After these the state of the program is up to the tier, so they come last."""
    found = tags(draft.tree())
    calm = not any(tag.startswith(("collector:", "change:builtin")) for tag in found)
    if calm and ("depth:calls" in found or "depth:data" in found):
        deep = [levels for w, levels in WRAPPERS.items() if f"depth:data/{compact(w)}" in found]
        draft.schedule.append(node(DEEP, literal(min(deep, default=CALLS)), tag="ending:deep"))
    elif _FREE_THREADED and draft.chance(0.3):
        _add_stores(draft, RACE)
    elif calm and draft.chance(0.09):
        _add_instrumentation(draft)
    elif calm and draft.chance(0.02):
        _add_stores(draft, OUTLIVED)
    elif calm and draft.chance(0.05):
        _add_allocation_failure(draft)
    elif calm and draft.chance(0.2):
        draft.schedule.append(Node(RELEASE, tag="ending:release"))


def _add_stores(draft: Draft, mark: str) -> None:
    """For an ending that stores into one place that the round reads."""
    before = _answers(draft)
    statement = draft.rng.choice((changes.set_attribute, changes.rebind_global))(draft)
    *owner, new = statement.operands
    place = Node(statement.name) if statement.name else node(statement.form[:-4], *owner)
    if not statement.name and not statement.form.endswith((" = y", " = z")):
        raise Unfit
    new = draft.bind("g", new)
    old = draft.value(place)
    draft.sandbox.run(statement._replace(operands=(*owner, new)), checked=False)
    is_plain = draft.value(place) is draft.value(new) and old is not draft.value(new)
    if is_plain and ".__" not in place.form and _answers(draft) != before:
        draft.schedule.append(Node(mark, (place, new), tag=f"ending:{mark.strip('<>')}"))


def _add_allocation_failure(draft: Draft) -> None:
    """An error path that releases an operand once too often kills it, though it is in use."""
    steps = [
        (at, name)
        for at, statement in enumerate(draft.round)
        if statement.name and not statement.is_mark and statement.form != LOG
        for name in reads([statement])
        if draft.definition(name) and _has_weak_references(draft.value(Node(name)))
    ]
    if steps:
        at, name = draft.rng.choice(steps)
        skipped = literal(draft.rng.choice((0, 0, 1, 2)))
        draft.round[at] = Node(STARVE, (skipped,), (draft.round[at],))
        draft.schedule.append(Node(STARVED, (Node(name),), tag="ending:allocation_failure"))


def _has_weak_references(value: object) -> bool:
    return not is_builtin(type(value)) and bool(
        vars(type)["__weakrefoffset__"].__get__(type(value))
    )
