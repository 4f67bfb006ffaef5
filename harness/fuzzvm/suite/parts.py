"""Compares one part of a suite across the engines, test by test."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from fuzzvm import deopts
from fuzzvm.compare.account import Omission
from fuzzvm.compare.comparison import HANG_FACTOR
from fuzzvm.suite.sessions import FAILED, PASSED, Ran, Run, Session, Step
from fuzzvm.targets.engines import BASELINE, COLD, QUICK, is_virtual, of_baseline

_LEAST_SECONDS = 2.0
_VM_SLOWDOWN = 300
_PARTS_A_JOB = 3
_SMALLEST = 50  # tests; each part starts a test runner on every engine


@dataclass(frozen=True)
class Case:
    """A test, or the import of a source, on which two engines have differed once."""

    plan: tuple[Step, ...]
    """Its own step is the last, after all those that ran before it."""
    compared: int
    """How many of its repeats were stable on the reference."""
    reference: str
    engine: str
    death: str | None = None
    """How it ended the process on `engine`, if it did."""
    is_on_baseline: bool = True
    """False if the baseline lacks the test or ends it otherwise, so cannot tell old from new."""

    @property
    def step(self) -> Step:
        return self.plan[-1]

    @property
    def test(self) -> str:
        return self.step.name


@dataclass
class Part:
    outcomes: dict[str, str] = field(default_factory=dict)
    """Of each test that was compared, on `cold`."""
    first_error: str = ""
    engines: dict[str, int] = field(default_factory=dict)
    """How many tests each has run."""
    cases: list[Case] = field(default_factory=list)
    """A test has one for each way in which it differs, the lowest tier's first."""
    pass_when_hot: list[str] = field(default_factory=list)
    """The tests that fail on `cold` and pass on a higher tier, as tests of the specializer do."""
    omissions: list[Omission] = field(default_factory=list)
    heat: dict[str, tuple[bool, bool]] = field(default_factory=dict)
    signals: list[str] = field(default_factory=list)
    """Of deopts in the included packages."""


def divided(tests: Sequence[Step], jobs: int) -> Iterator[list[Step]]:
    """Divide tests into parts of whole files or classes, as far as those are not large."""
    size, part = max(_SMALLEST, math.ceil(len(tests) / (_PARTS_A_JOB * jobs))), []
    for _, group in groupby(
        tests, lambda step: step.source if "::" in step.name else step.name.rpartition(".")[0]
    ):
        for step in group:
            part.append(step)
            if len(part) >= 2 * size:
                yield part
                part = []
        if len(part) >= size:
            yield part
            part = []
    yield from [part] * bool(part)


def import_differs(source: str, expected: Run, actual: Run, *, same_text: bool = True) -> bool:
    """Whether tests that `expected` has collected from a source are missing from `actual`."""
    if not same_text:  # Then tests may have been renamed, but the source must still import.
        return source in actual.bad_imports and source not in expected.bad_imports
    return not {*expected.tests_of.get(source, ())} <= {*actual.tests_of.get(source, ())}


def compare_part(
    session: Session, tests: Sequence[Step], engines: Sequence[str], rewritten: Collection[str]
) -> Part:
    """Hold `cold` against the baseline, if that is among `engines`, and the others against `cold`.

    `rewritten` are the sources whose text differs between the two builds.
    """
    comparison = _PartComparison(session, rewritten)
    plan = comparison.run_references(tests, with_baseline=BASELINE in engines)
    for engine in engines:
        if engine not in (COLD, BASELINE):
            comparison.run_tier(engine, plan)
    signals = _signals(session, plan) if QUICK in engines and plan else []
    return replace(comparison.part, heat=session.heat, signals=signals)


class _PartComparison:
    def __init__(self, session: Session, rewritten: Collection[str]) -> None:
        self.part = Part()
        self._session = session
        self._rewritten = rewritten
        self._before, self._cold = Run(), Run()
        self._seen: set[tuple[str, object]] = set()

    def run_references(self, tests: Sequence[Step], *, with_baseline: bool) -> list[Step]:
        """Run the tests on `cold`, and return the plan for the higher tiers.

        The first engine to run a test decides how often it is repeated, and for how long.
        """
        part = self.part
        if with_baseline:
            self._before = self._session.run(BASELINE, tests)
            tests = [
                step if step.source in self._rewritten else _timed(step, self._before)
                for step in tests
            ]
        self._cold = cold = self._session.run(COLD, tests)
        tests = [
            step._replace(repeats=step.repeats or _timed(step, cold).repeats or 1) for step in tests
        ]
        for at, step in enumerate(tests):
            before, ran = self._before.tests.get(step.name), cold.tests.get(step.name)
            if ran is None:
                continue
            if before and _has_regressed(before, ran, same_text=step.source not in self._rewritten):
                self._add_case(tests[: at + 1], before.stable, BASELINE, COLD, ran)
            elif ran.death:
                reason = f"{step.name} {ran.death} on {COLD}, and is left out"
                part.omissions.append(Omission(reason))
                continue
            part.outcomes[step.name] = ran.outcome
            if ran.outcome == FAILED and ran.results:
                part.first_error = part.first_error or ran.results[0].exception
        self._account_for(COLD, cold, tests)
        if with_baseline:
            part.engines[BASELINE] = len(self._before.tests)
            self._compare_processes(BASELINE, self._before, COLD, cold, tests)
        survivors = {name for name, ran in cold.tests.items() if not ran.death}
        return [_timed(step, cold) for step in tests if step.name in survivors]

    def run_tier(self, engine: str, plan: Sequence[Step]) -> None:
        if is_virtual(engine):
            plan = [step._replace(seconds=step.seconds * _VM_SLOWDOWN) for step in plan]
        actual, failing = self._session.run(engine, plan), []
        for at, step in enumerate(plan):
            right, ran = self._cold.tests[step.name], actual.tests.get(step.name)
            if ran is None:
                continue
            if right.outcome == FAILED and _always_passes(ran):
                self.part.pass_when_hot.append(step.name)  # The suite says which is right.
            elif _differs(right, ran):
                self._add_case(plan[: at + 1], right.stable, COLD, engine, ran)
            elif ran.outcome == FAILED and step.name in self._before.tests:
                failing.append(at)
        self._account_for(engine, actual, plan)
        self._compare_processes(COLD, self._cold, engine, actual, plan)
        if failing and not is_virtual(engine):
            # A test of the specializer fails on `cold` too, so only the baseline's same tier can
            # show that a patch has broken it.
            before = self._session.run(of_baseline(engine), [plan[at] for at in failing])
            for at in failing:
                name = plan[at].name
                if name in before.tests and _always_passes(before.tests[name]):
                    ran = actual.tests[name]
                    self._add_case(plan[: at + 1], 1, of_baseline(engine), engine, ran)

    def _compare_processes(
        self, reference: str, expected: Run, engine: str, actual: Run, plan: Sequence[Step]
    ) -> None:
        """Compare what happens outside any test: the imports before them, and the exit after."""
        imports = [*dict.fromkeys(Step(step.source) for step in plan)]
        for at, step in enumerate(imports):
            same_text = reference == COLD or step.source not in self._rewritten
            if import_differs(step.source, expected, actual, same_text=same_text):
                ran = actual.bad_imports.get(step.source, Ran())
                self._add_case(imports[: at + 1], 1, reference, engine, ran)
        if actual.death_at_exit and expected.tests and not expected.death_at_exit:
            self._add_case(plan, 1, reference, engine, Ran(death=actual.death_at_exit))

    def _add_case(
        self, plan: Sequence[Step], compared: int, reference: str, engine: str, ran: Ran
    ) -> None:
        """A tier that only does what the one below it did adds nothing."""
        step, symptom = plan[-1], (ran.death, ran.results[:compared])
        if (step.name, symptom) not in self._seen:
            self._seen.add((step.name, symptom))
            case = Case(tuple(plan), compared, reference, engine, ran.death)
            is_on_baseline = reference != COLD or self._is_alike_on_baseline(step)
            self.part.cases.append(replace(case, is_on_baseline=is_on_baseline))

    def _is_alike_on_baseline(self, step: Step) -> bool:
        if not self._session.runner.abilities.compares_builds:
            return True  # A baseline of another series is asked only about its own tiers.
        if step.test is None:
            return self._before.tests_of.get(step.source) == self._cold.tests_of.get(step.source)
        before, ran = self._before.tests.get(step.test), self._cold.tests[step.test]
        if before is None or before.death or before.outcome != ran.outcome:
            return False
        return step.source not in self._rewritten or not _differs(before, ran)

    def _account_for(self, engine: str, run: Run, plan: Sequence[Step]) -> None:
        self.part.engines[engine] = sum(name in self.part.outcomes for name in run.tests)
        lost = [step for step in plan if step.name not in run.tests]
        for source, steps in groupby(lost, lambda step: step.source):
            count, ran = len([*steps]), run.bad_imports.get(source)
            why = ran.reason if ran else "it has collected others in their place"
            reason = f"{engine} did not get to {count} of the tests in {source}: {why}"
            self.part.omissions.append(Omission(reason, count if engine == COLD else 0))


def _timed(step: Step, run: Run) -> Step:
    """Return the step with the repeats that it had in `run`, and a time limit to match."""
    ran = run.tests.get(step.name)
    if ran is None or ran.death:
        return step
    seconds = max(_LEAST_SECONDS, HANG_FACTOR * ran.seconds)
    return step._replace(repeats=len(ran.results), seconds=seconds)


def _differs(expected: Ran, actual: Ran) -> bool:
    stable = expected.stable
    return bool(actual.death) or actual.results[:stable] != expected.results[:stable]


def _always_passes(ran: Ran) -> bool:
    return {each.outcome for each in ran.results} == {PASSED}


def _has_regressed(before: Ran, now: Ran, *, same_text: bool) -> bool:
    """A test that a patch mends is no regression, and one that it rewrites need only pass."""
    if before.death or (before.outcome != PASSED and _always_passes(now)):
        return False
    if same_text or now.death:
        return _differs(before, now)
    return (before.outcome, now.outcome) == (PASSED, FAILED)


def _signals(session: Session, plan: Sequence[Step]) -> list[str]:
    once = [step._replace(repeats=1, seconds=step.seconds * _VM_SLOWDOWN) for step in plan]
    script = session.script(once, plain=True, compared=0)
    report = deopts.examine(session.runner, script, replace(session.limits, patience=1e5))
    theirs = deopts.by_cause(each for each in report.signals if each.site.place.module)
    skipped = [f"deopts not compared: {report.skipped}"] * bool(report.skipped)
    return [f"{each.signature}: {each}" for each, *_ in theirs] + skipped
