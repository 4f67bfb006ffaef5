"""Makes the plan of a run: surveys the build, reads the seeds, and finds where to start."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from fuzzvm.campaign.focus import Focus
from fuzzvm.campaign.plan import Plan
from fuzzvm.campaign.scouting import usages_in_focus
from fuzzvm.campaign.seeds import Seeds
from fuzzvm.generate.reflection.survey import survey, timing_of
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.syntax import Parser
from fuzzvm.targets import Runner
from fuzzvm.targets.definitions import differing
from fuzzvm.targets.engines import JIT


def surveyed(runner: Runner, plan: Plan) -> Plan:
    """Return the plan with what has to be known of the build to generate for it."""
    searching = timing_of(runner, plan.variants.get(JIT, JIT))
    return replace(
        plan, facts=survey(runner), timing=searching, stock_timing=timing_of(runner, JIT)
    )


def focused(runner: Runner, plan: Plan, patterns: Sequence[str]) -> Plan:
    """Return a surveyed plan with a focus on these names, or on what the patch has changed."""
    assert plan.facts is not None
    abilities, focus = plan.abilities, Focus()
    if patterns:
        focus = Focus.on(runner, patterns)
    elif abilities.baseline:
        focus = Focus.on_those_of(runner, differing(abilities.target, abilities.baseline))
    usages = usages_in_focus(plan.player(runner), plan.facts, focus)
    return replace(plan, focus=replace(focus, usages=usages))


def seeded(
    runner: Runner,
    plan: Plan,
    corpus: Sequence[Input],
    folders: Sequence[Path],
    note: Callable[[str], None],
) -> Plan:
    """Return the plan with the scenarios of these scripts. The user's own come first."""
    with Parser(runner.target) as parser:
        player = plan.player(runner)
        seeds = Seeds(
            replace(player, engines=player.engines or plan.abilities.names[:1]), parser, note
        )
        for folder in folders:
            seeds.add_folder(folder, random.Random(plan.seed))
        seeds.add_corpus(corpus)
    return replace(plan, seeds=tuple(seeds.cases), seeds_reached=seeds.reached)
