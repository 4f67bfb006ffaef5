"""Takes suites through all their steps, on every core, and keeps what is done for a resumed run."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from fuzzvm.campaign.files import write_atomically
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.suite.cases import Confirmed, Extracted, confirm, extract
from fuzzvm.suite.parts import Case, Part, compare_part, divided
from fuzzvm.suite.project import Suite
from fuzzvm.suite.sessions import Session
from fuzzvm.targets import Abilities, Runner
from fuzzvm.targets.engines import BASELINE, COLD, NATIVE, QUICK

REPEATS = 8
TEST_SECONDS = 20.0

_REDUCED_ALIKE = 2  # of the tests of one file that differ in one way
_DROPPING_SECONDS = 60.0
_T = TypeVar("_T")
_R = TypeVar("_R")


@dataclass
class Tally:
    tests: int = 0
    engines: Counter[str] = field(default_factory=Counter)
    differing: dict[str, Confirmed] = field(default_factory=dict)
    unstable: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    signals: list[str] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    specialized: set[str] = field(default_factory=set)
    compiled: set[str] = field(default_factory=set)
    cpu_seconds: float = 0.0

    def add(self, part: Part) -> None:
        self.tests += part.compared
        self.engines.update(part.engines)
        self.unstable += part.unstable
        self.problems += part.problems
        self.signals += part.signals
        self.functions.update(part.heat)
        self.specialized.update(name for name, hot in part.heat.items() if hot[0])
        self.compiled.update(name for name, hot in part.heat.items() if hot[1])


@dataclass
class Review:
    abilities: Abilities
    choices: Choices
    jobs: int
    say: Callable[[str], None]
    repeats: int = REPEATS
    include: tuple[str, ...] = ()
    progress: Path | None = None
    """A folder for the parts that are done."""
    tally: Tally = field(default_factory=Tally)

    @property
    def engines(self) -> tuple[str, ...]:
        """The reference comes first. The VM is for included packages, as it runs no other."""
        wanted = self.choices.engines or [*NATIVE, *[QUICK] * bool(self.include)]
        chosen = self.abilities.to_compare([COLD, *wanted])
        if COLD not in chosen:
            raise InputError(
                f"tests need {COLD} as their reference: {self.abilities.missing[COLD]}"
            )
        return *chosen, *[BASELINE] * self.abilities.compares_builds

    def compare(self, suite: Suite) -> list[Confirmed]:
        [(tests, problems)] = self._each(suite, lambda session, _: session.collect(), [None])
        self.tally.problems += problems
        done, cases = 0, list[Case]()
        for part in self._each(suite, self._part, [*divided(tests, self.jobs)]):
            self.tally.add(part)
            cases += part.cases
            done += part.compared
            self.say(f"{done:,} of {len(tests):,} tests compared, {len(cases)} to look into")
        return sorted(self._confirm(suite, cases), key=lambda c: (len(c.case.plan), c.case.test))

    def _confirm(self, suite: Suite, cases: Sequence[Case]) -> Iterator[Confirmed]:
        """One bug in hot code can make hundreds of tests differ, so few of a file get much time."""
        seen, work = Counter[str](), []
        for case in sorted(cases, key=lambda each: len(each.plan)):
            seen[file := case.test.partition("::")[0]] += 1
            work.append((case, _DROPPING_SECONDS * (seen[file] <= _REDUCED_ALIKE)))
        results = self._each(suite, lambda session, each: (each[0], confirm(session, *each)), work)
        for number, (case, confirmed) in enumerate(results, 1):
            if confirmed:
                self.tally.differing[case.test] = confirmed
                yield confirmed
            else:
                self.tally.unstable.append(case.test)
            verdict = "differs" if confirmed else "is unstable"
            self.say(f"{number} of {len(cases)} looked into: {case.test} {verdict}")

    def reduce(self, suite: Suite, found: Sequence[Confirmed]) -> Iterator[Extracted]:
        alike, chosen = Counter[object](), []
        for each in found:
            gist = (
                each.case.test.partition("::")[0],
                each.divergence.blame,
                each.divergence.difference.actual,
            )
            alike[gist] += 1
            chosen += [each] * (alike[gist] <= _REDUCED_ALIKE)

        def reduced(session: Session, each: Confirmed) -> tuple[str, Extracted | None]:
            self.say(f"Reducing {each.case.test}")
            return each.case.test, extract(session, each, self.choices)

        for test, extracted in self._each(suite, reduced, chosen):
            if extracted:
                yield extracted
            else:
                del self.tally.differing[test]
                self.tally.unstable.append(test)

    def _part(self, session: Session, tests: list[str]) -> Part:
        facts = session.suite, self.abilities.target, self.abilities.builds, self.engines, tests
        name = hashlib.sha256(ascii((facts, self.repeats, session.seconds, self.include)).encode())
        path = self.progress and self.progress / f"{name.hexdigest()[:16]}.json"
        if path and path.exists():
            return msgspec.json.decode(path.read_bytes(), type=Part)
        part = compare_part(session, tests, self.engines)
        if path:
            write_atomically(path, msgspec.json.encode(part), path.with_suffix(".draft"))
        return part

    def _each(
        self, suite: Suite, work: Callable[[Session, _T], _R], items: Sequence[_T]
    ) -> Iterator[_R]:
        """As they are done. An interruption does not wait for those that are running."""
        pool = ThreadPoolExecutor(self.jobs)
        try:
            futures = [pool.submit(self._in_session, suite, work, each) for each in items]
            yield from (future.result() for future in as_completed(futures))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _in_session(self, suite: Suite, work: Callable[[Session, _T], _R], item: _T) -> _R:
        seconds = self.choices.timeout or TEST_SECONDS
        with Runner(self.abilities) as runner:
            result = work(Session(runner, suite, self.repeats, seconds, self.include), item)
            self.tally.cpu_seconds += runner.cpu_seconds
        return result
