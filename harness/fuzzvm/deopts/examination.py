"""Follows one subject's sites on `warm` and `vm-quick`, and keeps the signals that repeat."""

from dataclasses import replace

from fuzzvm.compare import Result, Verdict
from fuzzvm.compare.checker import Checker
from fuzzvm.deopts.baseline import dated, regressions
from fuzzvm.deopts.comparison import compare, sites_of
from fuzzvm.deopts.kinds import Detector, SignalKind, current_signature, detector_of, kind_of
from fuzzvm.deopts.left_out import signals_left_out, why_sites_are_unread
from fuzzvm.deopts.records import Signal
from fuzzvm.deopts.report import AnySignal, Report
from fuzzvm.deopts.steady import seems_slow, steady_signals
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, QUICK, WARM
from fuzzvm.worker.protocol import Limits, Outcome, Program, Sampling, Script

_HEAP_SEEDS = 1, 2, 3


def follow(
    runner: Runner, subject: Program | Script, limits: Limits, heap_seed: int = 0
) -> Outcome | str:
    """Return a run on `warm` with dense sampling, or the reason why its sites cannot be read."""
    if reason := why_sites_are_unread(runner):
        return reason
    return runner.run(WARM, subject, limits, heap_seed, Sampling.DENSE)


def examine(runner: Runner, subject: Program | Script, limits: Limits) -> Report:
    """Return every site that ran, with CPython's exact misses, and the signals."""
    warm = follow(runner, subject, limits)
    if isinstance(warm, str):
        return Report(skipped=warm)
    if QUICK not in runner.abilities.engines or warm.profile is None:
        reason = runner.abilities.missing.get(QUICK) or compare(warm, warm).skipped
        return Report(sites=sites_of(warm), skipped=reason or f"{QUICK} was not chosen")

    def run(engine: str, heap_seed: int = 0) -> Outcome:
        return runner.run(engine, subject, limits, heap_seed, sampling=Sampling.DENSE)

    report = compare(warm, run(QUICK), every_site=True)
    doubtful = {_gist(each) for each in report.signals if each.kind is SignalKind.MISPREDICTED}
    # Addresses, chance and the collector's timing move counters too, but not the same way twice.
    for heap_seed in _HEAP_SEEDS:
        if doubtful:
            doubtful &= set(
                map(_gist, compare(run(WARM, heap_seed), run(QUICK, heap_seed)).signals)
            )
    signals = tuple(
        signal
        for signal in report.signals
        if signal.kind is not SignalKind.MISPREDICTED or _gist(signal) in doubtful
    )
    mismatches = len({signal.site.place for signal in signals})
    signals = (*dated(runner, subject, limits, signals),)
    return replace(report, signals=signals, totals=replace(report.totals, mismatches=mismatches))


def with_jit_signals(
    report: Report, runner: Runner, script: Script, limits: Limits, *, timed: bool = True
) -> Report:
    found = steady_signals(runner, script, limits, timed=timed)
    if isinstance(found, str):
        return replace(report, jit_failed=found)
    return replace(report, jit_signals=found)


def after_check(checker: Checker, given: Input, result: Result) -> Report:
    """Follow the sites of a script on which `checker` has given `result`."""
    runner, limits = checker.runner_for(given), checker.choices.limits_for(given.header)
    left_out = signals_left_out(runner, runner.abilities.choose(checker.choices.engines))
    return replace(_after(runner, given.script, limits, result), left_out=left_out)


def _after(runner: Runner, script: Script, limits: Limits, result: Result) -> Report:
    if WARM not in result.outcomes:
        return Report(skipped=f"{WARM} is left out")
    if result.verdict is Verdict.INCONCLUSIVE or result.outcomes[WARM].met_limit:
        return Report(skipped="the script has no dependable result")
    if result.has_crash:
        return Report(skipped="the script crashes")
    report = Report(skipped=f"{QUICK} is left out")
    if QUICK in result.outcomes:
        report = examine(runner, script, limits)
    if JIT in result.outcomes and not result.outcomes[JIT].met_limit:
        timed = seems_slow(result.outcomes[WARM], result.outcomes[JIT])
        report = with_jit_signals(report, runner, script, limits, timed=timed)
    return replace(report, signals=regressions(runner, script, limits) + report.signals)


def find_signal(
    runner: Runner,
    subject: Program | Script,
    limits: Limits,
    signature: str,
    jit: str = JIT,
    *,
    assumes_steady: bool = False,
) -> AnySignal | None:
    """Return the subject's signal with this signature, if it has one.

    `jit`, an engine's name, and `assumes_steady` are passed to `steady_signals`.
    """
    signals: tuple[AnySignal, ...]
    signature, detector = current_signature(signature), detector_of(signature)
    if detector is Detector.JIT:
        timed = kind_of(signature) is SignalKind.SLOW
        found = steady_signals(
            runner, subject, limits, engine=jit, timed=timed, assumes_steady=assumes_steady
        )
        signals = () if isinstance(found, str) else found
    elif detector is Detector.BASELINE:
        signals = regressions(runner, subject, limits)
    else:
        signals = examine(runner, subject, limits).signals
    return next((each for each in signals if each.signature == signature), None)


def _gist(signal: Signal) -> object:
    site = signal.site
    return site.place, site.cpython.timeline, site.vm and site.vm.timeline
