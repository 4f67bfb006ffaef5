"""Makes the runs that profile a script on one build."""

import pickle
from dataclasses import dataclass, replace
from typing import Any

from fuzzvm.costs.pystats import Pystats, pystats_of
from fuzzvm.costs.tiers import Tiers
from fuzzvm.costs.timing import SHORTEST, Stopwatch, why_cut_short
from fuzzvm.deopts.left_out import why_loops_are_unread, why_sites_are_unread
from fuzzvm.targets.engines import COLD, JIT, NATIVE, QUICK, WARM, vm_folder
from fuzzvm.worker.protocol import Outcome
from fuzzvm.worker.protocol.costs import CodeName, Samples, TierSamples

TOO_SHORT = "the script is too short for a timer"

_BUDGET = 11  # all runs together may take this many times as long as the script
_SHORT_BUDGET = 1.0  # and this many seconds more
_LEAST_RUNS, _MOST_RUNS = 2, 5
_SPOILED_BY_A_STALL = 0.1  # seconds of a script, below which the median of three runs is taken
_BUSY = 0.99  # of all instructions are in the code that is followed in the JIT
_UNDISTURBED = 0.05  # a run that counts for less than this part of its time is timed too

# The VM runs some hundred times as slowly as CPython, and following every miss takes further runs.
_QUICK_SECONDS, _FEW_INSTRUCTIONS = 0.25, 500_000


@dataclass(frozen=True)
class Profile:
    stopwatch: Stopwatch
    samples: Samples | str
    """Or the reason why there are none."""
    tiers: Tiers | str
    pystats: Pystats | None = None

    @property
    def is_quick(self) -> bool:
        """Whether a further run costs next to nothing."""
        timing = self.stopwatch.timings.get(WARM)
        return timing is not None and timing.seconds < _QUICK_SECONDS

    @property
    def is_small(self) -> bool:
        """Whether the VM can run all of the script in a moment."""
        samples = self.samples
        crashes = WARM in self.stopwatch.untimed and self.stopwatch.spent < 4 * _QUICK_SECONDS
        return (self.is_quick or crashes) and (
            isinstance(samples, str) or samples.instructions < _FEW_INSTRUCTIONS
        )


def profile(stopwatch: Stopwatch) -> Profile:
    """Sample the script, and time it on each engine as often as the budget allows."""
    engines = stopwatch.runner.abilities.choose(NATIVE)
    stopwatch.time(WARM if WARM in engines else COLD)
    found = sampled(stopwatch, follows_jit=JIT in engines)
    if not stopwatch.timings and any(e.met_limit for [e] in stopwatch.outcomes.values()):
        if COLD in engines:
            stopwatch.time(COLD)  # on which it ends if the specializer is to blame
        stopwatch.untimed |= {e: "not tried" for e in engines if e not in stopwatch.outcomes}
        return found
    found = replace(found, pystats=pystats_of(stopwatch))

    seconds = next((each.seconds for each in stopwatch.timings.values()), 0)
    budget = _BUDGET * seconds + _SHORT_BUDGET
    for runs in range(1, (_MOST_RUNS if seconds > SHORTEST else _LEAST_RUNS) + 1):
        for engine in reversed(engines):  # the slowest last
            timing = stopwatch.timings.get(engine)
            if timing and len(timing.runs) >= runs:
                continue
            is_due = not timing or (runs <= _LEAST_RUNS and found.is_quick)
            if is_due or (timing and stopwatch.spent + timing.seconds < budget):
                stopwatch.time(engine)
    return found


def sampled(stopwatch: Stopwatch, *, follows_jit: bool, heap_seed: int = 0) -> Profile:
    runner = stopwatch.runner
    if reason := why_sites_are_unread(runner):
        return Profile(stopwatch, reason, reason)
    quick = runner.abilities.engines.get(QUICK)
    vm = quick and (quick.setup, vm_folder())
    stopwatch.disturbed.append(outcome := stopwatch.run(WARM, ("profile", vm), heap_seed))
    if isinstance(samples := _result(outcome), str):
        return Profile(stopwatch, samples, samples)
    if not follows_jit:
        return Profile(stopwatch, samples, runner.abilities.missing.get(JIT, f"{JIT} is left out"))
    return Profile(stopwatch, samples, _tiers(stopwatch, samples))


def _tiers(stopwatch: Stopwatch, samples: Samples) -> Tiers | str:
    if not (samples.is_whole and WARM in stopwatch.timings):
        return "the script does not come to its end"
    if stopwatch.timings[WARM].seconds < SHORTEST:
        return TOO_SHORT
    if reason := why_loops_are_unread(stopwatch.runner):
        return reason
    seconds, found = stopwatch.timings[WARM].seconds, []
    for _ in range(3 if seconds < _SPOILED_BY_A_STALL else 1):
        if isinstance(tiers := _sample_tiers(stopwatch, samples, seconds), str):
            return tiers
        found.append(tiers)
    found.sort(key=lambda one: sum(e.to_tier_one + e.to_side_trace for e in one.departures))
    return found[len(found) // 2]


def _sample_tiers(stopwatch: Stopwatch, samples: Samples, seconds: float) -> Tiers | str:
    names = tuple(map(tuple, _busy_code(samples)))

    def sample(engine: str) -> TierSamples | str:
        outcome = stopwatch.run(engine, ("tiers", names, engine == JIT, seconds))
        found: TierSamples | str = _result(outcome)
        if not isinstance(found, str) and found.counted_seconds < _UNDISTURBED * found.seconds:
            stopwatch.add(engine, outcome, found.seconds)
        return found

    if not names:
        return Tiers(samples, None, None)
    if isinstance(jit := sample(JIT), str):
        return jit
    if not jit.traces:
        return Tiers(samples, jit, None)
    return control if isinstance(control := sample(WARM), str) else Tiers(samples, jit, control)


def _busy_code(samples: Samples) -> list[CodeName]:
    names, instructions = [], 0.0
    for name, code in samples.codes.items():
        if instructions < _BUSY * samples.instructions:
            names.append(name)
            instructions += sum(each.runs for each in code.instructions.values())
    return names


def _result(outcome: Outcome) -> Any:
    """Return the latest samples that an experiment has noted, or the reason why there are none."""
    noted = [facts[0] for topic, *facts in outcome.notes if topic == "samples"]
    if not noted:
        return why_cut_short(outcome) or "the script leaves without running its exit handlers"
    result = pickle.loads(noted[-1])
    return f"sampling fails with {result}" if isinstance(result, str) else result
