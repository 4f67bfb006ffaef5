"""Gives a case another value in one dimension, and keeps the rest of it consistent."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from fuzzvm.generate import places
from fuzzvm.generate.case import Case, Input, Phase, Probes, Step
from fuzzvm.generate.catalogue import changes, objects
from fuzzvm.generate.catalogue.changes import Change, Delivery, Moment, Sort
from fuzzvm.generate.catalogue.contexts import Home
from fuzzvm.generate.catalogue.objects import Feature, Instance
from fuzzvm.generate.catalogue.operations import READ_MODE, TRIGGER, guarding
from fuzzvm.generate.catalogue.values import Value

_REPEATED = "_again"  # ends the name of a repeated step's result


class Lodging(NamedTuple):
    """Where some inputs live, or that the optimizer is to learn their types first."""

    names: tuple[str, ...]
    home: Home | None


def in_context(case: Case, field: str, value: Any) -> Case:
    """Return the case with another route, loop or layout. A change follows what it was about."""
    made = case._replace(**{field: value})
    if case.change is None:
        return made
    place = case.change.place
    if place == places.watched_in(case):
        place = places.watched_in(made)
    elif place.sort in (Sort.LOOP, Sort.VARIABLE):
        place = place._replace(expression=made.loop.function)
    return made._replace(change=case.change._replace(place=place))


def lodged(case: Case, lodging: Lodging) -> Case:
    chosen = [each for each in case.inputs if each.name in lodging.names]
    if lodging.home is None:
        primes = (
            Step(
                guarding(e.value.kind), (e.name,), (e.value.kind,), f"{e.name}_seen", Phase.PRIMING
            )
            for e in chosen
        )
        return case._replace(steps=(*primes, *case.steps))
    for each in chosen:
        case = case.with_input(each._replace(home=lodging.home))
    if not lodging.home.comes_with_rows and {*lodging.names} & {*case.probes.inputs}:
        case = case._replace(probes=Probes(hooks=case.probes.hooks))
    return case


def after_its_twin(case: Case) -> Case:
    """Return the case with its operation done once before, on operands that get no probes.

    What the optimizer learns of those must not pass for knowledge of the others.
    """
    step = next(each for each in case.steps if each.phase is Phase.OPERATION)
    twins = [Input(f"{e.name}_twin", Value(e.name, "twin")) for e in case.inputs]
    operands = tuple(f"{name}_twin" for name in step.operands)
    first = step._replace(operands=operands, result="r_twin", phase=Phase.PRIMING)
    return case._replace(steps=(first, *case.steps), inputs=(*case.inputs, *twins))


def with_feature(case: Case, choice: tuple[Input, Feature]) -> Case:
    given, feature = choice
    assert isinstance(given.value, Instance)
    return case.with_input(given._replace(value=given.value.having(feature)))


def with_questions(case: Case, questions: tuple[Step, ...]) -> Case:
    return case._replace(steps=(*(s for s in case.steps if s.phase < Phase.QUESTION), *questions))


def unguarded(case: Case) -> Case:
    """Return the case without its first question, which guards the result's type."""
    guard = next((each for each in case.steps if each.phase is Phase.QUESTION), None)
    return case._replace(steps=tuple(each for each in case.steps if each is not guard))


def refilled(case: Case, inputs: Iterable[Input]) -> Case:
    """Return the case with an item in each of these containers whose answers keep changing."""
    for each in inputs:
        assert isinstance(each.value, Value)
        value = Value(f"refilled({each.value.expression})", each.value.kind, is_special=True)
        case = case.with_input(each._replace(value=value))
    return case


def with_probes(case: Case, probes: Probes) -> Case:
    return case._replace(probes=probes)


def _among_operations(case: Case, *added: Step) -> Case:
    """Return the case with these steps behind its last operation."""
    return case._replace(steps=tuple(sorted((*case.steps, *added), key=lambda each: each.phase)))


def with_change(case: Case, change: Change) -> Case:
    case = case._replace(change=change)
    reads_mode = any(each.operation == READ_MODE for each in case.steps)
    if (change.place.name == "mode" or "mode" in change.statement) and not reads_mode:
        case = _among_operations(case, Step(READ_MODE, result="seen"))
    needs_a_frame = change.template == changes.SIGNAL or change.place.sort == Sort.VARIABLE
    return (
        at_moment(case, changes.IN_THE_TRACE)
        if needs_a_frame and not case.moment.is_in_loop
        else case
    )


def traced(case: Case, template: str) -> Case:
    """Return the case with one more round, of which a tracer is told."""
    [interpreter] = places.of_the_interpreter(case)
    return at_moment(with_change(case, Change(interpreter, template)), changes.BEFORE_A_LAST_ROUND)


def at_moment(case: Case, moment: Moment) -> Case:
    """Return the case with its change at this moment. One that has none rebinds a global.

    In the loop the change comes between the operation and a repetition of it, which the optimizer
    may have stripped of its guards.
    """
    case = case._replace(moment=moment)
    if case.change is None:
        case = with_change(case, Change(places.watched_in(case), changes.REBINDING))
    if not moment.is_in_loop or any(each.operation == TRIGGER for each in case.steps):
        return case
    operations = [each for each in case.steps if each.phase is Phase.OPERATION]
    can_repeat = not any(each.is_used_up for each in case.inputs)
    again = [
        s._replace(result=s.result + _REPEATED)
        for s in operations[::-1][:2]
        if can_repeat or not s.operands
    ]
    return _among_operations(case, Step(TRIGGER, result="trigger"), *again)


def deliveries_for(case: Case) -> list[Delivery]:
    return [
        each for each in changes.DELIVERIES if not each.feature or _deliverer(case, each.feature)
    ]


def _deliverer(case: Case, feature: Feature) -> Input | None:
    """Return an operand that can take this feature, and so deliver a change."""
    for each in case.inputs:
        if isinstance(each.value, Instance) and objects.suits(feature, each.value):
            is_mortal = each.value.feature("holder") == objects.INSTANCE
            if is_mortal or feature != objects.FINALIZER_TICKS:
                return each
    return None


def mortals_in(case: Case) -> list[Input]:
    return [*filter(None, [_deliverer(case, objects.FINALIZER_TICKS)])]


def dying(case: Case, operand: Input) -> Case:
    mortal = with_feature(case, (operand, objects.FINALIZER_LOGS))
    return lodged(mortal, Lodging((operand.name,), Home.TEMPORARY))


def delivered_by(case: Case, delivery: Delivery) -> Case:
    if not case.moment.is_in_loop or case.change is None:
        case = at_moment(case, case.moment if case.moment.is_in_loop else changes.IN_THE_TRACE)
    for each in case.inputs:  # take back what an earlier delivery has done to an operand
        if isinstance(each.value, Instance) and case.delivery.feature in each.value.features:
            rest = each.value.features - {case.delivery.feature}
            case = case.with_input(each._replace(value=each.value._replace(features=rest)))
    if delivery.feature and (operand := _deliverer(case, delivery.feature)):
        case = with_feature(case, (operand, delivery.feature))
        if delivery.feature == objects.FINALIZER_TICKS:
            case = lodged(case, Lodging((operand.name,), Home.TEMPORARY))
        # The operand takes a step of `due` each time, so a repetition would halve every count.
        once = (s for s in case.steps if not (s.result.endswith(_REPEATED) and s.operands))
        case = case._replace(steps=tuple(once))
    return case._replace(delivery=delivery)
