"""Finds what the sweep should start with, by playing each usage and each other value once.

The evidence is of three kinds: the names in focus that a case reaches, instructions or traces that
the baseline makes otherwise, and the changed lines that it runs.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from typing import TypeVar

from fuzzvm.campaign.focus import COMPILED
from fuzzvm.campaign.marked import marks_of
from fuzzvm.campaign.plan import Plan
from fuzzvm.generate import printing
from fuzzvm.generate.axes import Axes, name_of
from fuzzvm.generate.case import Case
from fuzzvm.generate.fairness import is_fair
from fuzzvm.generate.reflection.facts import Facts, Usage
from fuzzvm.generate.reflection.survey import specializations_among
from fuzzvm.generate.scenarios import enumerated
from fuzzvm.generate.sections import MOST_AIMED_AT, Aim
from fuzzvm.patch.reading import Approach
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, WARM, of_baseline
from fuzzvm.worker.protocol import Inquiry, Limits, Plays

_T = TypeVar("_T", bound=Hashable)
_Scripts = Sequence[tuple[str, ...]]


def aim_of(runner: Runner, plan: Plan, tests: Sequence[Case]) -> Aim:
    """`tests` are the scenarios of the patch's own tests."""
    if not (plan.focus.features or plan.abilities.compares_builds):
        return Aim()
    assert plan.facts is not None
    sampler = _Sampler(plan, plan.facts)
    with ThreadPoolExecutor(1) as beside:
        by_lines = beside.submit(sampler.by_lines, tests)
        by_reason = defaultdict[str, list[Usage]](list)
        for evidence in sampler.by_instructions, sampler.by_refusals, sampler.by_traces:
            for reason, usage in evidence(runner):
                by_reason[reason].append(usage)
        usages, values, tested = by_lines.result()
    by_name = [by_reason.pop(name) for name in plan.focus.features if name in by_reason]
    steady = ([e for e in own if not e.operation.is_starved] for own in by_reason.values())
    groups = [*map(_varied_first, by_name)]
    groups += (_varied_first(each) for each in (*usages, *steady) if _is_telling(each))
    telling = (each for each in values if len(each) <= MOST_AIMED_AT)
    return Aim(_in_turn(groups), _in_turn(telling), _in_turn([*tested, tests]))


def _kind(usage: Usage) -> Hashable:
    return usage.instructions, usage.instance and usage.operation.family


def _is_telling(usages: Sequence[Usage]) -> bool:
    """If operations of very many kinds reach a change, it is not the operation that matters."""
    return len({*map(_kind, usages)}) <= 2 * MOST_AIMED_AT


def _varied_first(usages: Sequence[Usage]) -> Sequence[Usage]:
    """Return the simplest usage of each kind, and then the rest."""
    kinds = defaultdict[Hashable, list[Usage]](list)
    for each in sorted(usages, key=enumerated.complexity):
        kinds[_kind(each)].append(each)
    return _in_turn(kinds.values())


def _in_turn(groups: Iterable[Sequence[_T]]) -> tuple[_T, ...]:
    """Take one of each group in turn, so that a common reason does not crowd out a rare one."""
    turns = zip_longest(*sorted(dict.fromkeys(map(tuple, groups)), key=len))
    return tuple(dict.fromkeys(each for turn in turns for each in turn if each is not None))


def _reaching(marks: Mapping[_T, set[int]], approaches: Sequence[Approach]) -> Iterator[list[_T]]:
    """Yield, for each changed line, those that run it, or else those that come nearest."""
    by_mark = defaultdict[int, list[_T]](list)
    for subject, own in marks.items():
        for mark in own:
            by_mark[mark].append(subject)
    for approach in approaches:
        nearest = (
            [*dict.fromkeys(e for m in sorted(step) for e in by_mark[m])] for step in approach
        )
        yield next(filter(None, nearest), [])


class _Sampler:
    def __init__(self, plan: Plan, facts: Facts) -> None:
        self._plan, self._facts = plan, facts
        self._bare = [printing.bare(enumerated.case_of(each, facts)) for each in facts.usages]
        looped = *enumerated.core(facts), *enumerated.one_for_each_operation(facts)
        self._looped = {each: self._script(enumerated.case_of(each, facts)) for each in looped}
        """Those that are tried with the JIT too, which costs five times as much."""

    def _script(self, case: Case) -> tuple[str, ...]:
        return printing.fragments(case, self._plan.timing)

    def _features(
        self, runner: Runner, engine: str, scripts: _Scripts, inquiry: Inquiry = Inquiry.REACH
    ) -> list[set[str]]:
        player = self._plan.player(runner)
        plays = Plays((*scripts,), player.warmup, reach_interval=1, inquiry=inquiry)
        limits = Limits(seconds=player.seconds)
        played = runner.play(player.variants.get(engine, engine), plays, limits)
        return [{*each.reached.split()} for each in played]

    def by_instructions(self, runner: Runner) -> Iterator[tuple[str, Usage]]:
        """In a review the facts are the baseline's, so they say what it specializes a usage to."""
        focus = self._plan.focus
        if WARM not in runner.abilities.engines:
            return
        inquiry = Inquiry.INSTRUCTIONS if focus.wants_generic else Inquiry.REACH
        reached = self._features(runner, WARM, self._bare, inquiry)
        for usage, features in zip(self._facts.usages, reached, strict=True):
            changed = {*specializations_among(features)}.symmetric_difference(usage.instructions)
            for reason in *sorted(changed), *focus.reached_by(features | {COMPILED}):
                yield reason, usage

    def by_refusals(self, runner: Runner) -> Iterator[tuple[str, Usage]]:
        """Most features and types keep a site from specializing, each by a condition of its own.

        A site that misses on one build alone counts too: its cache was filled otherwise.
        """
        if not (runner.abilities.compares_builds and WARM in runner.abilities.engines):
            return
        facts = self._facts
        usages = [*enumerated.with_each_feature(facts), *enumerated.with_each_kind(facts)]
        scripts = [printing.bare(enumerated.case_of(each, facts)) for each in usages]
        builds = (self._features(runner, each, scripts) for each in (WARM, of_baseline(WARM)))
        for usage, ours, theirs in zip(usages, *builds, strict=True):
            for reason in specializations_among(ours ^ theirs):
                yield reason, usage._replace(instructions=specializations_among(ours))

    def by_traces(self, runner: Runner) -> Iterator[tuple[str, Usage]]:
        if JIT not in self._plan.engines:
            return
        samples = [*self._looped.items(), *self._informed() * runner.abilities.compares_builds]
        scripts = [script for _, script in samples]
        ours = theirs = self._features(runner, JIT, scripts)
        if runner.abilities.compares_builds:
            theirs = self._features(runner, of_baseline(JIT), scripts)
        for (usage, _), features, before in zip(samples, ours, theirs, strict=True):
            micro_ops = sorted(each for each in features ^ before if each.startswith("uop:"))
            changed = micro_ops or ["another trace"] * (features != before)
            for reason in *changed, *self._plan.focus.reached_by(features):
                yield reason, usage

    def _informed(self) -> list[tuple[Usage, tuple[str, ...]]]:
        """Return loops in which the optimizer knows more: its operands' types, or their values."""
        facts, axes = self._facts, self._plan.programs.sweep.axes
        return [
            (usage, self._script(each))
            for usage in dict.fromkeys([*self._looped, *enumerated.one_for_each_member(facts)])
            for case in [enumerated.case_of(usage, facts)]
            for each in (*axes.globals.variants(case), *axes.types_known.variants(case))
        ]

    def by_lines(
        self, tests: Sequence[Case]
    ) -> tuple[list[list[Usage]], list[list[str]], list[list[Case]]]:
        """Return the usages, the values and the tests for each changed line."""
        plan, approaches = self._plan, self._plan.patch.approaches
        if not approaches:
            return [], [], []
        variants = _one_case_for_each_value(plan.programs.sweep.axes)
        with Runner(plan.abilities) as runner:
            bare = marks_of(runner, plan, self._bare, [WARM])
            looped = marks_of(runner, plan, [*self._looped.values()])
            varied = marks_of(runner, plan, [self._script(case) for _, case in variants.values()])
            tested = marks_of(runner, plan, [*map(self._script, tests)])
        in_loops = dict(zip(self._looped, looped, strict=True))
        # A value is credited with what its case runs, and the same case without it does not.
        values = {
            name: marks - in_loops[usage]
            for (name, (usage, _)), marks in zip(variants.items(), varied, strict=True)
        }
        usages = dict(zip(self._facts.usages, bare, strict=True))
        return (
            [*_reaching(usages, approaches), *_reaching(in_loops, approaches)],
            [*_reaching(values, approaches)],
            [*_reaching(dict(zip(tests, tested, strict=True)), approaches)],
        )


def _one_case_for_each_value(axes: Axes) -> dict[str, tuple[Usage, Case]]:
    """Return, by name, each feature, context, change and delivery on a usage that it suits."""
    found: dict[str, tuple[Usage, Case]] = {}
    core = enumerated.core(axes.facts)
    for usage in (*enumerated.with_own_specializations(core), *core):
        plain = enumerated.case_of(usage, axes.facts)
        for axis in axes.changes, *axes.circumstances:
            for value in axis.values(plain):
                if name_of(value) not in found and is_fair(case := axis.apply(plain, value)):
                    found[name_of(value)] = usage, case
    return found
