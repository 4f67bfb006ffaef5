"""A memory error may show under one heap layout in several, which a single run can miss."""

from collections.abc import Iterable
from dataclasses import replace

from fuzzvm.compare.outcomes import first_difference
from fuzzvm.compare.verdict import Blame, Result, Verdict
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import COLD, JIT, WARM
from fuzzvm.worker.protocol import Ending, Limits, Program, Script

_LAYOUTS = 16
_BLAMES = {WARM: Blame.SPECIALIZER, JIT: Blame.JIT}


def rare_crash(
    runner: Runner,
    subject: Program | Script,
    limits: Limits,
    result: Result,
    engines: Iterable[str] = _BLAMES,
) -> Result | None:
    """`result` amended by the first crash that other layouts bring, within one timeout each."""
    cold = result.outcomes.get(COLD)
    if cold is None or cold.ending is not Ending.FINISHED:
        return None
    for engine in [name for name in engines if name in result.outcomes]:
        for salt in range(1, _LAYOUTS + 1):
            outcome = runner.run(engine, subject, limits, salt)
            if outcome.ending is Ending.CRASH:
                return replace(
                    result,
                    verdict=Verdict.DIVERGE,
                    outcomes={**result.outcomes, engine: outcome},
                    blame=_BLAMES[engine],
                    difference=first_difference(cold, outcome),
                    reference=COLD,
                    suspect=engine,
                    reason=None,
                )
            if salt * outcome.cpu_seconds > limits.seconds:
                break
    return None
