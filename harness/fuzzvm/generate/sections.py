"""Which usages meet which axes in the sweep, and in which order.

A section is after one kind of mistake. Sections come in groups, and the groups that find most for
their time come first.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import partial
from itertools import combinations
from typing import NamedTuple

from fuzzvm.generate.axes import Axes, named
from fuzzvm.generate.axis import AS_IT_IS, Axis, either, first, together
from fuzzvm.generate.case import Case
from fuzzvm.generate.reflection.facts import Usage
from fuzzvm.generate.scenarios import enumerated

MOST_AIMED_AT = 24
"""So many of each kind get sections of their own. Further usages only go first in each group."""


class Stage(IntEnum):
    SINGLES = 1
    """Every operation, every feature of an object, every other value, and all that is in focus."""
    PAIRS = 2
    TRIPLES = 3


class Aim(NamedTuple):
    """What the sweep starts with. In each of these, what matters most comes first."""

    usages: Sequence[Usage] = ()
    values: Sequence[str] = ()
    """The names of features, contexts, changes and deliveries."""
    tests: Sequence[Case] = ()
    """The scenarios of a patch's own tests."""


Start = Usage | Case
"""What a product of axes is applied to. A usage stands for its plainest case."""


class Section:
    """Some usages or scenarios, each with the product of some axes."""

    def __init__(
        self, starts: Iterable[Start], *axes: Axis, is_aimed: bool = False, apart: bool = False
    ) -> None:
        self.starts, self.axes, self.is_aimed = [*dict.fromkeys(starts)], axes, is_aimed
        self.keeps_apart = apart or is_aimed
        """Whether each start is a program of its own, of which the VM and a baseline see a case."""


def groups(axes: Axes, aim: Aim) -> list[tuple[Stage, list[Section]]]:
    sections = _Sections(axes)
    return [
        (Stage.SINGLES, sections.aimed_at(aim)),
        (Stage.SINGLES, sections.singles()),
        (Stage.PAIRS, [*sections.with_changes(), *sections.with_circumstances()]),
        (Stage.PAIRS, sections.with_values()),
        (Stage.PAIRS, sections.other_pairs()),
        (Stage.TRIPLES, sections.telling_triples()),
        (Stage.TRIPLES, sections.other_triples()),
        (Stage.TRIPLES, sections.largest_triples()),
    ]


class _Sections:
    """The selections of usages are those of `enumerated`. `core` is the smallest."""

    def __init__(self, axes: Axes) -> None:
        self.axes, self.facts = axes, axes.facts
        self.core = core = enumerated.core(self.facts)
        self.objects = enumerated.with_own_specializations(core)
        self.on_values = [each for each in core if not each.instance]
        self.plainest = enumerated.without_calls(core)
        self.operations = enumerated.one_for_each_operation(self.facts)
        self.on_objects = enumerated.on_objects(self.facts)
        self.distinct = enumerated.distinct(self.facts)
        self.usual = enumerated.of_the_language(self.distinct)
        self.hosts = sorted(self.objects or core, key=self._features_taken, reverse=True)
        """Pairs of the other dimensions need some operation. The best takes the most features."""
        self.host = self.hosts[:1]

        self.contexts = axes.routes, axes.loops, axes.layouts, axes.homes
        self.events = axes.changes, axes.moments, axes.deliveries
        self.others = axes.features, *self.contexts, axes.questions, *self.events

    def _features_taken(self, usage: Usage) -> int:
        return len(self.axes.features.values(enumerated.case_of(usage, self.facts)))

    def aimed_at(self, aim: Aim) -> list[Section]:
        """Return the sections in which what is aimed at meets the other dimensions."""
        axes, near, contexts = self.axes, self.axes.near_probes, together(*self.contexts)
        usages, tests = aim.usages[:MOST_AIMED_AT], aim.tests[:MOST_AIMED_AT]
        both: list[Start] = [*tests, *usages]
        values = {*aim.values[: MOST_AIMED_AT // 2]}
        core = self.core if values else ()
        changes, circumstances = named(values, axes.changes), named(values, *axes.circumstances)
        section = partial(Section, is_aimed=True)
        return [
            section(aim.usages[: MOST_AIMED_AT**2], near),
            section(usages, axes.informed_probes),
            section(both, either(AS_IT_IS, axes.far_probes, axes.changes, axes.values)),
            section(both, either(axes.questions, contexts), near),
            section(usages, axes.features),
            section(usages, axes.structures, axes.direct_changes),
            section(usages, axes.globals, axes.operand_changes),
            section(usages, axes.direct_changes, either(axes.own_stores, axes.reentries)),
            section(tests, axes.direct_changes, first(3, axes.moments)),
            section(core, either(AS_IT_IS, axes.globals), changes),
            section(usages[:1], axes.routes, axes.frame_changes),
            section(core, circumstances, either(first(1, near), first(2, axes.direct_changes))),
        ]

    def singles(self) -> list[Section]:
        axes = self.axes
        return [
            Section(self.core, axes.informed_probes, apart=True),
            Section(self.operations, axes.near_probes, apart=True),
            Section([*self.host, *self.plainest[:1]], either(*self.others)),
            Section(self.objects, axes.features),
            Section(self.usual, AS_IT_IS),
        ]

    def with_changes(self) -> list[Section]:
        axes, core, direct = self.axes, self.core, self.axes.direct_changes
        any_time = either(AS_IT_IS, axes.tracing)
        return [
            # A cache outlives what it was filled from.
            Section(core, direct),
            Section(core, axes.operand_changes),
            Section(self.objects, axes.structures, direct),
            # So does a constant that the optimizer has made of a global.
            Section(core, axes.globals, direct, any_time),
            Section(self.on_values, axes.globals, axes.operand_changes),
            Section(enumerated.with_operands_of({"Token"}, self.facts), axes.globals, direct),
            # A trace goes on after code has run, or a store was made, in the midst of it.
            Section(self.objects, direct, any_time, axes.reentries),
            Section([*self.objects, *self.on_objects], either(axes.reentries, axes.deaths)),
            Section(core, direct, axes.own_stores),
            Section(self.on_values, axes.globals, direct, axes.own_stores),
            Section(self.host, axes.deliveries, direct),
            Section(self.plainest[:1], first(3, axes.interpreter_changes), axes.deliveries),
            # It misses a change to a frame that it has inlined, or to the interpreter.
            Section(self.host, axes.routes, axes.frame_changes),
            Section(self.host, axes.changes, either(first(3, axes.moments), axes.tracing)),
            Section([*core, *self.operations], axes.tracers),
            # A trace carries a wrong belief into a frame. An operation that calls would erase it.
            Section(self.plainest[:1], axes.routes, axes.frame_changes),
        ]

    def with_circumstances(self) -> list[Section]:
        axes, facts, near = self.axes, self.facts, self.axes.near_probes
        special = [e for e in self.distinct if e.operation.family == "special attribute"]
        frozen = enumerated.with_operands_of(facts.frozen, facts)
        return [
            # An operation goes wrong in some kind of frame or trace.
            Section(self.core, together(*self.contexts, near)),
            Section(self.operations, axes.side_traces, first(1, near)),
            # What the optimizer knows goes astray across a call, or is more than it can know.
            Section(self.on_values, first(1, axes.routes), axes.informed_probes),
            Section(self.plainest, axes.routes, axes.types_known, first(1, near)),
            Section(enumerated.conversions(facts), axes.informed_probes),
            Section(frozen, axes.contents, axes.globals),
            Section(self.core, axes.crossed_probes),
            # A member does more than return, or has a name that its type has too.
            Section(enumerated.one_for_each_member(facts), axes.behaviours),
            Section(special, either(axes.features, axes.operand_changes)),
        ]

    def with_values(self) -> list[Section]:
        return [
            Section(self.usual, self.axes.informed_probes),
            Section([*self.core, *self.operations], self.axes.far_probes),
        ]

    def other_pairs(self) -> list[Section]:
        all_else = together(self.axes.questions, *self.contexts, *self.events)
        return [
            Section(self.operations, all_else),
            Section(self.host, self.axes.features, all_else),
        ]

    def telling_triples(self) -> list[Section]:
        axes, core, hosts = self.axes, self.core, self.hosts
        pairs = enumerate(combinations(self.others, 2))
        return [
            Section(core, either(AS_IT_IS, axes.globals), axes.direct_changes, axes.moments),
            Section(core, axes.direct_changes, axes.deliveries),
            Section(core, axes.routes, axes.informed_probes),
            Section(core, axes.repeated_probes),
            Section(core, axes.values, axes.knowledge),
            Section(core, axes.globals, axes.operand_changes),
            Section(self.objects, axes.features, first(1, axes.near_probes)),
            Section(self.objects, axes.features, axes.direct_changes),
            *(Section([hosts[at % len(hosts)]], *pair) for at, pair in pairs),
            Section(self.distinct, axes.informed_probes),
            Section(self.usual, together(axes.questions, axes.near_probes)),
            Section(self.usual, axes.far_probes),
            Section(self.host, axes.changes, first(3, axes.deliveries), axes.moments),
        ]

    def other_triples(self) -> list[Section]:
        axes = self.axes
        return [
            Section(self.operations, together(*self.events)),
            Section(self.operations, together(*self.contexts, axes.near_probes)),
            Section(self.on_objects, axes.features),
            Section(self.core, axes.changes, axes.moments),
            Section(self.objects, axes.globals, axes.features, axes.direct_changes),
            Section(self.usual, axes.values, axes.knowledge),
            Section(self.facts.usages, either(axes.near_probes, axes.far_probes)),
        ]

    def largest_triples(self) -> list[Section]:
        axes = self.axes
        return [
            Section(self.objects, axes.operand_changes, first(3, axes.deliveries), axes.moments),
            Section(self.objects, axes.features, axes.features),
            Section(self.objects, axes.features, axes.operand_changes),
        ]
