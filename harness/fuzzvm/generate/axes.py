"""The ways in which a case can be varied on one build.

An axis lists the values of one dimension that suit a case, and applies one of them. The sweep takes
products of axes, chains draw from them, and a region is widened along them.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from fuzzvm.generate import edits, places
from fuzzvm.generate.axis import Axis, either
from fuzzvm.generate.case import Case, Input, Phase, Probes, Step
from fuzzvm.generate.catalogue import changes, contexts, objects, values
from fuzzvm.generate.catalogue.changes import Change
from fuzzvm.generate.catalogue.contexts import Home
from fuzzvm.generate.catalogue.objects import Feature, Instance
from fuzzvm.generate.catalogue.operations import Operation
from fuzzvm.generate.catalogue.templates import renamed
from fuzzvm.generate.catalogue.values import Value
from fuzzvm.generate.edits import Lodging
from fuzzvm.generate.reflection.facts import Facts
from fuzzvm.generate.scenarios.enumerated import asking

PROBES_IN_A_RUN = 50
"""A site takes 52 misses before it specializes again."""
_QUESTIONS_IN_A_ROUND = 4
REPEATS = 70  # enough for a site to specialize again, and for an exit of 3.13's to get hot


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
        self._questions_about = lru_cache(1 << 10)(self._make_questions)
        self._changes_at = lru_cache(1 << 10)(self._make_changes)

        self.routes = _field("route", contexts.ROUTES)
        self.loops = _field("loop", contexts.LOOPS)
        self.layouts = _field("layout", (*contexts.LAYOUTS, *racing))
        self.side_traces = _field("layout", [contexts.SIDE_TRACES])
        self.homes = Axis(lambda case: _lodgings(case, (*Home, None)), edits.lodged)
        self.knowledge = Axis(lambda case: _lodgings(case, (Home.CONSTANT, None)), edits.lodged)
        """What the optimizer knows of the operands before the operation."""
        self.globals = Axis(lambda case: _lodgings(case, (Home.GLOBAL,))[-1:], edits.lodged)
        """All operands as globals, which the optimizer takes for constants."""
        self.types_known = Axis(lambda case: _lodgings(case, (None,))[-1:], edits.lodged)
        """All operands guarded before the operation."""
        self.features = Axis(self._suitable_features, edits.with_feature)
        self.structures = self._features_that(objects.is_structural)
        """The features that bear on where a member is found."""
        self.behaviours = self._features_that(objects.is_behaviour)
        self.contents = Axis(self._frozen_inputs, edits.refilled)
        """An immutable container need not be a constant, since its items may change."""
        self.values = Axis(self._other_values, Case.with_input)
        self.questions = Axis(self._question_sets, edits.with_questions)
        self.changes = self._changes_of(places.places_in)
        self.operand_changes = self._changes_of(places.of_operations)
        self.frame_changes = self._changes_of(places.of_the_frame)
        self.interpreter_changes = self._changes_of(places.of_the_interpreter)
        self.tracers = Axis(lambda _: changes.TRACERS, edits.traced)
        self.direct_changes = Axis(self._direct_changes, edits.with_change)
        self.moments = Axis(lambda _: changes.MOMENTS, edits.at_moment)
        self.tracing = Axis(lambda _: [changes.WHILE_TRACED], edits.at_moment)
        """The one moment at which the JIT learns what it will rely on."""
        self.deliveries = Axis(edits.deliveries_for, edits.delivered_by)
        self.reentries = Axis(
            lambda case: [each for each in edits.deliveries_for(case) if each.feature],
            edits.delivered_by,
        )
        """The deliveries in the midst of the operation: by an operand's member, or its death."""
        self.own_stores = Axis(
            lambda _: [each for each in changes.DELIVERIES if each.targets], edits.delivered_by
        )
        """The deliveries by a store that is part of the trace."""
        self.deaths = Axis(edits.mortals_in, edits.dying)
        """An operand dies in the operation, and logs when."""
        self.circumstances = self.features, self.routes, self.loops, self.layouts, self.deliveries
        """Besides `changes`, these are the axes whose values have a name: see `name_of`."""
        self.near_probes = Axis(
            lambda case: self._probe_runs(case, is_near=True), edits.with_probes
        )
        self.far_probes = Axis(
            lambda case: self._probe_runs(case, is_near=False), edits.with_probes
        )
        self.informed_probes = Axis(self._informed_probes, lambda _, variant: variant)
        """Near probes, with each of the things that the optimizer may know as they come."""
        self.crossed_probes = Axis(self._crossed_probes, edits.with_probes)
        self.single_probes = Axis(self._single_probes, edits.with_probes)
        self.repeated_probes = Axis(self._repeated_probes, edits.with_probes)

    def _suitable_features(self, case: Case) -> list[tuple[Input, Feature]]:
        return [
            (each, feature)
            for each in case.inputs
            if isinstance(each.value, Instance)
            for feature in self._features
            if objects.suits(feature, each.value)
        ]

    def _features_that(self, test: Callable[[Feature], bool]) -> Axis:
        return Axis(
            lambda case: [each for each in self._suitable_features(case) if test(each[1])],
            edits.with_feature,
        )

    def _frozen_inputs(self, case: Case) -> list[list[Input]]:
        return [[each for each in case.inputs if each.value.kind in self.facts.frozen]]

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
        return [each for subject in subjects.items() for each in self._questions_about(*subject)]

    def _make_questions(self, name: str, kind: str) -> list[tuple[Step, ...]]:
        questions = self._questions.get(kind) or self._questions.get("Token", [])
        # Neighbours in the table are alike, and the first answer would give away the rest.
        count = -(-len(questions) // _QUESTIONS_IN_A_ROUND)
        return [asking(questions[start::count], name, kind) for start in range(count)]

    def _changes_of(self, find: Callable[[Case], Iterable[changes.Place]]) -> Axis:
        return Axis(
            lambda case: [each for place in find(case) for each in self._changes_at(place)],
            edits.with_change,
        )

    def _make_changes(self, place: changes.Place) -> list[Change]:
        templates = *changes.CHANGES.get(place.sort, ()), *self.facts.writes.get(place.sort, ())
        return [Change(place, each) for each in templates]

    def _direct_changes(self, case: Case) -> list[Change]:
        found = dict.fromkeys(places.of_operations(case))
        return [each for place in found for each in self._changes_at(place)[:1]]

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
            runs = [*self.near_probes.variants(edits.lodged(case, others))]
            made += *runs, *map(edits.unguarded, runs[:1])
        if not any(each.is_used_up for each in case.inputs):
            made += [*map(edits.after_its_twin, made[: len(names)])]
        # Once its type has been guarded, only another value of that type gets to the operation.
        primed = edits.lodged(case, Lodging(names, None))
        for given in case.inputs:
            if isinstance(given.value, Value) and len(own := self.of_its_kind(given)) > 1:
                made.append(edits.with_probes(primed, Probes((given.name,), own)))
        # A guard that contradicts a wrong belief ends the trace, and hides what rests on it.
        known = primed, edits.lodged(case, Lodging(names, Home.CONSTANT))
        return [*made, known[1], *map(edits.unguarded, known)]

    def _crossed_probes(self, case: Case) -> list[Probes]:
        fed = [each for each in case.inputs if each.home.comes_with_rows]
        if len(fed) < 2 or any(each.is_used_up for each in fed):
            return []
        hooks = case.probes.hooks
        return [Probes((each.name,), values.STRANGERS, hooks, are_crossed=True) for each in fed]

    def _single_probes(self, case: Case) -> list[Probes]:
        runs = (run for near in (True, False) for run in self._probe_runs(case, is_near=near))
        return [run._replace(expressions=(each,)) for run in runs for each in run.expressions]

    def _repeated_probes(self, case: Case) -> list[Probes]:
        """Return runs in which one near value comes so often that the code adapts to it."""
        return [
            run._replace(expressions=(each,), repeats=REPEATS)
            for run in self._probe_runs(case, is_near=True)
            for each in run.expressions
            if not any(given.is_used_up for given in case.inputs)
        ]


def name_of(value: Any) -> str:
    """Return the name of a change, a context, a delivery, or a feature for one of the inputs."""
    match value:
        case Change():
            return value.label
        case (Input(), Feature() as feature):
            return f"{feature.dimension}: {feature.name}"
    return f"{type(value).__name__}: {value.name}"


def named(names: Collection[str], *axes: Axis) -> Axis:
    """Return an axis with those values of these axes that have one of these names."""
    whole = either(*axes)
    return Axis(lambda case: [e for e in whole.values(case) if name_of(e[1]) in names], whole.apply)


def _field(name: str, table: Sequence[object]) -> Axis:
    return Axis(lambda _: table, lambda case, value: edits.in_context(case, name, value))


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
