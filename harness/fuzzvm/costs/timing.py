"""Times a script on CPython's engines, and says whether two sets of times differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import exp, log, sqrt
from statistics import fmean, median, variance

from fuzzvm.compare.noise import Noise
from fuzzvm.compare.outcomes import same, shown
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import WARM
from fuzzvm.worker.protocol import Ending, Experiment, Limits, Outcome, Script

SHORTEST = 0.002
"""Below this many seconds, a time says more about the machine than about the script."""
_LEAST_DIFFERENCE = 0.03  # two copies of one binary can differ by as much, in layout alone
_PATIENCE = 8  # no engine takes more than this many times as long as the fastest
_OUTPUT = 64 << 20
# Student's t that chance exceeds once in 5,000 times, by the number of runs on each side.
_CRITICAL = {4: 8.0, 5: 6.4, 6: 5.7, 7: 5.3, 8: 5.0}
_LEAST_RUNS, _MOST_RUNS = min(_CRITICAL), max(_CRITICAL)
_RACE_SECONDS = 2.0  # for each build, after which the least number of runs will do


@dataclass(frozen=True)
class Timing:
    """The CPU time of each run of a script on one engine."""

    runs: tuple[float, ...]

    @property
    def seconds(self) -> float:
        return median(self.runs)

    @property
    def spread(self) -> float | None:
        """Half the distance from the fastest run to the slowest."""
        return (max(self.runs) - min(self.runs)) / 2 if len(self.runs) > 1 else None


@dataclass(frozen=True)
class Ratio:
    """How many times as long one set of runs takes as another, and how sure that is."""

    value: float
    margin: float
    """The factor, either way, that chance could account for."""

    @classmethod
    def of(cls, timing: Timing, other: Timing) -> "Ratio":
        ours, theirs = ([log(max(each, 1e-6)) for each in side.runs] for side in (timing, other))
        value, runs = exp(fmean(ours) - fmean(theirs)), min(len(ours), len(theirs))
        if runs < _LEAST_RUNS or max(timing.seconds, other.seconds) < SHORTEST:
            return cls(value, float("inf"))
        error = sqrt(variance(ours) / len(ours) + variance(theirs) / len(theirs))
        return cls(value, max(exp(error * _CRITICAL[min(runs, _MOST_RUNS)]), 1 + _LEAST_DIFFERENCE))

    @property
    def is_noise(self) -> bool:
        return max(self.value, 1 / self.value) < self.margin


class Stopwatch:
    """Runs one script on one build, and keeps its times and outcomes by engine."""

    def __init__(self, runner: Runner, script: Script, limits: Limits) -> None:
        self.runner, self.script = runner, script
        self._limits = replace(limits, output=_OUTPUT)
        self._seconds = defaultdict[str, list[float]](list)
        self.outcomes = defaultdict[str, list[Outcome]](list)
        self.disturbed: list[Outcome] = []
        """The runs on `warm` that were slowed down by being sampled."""
        self.untimed: dict[str, str] = {}
        """For each engine that has no time, the reason."""
        self.spent = 0.0
        """The CPU time of all runs so far."""

    @property
    def timings(self) -> dict[str, Timing]:
        found = {name: each for name, each in self._seconds.items() if name not in self.untimed}
        return {name: Timing(tuple(each)) for name, each in found.items()}

    def run(self, engine: str, experiment: Experiment, heap_seed: int = 0) -> Outcome:
        """Once the script is known to end, a slower engine or experiment gets the time it needs."""
        fastest = min((each.seconds for each in self.timings.values()), default=0)
        limits = replace(self._limits, seconds=self._limits.seconds + _PATIENCE * fastest)
        outcome = self.runner.run(engine, self.script, limits, heap_seed, experiments=(experiment,))
        self.spent += outcome.cpu_seconds
        return outcome

    def time(self, engine: str) -> None:
        if engine in self.untimed:
            return
        outcome = self.run(engine, ("stopwatch",))
        seconds = [facts[0] for topic, *facts in outcome.notes if topic == "seconds"]
        if reason := outcome.abstention or why_cut_short(outcome):
            self.untimed[engine] = reason
            self.outcomes[engine].append(outcome)
        else:  # a script that leaves by `os._exit` writes no note
            self.add(engine, outcome, seconds[-1] if seconds else outcome.cpu_seconds)

    def add(self, engine: str, outcome: Outcome, seconds: float) -> None:
        self.outcomes[engine].append(outcome)
        self._seconds[engine].append(seconds)

    def may_diverge(self) -> bool:
        """Return whether two engines have differed in more than what varies on either of them."""
        runs = {
            engine: [each for each in outcomes if not (each.met_limit or each.abstention)]
            for engine, outcomes in self.outcomes.items()
        }
        # A time that is printed can be the same in a few runs, but not in a much slower one.
        slower = [
            each
            for each in self.disturbed
            if each.ending is Ending.FINISHED
            and not any(same(each, other) for outcomes in runs.values() for other in outcomes)
        ]

        def departs(tested: list[Outcome], reference: list[Outcome]) -> bool:
            noise = Noise(reference[0])
            for each in [*reference[1:], *slower * (reference is runs.get(WARM))]:
                noise.learn(each)
            return any(map(noise.differences, tested))

        pairs = combinations(filter(None, runs.values()), 2)
        endings = {each.ending for outcomes in self.outcomes.values() for each in outcomes}
        return len(endings) > 1 or any(
            departs(one, other) and departs(other, one) for one, other in pairs
        )


def race(stopwatches: Sequence[Stopwatch], engine: str) -> None:
    """Time the builds in turn, so that a change in the machine's speed meets them alike."""
    for number in range(min(len(each.outcomes[engine]) for each in stopwatches), _MOST_RUNS):
        timings = [each.timings[engine] for each in stopwatches if engine in each.timings]
        seconds = max((each.seconds for each in timings), default=0)
        is_long = number >= _LEAST_RUNS and number * seconds > _RACE_SECONDS
        if number and (is_long or seconds < SHORTEST or len(timings) < len(stopwatches)):
            break
        for each in stopwatches[:: -1 if number % 2 else 1]:
            each.time(engine)


def why_cut_short(outcome: Outcome) -> str | None:
    if outcome.ending is Ending.FINISHED:
        return None
    return f"it {shown(outcome, 'ending', 0)}"
