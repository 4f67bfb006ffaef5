"""Takes one coordinate at a time away from a case. These functions propose, and run nothing."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import takewhile

from fuzzvm.generate import edits
from fuzzvm.generate.axes import REPEATS
from fuzzvm.generate.case import Case, Dimension, Input, Observer, Probes, Step, coordinates
from fuzzvm.generate.catalogue import changes, contexts
from fuzzvm.generate.catalogue.contexts import Home
from fuzzvm.generate.catalogue.objects import Instance
from fuzzvm.generate.catalogue.operations import READ_MODE, STAND_INS, TRIGGER, Operation
from fuzzvm.generate.catalogue.values import LITERALS, PLAIN, Value

Simplification = Callable[[Case], Case]
"""It leaves a case as it is if that lacks what it would take away."""

_PLAIN = Case((), ())


def without(case: Case, dimension: str, values: Collection[str]) -> Case:
    """Return the case with the plainest value in the place of these values of one dimension."""
    match dimension:
        case Dimension.OPERATION:
            for step in [each for each in case.steps if each.label in values]:
                case = _without_step(step.result, case)
            return case
        case Dimension.PROBE:
            return _with_probes(
                [each for each in case.probes.expressions if each not in values], case
            )
        case Dimension.REPEATS:
            return case._replace(probes=case.probes._replace(repeats=1))
        case Dimension.CROSSING:
            return case._replace(probes=case.probes._replace(are_crossed=False))
        case Dimension.CHANGE:
            return without(case, Dimension.DELIVERY, ())._replace(change=None)
        case Dimension.MOMENT:
            return without(case, Dimension.DELIVERY, ())._replace(moment=_PLAIN.moment)
        case Dimension.DELIVERY:
            return _delivered_by(_PLAIN.delivery, case)
        case Dimension.ROUTE | Dimension.LOOP | Dimension.LAYOUT:
            return _in_context(dimension, getattr(_PLAIN, dimension), case)
        case Dimension.SEED:
            return _PLAIN
    return case._replace(
        inputs=(*(_input_without(each, dimension, values) for each in case.inputs),)
    )


def _input_without(given: Input, dimension: str, values: Collection[str], choice: int = 1) -> Input:
    value = given.value
    if dimension == Dimension.HOME:
        return given._replace(home=Home.LOCAL) if given.home in values else given
    if isinstance(value, Instance):
        kept = (f for f in value.features if f.dimension != dimension or f.name not in values)
        return given._replace(value=value._replace(features=frozenset(kept)))
    if dimension == Dimension.VALUE and value.expression in values and value.kind in LITERALS:
        plain = LITERALS[value.kind][:PLAIN]
        return given._replace(value=Value(plain[choice % len(plain)], value.kind))
    return given


def simplifications(case: Case) -> Iterator[Simplification]:
    """Yield every way to make the case one step plainer, the boldest first."""
    at = coordinates(case)
    for dimension, values in at.items():
        if dimension == Dimension.PROBE:
            yield from _fewer_probes(case.probes.expressions)
        elif dimension not in (Dimension.OPERATION, Dimension.SEED):
            yield from (
                partial(without, dimension=dimension, values={each}) for each in sorted(values)
            )
    yield from (partial(_without_step, each.result) for each in reversed(case.steps))
    for each in case.inputs:
        yield partial(_without_input, each.name)
        yield partial(_changing_input, each.name, lambda given: given._replace(home=Home.LOCAL))
        for value in at.get(Dimension.VALUE, ()):
            first = partial(_input_without, dimension=Dimension.VALUE, values={value}, choice=0)
            yield partial(_changing_input, each.name, first)
    # Where a dimension is needed, its commonest value may still do.
    if case.change or case.layout != _PLAIN.layout:
        own = {each.operation for each in case.steps}
        plainer = takewhile(lambda each: each not in own, STAND_INS)
        yield from (partial(_standing_in, each) for each in plainer)
    if case.change and case.moment.is_in_loop:
        yield partial(edits.at_moment, moment=changes.IN_THE_TRACE)
    if case.route.function:
        yield partial(_in_context, Dimension.ROUTE, contexts.ROUTES[0])
    yield from (partial(_unobserved, each) for each in reversed(Observer) if each in case.observers)


def _fewer_probes(expressions: tuple[str, ...]) -> Iterator[Simplification]:
    half = len(expressions) // 2
    yield partial(_with_probes, ())
    if half:
        yield from (partial(_with_probes, (each,)) for each in expressions)
        yield from (
            partial(_with_probes, each) for each in (expressions[:half], expressions[half:])
        )
    if half >= 4:  # so many may be needed only because they make a site specialize again
        yield from (partial(_with_one_probe_often, each) for each in expressions[:: half // 2])
    if 1 < half < 4:
        yield from (
            partial(without, dimension=Dimension.PROBE, values={each}) for each in expressions
        )


def _with_one_probe_often(expression: str, case: Case) -> Case:
    if len(case.probes.expressions) < 2:
        return case
    return case._replace(probes=case.probes._replace(expressions=(expression,), repeats=REPEATS))


def _with_probes(wanted: Collection[str], case: Case) -> Case:
    """Keep only these probes. Once that has left some, a choice of others changes nothing."""
    kept = tuple(each for each in case.probes.expressions if each in wanted)
    if wanted and not kept:
        return case
    probes = case.probes._replace(expressions=kept) if kept else Probes(hooks=case.probes.hooks)
    return case._replace(probes=probes)


def _without_step(result: str, case: Case) -> Case:
    """Drop a step. What used its result takes the step's first operand, or goes too."""
    dropped = next((each for each in case.steps if each.result == result), None)
    if dropped is None:
        return case
    steps: list[Step] = []
    for step in case.steps:
        if result in step.operands and dropped.operands:
            pairs = zip(step.operands, step.kinds, strict=True)
            swapped = [
                (dropped.operands[0], dropped.kinds[0]) if p[0] == result else p for p in pairs
            ]
            operands, kinds = zip(*swapped, strict=True)
            steps.append(step._replace(operands=operands, kinds=kinds, instructions=()))
        elif step is not dropped and result not in step.operands:
            steps.append(step)
    return case._replace(steps=(*steps,))


def _standing_in(operation: Operation, case: Case) -> Case:
    """Put one operation in the place of all that the round does, unless a plainer one has."""
    if any(each.operation in STAND_INS for each in case.steps[:1]) and operation != STAND_INS[0]:
        return case
    kept = (each for each in case.steps if each.operation in (TRIGGER, READ_MODE))
    return case._replace(steps=(Step(operation), *kept), probes=Probes(), seed=_PLAIN.seed)


def _without_input(name: str, case: Case) -> Case:
    if name in case.probes.inputs or any(name in each.operands for each in case.steps):
        return case
    return case._replace(inputs=(*(each for each in case.inputs if each.name != name),))


def _changing_input(name: str, change: Callable[[Input], Input], case: Case) -> Case:
    return case._replace(inputs=(*(change(e) if e.name == name else e for e in case.inputs),))


def _delivered_by(delivery: changes.Delivery, case: Case) -> Case:
    return case if case.delivery == delivery else edits.delivered_by(case, delivery)


def _in_context(
    field: str, value: contexts.Route | contexts.Loop | contexts.Layout, case: Case
) -> Case:
    return edits.in_context(case, field, value)


def _unobserved(observer: Observer, case: Case) -> Case:
    return case._replace(observers=case.observers - {observer})
