"""The few choices that a suspect owes its divergence to.

Trying a scenario with one choice made plain takes a millisecond, where minimizing its text takes
seconds. So suspects are first simplified this way. Those with the same core are minimized once, and
the search can avoid making more of them.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from fuzzvm.generate import VOCABULARIES, Generator, Picks, Scenario
from fuzzvm.oracle import Blame, first_difference
from fuzzvm.protocol import Limits, Program
from fuzzvm.targets import Runner
from fuzzvm.triage.signature import symptom

OPERATION, CHANGE = "operation#1", "change#1"

_NO_CHANGE = "none"
_PASSES = 2
_SECONDS = 0.1  # far more than any scenario needs, unless it hangs
_GENERATOR = Generator()


@dataclass(frozen=True)
class Core:
    picks: frozenset[tuple[str, str]]
    symptom: str
    signature: str
    """Provisional, like a suspect's. Cores that come down to the same scenario share it."""

    @property
    def operation(self) -> str:
        return dict(self.picks)[OPERATION]


@dataclass(frozen=True)
class Comparison:
    """The two engines on which a suspect differs."""

    runner: Runner
    blame: Blame
    engines: tuple[str, str]
    warmup: int

    def symptoms(self, sources: Iterable[str]) -> list[str | None]:
        programs = [Program(source, self.warmup) for source in sources]
        rows = self.runner.run_batch(self.engines, programs, Limits(seconds=_SECONDS))
        differences = (first_difference(*row.values()) for row in rows)
        return [each and symptom(self.blame, each) for each in differences]


def find_core(comparison: Comparison, scenario: Scenario) -> tuple[Core, Scenario] | None:
    """The core, and the plainest scenario that has it. None if the divergence does not repeat."""
    simplifier = _Simplifier(comparison, scenario)
    if simplifier.symptom is None:
        return None
    for _ in range(_PASSES):
        if not simplifier.drop_what_is_needless():
            break
    keep, original = simplifier.keep, dict(scenario.choices)
    plainest = _plain(scenario, keep)
    final = dict(plainest.choices)
    slots = {*keep, OPERATION, CHANGE} - ({CHANGE} if final[CHANGE] == _NO_CHANGE else set())
    telling = [_tag_of(slot, name) for slot, name in plainest.choices if slot in slots]
    signature = " ".join([simplifier.symptom, *filter(None, telling)])
    picks = frozenset((slot, original[slot]) for slot in slots)
    return Core(picks, simplifier.symptom, signature), plainest


def _tag_of(slot: str, name: str) -> str | None:
    """None for a choice that is too fine to tell causes apart, such as that of a number."""
    vocabulary = slot.partition("#")[0]
    return f"{vocabulary}:{name.partition(' ')[0]}" if VOCABULARIES[vocabulary].tagged else None


def _plain(like: Scenario, keep: Mapping[str, str]) -> Scenario:
    return _GENERATOR.plain(like.version, {CHANGE: _NO_CHANGE, **keep})


class _Simplifier:
    def __init__(self, comparison: Comparison, scenario: Scenario) -> None:
        self.keep = dict(scenario.choices)
        self.symptom = comparison.symptoms([scenario.source])[0]
        self._comparison = comparison
        self._scenario = scenario
        self._verdicts = {scenario.source: True}

    def drop_what_is_needless(self) -> bool:
        """Try without each choice, then without as many of the needless ones as will go at once."""
        before, slots = len(self.keep), list(self.keep)
        alone = self._hold_without([[slot] for slot in slots])
        # From the last, since a choice depends only on those before it.
        needless = [slot for slot, holds in zip(slots, alone, strict=True) if holds][::-1]
        while needless:
            count = len(needless)
            if not self._hold_without([needless])[0]:
                runs = self._hold_without([needless[:n] for n in range(1, count + 1)])
                count = runs.index(False)
            for slot in needless[:count]:
                del self.keep[slot]
            needless = needless[count + 1 :]
        return len(self.keep) < before

    def _hold_without(self, groups: Sequence[Sequence[str]]) -> list[bool]:
        keeps = ({s: name for s, name in self.keep.items() if s not in group} for group in groups)
        sources = [_plain(self._scenario, keep).source for keep in keeps]
        if untried := [each for each in dict.fromkeys(sources) if each not in self._verdicts]:
            symptoms = self._comparison.symptoms(untried)
            self._verdicts |= {s: x == self.symptom for s, x in zip(untried, symptoms, strict=True)}
        return [self._verdicts[source] for source in sources]


@dataclass(frozen=True)
class Record:
    """How a core has fared."""

    core: Core
    runs: int = 1
    """Of programs that contain it."""
    hits: int = 1
    """Of those, how many showed its symptom."""

    def plus(self, runs: int, hits: int) -> "Record":
        return replace(self, runs=self.runs + runs, hits=self.hits + hits)

    @property
    def futility(self) -> float:
        """The chance that one more program with this core only shows the same thing again."""
        return self.hits / (self.runs + 2)


Records = Mapping[str, tuple[Record, ...]]
"""By operation."""


def contained(records: Records, picks: Picks) -> list[Record]:
    candidates = records.get(picks[0][1], ()) if picks else ()
    chosen = frozenset(picks) if candidates else frozenset()
    return [record for record in candidates if record.core.picks <= chosen]
