"""One batch of a campaign: generate, run on every engine, and pick out the suspects."""

import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from fuzzvm import deopts
from fuzzvm.generate import Scenario, generate
from fuzzvm.guide import Coverage, Order
from fuzzvm.oracle import first_difference, suspicion
from fuzzvm.oracle.judge import has_say
from fuzzvm.protocol import Limits, Outcome, Program
from fuzzvm.targets import Abilities, Runner
from fuzzvm.targets.engines import COLD, EAGER_JIT, JIT, QUICK, UNCACHED, WARM, is_virtual
from fuzzvm.targets.proofs import SEARCH_WARMUP, STOCK_WARMUP
from fuzzvm.triage import Suspect, signature

_TYPE_CACHE_SAMPLE = 200  # with no VM to doubt `cold`, one program in this many runs `uncached`


@dataclass(frozen=True)
class Plan:
    """All that a batch depends on, besides the numbers of its programs."""

    abilities: Abilities
    engines: tuple[str, ...]
    seed: int
    limits: Limits
    minimize: bool = True
    guided: bool = True
    seeds: tuple[str, ...] = ()
    """Scripts to mutate and splice."""

    def scenario(self, index: int) -> Scenario:
        return generate(random.Random(f"{self.seed}:{index}"), self.abilities.target.series)


@dataclass(frozen=True)
class Batch:
    indices: range
    engines: Mapping[str, int]
    """How many programs each engine ran without abstaining."""
    suspects: tuple[Suspect, ...]
    deopt_totals: deopts.Totals
    coverage: Coverage = field(default_factory=Coverage)
    minimizing_cpu_seconds: float = 0.0
    """The part of the batch's CPU time that went into simplifying its suspects."""


def search(runner: Runner, plan: Plan, order: Order | range) -> Batch:
    indices = order if isinstance(order, range) else order.indices
    eager = EAGER_JIT in plan.abilities.engines
    warmup = SEARCH_WARMUP if eager or JIT not in plan.engines else STOCK_WARMUP
    scenarios = [plan.scenario(index) for index in indices]
    programs = [Program(scenario.source, warmup) for scenario in scenarios]
    variants = [EAGER_JIT if eager and name == JIT else name for name in plan.engines]
    rows = runner.run_batch(variants, programs, plan.limits)
    samples = COLD in plan.engines and not any(map(is_virtual, plan.engines))

    ran: Counter[str] = Counter()
    suspects = []
    totals = deopts.Totals()
    for index, scenario, program, row in zip(indices, scenarios, programs, rows, strict=True):
        outcomes: dict[str, Outcome] = dict(zip(plan.engines, row.values(), strict=True))
        ran.update(name for name, outcome in outcomes.items() if has_say(name, outcome))
        if samples and index % _TYPE_CACHE_SAMPLE == 0 and warmup == SEARCH_WARMUP:
            outcomes[UNCACHED] = runner.run(UNCACHED, program, replace(plan.limits, seconds=0.5))
        report = deopts.Report()
        if WARM in outcomes and QUICK in outcomes:
            report = deopts.compare(outcomes[WARM], outcomes[QUICK])
            totals += report.totals
        blames = {signal.signature: signal.blame for signal in report.signals}
        if suspected := suspicion(outcomes):
            blame, reference, engine = suspected
            difference = first_difference(outcomes[reference], outcomes[engine])
            assert difference is not None
            blames = {signature(blame, difference, scenario.tags): blame}
        for name, blame in blames.items():
            suspects.append(Suspect(plan.seed, index, scenario.source, scenario.tags, blame, name))
    return Batch(indices, ran, tuple(suspects), totals)
