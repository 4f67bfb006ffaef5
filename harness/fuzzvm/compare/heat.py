"""Measures how much of a script got optimized. Agreement on an idle script proves nothing."""

from dataclasses import replace

from fuzzvm.compare.comparison import Comparison
from fuzzvm.compare.noise import Noise
from fuzzvm.compare.sides import Side
from fuzzvm.compare.verdict import Heat, Result, Verdict
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, WARM
from fuzzvm.worker.protocol import Ending, Limits, Script

_IDLE_TESTS = "nothing calls its tests"


def weighed(runner: Runner, script: Script, limits: Limits, result: Result) -> Result:
    """Return `result` with its heat. An agreement becomes inconclusive if nothing was compared."""
    engine = JIT if JIT in result.outcomes else WARM
    outcome = result.outcomes.get(engine)
    if outcome is None or outcome.ending is not Ending.FINISHED:
        return result
    side = Side(runner, engine)
    for _, sites, executors in side.under(("heat",)).run(script, limits).notes[:1]:
        result = replace(result, heat=Heat(sites, executors if engine == JIT else None))
    if result.verdict is not Verdict.AGREE:
        return result
    comparison = Comparison(side.on(WARM), side, limits)
    reason = _why_idle(comparison, script, result) or _why_only_the_time(comparison, script, result)
    if not reason:
        return result
    is_idle = reason.startswith(_IDLE_TESTS)
    return replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason, has_idle_tests=is_idle)


def _why_idle(comparison: Comparison, script: Script, result: Result) -> str | None:
    hot = result.heat is None or result.heat.specialized_sites or result.heat.executors
    outcome = result.outcomes[comparison.tested.engine]
    if hot and b"test" not in (script.source or b""):  # which spares most scripts a run
        return None
    traced = comparison.run(comparison.reference.under(("calls",)), script)
    for _, called, idle, reached_the_end in traced.notes[:1]:
        # pytest and unittest both take a function for a test by the start of its name.
        tests = [name for name in idle if name.startswith("test")]
        if (outcome.exception or "").startswith("ModuleNotFoundError(\"No module named 'pytest'"):
            return f"{_IDLE_TESTS}, and the target has no pytest"
        if tests and not any(name.startswith("test") for name in called):
            return f"{_IDLE_TESTS}, such as {tests[0]}: have the script run them"
        if outcome.status and not hot and (idle or not reached_the_end):
            said = (
                outcome.exception
                or (outcome.stderr or outcome.stdout).decode(errors="replace").strip()
            )
            first = said.partition("\n")[0][:100]
            return (
                f"it fails on every engine before anything gets hot ({first or outcome.status}). "
                "Any arguments for it go after `--`"
            )
        if idle and not hot and not called:
            return f"nothing got hot, and nothing calls its functions, such as {idle[0]}"
    return None


def _why_only_the_time(comparison: Comparison, script: Script, result: Result) -> str | None:
    """Return a reason if all output depends on the clock, so that engines agreed by chance."""
    outcome = result.outcomes[comparison.tested.engine]
    if not (outcome.stdout or outcome.stderr) or result.noise:
        return None
    noise = Noise(outcome)
    later = comparison.run(comparison.tested.under(("clock", True)), script)
    if later.ending is Ending.FINISHED and later.status == outcome.status:
        noise.learn(later)
    return comparison.too_noisy(noise, outcome)
