"""One batch of a campaign: grow programs, run them on the engines, and reduce the suspects."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fuzzvm.campaign.guide import Coverage, Feedback, Order, Origin
from fuzzvm.campaign.guide.coverage import WITHOUT_VM
from fuzzvm.campaign.guide.feedback import Collector
from fuzzvm.campaign.guide.programs import Candidate, candidates
from fuzzvm.campaign.trials import Trials
from fuzzvm.causes import Suspect
from fuzzvm.causes.signature import signature
from fuzzvm.compare import Blame, deopts, first_difference, suspicion
from fuzzvm.compare.judge import has_say
from fuzzvm.generate.layout import source
from fuzzvm.targets import Abilities, Runner
from fuzzvm.targets.engines import COLD, EAGER_JIT, JIT, QUICK, UNCACHED, WARM, is_virtual
from fuzzvm.targets.proofs import SEARCH_WARMUP, STOCK_WARMUP, warmup_for
from fuzzvm.worker.protocol import Ending, Inquiry, Limits, Outcome, Program

_TYPE_CACHE_SAMPLE = 25  # programs in each period
_TYPE_CACHE_PERIOD, _TYPE_CACHE_PERIOD_OF_OLD = 2500, 100
_TYPE_CACHE_WARMUP = 3  # nothing has to get hot
_TYPE_CACHE_SECONDS = 0.1
_SHORT_LOOPS_SHARE = 1 / 8  # of the time limit; a program that is slow everywhere shows nothing
_ALL_ON_VM = 25  # the first programs of a shard, so that the shortest campaign compares them all

Row = dict[str, Outcome]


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
    vm_interval: int = 25
    """One program in this many runs on the VM too, which takes ten times as long as the rest."""

    def variant(self, engine: str) -> str:
        """What searches under this name. The JIT's thresholds are lowered where they can be."""
        return EAGER_JIT if engine == JIT and EAGER_JIT in self.abilities.engines else engine

    @property
    def first_engines(self) -> tuple[str, ...]:
        """Those that run every program: CPython's own, if there are two of them to compare."""
        native = tuple(name for name in self.engines if not is_virtual(name))
        return native if len(native) >= 2 and self.vm_interval > 1 else self.engines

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
    """The part of the batch's CPU time that went into reducing its suspects."""
    feedback: Feedback = field(default_factory=Feedback)
    sources: tuple[str, ...] = ()
    """One for each of `indices`."""


def search(runner: Runner, plan: Plan, order: Order) -> Batch:
    return _Search(runner, plan, order).run()


class _Search:
    def __init__(self, runner: Runner, plan: Plan, order: Order) -> None:
        self._runner, self._plan, self._order = runner, plan, order
        self._collector = Collector(order)
        self._reducing = 0.0

    def run(self) -> Batch:
        runner, plan, collector = self._runner, self._plan, self._collector
        made = candidates(runner, self._order, plan.seed, plan.seeds)
        programs = [self._program(candidate) for candidate in made]
        rows = self._run(plan.first_engines, programs)
        on_vm = self._choose_for_vm(made, rows)
        others = [n for n in plan.engines if n not in plan.first_engines]
        # `warm` runs again, since it is sampled only beside the engine that predicts it.
        others = [WARM] * (QUICK in others and WARM in plan.engines) + others
        compiled = [replace(programs[at], code=_code(rows[at])) for at in on_vm]
        for at, row in zip(on_vm, self._run(others, compiled), strict=True):
            rows[at].update(row)
        uncached = self._uncached(made)

        ran: Counter[str] = Counter()
        suspects: list[Suspect] = []
        totals = deopts.Totals()
        for candidate, program, row in zip(made, programs, rows, strict=True):
            ran.update(name for name, outcome in row.items() if has_say(name, outcome))
            report = deopts.Report()
            if WARM in row and QUICK in row:
                report = deopts.compare(row[WARM], row[QUICK])
                totals += report.totals
            found = [*self._suspects(candidate, uncached.get(candidate.index, {}), program)]
            found = found or [*self._suspects(candidate, row, program)]
            collector.add(candidate, row, found)
            blames = {signal.signature: signal.blame for signal in report.signals}
            suspects += found or [self._suspect(candidate, b, name) for name, b in blames.items()]
        coverage = collector.coverage(runner, [*map(plan.variant, plan.engines)])
        without_vm = len(made) - len(on_vm) if others else 0
        return Batch(
            self._order.indices,
            ran,
            tuple(suspects),
            totals,
            coverage + Coverage({WITHOUT_VM: without_vm}),
            self._reducing,
            collector.feedback if plan.guided else Feedback(),
            tuple(program.source for program in programs),
        )

    def _run(self, engines: Sequence[str], programs: Sequence[Program]) -> list[Row]:
        if not programs:
            return []
        plan = self._plan
        limits = plan.limits
        if plan.warmup == SEARCH_WARMUP and not any(map(is_virtual, engines)):
            limits = replace(limits, seconds=limits.seconds * _SHORT_LOOPS_SHARE)
        rows = self._runner.run_batch([*map(plan.variant, engines)], programs, limits)
        return [dict(zip(engines, row.values(), strict=True)) for row in rows]

    def _program(self, candidate: Candidate) -> Program:
        warmup = self._plan.warmup
        if warmup == SEARCH_WARMUP and candidate.origin is not Origin.SEED:
            warmup = warmup_for(candidate.index)
        return Program(candidate.source, warmup, inquiry=Inquiry.ASSUMPTIONS)

    def _choose_for_vm(self, made: Sequence[Candidate], rows: Sequence[Row]) -> list[int]:
        """The places of the programs that do most that the VM has not yet been compared on."""
        plan, indices = self._plan, self._order.indices
        if plan.first_engines == plan.engines:
            return []
        if self._order.is_first:
            return [*range(min(len(made), _ALL_ON_VM))]
        count = sum(index % plan.vm_interval == 0 for index in indices)
        fit = [at for at, each in enumerate(made) if _suits_vm(each, rows[at])]
        chosen = self._collector.least_compared([(made[at], rows[at]) for at in fit], count)
        return sorted(fit[at] for at in chosen)

    def _uncached(self, made: Sequence[Candidate]) -> dict[int, Row]:
        """With no VM to doubt `cold`, a sample of the programs runs with and without type cache."""
        plan = self._plan
        is_possible = COLD in plan.engines and UNCACHED in plan.abilities.engines
        if not is_possible or any(map(is_virtual, plan.engines)):
            return {}
        # Before 3.13 there is no JIT either, so the time is better spent here.
        is_old = plan.abilities.target.series < (3, 13)
        period = _TYPE_CACHE_PERIOD_OF_OLD if is_old else _TYPE_CACHE_PERIOD
        sample = [each for each in made if each.index % period < _TYPE_CACHE_SAMPLE]
        sample = [each for each in sample if each.is_plain]
        if not sample:
            return {}
        programs = [Program(each.source, _TYPE_CACHE_WARMUP) for each in sample]
        limits = replace(plan.limits, seconds=_TYPE_CACHE_SECONDS)
        rows = self._runner.run_batch([COLD, UNCACHED], programs, limits)
        return {each.index: row for each, row in zip(sample, rows, strict=True)}

    def _suspects(self, candidate: Candidate, row: Row, program: Program) -> Iterator[Suspect]:
        if not (suspected := suspicion(row)) or next(iter(row.values())).met_limit:
            return
        plan = self._plan
        blame, reference, engine = suspected
        reduced = []
        if candidate.grown:
            started = self._cpu_seconds()
            pair = plan.variant(reference), plan.variant(engine)
            warmup = _TYPE_CACHE_WARMUP if reference == UNCACHED else program.warmup
            reduced = [*Trials(self._runner, blame, pair, warmup).reduced(candidate.grown.tree)]
            self._reducing += self._cpu_seconds() - started
        for needs, tree in reduced:
            text = source(tree) if plan.minimize else candidate.source
            tags = *needs.details, f"origin:{candidate.origin}"
            yield Suspect(plan.seed, candidate.index, text, tags, blame, needs.signature)
        if not reduced:  # it is a script's mutant, or it differs only now and then
            difference = first_difference(row[reference], row[engine])
            assert difference is not None
            tags = () if candidate.grown else candidate.tags
            yield self._suspect(candidate, blame, signature(blame, difference, tags))

    def _suspect(self, candidate: Candidate, blame: Blame, name: str) -> Suspect:
        tags = *candidate.tags, f"origin:{candidate.origin}"
        return Suspect(self._plan.seed, candidate.index, candidate.source, tags, blame, name)

    def _cpu_seconds(self) -> float:
        return time.process_time() + self._runner.cpu_seconds


def _code(row: Row) -> bytes | None:
    return next((outcome.code for outcome in row.values() if outcome.code), None)


def _suits_vm(candidate: Candidate, row: Row) -> bool:
    return candidate.is_plain and all(each.ending is Ending.FINISHED for each in row.values())
