"""Finds the usages that the sweep should start with, by playing each one and reading its code."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from fuzzvm.campaign.focus import COMPILED, Focus
from fuzzvm.compare.cases import Player
from fuzzvm.generate import printing
from fuzzvm.generate.reflection.facts import Facts, Usage
from fuzzvm.generate.reflection.survey import specializations_among
from fuzzvm.generate.scenarios import enumerated
from fuzzvm.targets.engines import JIT, WARM, of_baseline
from fuzzvm.worker.protocol import Inquiry, Limits, Plays


def usages_in_focus(player: Player, facts: Facts, focus: Focus) -> tuple[Usage, ...]:
    """Return the usages that reach a name in focus, or that the baseline compiles otherwise.

    Each reason is served in turn, so that a common instruction does not crowd out a rare one.
    """
    if not (focus.features or player.runner.abilities.compares_builds):
        return ()
    by_reason = defaultdict[str, list[Usage]](list)
    for reason, usage in (
        *_by_instructions(player, facts, focus),
        *_by_traces(player, facts, focus),
    ):
        by_reason[reason].append(usage)
    turns = zip_longest(*(sorted(each, key=enumerated.complexity) for each in by_reason.values()))
    return tuple(dict.fromkeys(usage for turn in turns for usage in turn if usage))


def _scout(
    player: Player, engine: str, scripts: Sequence[tuple[str, ...]], inquiry: Inquiry
) -> list[set[str]]:
    plays = Plays((*scripts,), player.warmup, reach_interval=1, inquiry=inquiry)
    played = player.runner.play(
        player.variants.get(engine, engine), plays, Limits(seconds=player.seconds)
    )
    return [{*each.reached.split()} for each in played]


def _by_instructions(player: Player, facts: Facts, focus: Focus) -> Iterator[tuple[str, Usage]]:
    """The facts are the baseline's in a review, so they say what it specializes each usage to."""
    if WARM not in player.runner.abilities.engines:
        return
    scripts = [printing.bare(enumerated.case_of(each, facts)) for each in facts.usages]
    inquiry = Inquiry.INSTRUCTIONS if focus.wants_generic else Inquiry.REACH
    for usage, features in zip(facts.usages, _scout(player, WARM, scripts, inquiry), strict=True):
        changed = {*specializations_among(features)}.symmetric_difference(usage.instructions)
        for reason in *sorted(changed), *focus.reached_by(features | {COMPILED}):
            yield reason, usage


def _by_traces(player: Player, facts: Facts, focus: Focus) -> Iterator[tuple[str, Usage]]:
    if JIT not in player.engines:
        return
    usages = [*dict.fromkeys([*enumerated.core(facts), *enumerated.one_for_each_operation(facts)])]
    scripts = [
        printing.fragments(enumerated.case_of(each, facts), player.timing) for each in usages
    ]
    ours = theirs = _scout(player, JIT, scripts, Inquiry.REACH)
    if player.runner.abilities.compares_builds:
        theirs = _scout(player, of_baseline(JIT), scripts, Inquiry.REACH)
    for usage, features, before in zip(usages, ours, theirs, strict=True):
        for reason in *["another trace"] * (features != before), *focus.reached_by(features):
            yield reason, usage
