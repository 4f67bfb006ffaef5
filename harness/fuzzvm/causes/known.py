"""Finds the corpus entry that has a finding's cause on this target, if one does."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Self

from fuzzvm.causes.entries import fails_on
from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.listings import Listing, listing_path, read_listing
from fuzzvm.causes.minimizer import minimize_script
from fuzzvm.causes.records import Cause, Suspect
from fuzzvm.causes.regions import Region
from fuzzvm.compare.deopts import is_deopt
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.header import version_of
from fuzzvm.inputs.known import entries_on, known_bugs, shipped_folder, signatures_on
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner, Target, cache
from fuzzvm.targets.engines import NATIVE

_MINIMIZING_SECONDS = 120.0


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

    def regions_of(self, entry: Input) -> list[Region]:
        name = entry.path.name
        return [replace(each, entry=name) for each in self.listings.get(name, Listing()).regions]

    def regions_on(self, release: str) -> list[Region]:
        """Return the regions of the entries that list this release."""
        listed = entries_on(self.entries, release)
        return [region for entry in listed for region in self.regions_of(entry)]

    def signatures_on(self, release: str) -> set[str]:
        """Return the signatures in the headers and listings of the entries for this release."""
        listed = entries_on(self.entries, release)
        settled = (self.listings.get(each.path.name, Listing()).signatures for each in listed)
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


def matching_entry(known: Corpus, target: Target, cause: Cause) -> Input | None:
    """A header may have been written on another series, or by hand.

    So a project's own entries are also put through the experiments on this target, once.
    """
    signature, corpus, listings = cause.signature, known.entries, known.listings
    if cause.entry:
        return next(each for each in reversed(corpus) if each.path.name == cause.entry)
    if settled := [
        each
        for each in entries_on(corpus, target.release)
        if signature in listings.get(each.path.name, Listing()).signatures
    ]:
        return settled[0]
    listed, blame = candidates(corpus, target.release, cause.evidence), signature.partition(" ")[0]
    if named := entry_naming(listed, {signature}):
        return named
    if is_deopt(signature):
        return None
    own = (entry for entry in listed if not entry.path.is_relative_to(shipped_folder()))
    alike = (
        each for each in own if each.header.blame in (blame, None) and each.header.kind != "deopt"
    )
    return next((entry for entry in alike if _remembered(entry, target) == signature), None)


def candidates(corpus: Sequence[Input], release: str, evidence: Evidence | None) -> list[Input]:
    """Those that are listed for the release: a fixed bug that is back is news.

    So is a bug whose reproducer passes on another release of the series that has the entry's.
    """
    passing = [name for name, fails in (evidence or Evidence()).releases.items() if not fails]
    near = [n for n in passing if n != release and version_of(n)[:2] == version_of(release)[:2]]
    return [each for each in entries_on(corpus, release) if not any(map(each.header.affects, near))]


def entry_naming(entries: Iterable[Input], signatures: Set[str]) -> Input | None:
    """One whose header has one of them, and that names an upstream issue if any does."""
    naming = (each for each in entries if signatures & {*each.header.signatures})
    return min(naming, key=lambda each: not each.header.upstream, default=None)


def signature_on(entry: Input, target: Target) -> str | None:
    """That under which a campaign would store its bug. Raises InputError if it has none there."""
    choices = Choices(str(target.path), NATIVE, target.env)
    cause = minimize_script(entry, choices, _MINIMIZING_SECONDS).cause
    return cause.signature if cause else None


def _remembered(entry: Input, target: Target) -> str | None:
    facts = entry.source, target, target.path.stat().st_mtime_ns, version("fuzzvm")
    path = cache.folder() / "signatures" / hashlib.sha256(repr(facts).encode()).hexdigest()
    if not path.exists():
        signature = None
        with suppress(InputError):  # then the finding is new
            signature = signature_on(entry, target)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(signature or "", "utf-8")
    return path.read_text("utf-8") or None
