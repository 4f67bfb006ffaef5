"""Works out how a user's script diverges, and in which folder it can run confined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fuzzvm import deopts
from fuzzvm.compare import (
    Comparison,
    Divergence,
    Result,
    Side,
    Verdict,
    first_difference,
    judge,
    suspicion,
)
from fuzzvm.compare.checker import Checker
from fuzzvm.compare.heat import weighed
from fuzzvm.compare.judge import rare_crash
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import dropped_env
from fuzzvm.inputs.script import Input
from fuzzvm.reduce.outside_access import outside_access
from fuzzvm.reduce.same_difference import hang_seconds
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, NATIVE, QUICK, WARM
from fuzzvm.worker.protocol import Ending, Limits, Script

_FIRST_SECONDS = 1.0  # most scripts need no more, and a hang then costs no more
_SLOW_SECONDS = 0.25  # beyond which a verdict's dozen runs would keep the reduction waiting


class InconclusiveError(InputError):
    """There is a difference, but none that can be held on to."""


@dataclass(frozen=True)
class Diagnosis:
    runner: Runner
    divergence: Divergence
    limits: Limits
    """The limits under which the divergence was seen."""
    wants: str | None
    """What the script was refused, and diverges without."""
    is_tentative: bool = False
    """Whether it rests on one run of each engine."""


def diagnose(
    given: Input, native: Checker, chosen: Checker, *, confined: bool, tentative: bool = False
) -> Diagnosis:
    """Find the divergence that `check` would show first. The slow VM runs only if it is needed.

    With `tentative`, a difference that is slow to show is not repeated.
    """
    runner = native.runner_for(given)
    limits = replace(chosen.choices.limits_for(given.header), confined=confined)
    brief = replace(limits, seconds=min(limits.seconds, _FIRST_SECONDS))
    wanted = chosen.choices.engines
    engines = runner.abilities.choose(name for name in NATIVE if wanted is None or name in wanted)

    lowest = Side(runner, runner.abilities.names[0])
    probe = Comparison(lowest, lowest, brief)
    script = given.script
    if wants := outside_access(probe, script, may_use_scratch=True) if confined else None:
        script = away_from_home(runner, given)  # where it may at least write beside itself
        wants = outside_access(probe, script, may_use_scratch=True) or wants

    tentative = tentative and runner.abilities.baseline is None
    if tentative and len(engines) > 1 and (seen := _at_a_glance(runner, script, engines, limits)):
        return replace(seen, wants=wants)
    if len(engines) > 1 and (
        divergence := judge(runner, script, engines, brief, final=False).divergence
    ):
        return Diagnosis(runner, divergence, brief, wants)
    if wants and outside_access(probe, script, may_use_scratch=True):
        raise needs_more(given, wants)

    runner = chosen.runner_for(given)
    script = away_from_home(runner, given) if wants else script
    engines = runner.abilities.to_compare(wanted)
    result = judge(runner, script, engines, limits, type_cache=limits.seconds)
    if not result.divergence:
        result = rare_crash(runner, script, limits, result, [WARM, JIT]) or result
    if result.divergence:
        return Diagnosis(runner, result.divergence, limits, wants)
    if wants:
        raise needs_more(given, wants)
    result = weighed(runner, script, limits, result)
    if result.verdict is Verdict.INCONCLUSIVE:
        raise InconclusiveError(f"{given.name} cannot be minimized: {result.reason}")
    report = deopts.Report(skipped=f"{QUICK} is left out")
    if {WARM, QUICK} <= result.outcomes.keys():
        report = deopts.examine(runner, script, limits)
    if JIT in result.outcomes:
        report = deopts.with_jit_signals(report, runner, script, limits)
    if signals := (*deopts.regressions(runner, script, limits), *report.all_signals):
        signal = min(signals, key=lambda each: list(deopts.SignalKind).index(each.kind))
        return Diagnosis(runner, signal.divergence, limits, None)
    raise InputError(_what_was_tried(given, runner, result, report.skipped, confined))


def _at_a_glance(
    runner: Runner, script: Script, engines: Sequence[str], limits: Limits
) -> Diagnosis | None:
    """Return the lowest difference in one run of each engine, if the script is a slow one."""
    reference = Side(runner, engines[0])
    expected = reference.run(script, limits)
    if expected.ending is not Ending.FINISHED or expected.cpu_seconds < _SLOW_SECONDS:
        return None
    outcomes = {reference.engine: expected}
    patience = replace(limits, seconds=hang_seconds(expected))
    for engine in engines[1:]:
        outcomes[engine] = actual = reference.on(engine).run(script, patience)
        if (difference := first_difference(expected, actual)) and (found := suspicion(outcomes)):
            blame, lower, higher = found
            divergence = Divergence(blame, difference, lower, higher)
            return Diagnosis(runner, divergence, patience, None, is_tentative=True)
    return None


def away_from_home(runner: Runner, given: Input) -> Script:
    return replace(runner.alone(given.path.name, given.source), args=given.args)


def needs_more(given: Input, wants: str) -> InputError:
    return InputError(
        f"{given.name} needs more than a scratch folder: it wants {wants}. With --unconfined, "
        "mangled variants of it run with your rights, and may destroy whatever it touches"
    )


def _what_was_tried(
    given: Input, runner: Runner, result: Result, deopts_skipped: str | None, confined: bool
) -> str:
    parts = [f"{', '.join(result.outcomes)} agree", "other heap layouts bring no crash"]
    left_out = {**runner.abilities.left_out(None), **result.left_out}
    parts += [f"{name} left out: {reason}" for name, reason in left_out.items()]
    parts.append(f"deopts not compared: {deopts_skipped}" if deopts_skipped else "no deopt signal")
    parts += [f"{name} was dropped, and takes --env" for name in dropped_env(runner.target)]
    return (
        f"{given.name} does not diverge on {runner.target.release}, so there is nothing to "
        f"minimize ({'; '.join(parts)}). Another --target may show the bug, or --stress"
        + ", or --unconfined"
        * confined
    )
