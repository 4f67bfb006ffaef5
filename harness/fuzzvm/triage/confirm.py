"""A suspect becomes a finding only if it repeats alone and its standalone reproducer works."""

from collections.abc import Sequence

from fuzzvm.oracle import Blame, Verdict, judge
from fuzzvm.protocol import Limits, Program
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import COLD, JIT, NATIVE, WARM
from fuzzvm.targets.proofs import SEARCH_WARMUP, STOCK_WARMUP
from fuzzvm.triage.records import Finding, Rejection, Suspect
from fuzzvm.triage.reproducer import make_reproducer
from fuzzvm.triage.signature import signature


def confirm(
    runner: Runner, suspect: Suspect, engines: Sequence[str], limits: Limits
) -> Finding | Rejection:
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
    assert result.blame and result.difference and result.reference and result.suspect

    reproducer = make_reproducer(runner, program, result, limits)
    if reproducer is None:
        return Rejection(suspect, "it does not show in a standalone script")
    return Finding(
        suspect,
        result.blame,
        signature(result.blame, result.difference, suspect.tags),
        result.difference,
        result.reference,
        result.suspect,
        reproducer,
    )
