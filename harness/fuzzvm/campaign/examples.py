"""What is done with one case of each program, printed as a whole, because it is too slow for all.

The VM runs it, and its deopt counts are compared with CPython's. In a review its sites are held
against the baseline's. Now and then its loop is followed for the JIT's own signals.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace

from fuzzvm import deopts
from fuzzvm.campaign.coverage import UNFOLLOWED, WITHOUT_VM, Coverage, abstentions_in
from fuzzvm.campaign.plan import Plan
from fuzzvm.causes import Suspect
from fuzzvm.causes.triage import Failure
from fuzzvm.compare import Blame
from fuzzvm.compare.cases import Player, digested, mismatch_in
from fuzzvm.compare.judge import is_compared
from fuzzvm.deopts import may_have_signals, signatures_on_baseline, steady_signals
from fuzzvm.generate import printing
from fuzzvm.generate.case import COUNTING, Case, Observer, Probes
from fuzzvm.generate.catalogue import contexts
from fuzzvm.generate.catalogue.changes import Sort
from fuzzvm.generate.catalogue.objects import RECURSES, Instance
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import COLD, JIT, QUICK, UNCACHED, VM_JIT, WARM, is_virtual, of_baseline
from fuzzvm.targets.proofs import SEARCH_WARMUP, SIDE_EXIT_WARMUP, STEADY_WARMUP, STOCK_WARMUP
from fuzzvm.worker.protocol import Inquiry, Outcome, Program

# One program in so many is followed. The last two take twenty times as long as the first.
_FOLLOWED, _RENEWED, _TIMED = 23, 997, 499
_UNCACHED_WARMUP = 3  # nothing has to get hot
_MOST_PROBES = 8


class Examples:
    def __init__(
        self, runner: Runner, plan: Plan, player: Player, cases: Mapping[int, Case]
    ) -> None:
        """`cases` go by the numbers of their programs."""
        self._runner, self._plan, self._player = runner, plan, player
        self._cases = {index: _shortened(case, index) for index, case in cases.items()}
        self.cases = 0
        self.engines: Counter[str] = Counter()
        self.totals = deopts.Totals()
        self.failures: list[Failure] = []
        self.suspects: list[Suspect] = []
        """Those with a deopt signal."""
        self.reached = defaultdict[int, set[str]](set)
        self.coverage = Coverage()

    def run(self, for_the_vm: Sequence[int], swept: Set[int]) -> None:
        """`swept` are the programs that were not left to chance."""
        plan, abilities = self._plan, self._plan.abilities
        if any(map(is_virtual, plan.engines)):
            is_alone = len(plan.native_engines) < 2  # then nothing else compares a program
            chosen = self._cases if is_alone else for_the_vm
            cases = {n: self._cases[n] for n in chosen if not self._cases[n].seed.is_delicate}
            self._on_the_vm(cases, swept)
        elif COLD in plan.engines and UNCACHED in abilities.engines and not abilities.baseline:
            self._without_type_cache()
        if abilities.compares_builds and abilities.target.series >= (3, 12):
            self._against_the_baseline()
        if {JIT, VM_JIT} <= {*plan.engines}:
            self._follow_loops()

    def _program(self, case: Case, warmup: int) -> Program:
        return Program(printing.program(case, self._plan.timing), warmup)

    def _rows(
        self, engines: Sequence[str], programs: Sequence[Program], *, sampled: bool = False
    ) -> list[dict[str, Outcome]]:
        names = [self._plan.variants.get(name, name) for name in engines]
        rows = (
            self._runner.run_batch(names, programs, self._plan.limits, sampled=sampled)
            if programs
            else []
        )
        return [dict(zip(engines, row.values(), strict=True)) for row in rows]

    def _on_the_vm(self, cases: Mapping[int, Case], swept: Set[int]) -> None:
        plan = self._plan
        # `warm` is sampled beside the engine that predicts it, and `cold` says what is right.
        natives = [
            name
            for name in plan.engines
            if name == COLD or (name == WARM and QUICK in plan.engines)
        ]
        natives = natives or [*plan.native_engines[:1]]
        engines = [*natives, *filter(is_virtual, plan.engines)]
        warmup = min(plan.warmup, SEARCH_WARMUP)
        programs = [
            replace(
                self._program(each, warmup),
                inquiry=Inquiry.REACH,
                # Only the sweep comes back to a loop, so storing any other would be wasted.
                shares_traces=index in swept,
            )
            for index, each in cases.items()
        ]
        abstained = len(self._cases) - len(cases)
        rows = self._rows(engines, programs)
        for (index, case), program, row in zip(cases.items(), programs, rows, strict=True):
            voters = [name for name, outcome in row.items() if is_compared(name, outcome)]
            self.engines.update(voters)
            self.cases += case.size * (len(voters) > 1)
            abstained += not any(map(is_virtual, voters))
            self.reached[index].update(" ".join(each.reached for each in row.values()).split())
            mismatch = mismatch_in({name: digested(each) for name, each in row.items()}, case)
            if mismatch and (mismatch.blame is Blame.VM or len(plan.native_engines) < 2):
                self.failures.append(Failure(index, case, mismatch))
            elif WARM in row and QUICK in row and _has_comparable_counters(case):
                report = deopts.compare(row[WARM], row[QUICK])
                self.totals += report.totals
                signals = deopts.not_old(self._runner, program, plan.limits, report.signals)
                self._suspect(index, case, signals)
        self.coverage += Coverage({WITHOUT_VM: abstained}) + abstentions_in(rows)

    def _without_type_cache(self) -> None:
        """With no VM to doubt `cold`, it is held against itself without the type cache."""
        player = replace(self._player, warmup=_UNCACHED_WARMUP)
        # `uncached` is made of instrumentation, and a case that uses some too would notice.
        cases = {
            index: each
            for index, each in self._cases.items()
            if _has_comparable_counters(each) and not (each.change and each.change.is_instrumenting)
        }
        rows = player.rows([*cases.values()], (COLD, UNCACHED)) if cases else []
        for (index, case), row in zip(cases.items(), rows, strict=True):
            if mismatch := mismatch_in(row, case):
                self.failures.append(Failure(index, case, mismatch))

    def _against_the_baseline(self) -> None:
        cases = {
            index: each for index, each in self._cases.items() if _has_comparable_counters(each)
        }
        for engine in (name for name in (WARM, JIT) if name in self._plan.engines):
            warmup = max(self._plan.warmup, SIDE_EXIT_WARMUP * (engine == JIT))
            programs = [self._program(each, warmup) for each in cases.values()]
            rows = self._rows((engine, of_baseline(engine)), programs, sampled=True)
            for (index, case), row in zip(cases.items(), rows, strict=True):
                self._suspect(index, case, deopts.worse(*row.values()))

    def _follow_loops(self) -> None:
        """Look for the JIT's signals in loops whose input never changes."""
        runner, limits, eager = self._runner, self._plan.limits, self._plan.variants.get(JIT, JIT)
        steady = {
            index: _steady(case, index)
            for index, case in self._cases.items()
            if _has_comparable_counters(case)
            and not all(index % n for n in (_FOLLOWED, _RENEWED, _TIMED))
        }
        warmup = STOCK_WARMUP if eager == JIT else STEADY_WARMUP
        screened = {
            index: self._program(each, warmup) for index, each in steady.items() if index % _TIMED
        }
        doubts = may_have_signals(runner, [*screened.values()], limits, eager) if screened else []
        quiet = {index for index, doubt in zip(screened, doubts, strict=True) if not doubt}
        for index in sorted(steady.keys() - quiet):
            is_timed = index not in screened
            program = screened.get(index) or self._program(steady[index], STOCK_WARMUP)
            engine = JIT if is_timed else eager
            found = steady_signals(runner, program, limits, engine=engine, timed=is_timed)
            if isinstance(found, str):
                self.coverage += Coverage({UNFOLLOWED: 1})
            elif found:
                old = signatures_on_baseline(runner, program, limits, engine)
                self._suspect(index, steady[index], (e for e in found if e.signature not in old))

    def _suspect(self, index: int, case: Case, signals: Iterable[deopts.AnySignal]) -> None:
        for name, blame in {each.signature: each.blame for each in signals}.items():
            source = printing.program(case, self._plan.timing)
            self.suspects.append(Suspect(self._plan.seed, index, source, (), blame, name))


def _shortened(case: Case, index: int) -> Case:
    """Return the case with a few of its probes, and without what the VM need not get right.

    The VM holds references of its own, and a run at the end of the data stack takes it seconds.
    """
    # The standard library, which the VM uses, must keep its builtins.
    if case.change and case.change.place.sort == Sort.BUILTIN:
        case = case._replace(layout=contexts.PRIVATE_BUILTINS)
    probes = case.probes.expressions
    stride = -(-len(probes) // _MOST_PROBES) or 1
    is_slow = (
        case.layout.run != contexts.PLAIN_LAYOUT.run
        and case.layout.handler is contexts.Handler.ROUND
    )
    return case._replace(
        probes=case.probes._replace(expressions=probes[index % stride :: stride]),
        layout=contexts.PLAIN_LAYOUT if is_slow else case.layout,
        observers=case.observers - COUNTING,
    )


def _steady(case: Case, index: int) -> Case:
    layout = case.layout if index % _RENEWED else contexts.RENEWED
    return case._replace(
        probes=Probes(), change=None, layout=layout, observers=frozenset({Observer.RESULTS})
    )


def _has_comparable_counters(case: Case) -> bool:
    """Return False if misses depend on the collector, the allocator or the depth of the stack."""
    recurses = any(
        isinstance(e.value, Instance) and RECURSES in e.value.features for e in case.inputs
    )
    meets_a_limit = any(each.operation.family in ("allocation", "depth") for each in case.steps)
    return not (recurses or meets_a_limit or case.layout.collects_often or case.seed.name)
