"""Finds the corpus entry that has a finding's cause on this target, if one does."""

import hashlib
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from importlib.metadata import version

from fuzzvm.causes.minimizer import minimize_script
from fuzzvm.compare.deopts import is_deopt
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.known import entries_on, shipped_folder
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Target, cache
from fuzzvm.targets.engines import NATIVE

_MINIMIZING_SECONDS = 120.0


def matching_entry(corpus: Sequence[Input], target: Target, signature: str) -> Input | None:
    """Only an entry that is listed for the target counts: a fixed bug that is back is news.

    A header may have been written on another series, or by hand. So a project's own entries are
    also put through the experiments on this target, once.
    """
    listed, blame = entries_on(corpus, target.release), signature.partition(" ")[0]
    if named := entry_naming(listed, {signature}):
        return named
    if is_deopt(signature):
        return None
    own = (entry for entry in listed if not entry.path.is_relative_to(shipped_folder()))
    alike = (
        each for each in own if each.header.blame in (blame, None) and each.header.kind != "deopt"
    )
    return next((entry for entry in alike if _remembered(entry, target) == signature), None)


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
