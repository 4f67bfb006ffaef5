"""Adds up what a run of suites has seen, and gives the account that decides its status."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fuzzvm.compare.account import Account, Omission
from fuzzvm.suite.cases import Confirmed
from fuzzvm.suite.listing import Listing
from fuzzvm.suite.parts import Case, Part
from fuzzvm.suite.sessions import PASSED, SKIPPED
from fuzzvm.targets.engines import BASELINE

_ERROR_SHOWN = 200


@dataclass
class Tally:
    listed: int = 0
    tests: int = 0
    """How many of the listed tests were compared."""
    outcomes: Counter[str] = field(default_factory=Counter)
    """Of those tests on `cold`. A file that skips itself counts as one that is skipped."""
    engines: Counter[str] = field(default_factory=Counter)
    differing: dict[str, Confirmed] = field(default_factory=dict)
    known: set[str] = field(default_factory=set)
    """The differing tests that were reduced to a bug of the corpus."""
    presumed_known: set[str] = field(default_factory=set)
    """The differing tests that were not reduced, since others like them were."""
    omissions: list[Omission] = field(default_factory=list)
    signals: list[str] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    specialized: set[str] = field(default_factory=set)
    compiled: set[str] = field(default_factory=set)
    cpu_seconds: float = 0.0
    _unstable: set[str] = field(default_factory=set)

    def add_listing(self, listing: Listing) -> None:
        self.listed += len(listing.tests)
        self.outcomes[SKIPPED] += listing.skipped
        self.omissions += [Omission(reason, count=0) for reason in listing.suite.left_out]
        self.omissions += listing.omissions

    def add_part(self, part: Part) -> None:
        self.tests += len(part.outcomes)
        self.outcomes.update(part.outcomes.values())
        self.engines.update(part.engines)
        self._unstable.update(part.pass_when_hot)
        self.omissions += part.omissions
        self.signals += part.signals
        self.functions.update(part.heat)
        self.specialized.update(name for name, hot in part.heat.items() if hot[0])
        self.compiled.update(name for name, hot in part.heat.items() if hot[1])

    def add_unconfirmed(self, cases: Sequence[Case]) -> None:
        """Output may vary by chance, but a crash or a hang that came once is not explained."""
        self._unstable.add(cases[0].test)
        self.omissions += [
            Omission(f"{case.test} {case.death} on {case.engine}, but not every time", count=0)
            for case in cases
            if case.death
        ]

    def add_reduced(self, test: str, introduced: bool | None, *, known: bool) -> None:
        """A reproducer's proof has the last word on whether the baseline has the bug."""
        confirmed = self.differing[test]
        divergence = replace(confirmed.divergence, introduced=introduced)
        self.differing[test] = replace(confirmed, divergence=divergence)
        self.presumed_known.discard(test)
        if known:
            self.known.add(test)

    def excuse(self, test: str) -> None:
        """Record that a test differs only in what tiers may differ in."""
        del self.differing[test]
        self.presumed_known.discard(test)
        self._unstable.add(test)

    def require_evidence(self, listing: Listing, parts: Sequence[Part]) -> None:
        """Tests that all fail or skip alike have probably not got to their code."""
        on_baseline = [part.engines[BASELINE] for part in parts if BASELINE in part.engines]
        # A module of the target's library may be new, but a project is the same for both builds.
        if on_baseline and not any(on_baseline) and listing.suite.uses_pytest:
            reason = f"the baseline ran no test of {listing.suite.name}"
            self.omissions.append(Omission(reason, count=0))
        outcomes = {how for part in parts for how in part.outcomes.values()}
        has_pass = PASSED in outcomes or any(part.pass_when_hot for part in parts)
        if has_pass or (listing.omissions and not outcomes):
            return
        reason = f"no test of {listing.suite.name} passed"
        if error := next((part.first_error for part in parts if part.first_error), None):
            reason += f"; the first failed with {error[:_ERROR_SHOWN]}"
        self.omissions.append(Omission(reason, count=0))

    @property
    def unstable(self) -> list[str]:
        return sorted(self._unstable - self.differing.keys())

    @property
    def problems(self) -> list[str]:
        return [*dict.fromkeys(each.reason for each in self.account().omissions)]

    @property
    def red(self) -> list[str]:
        """The differing tests that give status 1."""
        return [name for name, each in self.differing.items() if self._is_red(name, each)]

    def _is_red(self, name: str, confirmed: Confirmed) -> bool:
        if confirmed.divergence.introduced is not None:
            return confirmed.divergence.introduced
        # Even a known bug is red at an import, where it keeps a whole file from running.
        is_import = confirmed.case.step.test is None
        return is_import or name not in self.known | self.presumed_known

    def account(self, *, interrupted: bool = False) -> Account:
        omissions, red = [*self.omissions], self.red
        if self.presumed_known and not red:
            count = len(self.presumed_known)
            reason = f"{count} differing tests were not reduced, so a new bug may be among them"
            omissions.append(Omission(reason, count=0))
        return Account(
            self.listed, self.tests, tuple(omissions), tuple(red), interrupted=interrupted
        )
