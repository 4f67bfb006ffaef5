"""Finds the lowest tier on which a script's crash comes, however rarely."""

from dataclasses import replace
from functools import partial

from fuzzvm.compare.outcomes import first_difference
from fuzzvm.compare.retries import Retries, first_failure
from fuzzvm.compare.verdict import Blame, Result, Verdict
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import (
    BASELINE,
    COLD,
    INTERRUPTED,
    JIT,
    NATIVE,
    UNCACHED,
    WARM,
    of_baseline,
)
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Script

_SAMPLES, _SAMPLES_IF_UNSTEADY = 3, 24
_CRASHES_TO_CLEAR = 9
"""An engine is cleared by as many runs as would have brought this many crashes on the other."""
_LOWEST_RATE = 1 / 20
_LAYOUTS = {COLD: 4, WARM: 16}
"""Each tier has a heap of its own, so even a steady crash may spare another tier by luck."""
_LAYOUTS_ON_BASELINE = 30
_SECONDS_FOR_LUCK = 1.5  # for those runs, after the first few


def blame_crash(
    runner: Runner,
    script: Script,
    limits: Limits,
    crashes: dict[str, Outcome],
    type_cache: float,
) -> Result:
    """Return the verdict on a script that has crashed on these native engines.

    If no tier is spared, the engines agree. `uncached` gets `type_cache` seconds.
    """
    return _Blaming(runner, script, limits, crashes).decide(type_cache)


class _Blaming:
    def __init__(
        self, runner: Runner, script: Script, limits: Limits, crashes: dict[str, Outcome]
    ) -> None:
        self._runner, self._script, self._limits = runner, script, limits
        self._outcomes = dict(crashes)
        """Each engine's first crash, or else its first run."""
        self._retries = Retries(runner, _LOWEST_RATE)

    def decide(self, type_cache: float) -> Result:
        tiers = self._runner.abilities.choose(NATIVE)
        lowest = next(name for name in tiers if name in self._outcomes)
        if not self._comes_again(lowest):
            return self._result(f"it crashed once on {lowest}, and not again")
        for name in reversed(tiers[: tiers.index(lowest)]):
            if self._crashes(name, _LAYOUTS[name]):
                lowest = name
        if lowest != tiers[0]:
            blame = Blame.JIT if lowest == JIT else Blame.SPECIALIZER
            return self._diverged(blame, tiers[0], lowest)
        if self._runner.abilities.compares_builds and self._is_new(lowest):
            return self._diverged(Blame.RUNTIME, BASELINE, lowest)
        if lowest == COLD and type_cache and self._needs_the_type_cache(type_cache):
            return self._diverged(Blame.RUNTIME, UNCACHED, COLD)
        if spared := [name for name in tiers if not self._crashes(name, _LAYOUTS[WARM])]:
            return self._result(f"it crashes even on {lowest}, and yet not on {spared[0]}")
        return self._result()

    @property
    def _seconds(self) -> float:
        """The CPU time for the repeats of one engine."""
        return max(self._limits.seconds, Limits.seconds) * (
            3 if self._retries.comes_and_goes else 1
        )

    def _comes_again(self, engine: str) -> bool:
        attempt = partial(self._attempt, engine)
        crashes = self._retries.measure(attempt, _SAMPLES, self._seconds)
        if self._retries.comes_and_goes:
            crashes += self._retries.measure(attempt, _SAMPLES_IF_UNSTEADY, self._seconds)
        return bool(crashes) or self._crashes_anew(engine, 0)

    def _crashes(self, engine: str, layouts: int) -> bool:
        has_crashed = engine in self._outcomes and self._outcomes[engine].ending is Ending.CRASH
        return has_crashed or self._crashes_anew(engine, layouts)

    def _crashes_anew(self, engine: str, layouts: int) -> bool:
        """Try enough heap layouts to rule luck out, unless that takes too long."""
        runs, started = self._retries.runs_for(_CRASHES_TO_CLEAR), self._runner.cpu_seconds

        def attempt(heap_seed: int) -> bool | None:
            seconds = self._seconds if heap_seed < max(runs, _SAMPLES) else _SECONDS_FOR_LUCK
            if heap_seed and self._runner.cpu_seconds - started > seconds:
                return False
            if self._attempt(engine, heap_seed):
                return True
            return False if self._outcomes[engine].met_limit else None

        return bool(first_failure(attempt, max(runs, layouts)))

    def _attempt(self, engine: str, heap_seed: int) -> Outcome | None:
        outcome = self._runner.run(engine, self._script, self._limits, heap_seed)
        first = self._outcomes.setdefault(engine, outcome)
        if outcome.ending is not Ending.CRASH:
            return None
        if first.ending is not Ending.CRASH:
            self._outcomes[engine] = outcome
        return outcome

    def _is_new(self, engine: str) -> bool:
        """Return whether the same engine of the baseline is spared."""
        control = of_baseline(engine)
        if control not in self._runner.abilities.engines:
            return False
        return not self._crashes(control, _LAYOUTS_ON_BASELINE)

    def _needs_the_type_cache(self, seconds: float) -> bool:
        """Interrupting a script can itself cure it, so the control has to crash."""
        if UNCACHED not in self._runner.abilities.engines:
            return False
        limits = replace(self._limits, seconds=min(seconds, self._limits.seconds))
        self._outcomes[UNCACHED] = self._runner.run(UNCACHED, self._script, limits)
        is_cured = (
            self._outcomes[UNCACHED].ending is Ending.FINISHED
            and not self._crashes(UNCACHED, _LAYOUTS[COLD])
            and self._crashes(INTERRUPTED, _LAYOUTS[COLD])
        )
        if not is_cured:
            del self._outcomes[UNCACHED]
        return is_cured

    def _diverged(self, blame: Blame, reference: str, tested: str) -> Result:
        expected, actual = self._outcomes[reference], self._outcomes[tested]
        if expected.met_limit or expected.abstention:
            why = expected.abstention or f"it meets the {expected.ending}"
            return self._result(f"it crashes on {tested}, but cannot be run on {reference}: {why}")
        introduced = self._is_new(tested) if self._runner.abilities.baseline else None
        found = replace(self._result(), verdict=Verdict.DIVERGE, blame=blame, introduced=introduced)
        difference = first_difference(expected, actual)
        return replace(found, difference=difference, reference=reference, tested=tested)

    def _result(self, doubt: str | None = None) -> Result:
        shown = (*NATIVE, UNCACHED, BASELINE)
        names = [name for name in self._runner.abilities.engines if name in shown]
        outcomes = {name: self._outcomes[name] for name in names if name in self._outcomes}
        return Result(Verdict.INCONCLUSIVE if doubt else Verdict.AGREE, outcomes, reason=doubt)
