"""Turns a case into source: a few fragments, of which most are shared with other cases.

The driver in the target compiles each fragment once, and runs a case's fragments in order in a new
namespace. Joined, the same fragments are the case as a program. Either way the source expects two
globals: `WARMUP`, the number of rounds that makes a loop hot, and `observe`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from fuzzvm.generate.case import COUNTING, Case, Input, Observer, Phase, Probes, Step, Timing
from fuzzvm.generate.catalogue import objects
from fuzzvm.generate.catalogue.changes import SIGNAL, Anchor, Change, Delivery, Moment
from fuzzvm.generate.catalogue.contexts import Handler, Home, Layout, Loop, Route
from fuzzvm.generate.catalogue.library import with_helpers
from fuzzvm.generate.catalogue.operations import TRIGGER
from fuzzvm.generate.catalogue.templates import fill, lines, renamed
from fuzzvm.generate.catalogue.values import Value

_CACHED = 1 << 12
_SIDE_TRACE_FACTOR = 9  # one round in three leaves the trace, and an exit takes 64 to get hot
_CATCH = "try:\n    $body\nexcept Exception as error:\n    log.append(error)"
_BARE = """\
def work($names):
    try:
        $body
    except Exception as error:
        observe(type(error))"""
_ASSIGNMENT = re.compile(r"(?m)^( *)(\S+ \S*= )([^=\n]+)$")
# Tiers may run the handler a few instructions apart. All that counts is that it runs in the loop.
_SIGNAL = """\
heard = []
signal.signal(signal.SIGUSR1, lambda *_: heard.append(len(log)))
change = functools.partial(_thread.interrupt_main, int(signal.SIGUSR1))"""


def program(case: Case, timing: Timing) -> str:
    return "\n".join(fragments(case, timing)) + "\n"


def fragments(case: Case, timing: Timing) -> tuple[str, ...]:
    timing = case.timing or timing
    is_delivered = case.change is not None and case.moment.is_in_loop
    trigger = _trigger(case.change, case.delivery) if case.change and is_delivered else ""
    has_side_trace = is_delivered and case.moment.has_side_trace
    moment = case.moment if case.change else None
    context = case.route, case.loop, case.layout
    made = [
        case.layout.prelude,
        case.seed.setup,
        *setup(case.inputs, _operations(case.steps)[:1]),
        _functions(case.steps, case.inputs, *context, trigger, has_side_trace),
        *_probes(case.probes),
        _rows(case.inputs, case.probes, moment, timing),
    ]
    if case.change:
        made += _change(case.change, case.moment, case.delivery, timing)
    observers = case.observers, case.results_observed
    made += _run(case.inputs, bool(case.probes.inputs), case.layout, moment, *observers)
    if case.change:
        made.insert(-1, _aftermath(case.change, case.moment))
    return with_helpers(filter(None, made))


def bare(case: Case) -> tuple[str, ...]:
    """Return the operation alone, run a few times by no loop, to see what it specializes to."""
    names = ", ".join(each.name for each in case.inputs)
    body = lines(*(s.operation.statement(s.result, *s.operands) for s in _operations(case.steps)))
    work = fill(_BARE, names=names, body=body)
    call = f"work({', '.join(_fresh(each) for each in case.inputs)})\n"
    return with_helpers([*setup(case.inputs, ()), work, call * 10])


def _operations(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    return tuple(each for each in steps if each.phase is Phase.OPERATION and each.operands)


@lru_cache(_CACHED)
def setup(inputs: tuple[Input, ...], steps: tuple[Step, ...]) -> tuple[str, ...]:
    """Return what makes each input a global. A member that recurses runs `steps` again."""
    again = lines(*(each.operation.statement("again", *each.operands) for each in steps)) or "pass"
    made: list[str] = []
    for each in inputs:
        if isinstance(each.value, objects.Instance):
            recurses = objects.RECURSES in each.value.features
            made += objects.definitions(each.name, each.value, again * recurses)
        made.append(f"{each.name} = {_creation(each)}")
    return tuple(made)


@lru_cache(_CACHED)
def _creation(given: Input) -> str:
    if isinstance(given.value, Value):
        return given.value.expression
    return objects.construction(given.name, given.value)


def _fresh(given: Input) -> str:
    return _creation(given) if given.is_used_up else given.name


def _reading(given: Input) -> str:
    """Return the expression by which the round reads this input."""
    if given.home is Home.TEMPORARY:
        return f"({_creation(given)})"
    return f"holder.{given.name}" if given.home is Home.ATTRIBUTE else given.name


@lru_cache(_CACHED)
def _functions(
    steps: tuple[Step, ...],
    inputs: tuple[Input, ...],
    route: Route,
    loop: Loop,
    layout: Layout,
    trigger: str,
    has_side_trace: bool,
) -> str:
    """Return the definitions of `hot` and of what it calls."""
    homes = {home: [each.name for each in inputs if each.home is home] for home in Home}
    readings = {each.name: _reading(each) for each in inputs}
    definition, parts = "", [layout.top, "if next(turns):\n    out += 0," * has_side_trace]
    parts += [f"{each.name} = {_creation(each)}" for each in inputs if each.home is Home.CONSTANT]
    for phase, group in groupby(steps, key=lambda each: each.phase):
        chosen = [*group]
        body = lines(*(_step(each, readings, trigger, layout) for each in chosen)) or "pass"
        results = [each.result for each in chosen if each.operation != TRIGGER]
        if phase is Phase.OPERATION:
            taken = [*homes[Home.LOCAL], *homes[Home.CELL], *homes[Home.CONSTANT], "out"]
            fields = {
                "body": body,
                "taken": ", ".join(taken),
                "keywords": ", ".join(f"{name}={name}" for name in taken),
                "given": ", ".join(results) or "out",
            }
            definition, body = fill(route.definition, **fields), fill(route.call, **fields)
        # Nothing is logged between two steps, since that would make the optimizer check its trace.
        logged = f"out += {', '.join(results)}," * bool(results and phase is not Phase.PRIMING)
        parts += body, logged
    round_ = lines(*parts) or "pass"
    if layout.handler is not Handler.CALLER:
        # Without a statement behind it, the handler would get a backward jump of its own, and the
        # round after each error would run outside the trace.
        round_ = lines(fill(_CATCH, body=round_), "done = True")
    entry = lines(
        *(f"global {name}" for name in homes[Home.ASSIGNED_GLOBAL]),
        "out = log",
        *(f"capture = lambda: {name}" for name in homes[Home.CELL]),
        layout.entry,
    )
    row = ", ".join(readings[each.name] for each in inputs if each.home.comes_with_rows)
    holder = "holder = Token()" * bool(homes[Home.ATTRIBUTE])
    return lines(
        holder, definition, fill(loop.definition, entry=entry, row=row or "_", round=round_)
    )


def _step(step: Step, readings: dict[str, str], trigger: str, layout: Layout) -> str:
    if step.operation == TRIGGER:
        return trigger
    source = step.operation.statement(step.result, *(readings.get(n, n) for n in step.operands))
    if layout.splits_lines:
        source = _ASSIGNMENT.sub(r"\1\2(\n\1    \3\n\1)", source)
    if layout.handler is Handler.STEP:
        source = fill(f"{_CATCH}\n    {step.result} = 0", body=source)
    return source


@lru_cache(_CACHED)
def _probes(probes: Probes) -> tuple[str, ...]:
    if not probes.inputs:
        return ()
    listed = renamed(", ".join(probes.expressions), x=probes.inputs[0])
    return f"hooks = {[*probes.hooks]}" * ("hooks" in listed), f"probes = [{listed}]"


def _rounds_before(moment: Moment, timing: Timing) -> str:
    if moment.anchor is Anchor.WARM:
        return f"{timing.warmup} * {_SIDE_TRACE_FACTOR}" if moment.has_side_trace else timing.warmup
    starts = {Anchor.LOOP_THRESHOLD: timing.loop, Anchor.ENTRY_THRESHOLD: timing.entry}
    return str(starts.get(moment.anchor, 0) + moment.offset)


@lru_cache(_CACHED)
def _rows(inputs: tuple[Input, ...], probes: Probes, moment: Moment | None, timing: Timing) -> str:
    """Return what defines `rows`, with one for each round. It runs no loop unless it has to."""
    fed = [each for each in inputs if each.home.comes_with_rows]

    def row(*values: str) -> str:
        return f"({', '.join(values)})" if len(values) != 1 else values[0]

    def warm(count: str) -> str:
        usual = row(*map(_fresh, fed))
        is_fresh = any(each.is_used_up for each in fed)
        return f"[{usual} for _ in range({count})]" if is_fresh else f"[{usual}] * ({count})"

    count = timing.warmup
    if moment and moment.is_in_loop and moment.anchor is not Anchor.START:
        count = f"{_rounds_before(moment, timing)} + {moment.rounds_after}"
    made = [f"rows = {warm(count)}"]
    if probes.inputs:
        others = [each for each in fed if each.name not in probes.inputs]
        if probes.are_crossed:
            values = ("probe" if each.name in probes.inputs else probes.inputs[0] for each in fed)
            probing = f"[{row(*values)} for probe in probes]"
        elif any(each.is_used_up for each in others):
            values = ("probe" if each.name in probes.inputs else _fresh(each) for each in fed)
            probing = f"[{row(*values)} for probe in probes]"
        else:
            columns = [
                "probes" if e.name in probes.inputs else f"[{e.name}] * len(probes)" for e in fed
            ]
            probing = f"[*zip({', '.join(columns)})]" if len(fed) > 1 else "probes"
        made.append(
            f"rows += {probing}" + f" * {probes.repeats} + {warm('3')}" * (probes.repeats > 1)
        )
    if moment and not moment.is_in_loop and moment.anchor is Anchor.WARM:
        made.append(f"later = {warm(str(moment.rounds_after))}")
    return lines(*made)


@lru_cache(_CACHED)
def _trigger(change: Change, delivery: Delivery) -> str:
    place = change.place._replace(expression="next(due)")
    statement = change._replace(place=place).statement
    return fill(delivery.trigger, change=statement, name=place.name, other=place.other)


@lru_cache(_CACHED)
def _change(change: Change, moment: Moment, delivery: Delivery, timing: Timing) -> tuple[str, ...]:
    if delivery.targets and moment.is_in_loop:
        targets = fill(delivery.targets, it=change.place.expression)
        return (f"due = switching({targets}, {_rounds_before(moment, timing)})",)
    is_signal = change.template == SIGNAL
    definition = _SIGNAL if is_signal else fill("def change():\n    $body", body=change.statement)
    if not moment.is_in_loop:
        return (definition,)
    # It goes on after the change, since its end would make a loop over it leave the trace.
    before, after = _rounds_before(moment, timing), moment.rounds_after
    actions = f"[int] * ({before}) + [{delivery.action}] + [int] * {after}"
    return definition, f"due = map(operator.call, {actions})"


@lru_cache(_CACHED)
def _aftermath(change: Change, moment: Moment) -> str:
    """Return what ends a change to the interpreter, before anything is observed."""
    if change.template == SIGNAL:
        return "log.append(heard[0] < len(log))" * moment.is_in_loop
    return "untrace()" * change.is_instrumenting


@lru_cache(_CACHED)
def _run(
    inputs: tuple[Input, ...],
    has_probes: bool,
    layout: Layout,
    moment: Moment | None,
    observers: frozenset[Observer],
    results: int,
) -> tuple[str, str]:
    """Return what runs the loop, and what observes it. No new global is stored in between."""
    operands = [*(each.name for each in inputs), *["*probes"] * has_probes]
    if any(each.is_used_up for each in inputs):
        count = sum(each.home.comes_with_rows for each in inputs)
        operands.append("*rows[-1]" if count > 1 else "rows[-1]")
    run = layout.run
    if moment and not moment.is_in_loop:
        is_first = moment.anchor is Anchor.START
        run = lines("change()", run) if is_first else lines(run, "change()", "hot(later)")
    if Observer.DEPTH in observers:
        run = lines("first_depth = call_depth()", run)
    if observers & {Observer.LEDGER, Observer.RESIDUE}:
        held = f"*gc.get_referents({', '.join(each.name for each in inputs)})"
        watched = ", ".join([*operands, held, *_parts(inputs)])
        run = lines(f"ledger = open_ledger([{watched}])", run)
    observations = {
        Observer.RESULTS: f"log[-{results}:]",
        Observer.LEFTOVERS: f"[{', '.join([*operands, 'sys.exception()'])}]",
        Observer.LEDGER: "close_ledger(*ledger, len(rows) // 4)",
        Observer.RESIDUE: "close_ledger(*ledger)",
        Observer.DEPTH: "[call_depth() == first_depth]",
    }
    for each in inputs:
        if each.value.kind in ("object", "Token") and each.home.comes_with_rows:
            observations[Observer.LEFTOVERS] += f" + [attributes({each.name})]"
    if has_probes and any(each.value.kind == "object" for each in inputs):
        observations[Observer.LEFTOVERS] += " + [*map(attributes, probes)]"
    if any(each.is_used_up for each in inputs):
        observations[Observer.LEFTOVERS] += f" + leftovers([{', '.join(operands)}])"
    made = {by: f"observe({text})" for by, text in observations.items() if by in observers}
    counting = [made.pop(by) for by in [*made] if by in COUNTING]
    return run, lines(*made.values(), *["settle()"] * bool(counting), *counting)


def _parts(inputs: tuple[Input, ...]) -> Iterator[str]:
    for each in inputs:
        if isinstance(each.value, objects.Instance):
            names = objects.names_for(each.name)
            yield names.answer
            yield from [names.function] * objects.has_function(each.value)
            yield from [names.cls] * (each.value.feature("holder") != objects.FUNCTION)
