"""Confirms a finding or a script, and writes it into the corpus with its header filled in."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzvm import header
from fuzzvm.campaign.store import read_finding
from fuzzvm.checker import Checker, Choices
from fuzzvm.errors import InputError
from fuzzvm.minimizer import InconclusiveError, minimize_script
from fuzzvm.oracle import Blame, Result, Verdict
from fuzzvm.oracle.scripts import decode, encode, read_script
from fuzzvm.targets import Target
from fuzzvm.targets.engines import NATIVE

_MINIMIZING_SECONDS = 120.0


@dataclass(frozen=True)
class Candidate:
    path: Path
    name: str
    text: str
    header: header.Header


def read_candidate(path: Path) -> Candidate:
    """`path` is a script, or a finding's folder or any file in it."""
    folder = path if path.is_dir() else path.parent
    in_finding = path.name in ("repro.py", "finding.json") and (folder / "finding.json").exists()
    name, signatures = path.stem, []
    if path.is_dir() or in_finding:
        finding = read_finding(folder)
        path, name, signatures = folder / "repro.py", finding.id, [finding.signature]
    text = decode(read_script(path))
    found = header.parse(text, str(path)) or header.Header()
    signatures = sorted({*found.signatures, *signatures})
    return Candidate(path, name, text, replace(found, signatures=tuple(signatures)))


def admit(
    candidate: Candidate,
    corpus: Path,
    targets: Sequence[str | None],
    choices: Choices,
    on_verdict: Callable[[Target, Result], None],
) -> Path:
    """Check the candidate on each target, and list as affected those on which it diverges."""
    if not re.fullmatch(r"[^/\\]+", candidate.name):
        raise InputError(f"{candidate.name!r} cannot be the name of a file in the corpus")
    destination = corpus / f"{candidate.name.removesuffix('.py')}.py"
    if destination.exists():
        raise InputError(f"{destination} exists already: choose another --name")

    diverged: dict[str, Result] = {}
    signatures = set(candidate.header.signatures)
    for spec in targets:
        with Checker(replace(choices, target=spec, engines=NATIVE)) as checker:
            target, result = checker.check(candidate.path, encode(candidate.text))
        on_verdict(target, result)
        if result.verdict is Verdict.INCONCLUSIVE:
            raise InputError(f"{candidate.path} was not added: {result.reason}")
        if result.verdict is Verdict.DIVERGE:
            diverged[target.release] = result
            signatures |= _signature(candidate, replace(choices, target=spec, engines=NATIVE))
    if not diverged:
        raise InputError(f"{candidate.path} was not added: it does not diverge on CPython")

    release, result = next(iter(diverged.items()))
    found = candidate.header
    env = {**found.env, **dict(choices.env)}
    if result.blame is Blame.JIT:
        env["PYTHON_JIT"] = "1"
    filled = replace(
        found,
        cause=found.cause or next(iter(found.signatures), None) or _first_comment(candidate.text),
        blame=result.blame,
        kind=result.kind,
        target=release,
        affected=(*found.affected, *sorted(each for each in diverged if not found.affects(each))),
        signatures=tuple(sorted(signatures)),
        timeout=choices.timeout or found.timeout,
        env=env,
    )
    corpus.mkdir(parents=True, exist_ok=True)
    draft = destination.with_suffix(".draft")
    draft.write_bytes(encode(header.attach(filled, candidate.text)))
    draft.replace(destination)
    return destination


def _signature(candidate: Candidate, choices: Choices) -> set[str]:
    """The one under which a campaign would store this bug, if the script can be minimized."""
    if candidate.header.signatures:
        return set()
    try:
        found = minimize_script(
            candidate.path, encode(candidate.text), choices, _MINIMIZING_SECONDS
        )
    except InconclusiveError:
        return set()
    return {found.signature} if found.signature else set()


def _first_comment(text: str) -> str:
    comment = re.match(r"(?:#!.*\n)?# (?!///|.*coding[:=])(.+)", text)
    return comment[1] if comment else "unknown"
