"""Confirms a finding or a script, and writes it into the corpus with its header filled in."""

import fcntl
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fuzzvm.campaign.files import write_atomically
from fuzzvm.causes.entries import choices_for
from fuzzvm.causes.listings import Listing, dumps, listing_path, read_listing
from fuzzvm.causes.minimizer import cause_of_script
from fuzzvm.compare import Blame
from fuzzvm.corpus.candidates import Candidate
from fuzzvm.corpus.trial import Bench, Presence, Trial
from fuzzvm.errors import InputError
from fuzzvm.inputs import header
from fuzzvm.inputs.corpus import entries
from fuzzvm.inputs.known import entries_on
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import decode, encode


class Admission:
    """Tries candidates on each target, and lists as affected those on which they show the bug."""

    def __init__(
        self, corpus: Path, targets: Sequence[str], bench: Bench, note: Callable[[str], None]
    ) -> None:
        self._corpus = corpus
        self._targets = targets
        self._bench = bench
        self._note = note

    def admit(self, candidate: Candidate, *, may_join: bool) -> str:
        """Say what was done. With `may_join`, a finding may join an entry of the same signature."""
        destination = self._corpus / f"{candidate.name}.py"
        specs = self._specs(candidate)
        if candidate.found_on and may_join:
            if done := self._extend_an_entry(candidate, specs):
                return done
            if destination.exists():
                destination = self._corpus / f"{candidate.name}-{candidate.found_on[0]}.py"
        _require_free(destination)

        entry = candidate.entry
        present = self._where_present(entry, specs)
        if not present:
            raise InputError(f"{entry.path} was not added: it does not diverge on CPython")
        filled = self._filled(entry, present)
        _add(destination, entry, filled)
        self._list(destination, Listing(candidate.regions))
        if unlisted := [each for each in candidate.found_on if not filled.affects(each)]:
            raise InputError(
                f"{destination} was added, but does not show its bug on {', '.join(unlisted)}: "
                "add the finding from that release's own campaign too"
            )
        return f"Added {destination}"

    def settle(self, candidate: Candidate, entry: Input) -> str:
        """Record that the candidate is this entry's bug, and say what was done."""
        specs = self._specs(candidate)
        for spec in specs:
            spec = spec or candidate.entry.header.target
            trial = self._try(spec, entry)
            if trial.presence is not Presence.PRESENT:
                raise InputError(
                    f"{candidate.name} cannot be the same as {entry.path.name}, "
                    f"which does not show its bug on {trial.release}"
                )
            if not entries_on([entry], trial.release):
                if not entry.path.resolve().is_relative_to(self._corpus.resolve()):
                    raise InputError(
                        f"{entry.path.name} does not list {trial.release}: "
                        f"add {entry.path} to your corpus with --target {trial.release} first"
                    )
                _list_releases(entry.path, [trial])
        signatures = {*candidate.entry.header.signatures}
        if not candidate.found_on:
            signatures.update(self._signature(candidate.entry, spec) for spec in specs)
        path = self._list(entry.path, Listing(candidate.regions, tuple(signatures)))
        return f"Listed {candidate.name} as {entry.path.name} in {path}"

    def list_regions(self, candidate: Candidate, entry: Input) -> str:
        """Add the regions of a finding to the entry that is known to explain it."""
        path = self._list(entry.path, Listing(candidate.regions))
        return f"Listed the regions of {candidate.name} in {path}"

    def _list(self, entry: Path, addition: Listing) -> Path:
        """Listings go into this corpus even for a shipped entry, so that an upgrade keeps them."""
        path = listing_path(self._corpus, entry)
        if addition != Listing():
            with _only_writer(path):
                write_atomically(path, dumps(read_listing(path) | addition), _draft_of(path))
        return path

    def _specs(self, candidate: Candidate) -> list[str | None]:
        """A finding's own releases are among them, or the next campaign would call it new again."""
        given = [replace(self._bench.choices, target=each).target_for() for each in self._targets]
        covered = header.Header(affected=tuple(target.release for target in given))
        own = [release for release in candidate.found_on if not covered.affects(release)]
        return [*own, *self._targets] or [None]  # None is the target in the header

    def _extend_an_entry(self, candidate: Candidate, specs: Sequence[str | None]) -> str | None:
        """The same cause on another release needs no second program, if the first shows it."""
        releases, signatures = candidate.found_on, set(candidate.entry.header.signatures)
        alike = [each for each in entries(self._corpus) if signatures & {*each.header.signatures}]
        for entry in alike:
            if all(map(entry.header.affects, releases)):
                self._list(entry.path, Listing(candidate.regions))
                return f"{candidate.name} is there already, as {entry.path}"
        for entry in alike:
            found = entry.header
            trials = [self._try(spec, entry) for spec in specs]
            shown = [t for t in trials if t.presence is Presence.PRESENT and t.blame == found.blame]
            extended = _with_releases(found, shown)
            if all(map(extended.affects, releases)):
                _list_releases(entry.path, shown)
                self._list(entry.path, Listing(candidate.regions))
                return (
                    f"Listed {', '.join(extended.affected[len(found.affected) :])} in {entry.path}"
                )
        return None

    def _where_present(self, entry: Input, specs: Sequence[str | None]) -> dict[str | None, Trial]:
        trials = {spec: self._try(spec, entry) for spec in specs}
        for trial in trials.values():
            if trial.presence is Presence.UNCLEAR:
                raise InputError(f"{entry.path} was not added: no clear result on {trial.release}")
        return {spec: each for spec, each in trials.items() if each.presence is Presence.PRESENT}

    def _try(self, spec: str | None, entry: Input) -> Trial:
        trial = self._bench.try_on(spec, entry)
        self._note(trial.message)
        return trial

    def _filled(self, entry: Input, present: dict[str | None, Trial]) -> header.Header:
        found, choices, trials = entry.header, self._bench.choices, list(present.values())
        blames = {trial.blame for trial in trials}
        env = {**found.env, **dict(choices.env)}
        if Blame.JIT in blames:
            env["PYTHON_JIT"] = "1"
        signatures = found.signatures or {*self._signatures(entry, present)}
        return replace(
            _with_releases(found, trials),
            blame=trials[0].blame if len(blames) == 1 else None,
            kind=trials[0].kind,
            target=trials[0].release,
            signatures=tuple(sorted(signatures)),
            timeout=choices.timeout or found.timeout,
            env=env,
        )

    def _signature(self, entry: Input, spec: str | None) -> str:
        """Raises InputError if the script does not diverge there, or cannot be reduced."""
        target = replace(self._bench.choices, target=spec).target_for(entry.header)
        return cause_of_script(entry, choices_for(target, entry)).signature

    def _signatures(self, entry: Input, specs: Iterable[str | None]) -> Iterator[str]:
        """A script that cannot be reduced is a regression test all the same."""
        for spec in specs:
            try:
                yield self._signature(entry, spec)
            except InputError as error:
                self._note(f"campaigns will not recognise this bug, as {error}")


def _with_releases(found: header.Header, trials: Sequence[Trial]) -> header.Header:
    new = {trial.release for trial in trials if not found.affects(trial.release)}
    return replace(found, affected=(*found.affected, *sorted(new, key=header.version_of)))


def _add(path: Path, entry: Input, found: header.Header) -> None:
    with _only_writer(path):
        _require_free(path)  # again, as another `corpus add` may have finished meanwhile
        _write(path, entry, found)


def _list_releases(path: Path, trials: Sequence[Trial]) -> None:
    """The entry is read again, so that what another `corpus add` has listed meanwhile stays."""
    with _only_writer(path):
        entry = Input.of_file(path)
        _write(path, entry, _with_releases(entry.header, trials))


def _require_free(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists already: choose another --name")


@contextmanager
def _only_writer(path: Path) -> Iterator[None]:
    """Lock the entry's folder itself, since a lock file would litter the user's repository."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _write(path: Path, entry: Input, found: header.Header) -> None:
    content = encode(header.attach(found, decode(entry.source)))
    write_atomically(path, content, _draft_of(path))


def _draft_of(path: Path) -> Path:
    return path.with_name(f".draft-{secrets.token_hex(8)}")
