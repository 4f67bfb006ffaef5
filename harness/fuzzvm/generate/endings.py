"""The last part of a schedule. After it the state of the program is up to the tier."""

import sys
import sysconfig
from collections.abc import Callable

from fuzzvm.generate import changes
from fuzzvm.generate.changes import CHANGES
from fuzzvm.generate.choices import Table
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.layout import (
    CRAMPED,
    DEEP,
    DURING,
    INTERRUPTED,
    ONCE,
    OUTLIVED,
    PROBE,
    RACE,
    RELEASE,
    STARVE,
    STARVED,
)
from fuzzvm.generate.operations import CALLS, STORES, WRAPPERS, compact
from fuzzvm.generate.rewrites import GROUPS
from fuzzvm.generate.sandbox import Unfit
from fuzzvm.generate.tree import FRESH, Node, literal, node, tags

_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
# A generator's end may show as either of the two, as the documentation of `sys.monitoring` says.
_UNFIT_EVENTS = "STOP_ITERATION", "RAISE", "NO_EVENTS", "C_RETURN", "C_RAISE"
_EVENTS = [
    name
    for name in (vars(vars(sys)["monitoring"].events) if sys.version_info >= (3, 12) else ())
    if name not in _UNFIT_EVENTS
]

ENDINGS = Table[Callable[[Draft], None]]()


def add_ending(draft: Draft) -> None:
    found = tags(draft.tree())
    # An ending relies on the builtins, and on no code running at the collector's whim.
    if any(tag.startswith(("collector:", "change:builtin/")) for tag in found):
        return
    if "depth:calls" in found or "depth:data" in found:
        deep = [levels for w, levels in WRAPPERS.items() if f"depth:data/{compact(w)}" in found]
        draft.schedule.append(node(DEEP, literal(min(deep, default=CALLS)), tag="ending:deep"))
    else:
        ENDINGS.draw(draft.rng)(draft)


@ENDINGS.entry(70)
def nothing(draft: Draft) -> None:
    pass


@ENDINGS.entry(17)
def release(draft: Draft) -> None:
    draft.schedule.append(Node(RELEASE, tag="ending:release"))


@ENDINGS.entry(40 * _FREE_THREADED)
def race(draft: Draft) -> None:
    _add_stores(draft, RACE)


@ENDINGS.entry(4)
def end_of_the_stack(draft: Draft) -> None:
    """Frames lie in chunks. A huge one leaves a thousand slots of a new chunk, and then the loop
    runs at one depth after another, so that each of its calls is once the first not to fit.
    """
    draft.schedule.append(Node(CRAMPED, tag="ending:end_of_the_stack"))


@ENDINGS.entry(2.5)
def interruption(draft: Draft) -> None:
    """A timer's signal raises in a long run, wherever it finds the loop. It has to be heard."""
    if not any(each.form == FRESH for each in draft.tree().setup):  # all rounds share one row
        draft.schedule.append(Node(INTERRUPTED, tag="ending:interruption"))


@ENDINGS.entry(2.5)
def replacement(draft: Draft) -> None:
    _add_stores(draft, OUTLIVED)


@ENDINGS.entry(9)
def instrumentation(draft: Draft) -> None:
    """Events are observed, and a tracer can run the changes that are due.

    Instrumenting resets the counters that keep `cold` generic. One round is too few for that to
    tell. After more `cold` abstains, and `warm` is still compared with `jit`.
    """
    forms = ["trace(tracer)"] * 3 + ["sys.setprofile(tracer)"]
    forms += [f'monitor("{name}")' for name in draft.rng.sample(_EVENTS, min(2, len(_EVENTS)))]
    form = draft.rng.choice(forms)
    statement = Node(form, tag=f"instrument:{form.partition('(')[0]}")
    if draft.chance(0.5) and not any(each.tag.startswith("lines:") for each in draft.rewrites):
        layout = draft.rng.choice([*GROUPS["lines"][1]])  # more lines tell more of where it is
        draft.rewrites.append(Node(f"<lines {layout}>", tag=f"lines:rewritten/{layout}"))
    if draft.triggers and draft.chance(0.5):
        draft.schedule += Node(DURING, (Node("2"),), (statement,), tag="time:during"), Node(PROBE)
    else:
        draft.schedule.append(statement)
        if draft.chance(0.2):
            with draft.attempt():
                made = draft.carry_out(CHANGES.draw(draft.rng)(draft))
                delay = literal(draft.rng.randrange(4, 12))
                draft.schedule.append(Node(DURING, (delay,), (made,), tag="time:during"))
        draft.schedule.append(Node(ONCE if draft.chance(0.75) else PROBE))


def _add_stores(draft: Draft, mark: str) -> None:
    """For an ending that stores into one place that the round reads."""
    before = draft.answers()
    statement = draft.rng.choice((changes.set_attribute, changes.rebind_global))(draft)
    *owner, new = statement.operands
    place = Node(statement.name) if statement.name else node(statement.form[:-4], *owner)
    if not statement.name and not statement.form.endswith((" = y", " = z")):
        raise Unfit
    new = draft.bind("g", new)
    old = draft.value(place)
    draft.sandbox.run(statement._replace(operands=(*owner, new)), checked=False)
    is_plain = draft.value(place) is draft.value(new) and old is not draft.value(new)
    if is_plain and ".__" not in place.form and draft.answers() != before:
        draft.schedule.append(Node(mark, (place, new), tag=f"ending:{mark.strip('<>')}"))


@ENDINGS.entry(1.2)
def allocation_failure(draft: Draft) -> None:
    """An error path that releases an operand once too often kills it, though it is in use.

    Only a step that stores the operand is starved. Elsewhere CPython's generic code may crash for
    lack of memory, and on one tier alone, as each gets to another allocation first.
    """
    witness = draft.bind("v", Node("Token()"))
    form = draft.rng.choice(STORES)
    step = node(form, witness, name=draft.name("v"), tag=f"operation:store/{compact(form)}")
    skipped = literal(draft.rng.choice((0, 0, 1, 2)))
    draft.round.insert(0, Node(STARVE, (skipped,), (step,)))
    draft.schedule.append(Node(STARVED, (witness,), tag="ending:allocation_failure"))
