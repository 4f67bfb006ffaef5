"""The public functions."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fuzzvm.causes import Cause
from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.known import Corpus
from fuzzvm.causes.minimizer import Minimization, minimize_script
from fuzzvm.compare import Blame, Kind, Result
from fuzzvm.compare.cautions import cautions
from fuzzvm.compare.checker import Checker
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.config import load_config
from fuzzvm.inputs.script import Input
from fuzzvm.report import issue
from fuzzvm.targets import Runner, prove
from fuzzvm.targets.engines import NATIVE, canonical_names


@dataclass(frozen=True)
class Minimized:
    source: str
    kind: Kind
    blame: Blame | None
    """None for a crash that no tier is to blame for."""
    target: str
    signature: str | None
    """None if there was no time to find the cause."""
    standalone: bool
    """Whether `source` was seen to fail on the stock interpreter and pass on the reference."""
    complete: bool
    """False if time ran out, or the user interrupted."""
    cautions: tuple[str, ...]
    calls: int
    report: str | None
    known: str | None
    """The file name of the corpus entry that has this cause."""
    upstream: str | None
    """CPython's issue for it, if that entry names one."""
    evidence: Evidence | None
    introduced: bool | None = None
    """Whether `source` passes on the baseline, if there is one."""
    resembles: str | None = None
    """The file name of the nearest corpus entry, if none has this cause."""
    differs: str | None = None
    """How the cause differs from that entry's, in words."""
    failures: int | None = None
    """In how many of 20 runs `source` failed, for a crash and wherever chance was pinned."""

    @classmethod
    def of(cls, given: Input, done: Minimization) -> Self:
        divergence, cause, reproducer = done.divergence, done.cause, done.reproducer
        corpus, report = Corpus.read(load_config().corpus), None
        if cause:
            with Runner(prove(done.target, NATIVE)) as runner:
                cause = corpus.labelled(runner, cause, script=given.source)
        if reproducer:
            report = issue.as_markdown(done.target, divergence, cause or Cause(""), reproducer)
        entry = corpus.named(cause.entry) if cause and cause.entry else None
        return cls(
            source=done.source,
            kind=divergence.kind,
            blame=divergence.blame.layer,
            target=done.target.release,
            signature=cause.signature if cause else None,
            standalone=reproducer is not None,
            complete=done.complete,
            cautions=cautions(done.source),
            calls=done.calls,
            report=report,
            known=entry.path.name if entry else None,
            upstream=entry.header.upstream if entry else None,
            evidence=cause.evidence if cause else None,
            introduced=done.introduced,
            resembles=cause.resembles if cause else None,
            differs=cause.differs if cause else None,
            failures=reproducer.failures if reproducer else None,
        )


def check(
    source: str | bytes,
    *,
    target: str | os.PathLike[str] | None = None,
    engines: Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    stress: bool = False,
    baseline: str | os.PathLike[str] | None = None,
) -> Result:
    """Run a script's source on a target's engines, with your rights, and compare them.

    The arguments mean what the flags of `fuzzvm check` do. The result has `verdict`, `kind`,
    `blame` and `reason`. Raises `InputError` for bad source or an unusable target.
    """
    choices = _choices(target, engines, env, timeout, stress, baseline)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        Checker(choices) as checker,
    ):
        return checker.check(Input.of_source(source, Path(folder)))[1]


def minimize(
    source: str | bytes,
    *,
    target: str | os.PathLike[str] | None = None,
    engines: Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    stress: bool = False,
    baseline: str | os.PathLike[str] | None = None,
    time: float | None = None,
    unconfined: bool = False,
) -> Minimized:
    """Reduce a script's source to a standalone reproducer of its divergence.

    The arguments mean what the flags of `fuzzvm minimize` do. Raises `InputError` if the script
    does not dependably diverge, or needs more than a scratch folder.
    """
    _require_seconds("time", time)
    choices = _choices(target, engines, env, timeout, stress, baseline)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        given = Input.of_source(source, Path(folder))
        return Minimized.of(given, minimize_script(given, choices, time, confined=not unconfined))


def _choices(
    target: str | os.PathLike[str] | None,
    engines: Sequence[str] | None,
    env: Mapping[str, str] | None,
    timeout: float | None,
    stress: bool,
    baseline: str | os.PathLike[str] | None,
) -> Choices:
    _require_seconds("timeout", timeout)
    if engines is not None:
        engines = canonical_names(engines.split(",") if isinstance(engines, str) else engines)
    spec, base = (None if each is None else os.fspath(each) for each in (target, baseline))
    return Choices(spec, engines, tuple((env or {}).items()), timeout, stress=stress, baseline=base)


def _require_seconds(name: str, value: float | None) -> None:
    if value is not None and not 0 < value < 1e6:
        raise InputError(f"the {name} must be a positive number of seconds, not {value}")
