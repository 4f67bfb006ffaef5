"""A suspect becomes a finding only if it repeats alone and its standalone reproducer works."""

import re
import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from fuzzvm import deopts
from fuzzvm.oracle import Blame, Verdict, judge
from fuzzvm.protocol import Limits, Program
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import COLD, EAGER_JIT, JIT, NATIVE, WARM
from fuzzvm.targets.proofs import SEARCH_WARMUP, STOCK_WARMUP
from fuzzvm.triage.minimization import Minimization, calibrated, with_sites
from fuzzvm.triage.records import Cause, Divergence, Finding, Rejection, Repeat, Reproducer, Suspect
from fuzzvm.triage.reduction import Parser
from fuzzvm.triage.reproducer import make_reproducer
from fuzzvm.triage.signature import signature
from fuzzvm.triage.stage import Stage

_REDUCTION_SECONDS = 30.0
_NOT_STANDALONE = "it does not show in a standalone script"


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
    if deopts.is_deopt(suspect.signature):
        return _confirm_deopt(runner, suspect, limits)
    if suspect.blame is Blame.JIT:
        # Only the JIT's thresholds were lowered for the search, so only it needs longer loops.
        program = Program(suspect.source, STOCK_WARMUP)
        engines = [name for name in runner.abilities.names if name in NATIVE]
    else:
        program = Program(suspect.source, SEARCH_WARMUP)
        engines = [name for name in engines if name != JIT]
        if len(engines) < 2:
            engines = runner.abilities.choose([COLD, WARM, *engines])

    result = judge(runner, program, engines, limits, type_cache=suspect.blame is not Blame.JIT)
    if result.verdict is Verdict.AGREE:
        return Rejection(suspect, "it does not repeat alone at stock thresholds")
    if result.verdict is Verdict.INCONCLUSIVE:
        return Rejection(suspect, result.reason or "")

    divergence, stage = Divergence.of_result(result), Stage(runner, limits)
    with Parser(runner.target) as parser:
        if minimize and (reduced := _minimize(parser, stage, suspect, divergence, settled)):
            return reduced
        source = f"WARMUP = {program.warmup}\n{program.source}"
        reproducer = make_reproducer(stage, parser, divergence, source)
    if reproducer is None:
        return Rejection(suspect, _NOT_STANDALONE)
    cause = Cause(signature(divergence.blame, divergence.difference, suspect.tags))
    return Finding(suspect, divergence, cause, reproducer, minimized=False)


def _minimize(
    parser: Parser, stage: Stage, suspect: Suspect, divergence: Divergence, settled: Collection[str]
) -> Finding | Repeat | None:
    """Reduce with the short loops of the search, then move to stock thresholds for the rest."""
    deadline = time.monotonic() + _REDUCTION_SECONDS
    jit = divergence.blame is Blame.JIT
    eager = replace(stage, eager=jit and EAGER_JIT in stage.runner.abilities.engines)
    drafts, cause = [suspect.source], None
    if predicate := calibrated([eager], divergence, suspect.source):
        quick = Minimization(parser, predicate, suspect.source)
        quick.reduce(deadline, polish=False)
        drafts, cause = quick.retreats, quick.cause() if quick.complete else None
        if cause and cause.signature in settled:
            return Repeat(suspect, cause.signature)

    for draft in drafts:
        source = re.sub(r"\bWARMUP\b", str(STOCK_WARMUP if jit else SEARCH_WARMUP), draft)
        if predicate := calibrated([stage], divergence, source):
            final = Minimization(parser, predicate, source)
            final.reduce(deadline + _REDUCTION_SECONDS, shrink=not cause or draft is not drafts[0])
            cause = final.cause()
            if reproducer := final.reproducer():
                reproducer = with_sites(stage, divergence.blame, cause, reproducer)
                return Finding(suspect, divergence, cause, reproducer, minimized=True)
            break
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
