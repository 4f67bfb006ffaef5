"""The few choices that a suspect owes its divergence to.

Trying a scenario with one choice made plain takes a millisecond, where minimizing its text takes
seconds. So suspects are first simplified this way. Those with the same core are minimized once, and
the search can avoid making more of them.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from fuzzvm.causes.signature import symptom
from fuzzvm.compare import Blame, Kind, first_difference
from fuzzvm.generate import VOCABULARIES, Generator, Picks, Scenario
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Limits, Program

OPERATION, CHANGE = "operation#1", "change#1"

_NO_CHANGE = "none"
_PASSES = 2
# A guess is believed once this many operations and this share of its programs bear it out.
_WITNESSES, _CREDIBLE = 4, 0.2
_SECONDS = 0.1  # far more than any scenario needs, unless it hangs
_GENERATOR = Generator()


@dataclass(frozen=True)
class Core:
    picks: frozenset[tuple[str, str]]
    symptom: str
    signature: str
    """Provisional, like a suspect's. Cores that come down to the same scenario share it."""

    @property
    def is_guess(self) -> bool:
        return OPERATION not in dict(self.picks)

    def guess(self) -> "Core | None":
        """That the bug shows under any operation and with any values. Its record will tell."""
        picks = frozenset(
            (slot, name)
            for slot, name in self.picks
            if slot != OPERATION and "_twin#" not in slot and _tag_of(slot, name)
        )
        blame = self.symptom.partition(" ")[0]
        return Core(picks, blame, self.signature) if picks else None

    @property
    def anchor(self) -> tuple[str, str]:
        """The pick under which it is filed."""
        return min(self.picks, key=lambda pick: (pick[0] != OPERATION, pick[0] != CHANGE, pick))


@dataclass(frozen=True)
class Comparison:
    """The two engines on which a suspect differs."""

    runner: Runner
    blame: Blame
    engines: tuple[str, str]
    warmup: int

    def symptoms(self, sources: Iterable[str], *, reuse: bool = False) -> list[str | None]:
        programs = [Program(source, self.warmup) for source in sources]
        rows = self.runner.run_batch(self.engines, programs, Limits(_SECONDS), reuse=reuse)
        differences = (first_difference(*row.values()) for row in rows)
        return [symptom(self.blame, each) if each else None for each in differences]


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
        self._survives = {Kind.CRASH, Kind.HANG}.isdisjoint((self.symptom or "").split())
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
            symptoms = self._comparison.symptoms(untried, reuse=self._survives)
            self._verdicts |= {s: x == self.symptom for s, x in zip(untried, symptoms, strict=True)}
        return [self._verdicts[source] for source in sources]


@dataclass(frozen=True)
class Record:
    """How a core has fared."""

    core: Core
    runs: int = 0
    """Of programs that contain it. For a guess only fresh ones count, as variants are biased."""
    hits: int = 0
    """Of those, how many showed its symptom."""
    operations: frozenset[str] = frozenset()
    """Those under which a guess has come up."""

    def plus(self, runs: int, hits: int) -> "Record":
        return replace(self, runs=self.runs + runs, hits=self.hits + hits)

    @property
    def futility(self) -> float:
        """The chance that one more program with this core only shows the same thing again."""
        if self.core.is_guess and len(self.operations) < _WITNESSES:
            return 0.0
        return self.hits / (self.runs + 2)

    def explains(self, symptom: str) -> bool:
        return self.fits(symptom) and (not self.core.is_guess or self.futility >= _CREDIBLE)

    def fits(self, symptom: str) -> bool:
        return self.core.symptom == (symptom.partition(" ")[0] if self.core.is_guess else symptom)


Records = Mapping[tuple[str, str], tuple[Record, ...]]
"""By anchor."""


def contained(records: Records, picks: Picks) -> list[Record]:
    candidates = [record for pick in picks if pick in records for record in records[pick]]
    chosen = frozenset(picks) if candidates else frozenset()
    return [record for record in candidates if record.core.picks <= chosen]
