"""The sweep: a finite, ordered, numbered list of scenarios, each with its cases.

Each of `_sections` crosses some usages with some axes. The same build gives the same list, so
a sweep can be shared out and resumed, and a run can say how much of it is done.
"""

import random
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property, partial
from itertools import chain, combinations, product
from math import prod
from typing import NamedTuple

from fuzzvm.generate.axes import Axes, named
from fuzzvm.generate.axis import AS_IT_IS, Axis, either, first, together
from fuzzvm.generate.case import Case
from fuzzvm.generate.fairness import is_fair
from fuzzvm.generate.reflection.facts import Facts, Usage
from fuzzvm.generate.scenarios import enumerated

MOST_AIMED_AT = 24
"""So many of each kind get sections of their own. Further usages only go first in each group."""
_CASES_IN_A_BLOCK = 300
"""A larger product is cut into pieces of about this many runs, so that no task takes long."""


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

    def __init__(self, starts: Iterable[Start], *axes: Axis, is_aimed: bool = False) -> None:
        self.starts, self.axes, self.is_aimed = [*dict.fromkeys(starts)], axes, is_aimed


class Block(NamedTuple):
    """One usage or scenario with a product of axes, or a piece of that product."""

    stage: Stage
    start: Start
    axes: tuple[Axis, ...]
    is_aimed: bool = False
    piece: int = 0
    pieces: int = 1


def _aimed(facts: Facts, axes: Axes, aim: Aim) -> list[Section]:
    """Return the sections in which what is aimed at meets the other dimensions."""
    usages, tests = aim.usages[:MOST_AIMED_AT], aim.tests[:MOST_AIMED_AT]
    values = {*aim.values[: MOST_AIMED_AT // 2]}
    near, contexts = axes.near_probes, together(axes.routes, axes.loops, axes.layouts, axes.homes)
    core = enumerated.core(facts) if values else ()
    changes, circumstances = named(values, axes.changes), named(values, *axes.circumstances)
    section = partial(Section, is_aimed=True)
    return [
        section(aim.usages[: MOST_AIMED_AT**2], near),
        section(usages, axes.informed_probes),
        section([*tests, *usages], either(AS_IT_IS, axes.far_probes, axes.changes, axes.values)),
        section([*tests, *usages], either(axes.questions, contexts), near),
        section(usages, axes.features),
        section(usages, axes.structures, axes.direct_changes),
        section(usages, axes.globals, axes.operand_changes),
        section(usages, axes.direct_changes, either(axes.own_stores, axes.reentries)),
        section(tests, axes.direct_changes, first(3, axes.moments)),
        section(core, either(AS_IT_IS, axes.globals), changes),
        section(usages[:1], axes.routes, axes.frame_changes),
        section(core, circumstances, either(first(1, near), first(2, axes.direct_changes))),
    ]


def _sections(facts: Facts, axes: Axes, aim: Aim) -> list[tuple[Stage, list[Section]]]:
    """Return the sections in groups. Those that find most for their time come first.

    The selections of usages are those of `enumerated`, from `core`, the smallest, to `distinct`.
    """
    core, operations = enumerated.core(facts), enumerated.one_for_each_operation(facts)
    distinct, on_objects = enumerated.distinct(facts), enumerated.on_objects(facts)
    usual = enumerated.of_the_language(distinct)
    objects = enumerated.with_own_specializations(core)
    # Pairs of the other dimensions need some operation. The best takes the most features.
    hosts = sorted(
        objects or core,
        key=lambda each: -len(axes.features.values(enumerated.case_of(each, facts))),
    )

    near, informed = axes.near_probes, axes.informed_probes
    contexts = axes.routes, axes.loops, axes.layouts, axes.homes
    events = axes.changes, axes.moments, axes.deliveries
    others = axes.features, *contexts, axes.questions, *events
    pairs = [*combinations(others, 2)]
    on_values = [each for each in core if not each.instance]

    plainest = enumerated.without_calls(core)
    on_frozen = enumerated.with_operands_of(facts.frozen, facts)
    special = [each for each in distinct if each.operation.family == "special attribute"]

    def each_of(usages: Sequence[Usage]) -> Axis:
        """Usages that get only a case or two share their blocks."""
        return Axis(lambda _: usages, lambda _, each: enumerated.case_of(each, facts))

    singles = [
        Section(core, informed),
        Section(operations, near),
        Section([*hosts[:1], *plainest[:1]], either(*others)),
        Section(objects, axes.features),
        Section(hosts[:1], each_of(usual)),
    ]
    pairs_with_specializations = [
        Section(core, axes.direct_changes),
        Section(core, axes.operand_changes),
        Section(objects, axes.structures, axes.direct_changes),
        Section(core, axes.globals, axes.direct_changes, either(AS_IT_IS, axes.tracing)),
        Section(objects, axes.direct_changes, either(AS_IT_IS, axes.tracing), axes.reentries),
        Section(on_values, axes.globals, axes.operand_changes),
        Section(core, together(*contexts, near)),
        Section(on_values, first(1, axes.routes), informed),
        Section(enumerated.conversions(facts), informed),
        Section(hosts[:1], axes.deliveries, axes.direct_changes),
        Section(hosts[:1], axes.routes, axes.frame_changes),
        Section(hosts[:1], each_of([*objects, *on_objects]), either(axes.reentries, axes.deaths)),
        Section(enumerated.one_for_each_member(facts), axes.behaviours),
        Section(core, axes.crossed_probes),
        Section(hosts[:1], each_of([*core, *operations]), axes.tracers),
        Section(hosts[:1], each_of(operations), axes.side_traces, first(1, near)),
        Section(plainest, axes.routes, axes.types_known, first(1, near)),
        Section(special, either(axes.features, axes.operand_changes)),
        Section(core, axes.direct_changes, axes.own_stores),
        Section(on_values, axes.globals, axes.direct_changes, axes.own_stores),
        Section(plainest[:1], first(3, axes.interpreter_changes), axes.deliveries),
        Section(enumerated.with_operands_of({"Token"}, facts), axes.globals, axes.direct_changes),
        Section(hosts[:1], each_of(on_frozen), axes.contents, axes.globals),
        Section(hosts[:1], axes.changes, either(first(3, axes.moments), axes.tracing)),
    ]
    pairs_with_values = [
        Section(usual, informed),
        Section([*core, *operations], axes.far_probes),
    ]
    other_pairs = [
        Section(operations, together(axes.questions, *contexts, *events)),
        Section(hosts[:1], axes.features, together(axes.questions, *contexts, *events)),
    ]
    telling_triples = [
        Section(core, either(AS_IT_IS, axes.globals), axes.direct_changes, axes.moments),
        Section(core, axes.direct_changes, axes.deliveries),
        Section(core, axes.routes, informed),
        Section(core, axes.repeated_probes),
        Section(core, axes.values, axes.knowledge),
        Section(core, axes.globals, axes.operand_changes),
        Section(objects, axes.features, first(1, near)),
        Section(objects, axes.features, axes.direct_changes),
        *(Section([hosts[at % len(hosts)]], *pair) for at, pair in enumerate(pairs)),
        Section(distinct, informed),
        Section(usual, together(axes.questions, near)),
        Section(usual, axes.far_probes),
        Section(hosts[:1], axes.changes, first(3, axes.deliveries), axes.moments),
    ]
    other_triples = [
        Section(operations, together(*events)),
        Section(operations, together(*contexts, near)),
        Section(on_objects, axes.features),
        Section(core, axes.changes, axes.moments),
        Section(objects, axes.globals, axes.features, axes.direct_changes),
        Section(usual, axes.values, axes.knowledge),
        Section(facts.usages, either(near, axes.far_probes)),
    ]
    largest_triples = [
        Section(objects, axes.operand_changes, first(3, axes.deliveries), axes.moments),
        Section(objects, axes.features, axes.features),
        Section(objects, axes.features, axes.operand_changes),
    ]
    return [
        (Stage.SINGLES, _aimed(facts, axes, aim)),
        (Stage.SINGLES, singles),
        *(
            (Stage.PAIRS, each)
            for each in (pairs_with_specializations, pairs_with_values, other_pairs)
        ),
        *((Stage.TRIPLES, each) for each in (telling_triples, other_triples, largest_triples)),
    ]


def _product(cases: Iterable[Case], axes: Sequence[Axis]) -> Iterable[Case]:
    """Return every combination. An axis that has no value for a case leaves it as it is."""
    for axis in axes:
        cases = [variant for each in cases for variant in [*axis.variants(each)] or [each]]
    return cases


class Sweep:
    def __init__(self, facts: Facts, aim: Aim) -> None:
        self.facts, self.aim = facts, aim
        self.axes = Axes(facts)

    @cached_property
    def blocks(self) -> list[Block]:
        """The blocks in their order. The sections of a group take turns, with equal time for each.

        Each is after another kind of mistake, so a large one must not hold up a small one.
        """
        ordered: list[Block] = []
        aimed_at, rng = {*self.aim.usages}, random.Random(0)
        for stage, sections in _sections(self.facts, self.axes, self.aim):
            placed: list[tuple[bool, float, Block]] = []
            for section in sections:
                (pieces, size), starts = self._pieces(section), section.starts
                if not section.is_aimed:  # neighbours in the catalogue are alike
                    starts = rng.sample(starts, len(starts))
                parts = [*product(range(pieces), starts)]
                for at, (piece, start) in enumerate(parts):
                    is_aimed = section.is_aimed or start in aimed_at
                    block = Block(stage, start, section.axes, is_aimed, piece, pieces)
                    placed.append((not is_aimed, at * size, block))
            ordered += [block for *_, block in sorted(placed, key=lambda each: each[:2])]
        return ordered

    def size_of(self, stage: Stage) -> int:
        """Return how many blocks there are up to the end of this stage."""
        return sum(each.stage <= stage for each in self.blocks)

    def _pieces(self, section: Section) -> tuple[int, float]:
        """Return into how many pieces its products are cut, and how many cases each will have.

        The estimate is from a usage with an object if it has one, which gives the largest product.
        """
        with_objects = (
            each for each in section.starts if isinstance(each, Usage) and each.instance
        )
        sample = next(chain(with_objects, section.starts), None)
        if sample is None:
            return 0, 0
        counts = [len(axis.values(self._plain(sample))) or 1 for axis in section.axes]
        pieces = min(counts[0], -(-prod(counts) // _CASES_IN_A_BLOCK))
        return pieces, prod(counts) / pieces

    def _plain(self, start: Start) -> Case:
        return enumerated.case_of(start, self.facts) if isinstance(start, Usage) else start

    def cases(self, block: Block) -> list[Case]:
        plain = self._plain(block.start)
        outer, *inner = block.axes
        values = outer.values(plain)
        starts = [outer.apply(plain, each) for each in values[block.piece :: block.pieces]]
        if not values and not block.piece:
            starts = [plain]
        return [*filter(is_fair, _product(starts, inner))]
