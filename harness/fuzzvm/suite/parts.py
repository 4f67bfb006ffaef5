"""Compares one part of a suite across the engines, test by test."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from fuzzvm.compare import deopts
from fuzzvm.compare.comparison import HANG_FACTOR
from fuzzvm.suite.sessions import Ran, Session, Step
from fuzzvm.targets.engines import QUICK, is_virtual

_LEAST_SECONDS = 2.0
_VM_SLOWDOWN = 300
_PARTS_A_JOB = 3
_SMALLEST = 50  # tests; each part starts a test runner on every engine


@dataclass(frozen=True)
class Case:
    """A test on which two engines have differed once."""

    plan: tuple[Step, ...]
    """It is the last, after all those that ran before it."""
    compared: int
    """How many of its repeats were stable on the reference."""
    engine: str

    @property
    def test(self) -> str:
        return self.plan[-1].test


@dataclass(frozen=True)
class Part:
    compared: int = 0
    engines: dict[str, int] = field(default_factory=dict)
    """How many tests each has run."""
    cases: list[Case] = field(default_factory=list)
    unstable: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    heat: dict[str, tuple[bool, bool]] = field(default_factory=dict)
    signals: list[str] = field(default_factory=list)
    """Of deopts in the included packages."""


def divided(tests: Sequence[str], jobs: int) -> Iterator[list[str]]:
    """Into whole files or classes, as far as those are not large."""
    size, part = max(_SMALLEST, math.ceil(len(tests) / (_PARTS_A_JOB * jobs))), []
    for _, group in groupby(
        tests, lambda name: name.split("::")[0] if "::" in name else name.rpartition(".")[0]
    ):
        for name in group:
            part.append(name)
            if len(part) >= 2 * size:
                yield part
                part = []
        if len(part) >= size:
            yield part
            part = []
    yield from [part] * bool(part)


def compare_part(session: Session, tests: Sequence[str], engines: Sequence[str]) -> Part:
    """The first engine is the reference, and decides how often each test is repeated."""
    expected = session.run(engines[0], [Step(name, 0, session.seconds) for name in tests])
    problems = [
        f"{name} {ran.death} on {engines[0]}, and is left out"
        for name, ran in expected.items()
        if ran.death
    ]
    plan = [
        Step(name, len(ran.results), max(_LEAST_SECONDS, HANG_FACTOR * ran.seconds))
        for name, ran in expected.items()
        if not ran.death
    ]
    counts, cases = {engines[0]: len(plan)}, dict[str, Case]()
    unstable = {name for name in tests if name not in expected}
    for engine in engines[1:]:
        slowed = [step._replace(seconds=step.seconds * _VM_SLOWDOWN) for step in plan]
        actual = session.run(engine, slowed if is_virtual(engine) else plan)
        counts[engine] = len(actual)
        if lost := len(plan) - len(actual):
            problems.append(f"{engine} did not get to {lost} tests, from {tests[0]} on")
        for at, step in enumerate(plan):
            right, ran = expected[step.test], actual.get(step.test)
            if ran and (ran.death or ran.results[: right.stable] != right.results[: right.stable]):
                if _is_about_the_reference(right, ran):
                    unstable.add(step.test)
                else:
                    cases.setdefault(step.test, Case(tuple(plan[: at + 1]), right.stable, engine))
    signals = _signals(session, plan) if QUICK in engines else []
    found = [*cases.values()], sorted(unstable - cases.keys())
    return Part(len(plan), counts, *found, problems, session.heat, signals)


def _is_about_the_reference(expected: Ran, actual: Ran) -> bool:
    """It fails there alone, as a test of the specializer does. The suite says which is right."""
    return expected.results[0][0] == "failed" and {each[0] for each in actual.results} == {"passed"}


def _signals(session: Session, plan: Sequence[Step]) -> list[str]:
    once = [Step(step.test, 1, step.seconds * _VM_SLOWDOWN) for step in plan]
    script = replace(session.script(once, plain=True, compared=0), include=session.include)
    report = deopts.examine(session.runner, script, replace(session.limits, patience=1e5))
    theirs = deopts.by_cause(each for each in report.signals if each.site.place.module)
    skipped = [f"deopts not compared: {report.skipped}"] * bool(report.skipped)
    return [f"{each.signature}: {each}" for each, *_ in theirs] + skipped
