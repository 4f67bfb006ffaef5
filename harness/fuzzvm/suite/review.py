"""Takes suites through all their steps, on every core, and keeps what is done for a resumed run."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from fuzzvm.campaign.files import write_atomically
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.suite.cases import Confirmed, Extracted, confirm, extract
from fuzzvm.suite.listing import Listing, list_tests
from fuzzvm.suite.parts import Case, Part, compare_part, divided
from fuzzvm.suite.project import Suite
from fuzzvm.suite.sessions import IMPORT_SECONDS, Session, Step
from fuzzvm.suite.tally import Tally
from fuzzvm.targets import Abilities, Runner
from fuzzvm.targets.engines import BASELINE, COLD, NATIVE, QUICK

REPEATS = 8
TEST_SECONDS = 20.0

_REDUCED_ALIKE = 2  # of the tests of one file that differ in one way
_REDUCED_WHILE_GREEN = 20  # beyond which the run is inconclusive
_DROPPING_SECONDS = 60.0
_T = TypeVar("_T")
_R = TypeVar("_R")


class Compared(NamedTuple):
    listing: Listing
    differing: list[Confirmed]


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

    def compare(self, suite: Suite) -> Compared:
        """Compare every test of a suite, and confirm those that differ."""
        tally, unlisted = self.tally, Listing(suite, [], IMPORT_SECONDS)
        [listing] = self._each(unlisted, lambda session, _: list_tests(session), [None])
        tally.add_listing(listing)
        cases, parts = [*listing.cases], list[Part]()
        work = partial(self._part, listing)
        for part in self._each(listing, work, [*divided(listing.tests, self.jobs)]):
            tally.add_part(part)
            parts.append(part)
            cases += part.cases
            done, doubtful = sum(len(each.outcomes) for each in parts), {c.test for c in cases}
            self.say(
                f"{done:,} of {len(listing.tests):,} tests compared, {len(doubtful)} to look into"
            )
        found = sorted(self._confirm(listing, cases), key=lambda c: (len(c.case.plan), c.case.test))
        tally.require_evidence(listing, parts)
        return Compared(listing, found)

    def _confirm(self, listing: Listing, cases: Sequence[Case]) -> Iterator[Confirmed]:
        """One bug in hot code can make hundreds of tests differ, so few of a file get much time."""
        by_test = defaultdict[str, list[Case]](list)
        for case in cases:
            by_test[case.test].append(case)
        seen, work = Counter[str](), []
        for ways in sorted(by_test.values(), key=lambda each: len(each[0].plan)):
            seen[source := ways[0].step.source] += 1
            work.append((ways, _DROPPING_SECONDS * (seen[source] <= _REDUCED_ALIKE)))
        results = self._each(listing, lambda session, job: (job[0], confirm(session, *job)), work)
        for number, (ways, confirmed) in enumerate(results, 1):
            if confirmed:
                self.tally.differing[confirmed.case.test] = confirmed
                yield confirmed
            else:
                self.tally.add_unconfirmed(ways)
            verdict = "differs" if confirmed else "is unstable"
            self.say(f"{number} of {len(work)} looked into: {ways[0].test} {verdict}")

    def reduce(self, compared: Compared, record: Callable[[Extracted], bool]) -> None:
        """Reduce tests that differ. `record` stores a finding and says if the corpus knows it.

        Tests that look alike mostly share their cause, so a few of them are reduced. But a new bug
        may look like a known one. While the run is green, the others are therefore reduced too.
        """
        alike, chosen, others = Counter[object](), list[Confirmed](), list[Confirmed]()
        for each in compared.differing:
            found = each.divergence
            gist = each.case.step.source, found.blame, found.difference.actual, found.introduced
            alike[gist] += 1
            if alike[gist] <= _REDUCED_ALIKE:
                chosen.append(each)
            elif found.introduced is None:  # Otherwise the baseline has settled its status.
                others.append(each)
        self.tally.presumed_known.update(each.case.test for each in others)
        self._reduce(compared.listing, chosen, record)
        others = others[:_REDUCED_WHILE_GREEN]
        while others and not self.tally.red:
            self._reduce(compared.listing, others[: self.jobs], record)
            others = others[self.jobs :]

    def _reduce(
        self, listing: Listing, chosen: Sequence[Confirmed], record: Callable[[Extracted], bool]
    ) -> None:
        def reduced(session: Session, each: Confirmed) -> tuple[str, Extracted | None]:
            self.say(f"Reducing {each.case.test}")
            return each.case.test, extract(session, each, self.choices)

        for test, extracted in self._each(listing, reduced, chosen):
            if extracted:
                self.tally.add_reduced(test, extracted.finding.introduced, known=record(extracted))
            else:
                self.tally.excuse(test)

    def _part(self, listing: Listing, session: Session, tests: list[Step]) -> Part:
        facts = session.suite, self.abilities.target, self.abilities.builds, self.engines, tests
        name = hashlib.sha256(ascii((facts, self.repeats, self.include)).encode())
        path = self.progress and self.progress / f"{name.hexdigest()[:16]}.json"
        if path and path.exists():
            return msgspec.json.decode(path.read_bytes(), type=Part)
        part = compare_part(session, tests, self.engines, listing.rewritten)
        if path:
            write_atomically(path, msgspec.json.encode(part), path.with_suffix(".draft"))
        return part

    def _each(
        self, listing: Listing, work: Callable[[Session, _T], _R], items: Sequence[_T]
    ) -> Iterator[_R]:
        """As they are done. An interruption does not wait for those that are running."""
        pool = ThreadPoolExecutor(self.jobs)
        try:
            futures = [pool.submit(self._in_session, listing, work, each) for each in items]
            yield from (future.result() for future in as_completed(futures))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _in_session(self, listing: Listing, work: Callable[[Session, _T], _R], item: _T) -> _R:
        seconds = self.choices.timeout or TEST_SECONDS
        with Runner(self.abilities) as runner:
            limits = self.repeats, seconds, listing.import_seconds
            result = work(Session(runner, listing.suite, *limits, self.include), item)
            self.tally.cpu_seconds += runner.cpu_seconds
        return result
