"""A suspect becomes a finding only if it repeats alone and its standalone reproducer works."""

import re
import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from fuzzvm.causes.signature import signature
from fuzzvm.compare import Blame, Verdict, deopts, first_difference, judge, suspicion
from fuzzvm.reduce.minimization import Minimization, Step, calibrated, with_sites
from fuzzvm.reduce.passes import Parser
from fuzzvm.reduce.records import Cause, Divergence, Finding, Rejection, Repeat, Reproducer, Suspect
from fuzzvm.reduce.reproducer import make_reproducer
from fuzzvm.reduce.stage import Stage
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import COLD, EAGER_JIT, JIT, NATIVE, WARM
from fuzzvm.targets.proofs import SEARCH_WARMUP, STOCK_WARMUP
from fuzzvm.worker.protocol import Limits, Program

_REDUCTION_SECONDS = 20.0


def confirm(
    runner: Runner,
    suspect: Suspect,
    engines: Sequence[str],
    limits: Limits,
    *,
    minimize: bool = True,
    settled: Collection[str] = (),
) -> Finding | Repeat | Rejection:
    """`settled` holds the signatures for which no more reproducers are wanted."""
    limits = replace(limits, confined=True)  # a reproducer runs as a script
    if deopts.is_deopt(suspect.signature):
        return _confirm_deopt(runner, suspect, limits)
    stage = Stage(runner, limits)
    with Parser(runner.target) as parser:
        # Long loops and `uncached` are slow, so the full trial can wait until the program is short.
        eager = replace(stage, eager=EAGER_JIT in runner.abilities.engines, provisional=True)
        hint = _first_sight(eager, suspect) if minimize else None
        if hint and (done := _minimize(parser, eager, suspect, hint, engines, settled)):
            return done

        warmup = warmup_to_confirm(suspect.blame)
        divergence = _judge(stage, Program(suspect.source, warmup), suspect.blame, engines)
        if isinstance(divergence, str):
            return Rejection(suspect, divergence)
        retry = minimize and not (hint and hint.blame is divergence.blame)
        if retry and (done := _minimize(parser, stage, suspect, divergence, engines, settled)):
            return done
        source = f"WARMUP = {warmup}\n{suspect.source}"
        reproducer = make_reproducer(stage, parser, divergence, source)
    if reproducer is None:
        return Rejection(suspect, "it does not show in a standalone script")
    cause = Cause(signature(divergence.blame, divergence.difference, suspect.tags))
    return Finding(suspect, divergence, cause, reproducer, minimized=False)


def warmup_to_confirm(blame: str) -> int:
    """Only the JIT's thresholds were lowered for the search, so only it needs longer loops."""
    return STOCK_WARMUP if blame == Blame.JIT else SEARCH_WARMUP


def _first_sight(stage: Stage, suspect: Suspect) -> Divergence | None:
    """How the native engines differ in one run each, if that bears the suspicion out."""
    names = stage.runner.abilities.choose(NATIVE if suspect.blame is Blame.JIT else [COLD, WARM])
    outcomes = {name: stage.run(name, suspect.source) for name in names}
    blame, reference, engine = suspicion(outcomes) or (None, COLD, COLD)
    difference = first_difference(outcomes[reference], outcomes[engine]) if blame else None
    if blame is not suspect.blame or blame is None or difference is None:
        return None
    return Divergence(blame, difference, reference, engine)


def _judge(
    stage: Stage, program: Program, blame: Blame, engines: Sequence[str]
) -> Divergence | str:
    """How the program diverges alone at stock thresholds, or why it cannot be said to."""
    abilities = stage.runner.abilities
    engines = [name for name in engines if name != JIT]
    if blame is Blame.JIT:
        engines = abilities.choose(NATIVE)
    elif len(engines) < 2:
        engines = abilities.choose([COLD, WARM, *engines])
    result = judge(stage.runner, program, engines, stage.limits, type_cache=blame is not Blame.JIT)
    if result.verdict is Verdict.DIVERGE:
        return Divergence.of_result(result)
    return result.reason or "it does not repeat alone at stock thresholds"


def _minimize(
    parser: Parser,
    stage: Stage,
    suspect: Suspect,
    divergence: Divergence,
    engines: Sequence[str],
    settled: Collection[str],
) -> Finding | Repeat | None:
    """Reduce with the short loops of the search, and only as far as it takes to know the cause."""
    deadline = time.monotonic() + _REDUCTION_SECONDS
    drafts, steps = [suspect.source], list(Step)
    if predicate := calibrated([stage], divergence, suspect.source):
        quick = Minimization(parser, predicate, suspect.source)
        for step in (Step.PRUNE, Step.SHRINK):
            quick.reduce(deadline, [step])
            if settled and (name := quick.cause().signature) in settled:
                return Repeat(suspect, name)
        drafts = quick.retreats

    stock, blame = replace(stage, eager=False, provisional=False), divergence.blame
    for draft in drafts:
        source = re.sub(r"\bWARMUP\b", str(warmup_to_confirm(blame)), draft)
        judged = _judge(stock, Program(source, 0), blame, engines)
        if isinstance(judged, str) or judged.blame is not blame:
            continue
        if predicate := calibrated([stock], judged, source):
            final = Minimization(parser, predicate, source)
            shrunk = draft is drafts[0] and len(drafts) > 1
            final.reduce(deadline + _REDUCTION_SECONDS, [Step.POLISH] if shrunk else steps)
            if reproducer := final.reproducer():
                cause = final.cause()
                reproducer = with_sites(stock, blame, cause, reproducer)
                return Finding(suspect, judged, cause, reproducer, minimized=True)
    return None


def _confirm_deopt(runner: Runner, suspect: Suspect, limits: Limits) -> Finding | Rejection:
    """The signal names the cause already, and each candidate would take a run on the VM."""
    program = Program(suspect.source, SEARCH_WARMUP)
    found = deopts.confirm(runner, program, suspect.signature, limits)
    if isinstance(found, str):
        return Rejection(suspect, found)
    difference, sites = found.difference, (found.signal.site,)
    reproducer = Reproducer(found.reproducer, difference.expected, difference.actual, sites)
    divergence = Divergence.of_signal(found.signal, difference)
    return Finding(suspect, divergence, Cause(suspect.signature), reproducer, minimized=False)
