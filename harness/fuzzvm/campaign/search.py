"""One batch of a campaign: grow programs, run them on the engines, and reduce the suspects."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fuzzvm.campaign.guide import Coverage, Feedback, Order, Origin
from fuzzvm.campaign.guide.coverage import UNFOLLOWED, WITHOUT_VM
from fuzzvm.campaign.guide.feedback import Collector
from fuzzvm.campaign.guide.focus import Focus
from fuzzvm.campaign.guide.programs import Candidate, candidates
from fuzzvm.campaign.steady import Follower, is_sampled
from fuzzvm.campaign.suspects import Sifter
from fuzzvm.causes import Suspect
from fuzzvm.compare import deopts
from fuzzvm.compare.judge import has_say
from fuzzvm.targets import Abilities, Runner
from fuzzvm.targets.engines import (
    BASELINE,
    COLD,
    EAGER_JIT,
    JIT,
    QUICK,
    UNCACHED,
    VM_JIT,
    WARM,
    is_virtual,
    of_baseline,
)
from fuzzvm.targets.proofs import SEARCH_WARMUP, SIDE_EXIT_WARMUP, STOCK_WARMUP, warmup_for
from fuzzvm.worker.protocol import Ending, Inquiry, Limits, Outcome, Program

_TYPE_CACHE_SAMPLE = 25  # programs in each period
_TYPE_CACHE_PERIOD, _TYPE_CACHE_PERIOD_OF_OLD = 2500, 100
_TYPE_CACHE_WARMUP = 3  # nothing has to get hot
_TYPE_CACHE_SECONDS = 0.1
_SHORT_LOOPS_SHARE = 1 / 8  # of the time limit; a program that is slow everywhere shows nothing
_ALL_ON_VM = 25  # the first programs of a shard, so that the shortest campaign compares them all
_DEOPTS_INTERVAL = 6  # one program in this many has its sites held against the baseline's
_STEADY_SHARE = 0.15  # at most, while some instruction has seldom been in a steady program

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
    focus: Focus = field(default_factory=Focus)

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
    old: int = 0
    """How many programs differ on the baseline too."""


def search(runner: Runner, plan: Plan, order: Order) -> Batch:
    return _Search(runner, plan, order).run()


class _Search:
    def __init__(self, runner: Runner, plan: Plan, order: Order) -> None:
        self._runner, self._plan, self._order = runner, plan, order
        self._collector = Collector(order, plan.focus)
        self._sifter = Sifter(runner, order, plan.seed, plan.limits, plan.minimize, plan.variant)
        self._unfollowed = 0

    def run(self) -> Batch:
        runner, plan, collector, sifter = self._runner, self._plan, self._collector, self._sifter
        made = candidates(runner, self._order, plan.seed, plan.seeds)
        programs = [self._program(candidate) for candidate in made]
        against = [BASELINE] * (plan.abilities.compares_builds and COLD in plan.engines)
        rows = self._run([*plan.first_engines, *against], programs)
        on_vm = self._choose_for_vm(made, rows)
        others = [n for n in plan.engines if n not in plan.first_engines]
        # `warm` runs again, since it is sampled only beside the engine that predicts it.
        others = [WARM] * (QUICK in others and WARM in plan.engines) + others
        compiled = [replace(programs[at], code=_code(rows[at])) for at in on_vm]
        for at, row in zip(on_vm, self._run(others, compiled), strict=True):
            rows[at].update(row)
        uncached, regressions = self._uncached(made), self._regressions(made, programs, rows)

        ran: Counter[str] = Counter()
        suspects: list[Suspect] = []
        totals = deopts.Totals()
        for candidate, program, row in zip(made, programs, rows, strict=True):
            ran.update(name for name, outcome in row.items() if has_say(name, outcome))
            report = deopts.Report()
            if WARM in row and QUICK in row and candidate.is_plain:
                report = deopts.compare(row[WARM], row[QUICK])
                totals += report.totals
            brief = replace(program, warmup=_TYPE_CACHE_WARMUP) if uncached else program
            found = sifter.suspects(candidate, uncached.get(candidate.index, {}), brief)
            found = found or sifter.suspects(candidate, row, program)
            collector.add(candidate, row, found)
            signals = *report.signals, *regressions.get(candidate.index, ())
            blames = {signal.signature: signal.blame for signal in signals}
            suspects += found or [sifter.whole(candidate, b, name) for name, b in blames.items()]
        suspects += self._steady(made, rows)
        coverage = collector.coverage(runner, [*map(plan.variant, plan.engines)])
        without_vm = len(made) - len(on_vm) if others else 0
        return Batch(
            self._order.indices,
            ran,
            tuple(suspects),
            totals,
            coverage + Coverage({WITHOUT_VM: without_vm, UNFOLLOWED: self._unfollowed}),
            sifter.cpu_seconds,
            collector.feedback if plan.guided else Feedback(),
            tuple(program.source for program in programs),
            sifter.old,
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
        inquiry = Inquiry.INSTRUCTIONS if self._plan.focus.wants_generic else Inquiry.ASSUMPTIONS
        return Program(candidate.source, warmup, inquiry=inquiry)

    def _choose_for_vm(self, made: Sequence[Candidate], rows: Sequence[Row]) -> list[int]:
        """The places of the programs that do most that the VM has not yet been compared on."""
        plan, indices = self._plan, self._order.indices
        if plan.first_engines == plan.engines:
            return []
        if self._order.is_first:
            return [*range(min(len(made), _ALL_ON_VM))]
        count = sum(index % plan.vm_interval == 0 for index in indices)
        fit = [at for at, each in enumerate(made) if _is_quiet(each, rows[at])]
        chosen = self._collector.least_compared([(made[at], rows[at]) for at in fit], count)
        return sorted(fit[at] for at in chosen)

    def _steady(self, made: Sequence[Candidate], rows: Sequence[Row]) -> Iterator[Suspect]:
        """The JIT's own signals, in a sample. It takes `vm-jit` to tell a steady state."""
        plan = self._plan
        if not {JIT, VM_JIT} <= {*plan.engines}:
            return
        fit = {at: row for at, row in enumerate(rows) if _is_quiet(made[at], row)}
        chosen = {at for at in fit if is_sampled(made[at].index)}
        chosen.update(self._collector.least_followed(fit, int(len(made) * _STEADY_SHARE)))
        sample = {made[at].index: made[at] for at in sorted(chosen)}
        trees = {index: each.grown.tree for index, each in sample.items() if each.grown}
        follower, seen = Follower(self._runner, plan.variant(JIT), plan.limits), {*self._order.seen}
        for index, signals in follower.faults(trees):
            if isinstance(signals, str):
                self._unfollowed += 1
                continue
            for signal in signals:
                tree = trees[index]
                if plan.minimize and signal.signature not in seen:
                    seen.add(signal.signature)
                    with self._sifter.timed():
                        tree = follower.smallest(index, tree, signal)
                followed = replace(sample[index], source=follower.program(index, tree).source)
                yield self._sifter.whole(followed, signal.blame, signal.signature)

    def _uncached(self, made: Sequence[Candidate]) -> dict[int, Row]:
        """With no VM to doubt `cold`, a sample of the programs runs with and without type cache."""
        plan = self._plan
        is_possible = COLD in plan.engines and UNCACHED in plan.abilities.engines
        if not is_possible or plan.abilities.baseline or any(map(is_virtual, plan.engines)):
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

    def _regressions(
        self, made: Sequence[Candidate], programs: Sequence[Program], rows: Sequence[Row]
    ) -> dict[int, list[deopts.Signal]]:
        """By index, for a sample of the programs: where the baseline optimizes more."""
        plan, found = self._plan, defaultdict[int, list[deopts.Signal]](list)
        if not plan.abilities.compares_builds or plan.abilities.target.series < (3, 12):
            return found
        sample = {
            each.index: replace(program, inquiry=Inquiry.NONE)
            for each, program, row in zip(made, programs, rows, strict=True)
            if each.index % _DEOPTS_INTERVAL == 0 and _is_quiet(each, row)
        }
        for engine in [plan.variant(name) for name in (WARM, JIT) if name in plan.engines]:
            pair, least = (engine, of_baseline(engine)), SIDE_EXIT_WARMUP * (engine != WARM)
            work = [replace(each, warmup=max(each.warmup, least)) for each in sample.values()]
            runs = self._runner.run_batch(pair, work, plan.limits, sampled=True)
            for index, row in zip(sample, runs, strict=True):
                found[index] += deopts.worse(*row.values())
        return found


def _code(row: Row) -> bytes | None:
    return next((outcome.code for outcome in row.values() if outcome.code), None)


def _is_quiet(candidate: Candidate, row: Row) -> bool:
    """Whether it suits the VM, and its sites can be compared."""
    return candidate.is_plain and all(each.ending is Ending.FINISHED for each in row.values())
