"""One batch of a campaign: generate, run on every engine, and pick out the suspects."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fuzzvm.campaign.guide import Coverage, Lessons, Order, Origin
from fuzzvm.campaign.guide.cores import Comparison
from fuzzvm.campaign.guide.coverage import SCOUTS
from fuzzvm.campaign.guide.lessons import Student
from fuzzvm.campaign.guide.programs import Candidate, candidates, rng_for, scouts
from fuzzvm.causes import Suspect
from fuzzvm.causes.signature import signature, symptom
from fuzzvm.compare import Blame, deopts, first_difference, suspicion
from fuzzvm.compare.judge import has_say
from fuzzvm.generate import Scenario, generate
from fuzzvm.targets import Abilities, Runner
from fuzzvm.targets.engines import COLD, EAGER_JIT, JIT, QUICK, UNCACHED, WARM, is_virtual
from fuzzvm.targets.proofs import SEARCH_WARMUP, STOCK_WARMUP, warmup_for
from fuzzvm.worker.protocol import Inquiry, Limits, Outcome, Program

_TYPE_CACHE_SAMPLE = 25  # programs in each period
_TYPE_CACHE_PERIOD, _TYPE_CACHE_PERIOD_OF_OLD = 2500, 100
_TYPE_CACHE_WARMUP = 3  # nothing has to get hot
_TYPE_CACHE_SECONDS = 0.1


@dataclass(frozen=True)
class Plan:
    """All that a batch depends on, besides its order."""

    abilities: Abilities
    engines: tuple[str, ...]
    seed: int
    limits: Limits
    minimize: bool = True
    guided: bool = True
    seeds: tuple[str, ...] = ()
    """Scripts to mutate and splice."""

    def scenario(self, index: int) -> Scenario:
        """That of an unguided campaign."""
        return generate(rng_for(self.seed, index), self.abilities.target.series)

    def variant(self, engine: str) -> str:
        """What searches under this name. The JIT's thresholds are lowered where they can be."""
        return EAGER_JIT if engine == JIT and EAGER_JIT in self.abilities.engines else engine

    @property
    def scouting_engines(self) -> tuple[str, ...]:
        """None unless there is a VM engine to spare. Scouts need cores to sort what they find."""
        native = tuple(name for name in self.engines if not is_virtual(name))
        worthwhile = self.guided and self.minimize and 2 <= len(native) < len(self.engines)
        return native if worthwhile else ()

    @property
    def warmup(self) -> int:
        return STOCK_WARMUP if JIT in map(self.variant, self.engines) else SEARCH_WARMUP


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
    lessons: Lessons = field(default_factory=Lessons)
    sources: tuple[str, ...] = ()
    """One for each of `indices`."""


def search(runner: Runner, plan: Plan, order: Order | range) -> Batch:
    """A bare range stands for the programs of an unguided campaign."""
    return _Search(runner, plan, Order(order) if isinstance(order, range) else order).run()


class _Search:
    def __init__(self, runner: Runner, plan: Plan, order: Order) -> None:
        self._runner, self._plan, self._order = runner, plan, order
        self._student = Student(order.records)
        self._minimizing = 0.0

    def run(self) -> Batch:
        runner, plan, student = self._runner, self._plan, self._student
        made = candidates(runner, self._order, plan.seed, plan.seeds)
        programs = [self._program(candidate) for candidate in made]
        variants = [plan.variant(name) for name in plan.engines]
        rows = runner.run_batch(variants, programs, plan.limits)
        uncached = self._uncached(made)

        ran: Counter[str] = Counter()
        suspects: list[Suspect] = []
        totals = deopts.Totals()
        for candidate, row in zip(made, rows, strict=True):
            outcomes = dict(zip(plan.engines, row.values(), strict=True))
            ran.update(name for name, outcome in outcomes.items() if has_say(name, outcome))
            student.study(candidate, [*outcomes.values()])
            report = deopts.Report()
            if WARM in outcomes and QUICK in outcomes:
                report = deopts.compare(outcomes[WARM], outcomes[QUICK])
                totals += report.totals
            suspect = self._differing(candidate, uncached.get(candidate.index, {}))
            if suspect := suspect or self._differing(candidate, outcomes):
                suspects.append(suspect)
            else:
                blames = {signal.signature: signal.blame for signal in report.signals}
                suspects += [self._suspect(candidate, b, name) for name, b in blames.items()]
        suspects += self._scout()
        return Batch(
            self._order.indices,
            ran,
            tuple(suspects),
            totals,
            student.coverage(runner, variants) + Coverage({SCOUTS: len(self._order.scouts)}),
            self._minimizing,
            student.lessons if plan.guided else Lessons(),
            tuple(program.source for program in programs),
        )

    def _scout(self) -> Iterator[Suspect]:
        plan, names = self._plan, self._plan.scouting_engines
        if not (made := scouts(self._order, plan.seed, plan.abilities.target.series)):
            return
        programs = [self._program(candidate) for candidate in made]
        rows = self._runner.run_batch([*map(plan.variant, names)], programs, plan.limits)
        for candidate, row in zip(made, rows, strict=True):
            self._student.study(candidate, [*row.values()])
            if suspect := self._differing(candidate, dict(zip(names, row.values(), strict=True))):
                yield suspect

    def _program(self, candidate: Candidate) -> Program:
        source, warmup = candidate.scenario.source, self._plan.warmup
        if candidate.origin is Origin.INQUIRY:
            return Program(source, warmup, inquiry=Inquiry.ASSUMPTIONS)
        if warmup == SEARCH_WARMUP and candidate.origin is not Origin.SEED:
            warmup = warmup_for(candidate.index)
        return Program(source, warmup, inquiry=Inquiry.REACH)

    def _uncached(self, made: Sequence[Candidate]) -> dict[int, dict[str, Outcome]]:
        """With no VM to doubt `cold`, a sample of the programs runs with and without type cache."""
        plan = self._plan
        is_possible = COLD in plan.engines and UNCACHED in plan.abilities.engines
        if not is_possible or any(map(is_virtual, plan.engines)):
            return {}
        # Before 3.13 there is no JIT either, so the time is better spent here.
        is_old = plan.abilities.target.series < (3, 13)
        period = _TYPE_CACHE_PERIOD_OF_OLD if is_old else _TYPE_CACHE_PERIOD
        sample = [each for each in made if each.index % period < _TYPE_CACHE_SAMPLE]
        if not sample:
            return {}
        programs = [Program(each.scenario.source, _TYPE_CACHE_WARMUP) for each in sample]
        limits = replace(plan.limits, seconds=_TYPE_CACHE_SECONDS)
        rows = self._runner.run_batch([COLD, UNCACHED], programs, limits)
        return {each.index: row for each, row in zip(sample, rows, strict=True)}

    def _differing(self, candidate: Candidate, outcomes: Mapping[str, Outcome]) -> Suspect | None:
        if not (suspected := suspicion(outcomes)):
            return None
        plan, scenario = self._plan, candidate.scenario
        blame, reference, engine = suspected
        difference = first_difference(outcomes[reference], outcomes[engine])
        assert difference is not None
        name = signature(blame, difference, scenario.tags)
        if plan.guided and plan.minimize and scenario.choices and blame is not Blame.VM:
            started = self._cpu_seconds()
            pair = plan.variant(reference), plan.variant(engine)
            comparison = Comparison(self._runner, blame, pair, plan.warmup)
            rng = rng_for(~plan.seed, candidate.index)
            found = self._student.sort(candidate, symptom(blame, difference), comparison, rng)
            name, scenario = found or (name, scenario)
            self._minimizing += self._cpu_seconds() - started
        return self._suspect(replace(candidate, scenario=scenario), blame, name)

    def _suspect(self, candidate: Candidate, blame: Blame, name: str) -> Suspect:
        scenario = candidate.scenario
        tags = (*scenario.tags, f"origin:{candidate.origin}")
        return Suspect(self._plan.seed, candidate.index, scenario.source, tags, blame, name)

    def _cpu_seconds(self) -> float:
        return time.process_time() + self._runner.cpu_seconds
