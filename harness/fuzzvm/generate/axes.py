"""The ways in which a case can be varied.

An axis lists the values of one dimension that suit a case, and applies one of them. The sweep takes
products of axes, growth draws from them, and a region is widened along them.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from fuzzvm.generate import places
from fuzzvm.generate.case import Case, Input, Phase, Probes, Step, coordinates
from fuzzvm.generate.catalogue import changes, contexts, objects, values
from fuzzvm.generate.catalogue.changes import Change, Delivery, Moment, Sort
from fuzzvm.generate.catalogue.contexts import Home
from fuzzvm.generate.catalogue.objects import Feature, Instance
from fuzzvm.generate.catalogue.operations import READ_MODE, TRIGGER, Operation, guarding
from fuzzvm.generate.catalogue.templates import renamed
from fuzzvm.generate.catalogue.values import Value
from fuzzvm.generate.reflection.facts import Facts
from fuzzvm.generate.scenarios.enumerated import asking

PROBES_IN_A_RUN = 50
"""A site takes 52 misses before it specializes again."""
_QUESTIONS_IN_A_ROUND = 4
_REPEATED = "_again"  # ends the name of a repeated step's result
_REPEATS = 70  # enough for a site to specialize again, and for an exit of 3.13's to get hot


class Axis(NamedTuple):
    values: Callable[[Case], Sequence[Any]]
    apply: Callable[[Case, Any], Case]

    def variants(self, case: Case) -> Iterator[Case]:
        return (self.apply(case, each) for each in self.values(case))


def _field(name: str, table: Sequence[object]) -> Axis:
    return Axis(lambda _: table, lambda case, value: in_context(case, name, value))


def in_context(case: Case, field: str, value: Any) -> Case:
    """Return the case with another route, loop or layout. A change follows what it was about."""
    made = case._replace(**{field: value})
    if case.change is None:
        return made
    place = case.change.place
    if place == places.watched_in(case):
        place = places.watched_in(made)
    elif place.sort == Sort.LOOP:
        place = place._replace(expression=made.loop.function)
    return made._replace(change=case.change._replace(place=place))


def together(*axes: Axis) -> Axis:
    """Return an axis that goes along all of these at once, until the longest has had each value.

    Each starts at a place that depends on the case, so that other cases get other combinations.
    """

    def rows(case: Case) -> list[list[int]]:
        rng = random.Random(
            str(sorted((name, sorted(own)) for name, own in coordinates(case).items()))
        )
        starts = [rng.randrange(1 << 16) for _ in axes]
        return [
            [start + row for start in starts]
            for row in range(max(len(e.values(case)) for e in axes))
        ]

    def apply(case: Case, row: list[int]) -> Case:
        for axis, number in zip(axes, row, strict=True):
            if choices := axis.values(case):
                varied = axis.apply(case, choices[number % len(choices)])
                case = varied if is_fair(varied) else case
        return case

    return Axis(rows, apply)


def either(*axes: Axis) -> Axis:
    """Return an axis with the values of all of these, one after another."""
    return Axis(
        lambda case: [(axis, value) for axis in axes for value in axis.values(case)],
        lambda case, choice: choice[0].apply(case, choice[1]),
    )


def first(count: int, axis: Axis) -> Axis:
    return Axis(lambda case: axis.values(case)[:count], axis.apply)


AS_IT_IS = Axis(lambda _: (None,), lambda case, _: case)


class Lodging(NamedTuple):
    """Where some inputs live, or that the optimizer is to learn their types first."""

    names: tuple[str, ...]
    home: Home | None


class Axes:
    """The axes for one build."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._features = *objects.FEATURES, *facts.bases
        self._questions: dict[str, list[Operation]] = {}
        for usage in facts.usages:
            if usage.operation.family == "question" and usage.result:
                self._questions.setdefault(usage.kinds[0], []).append(usage.operation)
        racing = [contexts.RACING] * facts.is_free_threaded
        # These are asked for with the same few arguments over and over.
        self._probes_for = lru_cache(1 << 10)(self._make_probes)
        self._other_methods = lru_cache(1 << 10)(self._make_other_methods)
        self._changes_at = lru_cache(1 << 10)(self._make_changes)

        self.routes = _field("route", contexts.ROUTES)
        self.loops = _field("loop", contexts.LOOPS)
        self.layouts = _field("layout", (*contexts.LAYOUTS, *racing))
        self.homes = Axis(lambda case: _lodgings(case, (*Home, None)), _lodged)
        self.knowledge = Axis(lambda case: _lodgings(case, (Home.CONSTANT, None)), _lodged)
        """What the optimizer knows of the operands before the operation."""
        self.globals = Axis(lambda case: _lodgings(case, (Home.GLOBAL,))[-1:], _lodged)
        """All operands as globals, which the optimizer takes for constants."""
        self.features = Axis(self._suitable_features, _with_feature)
        self.structures = Axis(self._structural_features, _with_feature)
        """The features that bear on where a member is found."""
        self.values = Axis(self._other_values, Case.with_input)
        self.questions = Axis(self._question_sets, _with_questions)
        self.changes = Axis(self._all_changes, _with_change)
        self.operand_changes = Axis(self._operand_changes, _with_change)
        self.direct_changes = Axis(self._direct_changes, _with_change)
        self.moments = Axis(lambda _: changes.MOMENTS, at_moment)
        self.deliveries = Axis(_deliveries, delivered_by)
        self.near_probes = Axis(lambda case: self._probe_runs(case, is_near=True), _with_probes)
        self.far_probes = Axis(lambda case: self._probe_runs(case, is_near=False), _with_probes)
        self.informed_probes = Axis(self._informed_probes, lambda _, variant: variant)
        """Near probes, with each of the things that the optimizer may know as they come."""
        self.single_probes = Axis(self._single_probes, _with_probes)
        self.repeated_probes = Axis(self._repeated_probes, _with_probes)

    def _suitable_features(self, case: Case) -> list[tuple[Input, Feature]]:
        return [
            (each, feature)
            for each in case.inputs
            if isinstance(each.value, Instance)
            for feature in self._features
            if objects.suits(feature, each.value)
        ]

    def _structural_features(self, case: Case) -> list[tuple[Input, Feature]]:
        return [each for each in self._suitable_features(case) if objects.is_structural(each[1])]

    def _other_values(self, case: Case) -> list[Input]:
        return [
            each._replace(value=Value(expression, each.value.kind))
            for each in case.inputs
            if isinstance(each.value, Value)
            for expression in self.of_its_kind(each)
            if expression != each.value.expression
        ]

    def of_its_kind(self, given: Input) -> tuple[str, ...]:
        """Return the values of an input's kind that are safe in its place."""
        found = self.facts.samples.get(given.value.kind, ())
        if given.value.kind != "int":
            return found
        return found + values.LARGE_INTS if given.takes_large else found[1:]

    def _question_sets(self, case: Case) -> list[tuple[Step, ...]]:
        """Return sets of questions about the last result, and about each input."""
        subjects = {each.name: each.value.kind for each in case.inputs}
        asked = [each for each in case.steps if each.phase is Phase.QUESTION]
        subjects |= {each.operands[0]: each.kinds[0] for each in asked[:1]}
        sets = []
        for name, kind in subjects.items():
            questions = self._questions.get(kind) or self._questions.get("Token", [])
            # Neighbours in the table are alike, and the first answer would give away the rest.
            count = -(-len(questions) // _QUESTIONS_IN_A_ROUND)
            sets += [asking(questions[start::count], name, kind) for start in range(count)]
        return sets

    def _all_changes(self, case: Case) -> list[Change]:
        return [each for place in places.places_in(case) for each in self._changes_at(place)]

    def _make_changes(self, place: changes.Place) -> list[Change]:
        templates = *changes.CHANGES.get(place.sort, ()), *self.facts.writes.get(place.sort, ())
        if place.sort == Sort.RECURSION:
            within = [changes.WITHIN_THE_LIMIT] * self.facts.has_room_to_recurse
            templates = changes.PAST_THE_LIMIT, *within
        return [Change(place, each) for each in templates]

    def _operand_changes(self, case: Case) -> list[Change]:
        return [each for place in places.of_operations(case) for each in self._changes_at(place)]

    def _direct_changes(self, case: Case) -> list[Change]:
        found = {place: self._changes_at(place) for place in places.of_operations(case)}
        return [
            each for at, own in found.items() for each in own[: 1 + (at.sort == Sort.RECURSION)]
        ]

    def _probe_runs(self, case: Case, *, is_near: bool) -> list[Probes]:
        fed = [each for each in case.inputs if each.home.comes_with_rows]
        runs = [
            Probes((each.name,), run, case.probes.hooks)
            for each in fed
            for run in self._probes_for(each, is_near)
        ]
        if is_near and fed and any(len(name) > 1 and name[0] != "_" for name in case.probes.hooks):
            runs.append(
                Probes((fed[0].name,), self._other_methods(fed[0].value.kind), case.probes.hooks)
            )
        # Some fast paths check that two operands are one object, or that both are in a range.
        if is_near and len(fed) > 1 and isinstance(fed[0].value, Value):
            alike = [each for each in fed if each.value.kind == fed[0].value.kind]
            if len(alike) > 1 and all(
                each.takes_large or each.value.kind != "int" for each in alike
            ):
                names = tuple(each.name for each in alike)
                runs.append(Probes(names, self.of_its_kind(fed[0]), case.probes.hooks))
        return runs

    def _make_other_methods(self, kind: str) -> tuple[str, ...]:
        """Return objects whose method of this name is of another sort, or another type's."""
        methods = (
            e
            for e in self.facts.usages
            if e.operation.family == "builtin method" and e.kinds[0] == kind
        )
        names = {each.instructions: each.operation.form.partition("(")[0] for each in methods}
        members = [*(renamed(name, x="type(x)") for name in names.values()), "abs", "Getter"]
        return "borrowing(hooks, type(x))", *(
            f"attempt(lambda: derived(type(x), hooks, {each})(x))" for each in members
        )

    def _make_probes(self, given: Input, is_near: bool) -> list[tuple[str, ...]]:
        """Return runs of values. Near ones pass some of the checks that the input passes."""
        value, facts = given.value, self.facts
        if not is_near:
            others = (
                given._replace(value=Value("", kind))
                for kind in facts.samples
                if kind != value.kind
            )
            listed = [each for other in others for each in self.of_its_kind(other)]
        elif isinstance(value, Instance):
            listed = [*objects.probes_for(given.name, value), *values.STRANGERS]
            listed += values.RELATIVES["function"] * (value.hook.name == "__call__")
        else:
            is_callable = value.expression in values.CALLABLES
            listed = [
                *values.STRANGERS,
                *values.SUBCLASSED * (value.kind in facts.subclassable),
                *(values.CALLABLES if is_callable else values.RELATIVES.get(value.kind, ())),
                *self.of_its_kind(given),
            ]
        unique = iter(dict.fromkeys(listed))
        return [*iter(lambda: tuple(islice(unique, PROBES_IN_A_RUN)), ())]

    def _informed_probes(self, case: Case) -> list[Case]:
        names = tuple(each.name for each in case.inputs)
        made = [*self.near_probes.variants(case)]
        for given in case.inputs if len(names) > 1 else ():
            others = Lodging(tuple(each for each in names if each != given.name), Home.CONSTANT)
            made += self.near_probes.variants(_lodged(case, others))
        # Once its type has been guarded, only another value of that type gets to the operation.
        primed = _lodged(case, Lodging(names, None))
        for given in case.inputs:
            if isinstance(given.value, Value) and len(own := self.of_its_kind(given)) > 1:
                made.append(_with_probes(primed, Probes((given.name,), own)))
        # A guard that contradicts a wrong belief ends the trace, and hides what rests on it.
        known = primed, _lodged(case, Lodging(names, Home.CONSTANT))
        return [*made, known[1], *map(_unguarded, known)]

    def _single_probes(self, case: Case) -> list[Probes]:
        runs = (run for near in (True, False) for run in self._probe_runs(case, is_near=near))
        return [run._replace(expressions=(each,)) for run in runs for each in run.expressions]

    def _repeated_probes(self, case: Case) -> list[Probes]:
        """Return runs in which one near value comes so often that the code adapts to it."""
        return [
            run._replace(expressions=(each,), repeats=_REPEATS)
            for run in self._probe_runs(case, is_near=True)
            for each in run.expressions
            if not any(given.is_used_up for given in case.inputs)
        ]


def _lodgings(case: Case, homes: Sequence[Home | None]) -> list[Lodging]:
    """Return each input in each of these homes, and then all of them together."""
    groups = [(each,) for each in case.inputs] + [case.inputs] * (len(case.inputs) > 1)
    return [
        Lodging(tuple(each.name for each in group), home)
        for home in homes
        if home is not Home.LOCAL
        for group in groups
        if home is not Home.GLOBAL or not any(each.is_used_up for each in group)
    ]


def _lodged(case: Case, lodging: Lodging) -> Case:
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


def _with_feature(case: Case, choice: tuple[Input, Feature]) -> Case:
    given, feature = choice
    assert isinstance(given.value, Instance)
    return case.with_input(given._replace(value=given.value.having(feature)))


def _with_questions(case: Case, questions: tuple[Step, ...]) -> Case:
    return case._replace(steps=(*(s for s in case.steps if s.phase < Phase.QUESTION), *questions))


def _unguarded(case: Case) -> Case:
    """Return the case without its first question, which guards the result's type."""
    guard = next((each for each in case.steps if each.phase is Phase.QUESTION), None)
    return case._replace(steps=tuple(each for each in case.steps if each is not guard))


def _with_probes(case: Case, probes: Probes) -> Case:
    return case._replace(probes=probes)


def _among_operations(case: Case, *added: Step) -> Case:
    """Return the case with these steps behind its last operation."""
    return case._replace(steps=tuple(sorted((*case.steps, *added), key=lambda each: each.phase)))


def _with_change(case: Case, change: Change) -> Case:
    case = case._replace(change=change)
    reads_mode = any(each.operation == READ_MODE for each in case.steps)
    if "mode" in change.statement and not reads_mode:
        case = _among_operations(case, Step(READ_MODE, result="seen"))
    needs_a_frame = change.template == changes.SIGNAL or "running(" in change.template
    return (
        at_moment(case, changes.IN_THE_TRACE)
        if needs_a_frame and not case.moment.is_in_loop
        else case
    )


def at_moment(case: Case, moment: Moment) -> Case:
    """Return the case with its change at this moment. One that has none rebinds a global.

    In the loop the change comes between the operation and a repetition of it, which the optimizer
    may have stripped of its guards.
    """
    case = case._replace(moment=moment)
    if case.change is None:
        case = _with_change(case, Change(places.watched_in(case), changes.REBINDING))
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


def _deliveries(case: Case) -> list[Delivery]:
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


def delivered_by(case: Case, delivery: Delivery) -> Case:
    if not case.moment.is_in_loop or case.change is None:
        case = at_moment(case, case.moment if case.moment.is_in_loop else changes.IN_THE_TRACE)
    for each in case.inputs:  # take back what an earlier delivery has done to an operand
        if isinstance(each.value, Instance) and case.delivery.feature in each.value.features:
            rest = each.value.features - {case.delivery.feature}
            case = case.with_input(each._replace(value=each.value._replace(features=rest)))
    if delivery.feature and (operand := _deliverer(case, delivery.feature)):
        case = _with_feature(case, (operand, delivery.feature))
        if delivery.feature == objects.FINALIZER_TICKS:
            case = _lodged(case, Lodging((operand.name,), Home.TEMPORARY))
        # The operand takes a step of `due` each time, so a repetition would halve every count.
        once = (s for s in case.steps if not (s.result.endswith(_REPEATED) and s.operands))
        case = case._replace(steps=tuple(once))
    return case._replace(delivery=delivery)


def is_fair(case: Case) -> bool:
    """Return False if the case would observe something that tiers may rightly differ in."""
    # When a collection comes, and which frame hears a signal, are up to the tier.
    collects_often = "gc." in case.layout.prelude
    if collects_often and (case.seed.name or "in_collection" in case.delivery.action):
        return False
    # So is which allocation fails, and a callback would make allocations of its own.
    has_callbacks = collects_often or bool(case.change and case.change.is_instrumenting)
    is_starved = any(each.operation.family == "allocation" for each in case.steps)
    if has_callbacks and (is_starved or case.seed.is_delicate):
        return False
    if case.change is None:
        return True
    is_signal = case.change.template == changes.SIGNAL
    has_other_frames = "in_thread" in case.layout.run or case.layout == contexts.RACING
    if (is_signal or case.change.is_instrumenting) and (has_other_frames or collects_often):
        return False
    return not (is_signal and case.layout == contexts.COUNTING_BLOCKS)
