"""What `fuzzvm corpus add` is given: scripts, findings, and whole campaign folders."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzvm.campaign import read_finding
from fuzzvm.causes.regions import Region
from fuzzvm.errors import InputError
from fuzzvm.inputs import header
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import decode, encode, read_script


@dataclass(frozen=True)
class Candidate:
    name: str
    entry: Input
    """In UTF-8, with as much of a header as is known."""
    found_on: tuple[str, ...] = ()
    """The releases on which campaigns found it, first the one that its reproducer is for."""
    regions: tuple[Region, ...] = ()
    known_as: str | None = None
    """The file name of the entry that a campaign has shown to have its cause."""


def findings_in(path: Path) -> list[Path] | None:
    """Return the findings' folders, if `path` is a campaign's folder or its `findings`."""
    folder = path if path.name == "findings" else path / "findings"
    return sorted(folder.glob("*/")) if folder.is_dir() else None


def read_candidate(path: Path) -> Candidate:
    """`path` is a script, or a finding's folder or its `repro.py` or `finding.json`."""
    folder = path if path.is_dir() else path.parent
    has_finding = (folder / "finding.json").exists()
    if path.is_dir() and not has_finding:
        raise InputError(f"{path} is the folder of neither a campaign nor a finding")
    if not (has_finding and (path.is_dir() or path.name in ("repro.py", "finding.json"))):
        return Candidate(path.stem, _read(path))
    finding, entry = read_finding(folder), _read(folder / "repro.py")
    signatures = tuple(sorted({*entry.header.signatures, finding.signature}))
    found = replace(entry.header, signatures=signatures)
    releases = dict.fromkeys([finding.target, *(each.target for each in finding.sightings)])
    known_as = finding.found.entry if finding.known else None
    entry = replace(entry, header=found)
    return Candidate(finding.id, entry, tuple(releases), finding.regions, known_as)


def described(
    candidate: Candidate, name: str | None, cause: str | None, upstream: str | None
) -> Candidate:
    """Return the candidate with the name, cause and issue that the user gave, or with defaults."""
    entry, name = candidate.entry, (name or candidate.name).removesuffix(".py")
    if not re.fullmatch(r"[^/\\\0]+", name):
        raise InputError(f"{name!r} cannot be the name of a file in the corpus")
    found = entry.header
    comment = re.match(r"(?:#!.*\n)?# (?!///|.*coding[:=])(.+)", decode(entry.source))
    causes = cause, found.cause, *found.signatures, comment and comment[1], "unknown"
    found = replace(found, cause=next(filter(None, causes)), upstream=upstream or found.upstream)
    return replace(candidate, name=name, entry=replace(entry, header=found))


def _read(path: Path) -> Input:
    text = decode(read_script(path))
    return Input(path, encode(text), header.parse(text, str(path)) or header.Header())
