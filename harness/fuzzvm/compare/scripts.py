"""Gives the verdict on a user's script."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fuzzvm.compare.cautions import cautions
from fuzzvm.compare.judge import judge
from fuzzvm.compare.outcomes import first_difference
from fuzzvm.compare.verdict import Result, Verdict
from fuzzvm.inputs.source import decode, require_syntax
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Limits, Script

_CLOCK = re.compile(rb"\b(?:import|from)\b.*\b(?:time|datetime|logging)\b")


def check_script(
    runner: Runner,
    path: Path,
    source: bytes,
    engines: Sequence[str] | None,
    limits: Limits,
    *,
    type_cache: bool = True,
) -> Result:
    """Judge `source` as the content of `path`, on the wanted engines (by default, on all)."""
    require_syntax(runner.target, str(path), source)
    chosen = runner.abilities.to_compare(engines)
    script = Script(str(path.absolute()), source)
    result = judge(runner, script, chosen, limits, type_cache=type_cache)
    if result.verdict is Verdict.AGREE and _CLOCK.search(source):
        result = _a_second_later(runner, script, limits, result)
    return replace(
        result,
        left_out={**runner.abilities.left_out(engines), **result.left_out},
        cautions=cautions(decode(source)) if result.verdict is not Verdict.AGREE else (),
    )


def _a_second_later(runner: Runner, script: Script, limits: Limits, result: Result) -> Result:
    """Engines that print the time agree if they all run within one second."""
    engine, first = next(iter(result.outcomes.items()))
    if not (first.stdout or first.stderr):
        return result
    time.sleep(1)
    drift = first_difference(first, runner.run(engine, script, limits))
    if drift is None:
        return result
    reason = f"it is not deterministic: two runs on {engine} differ in {drift.place}"
    return replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason)
