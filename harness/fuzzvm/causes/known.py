"""Finds the corpus entry that has a finding's cause on this target, if one does."""

import hashlib
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from importlib.metadata import version

from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.minimizer import minimize_script
from fuzzvm.causes.records import Cause
from fuzzvm.compare.deopts import is_deopt
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.header import version_of
from fuzzvm.inputs.known import entries_on, shipped_folder
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Target, cache
from fuzzvm.targets.engines import NATIVE

_MINIMIZING_SECONDS = 120.0


def matching_entry(corpus: Sequence[Input], target: Target, cause: Cause) -> Input | None:
    """A header may have been written on another series, or by hand.

    So a project's own entries are also put through the experiments on this target, once.
    """
    signature = cause.signature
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
