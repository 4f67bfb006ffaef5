"""Tells whether a cause is one of the corpus's bugs, and else which entry comes nearest.

An entry explains a cause only if its own program fails on this very build, and something shows that
the two are one bug. Having no explanation in common shows nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from fuzzvm.causes.entries import cause_on, fails_on
from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.likeness import difference_from, is_same_cause, likeness
from fuzzvm.causes.listings import Listing, listing_path, read_listing
from fuzzvm.causes.records import Cause, Suspect
from fuzzvm.causes.regions import Region, plain_claim
from fuzzvm.deopts import is_deopt
from fuzzvm.inputs.header import version_of
from fuzzvm.inputs.known import candidates_on, entries_on, known_bugs, shipped_folder, signatures_on
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner


@dataclass(frozen=True)
class Corpus:
    """The known bugs: the shipped entries and the project's own, with what is listed for them."""

    entries: tuple[Input, ...] = ()
    listings: Mapping[str, Listing] = field(default_factory=dict)
    """By the file name of the entry."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        """`folder` is the project's own corpus, which may also list regions for a shipped entry."""
        entries, listings = known_bugs(folder), {}
        for entry in entries:
            shipped, own = (
                read_listing(listing_path(each, entry.path)) for each in (shipped_folder(), folder)
            )
            listings[entry.path.name] = shipped | own
        return cls(tuple(entries), listings)

    def named(self, name: str) -> Input | None:
        """Return the entry with this file name. The project's own hides a shipped one."""
        return next((each for each in reversed(self.entries) if each.path.name == name), None)

    def without(self, entry: Input) -> Self:
        return replace(self, entries=tuple(each for each in self.entries if each != entry))

    def regions_on(self, release: str) -> list[Region]:
        """Return the regions of the entries that may fail on this release."""
        listed = candidates_on(self.entries, release)
        return [region for entry in listed for region in self._regions_of(entry)]

    def signatures_of(self, entry: Input) -> set[str]:
        """Return those in its header, and those that were settled as its bug."""
        return {*entry.header.signatures, *self._listing_of(entry).signatures}

    def signatures_on(self, release: str) -> set[str]:
        """Return the signatures in the headers and listings of the entries for this release."""
        listed = entries_on(self.entries, release)
        settled = (self._listing_of(each).signatures for each in listed)
        return signatures_on(self.entries, release).union(*settled)

    def vetted(self, runner: Runner, suspect: Suspect) -> Suspect:
        """Take the entry from a suspect's region unless that entry fails on this very build."""
        region = suspect.region
        if region is None or region.entry is None:
            return suspect
        entry = self.named(region.entry)
        if entry and fails_on(runner, entry):
            return suspect
        return replace(suspect, region=replace(region, entry=None))

    def labelled(
        self,
        runner: Runner,
        cause: Cause,
        regions: Sequence[Region] = (),
        script: bytes | None = None,
    ) -> Cause:
        """Return the cause with the entry that explains it, or else with the one it resembles.

        `regions` are those of its failing cases, and `script` is what it was reduced from.
        """
        listed = _listed_for(self.entries, runner.target.release, cause.evidence)
        listed.sort(key=lambda each: not each.header.upstream)
        tests: list[Callable[[Input], bool]] = [
            lambda entry: entry.source == script,
            lambda entry: self._is_listed(entry, cause, regions),
            lambda entry: _has_the_same_cure(runner, entry, cause),
        ]
        matches = (each for test in tests for each in listed if test(each))
        if entry := next((each for each in matches if fails_on(runner, each)), None):
            return replace(cause, entry=entry.path.name)
        if (entry := self._nearest(cause, regions, listed)) is None:
            return cause
        if not fails_on(runner, entry):
            differs = "that entry does not fail on this build"
        elif entry not in listed:
            differs = "that entry is not listed for just the releases on which this fails"
        else:
            differs = difference_from(cause, entry.header.signatures)
        return replace(cause, resembles=entry.path.name, differs=differs)

    def _listing_of(self, entry: Input) -> Listing:
        return self.listings.get(entry.path.name, Listing())

    def _regions_of(self, entry: Input) -> list[Region]:
        return [replace(each, entry=entry.path.name) for each in self._listing_of(entry).regions]

    def _is_listed(self, entry: Input, cause: Cause, regions: Sequence[Region]) -> bool:
        """Return whether the entry was added or settled for this very cause, or claims its cases.

        A signature without a fault stands for one program, region, test or deopt signal alone.
        Where experiments have found a fault, a mere likeness of cases does not outweigh them.
        """
        own = () if cause.evidence.fault else entry.header.signatures
        if cause.signature in (*own, *self._listing_of(entry).signatures):
            return True
        listed, presuming = self._regions_of(entry), not cause.evidence.fault
        return any(plain_claim(each.position, listed, presuming=presuming) for each in regions)

    def _nearest(
        self, cause: Cause, regions: Sequence[Region], listed: Sequence[Input]
    ) -> Input | None:
        """Return the entry that has most in common with the cause, preferring a listed one."""

        def rank(entry: Input) -> tuple[bool, float, bool]:
            share = likeness(cause, regions, entry.header.signatures, self._regions_of(entry))
            has_same_blame = entry.header.blame == cause.signature.partition(" ")[0]
            return share == 1 or (share > 0 and entry in listed), share, has_same_blame

        nearest = max(self.entries, key=rank, default=None)
        return nearest if nearest and rank(nearest)[1] else None


def _has_the_same_cure(runner: Runner, entry: Input, cause: Cause) -> bool:
    """Put the entry through the experiments on this build, and compare what they find."""
    if not (_is_worth_trying(entry, cause, runner.target.release) and fails_on(runner, entry)):
        return False
    theirs = cause_on(runner.target, entry)
    return theirs is not None and is_same_cause(cause, theirs)


def _is_worth_trying(entry: Input, cause: Cause, release: str) -> bool:
    """The experiments take seconds, so a shipped header is trusted to say where they would fail.

    Any other header may have been written by hand, or by an earlier release of fuzzvm.
    """
    found, blame = entry.header, cause.signature.partition(" ")[0]
    if cause.evidence.program is None or is_deopt(cause.signature) or found.kind == "deopt":
        return False
    if found.blame not in (blame, None):
        return False
    if cause.signature in found.signatures or not entry.path.is_relative_to(shipped_folder()):
        return True
    words = {word for each in found.signatures for word in each.split()}
    return not found.affects(release) and not words.isdisjoint(cause.evidence.fault)


def _listed_for(corpus: Sequence[Input], release: str, evidence: Evidence) -> list[Input]:
    """Return the entries that are listed for the release, since a fixed bug that is back is news.

    An entry is left out if it also lists a release of this series on which the reproducer passes.
    """
    passing = [name for name, fails in evidence.releases.items() if not fails]
    near = [n for n in passing if n != release and version_of(n)[:2] == version_of(release)[:2]]
    return [
        each for each in candidates_on(corpus, release) if not any(map(each.header.affects, near))
    ]
