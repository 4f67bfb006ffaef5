"""Makes the plan of a run: surveys the build, reads the seeds, and finds where to start."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fuzzvm import deopts
from fuzzvm.campaign.aiming import aim_of
from fuzzvm.campaign.focus import Focus
from fuzzvm.campaign.marked import with_patch
from fuzzvm.campaign.plan import Plan
from fuzzvm.campaign.seeds import Seeds
from fuzzvm.causes import Suspect
from fuzzvm.generate.reflection.survey import survey, timing_of
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.syntax import Parser
from fuzzvm.patch import read_patch
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, QUICK, WARM
from fuzzvm.worker.protocol import Program


def surveyed(runner: Runner, plan: Plan) -> Plan:
    """Return the plan with what has to be known of the build to generate for it."""
    searching = timing_of(runner, plan.variants.get(JIT, JIT))
    plan = replace(plan, suspects=(*_unsound_in_proofs(runner, plan),))
    return replace(
        plan, facts=survey(runner), timing=searching, stock_timing=timing_of(runner, JIT)
    )


def _unsound_in_proofs(runner: Runner, plan: Plan) -> Iterator[Suspect]:
    vm = plan.abilities.vm
    for source in vm.unsound.values() if vm and {WARM, QUICK} <= {*plan.engines} else ():
        for each in deopts.examine(runner, Program(source, 0), plan.limits).signals:
            if each.introduced is not False:
                yield Suspect(plan.seed, 0, source, (), each.blame, each.signature)


def patched(plan: Plan, note: Callable[[str], None]) -> Plan:
    """Return a review's plan with its patch. That adds engines, so it comes before a runner."""
    target, baseline = plan.abilities.target, plan.abilities.baseline
    if baseline is None or not plan.abilities.compares_builds:
        return plan
    return with_patch(plan, read_patch(target, baseline, note))


def aimed(runner: Runner, plan: Plan, patterns: Sequence[str], note: Callable[[str], None]) -> Plan:
    """Return a surveyed plan that starts with these names, and with what the patch has changed."""
    if patterns or plan.abilities.vm_differences:
        plan = replace(plan, focus=Focus.on(runner, patterns))
    with Parser(runner.target) as parser:
        tests = _seeds(runner, plan, parser, note)
        tests.add_changed_tests(plan.patch.tests)
    return replace(plan, aim=aim_of(runner, plan, tests.cases), seeds_reached=tests.reached)


def seeded(
    runner: Runner,
    plan: Plan,
    corpus: Sequence[Input],
    folders: Sequence[Path],
    note: Callable[[str], None],
) -> Plan:
    """Return the plan with the scenarios of these scripts. The user's own come first."""
    with Parser(runner.target) as parser:
        seeds = _seeds(runner, plan, parser, note)
        for folder in folders:
            seeds.add_folder(folder, random.Random(plan.seed))
        seeds.add_corpus(corpus)
    reached = {**plan.seeds_reached, **seeds.reached}
    return replace(plan, seeds=tuple(seeds.cases), seeds_reached=reached)


def _seeds(runner: Runner, plan: Plan, parser: Parser, note: Callable[[str], None]) -> Seeds:
    player = plan.player(runner)
    return Seeds(replace(player, engines=player.engines or plan.abilities.names[:1]), parser, note)
