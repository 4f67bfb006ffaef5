"""Minimizes a user's script: works out how it diverges, and where its candidates can run."""

import math
import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzvm.causes import Cause, Divergence, Reproducer
from fuzzvm.compare import Blame, Kind, Result, Verdict, first_difference, same
from fuzzvm.compare.cautions import cautions
from fuzzvm.compare.checker import Checker, Choices, as_script, require_seconds
from fuzzvm.compare.deopts import Confirmed, SignalKind
from fuzzvm.compare.layouts import rare_crash
from fuzzvm.compare.scripts import check_script
from fuzzvm.errors import InputError
from fuzzvm.inputs import header
from fuzzvm.inputs.source import decode
from fuzzvm.reduce.minimization import Minimization, calibrated, with_sites
from fuzzvm.reduce.passes import Parser
from fuzzvm.reduce.reproducer import with_header
from fuzzvm.reduce.siblings import with_siblings
from fuzzvm.reduce.stage import Stage
from fuzzvm.report import issue
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import COLD, INTERRUPTED, NATIVE, UNCACHED
from fuzzvm.worker.protocol import Limits, Script

_FIRST_SECONDS = 1.0  # most scripts need no more, and a hang then costs no more


class InconclusiveError(InputError):
    """There is a difference, but none that can be held on to."""


@dataclass(frozen=True)
class Minimized:
    source: str
    kind: Kind
    blame: Blame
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


class Listener:
    """Hears how a minimization goes."""

    def diagnosed(self, release: str, divergence: Divergence) -> None:
        pass

    def progressed(self, minimization: Minimization) -> None:
        pass


def minimize_script(
    path: Path,
    source: bytes,
    choices: Choices,
    seconds: float | None = None,
    listener: Listener | None = None,
) -> Minimized:
    """Ctrl-C during the reduction ends it early, as `seconds` does."""
    deadline = time.monotonic() + (seconds or math.inf)
    listener, text = listener or Listener(), decode(source)
    found = header.parse(text, str(path))
    with (
        Checker(replace(choices, engines=NATIVE)) as native,
        Checker(choices) as chosen,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
    ):
        runner, limits, divergence = diagnose(path, source, choices, native, chosen)
        listener.diagnosed(runner.target.release, divergence)
        limits = limits if divergence.kind is Kind.HANG else choices.limits_for(found)
        away, at_home = stages_for(runner, limits, path, Path(scratch))
        with Parser(runner.target) as parser:
            starts = [(each, away) for each in with_siblings(parser, text, path.resolve().parent)]
            for start, stages in [*starts, (text, [*away, *at_home])]:
                if predicate := calibrated(stages, divergence, start):
                    break
            else:
                raise InconclusiveError(
                    f"{path} diverges, but not dependably enough to be minimized"
                )
            stage = predicate.original_stage
            minimization = Minimization(parser, predicate, start, listener.progressed)
            cause, reproducer = _conclude(minimization, stage, divergence, deadline)
    best = reproducer.text if reproducer else with_header(stage, divergence, minimization.source)
    report = None
    if reproducer:
        report = issue.as_markdown(runner.target, divergence, cause or Cause(""), reproducer)
    return Minimized(
        source=best,
        kind=divergence.kind,
        blame=divergence.blame,
        target=runner.target.release,
        signature=cause.signature if cause else None,
        standalone=reproducer is not None,
        complete=minimization.complete,
        cautions=cautions(minimization.source),
        calls=minimization.calls,
        report=report,
    )


def _conclude(
    minimization: Minimization, stage: Stage, divergence: Divergence, deadline: float
) -> tuple[Cause | None, Reproducer | None]:
    """One Ctrl-C skips to the proof of what there is, and another skips that too."""
    cause = reproducer = None
    try:
        try:
            minimization.reduce(deadline)
            cause = minimization.cause() if minimization.complete else None
        except KeyboardInterrupt:
            pass
        reproducer = minimization.reproducer()
        if cause and reproducer:
            reproducer = with_sites(stage, divergence.blame, cause, reproducer)
    except KeyboardInterrupt:
        pass
    return cause, reproducer


def diagnose(
    path: Path, source: bytes, choices: Choices, native: Checker, chosen: Checker
) -> tuple[Runner, Limits, Divergence]:
    """The divergence that `check` would show first. The slow VM runs only if it is needed."""
    found = header.parse(decode(source), str(path))
    limits = choices.limits_for(found)
    engines = [name for name in NATIVE if choices.engines is None or name in choices.engines]
    runner, script = native.runner_for(found), Script(str(path.absolute()), source)
    if len(runner.abilities.choose(engines)) > 1:
        brief = replace(limits, seconds=min(limits.seconds, _FIRST_SECONDS))
        result = check_script(runner, path, source, engines, brief)
        if result.verdict is Verdict.DIVERGE:
            return runner, brief, Divergence.of_result(result)

    runner, result = chosen.runner_for(found), chosen.check(path, source)[1]
    if result.verdict is Verdict.DIVERGE:
        return runner, limits, Divergence.of_result(result)
    if crash := rare_crash(runner, script, limits, result):
        return runner, limits, Divergence.of_result(crash)
    if divergence := _stale_type_cache(runner, script, limits, result):
        return runner, limits, divergence
    if result.verdict is Verdict.INCONCLUSIVE:
        raise InconclusiveError(f"{path} cannot be minimized: {result.reason}")
    report = chosen.compare_deopts(path, source, result)
    if report.signals:
        signal = min(report.signals, key=lambda each: list(SignalKind).index(each.kind))
        return runner, limits, Divergence.of_signal(signal, Confirmed(signal, "").difference)
    raise InputError(_what_was_tried(path, runner, result, report.skipped))


def _stale_type_cache(
    runner: Runner, script: Script, limits: Limits, result: Result
) -> Divergence | None:
    """Give `uncached` the whole timeout, if `check` found it too slow."""
    if result.verdict is not Verdict.AGREE or UNCACHED not in result.left_out:
        return None
    cold, uncached = result.outcomes[COLD], runner.run(UNCACHED, script, limits)
    difference = None if uncached.met_limit else first_difference(uncached, cold)
    if difference is None or not same(cold, runner.run(INTERRUPTED, script, limits)):
        return None
    return Divergence(Blame.RUNTIME, difference, UNCACHED, COLD)


def _what_was_tried(path: Path, runner: Runner, result: Result, deopts_skipped: str | None) -> str:
    parts = [f"{', '.join(result.outcomes)} agree", "other heap layouts bring no crash"]
    parts += [f"{name} left out: {reason}" for name, reason in result.left_out.items()]
    parts.append(f"deopts not compared: {deopts_skipped}" if deopts_skipped else "no deopt signal")
    return (
        f"{path} does not diverge on {runner.target.release}, so there is nothing to minimize "
        f"({'; '.join(parts)}). Another --target may show the bug"
    )


def stages_for(runner: Runner, limits: Limits, path: Path, scratch: Path) -> list[list[Stage]]:
    """Those away from the user's folder and those at home, each from the cheapest.

    A mangled candidate may write where the script never would, so it is kept away from the user's
    folder unless the script needs that. Even then it never takes the input for its own file.
    """
    away = Stage(runner, limits, str(scratch / path.name), setup=_chdir(scratch))
    at_home = Stage(runner, limits, str(path.resolve().with_name(f"candidate-{path.name}")))
    (scratch / path.name).touch()
    return [[stage, replace(stage, fresh=True)] for stage in (away, at_home)]


def _chdir(folder: Path) -> str:
    return f"import os; os.chdir({str(folder)!r})"


def minimize(
    source: str | bytes,
    *,
    target: str | os.PathLike[str] | None = None,
    engines: Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    time: float | None = None,
) -> Minimized:
    """Reduce a script's source to a standalone reproducer of its divergence.

    The arguments mean what the flags of `fuzzvm minimize` do. Variants of the script run hundreds
    of times, with your rights. Raises `InputError` if it does not dependably diverge.
    """
    require_seconds("time", time)
    choices = Choices.of_arguments(target, engines, env, timeout)
    with as_script(source) as (path, content):
        return minimize_script(path, content, choices, time)
