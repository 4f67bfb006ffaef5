"""Works out how a user's script diverges, and in which folder it can run confined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fuzzvm import deopts
from fuzzvm.compare import (
    Blame,
    Comparison,
    Divergence,
    Kind,
    Result,
    Side,
    Verdict,
    chance,
    first_difference,
    suspicion,
)
from fuzzvm.compare.checker import Checker
from fuzzvm.compare.fingerprints import Fingerprint, located
from fuzzvm.compare.heat import weighed
from fuzzvm.compare.outcomes import difference_at
from fuzzvm.compare.scripts import USUAL, UTMOST, ScriptJudge
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import dropped_env
from fuzzvm.inputs.script import Input
from fuzzvm.reduce.outside_access import outside_access
from fuzzvm.reduce.same_hang import hang_seconds
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, NATIVE, QUICK, STOCK, WARM
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Script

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
    script: Script
    """The script as it ran, with whatever had to be pinned."""
    wants: str | None = None
    """What the script was refused, and diverges without."""
    is_tentative: bool = False
    """Whether it rests on one run of each engine."""
    has_later_crash: bool = False
    """Whether lower tiers get past the crash and come to another. Its blame is then still open."""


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

    if len(engines) > 1:
        first, patience = _first_runs(runner, script, engines, limits)
        seen = _at_a_glance(first) if tentative and runner.abilities.baseline is None else None
        # A script that draws on chance may yet crash on another course.
        if seen and (
            seen.kind is Kind.HANG or not chance.sources_of_chance(lowest, script, limits)
        ):
            return Diagnosis(runner, seen, patience, script, wants, is_tentative=True)
        judge = ScriptJudge(runner, engines, patience, USUAL.unless_told(given.header), final=False)
        if found := _from_verdict(runner, script, patience, judge.verdict(script, first)):
            return replace(found, wants=wants)
    if wants and outside_access(probe, script, may_use_scratch=True):
        raise needs_more(given, wants)

    runner = chosen.runner_for(given)
    script = away_from_home(runner, given) if wants else script
    engines = runner.abilities.to_compare(wanted)
    effort = UTMOST.unless_told(given.header)
    judge = ScriptJudge(runner, engines, limits, effort, limits.seconds, hurries_vm=False)
    result = judge.verdict(script)
    if found := _from_verdict(runner, script, limits, result):
        return replace(found, wants=wants)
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
        return Diagnosis(runner, signal.divergence, limits, script)
    raise InputError(_what_was_tried(given, runner, result, report.skipped, confined))


def _first_runs(
    runner: Runner, script: Script, engines: Sequence[str], limits: Limits
) -> tuple[dict[str, Outcome], Limits]:
    """Return one run of each engine, and limits that are in proportion to the first one's time."""
    lowest = runner.run(engines[0], script, limits)
    seconds = 0 if lowest.met_limit else hang_seconds(lowest)
    patience = replace(limits, seconds=max(seconds, min(limits.seconds, _FIRST_SECONDS)))
    others = {name: runner.run(name, script, patience) for name in engines[1:]}
    return {engines[0]: lowest, **others}, patience


def _at_a_glance(first: Mapping[str, Outcome]) -> Divergence | None:
    """Return the lowest difference in one run of each engine, if the script is a slow one."""
    expected = next(iter(first.values()))
    is_slow = expected.ending is Ending.FINISHED and expected.cpu_seconds >= _SLOW_SECONDS
    if not is_slow or _crashed(first) or (found := suspicion(first)) is None:
        return None
    blame, lower, higher = found
    difference = first_difference(first[lower], first[higher])
    return Divergence(blame, difference, lower, higher) if difference else None


def _from_verdict(
    runner: Runner, script: Script, limits: Limits, result: Result
) -> Diagnosis | None:
    """Any crash counts, even one on every tier, in plain Python alone, or that came only once."""
    script = result.search.course if result.search else script
    crashed, divergence = _crashed(result.outcomes), result.divergence
    is_the_patchs = result.introduced and result.kind is not Kind.CRASH  # beside an old crash
    if is_the_patchs or not (crashed or _crashed(result.stock)):
        return Diagnosis(runner, divergence, limits, script) if divergence else None

    # Plain Python has a random hash seed, so the proof must know the one that engines have.
    script = chance.with_setting(Side(runner, STOCK), script, chance.HASH_SEED, "0")
    if not crashed:
        name = _crashed(result.stock)[0]
        script = replace(script, env=script.env + runner.abilities.stock_switches(name))
        return Diagnosis(runner, without_blame(result.stock[name], STOCK), limits, script)
    lowest, highest = crashed[0], crashed[-1]
    unblamed = without_blame(result.outcomes[highest], highest)
    if _crash_apart(runner, script, limits, lowest, highest):
        divergence = replace(unblamed, reference=lowest)
        return Diagnosis(runner, divergence, limits, script, has_later_crash=True)
    if result.crashes_everywhere and WARM in crashed:
        divergence = replace(unblamed, reference=lowest, tested=WARM)
    return Diagnosis(runner, divergence or unblamed, limits, script)


def without_blame(crash: Outcome, engine: str) -> Divergence:
    """Return the divergence of a crash that is reduced on one engine, and compared with none."""
    return Divergence(Blame.NONE, difference_at(("ending", 0), Outcome(), crash), engine, engine)


def _crashed(outcomes: Mapping[str, Outcome]) -> list[str]:
    return [name for name in NATIVE if name in outcomes and outcomes[name].ending is Ending.CRASH]


def _crash_apart(runner: Runner, script: Script, limits: Limits, *engines: str) -> bool:
    """Return whether these engines crash on different lines."""
    if len({*engines}) == 1:
        return False
    runs = (located(Side(runner, name)).run(script, limits) for name in engines)
    places = {Fingerprint.of(each, script).lines for each in runs if each.ending is Ending.CRASH}
    return len(places) > 1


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
    parts = [f"{', '.join(result.outcomes)} agree"]
    if result.search and result.search.runs:
        parts.append(f"{result.search.runs} runs with other seeds and heap layouts bring no crash")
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
