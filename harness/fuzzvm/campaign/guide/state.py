"""What a guide hands on to the next campaign, which may have another target or generator."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from fuzzvm.campaign.guide.cores import CHANGE, OPERATION, Core
from fuzzvm.generate import Picks

_LARGEST_COUNT = 2**63


@dataclass(frozen=True)
class State:
    pairs: frozenset[str] = frozenset()
    """The pairs of micro-ops that have been reached."""
    reached: Mapping[str, int] = field(default_factory=dict)
    """For each other feature, how many programs reached it."""
    holders: Mapping[str, Picks] = field(default_factory=dict)
    """For each of those, a program that did."""
    cores: tuple[Core, ...] = ()
    """Without how they have fared: the next target may have fixed their bugs."""

    def as_json(self) -> dict[str, Any]:
        return {
            "pairs": sorted(self.pairs),
            "reached": dict(self.reached),
            "holders": dict(self.holders),
            "cores": [(sorted(core.picks), core.symptom, core.signature) for core in self.cores],
        }

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        """A slot or an entry that the generator no longer has is simply never asked for."""
        holders = {name: _picks(each) for name, each in record.get("holders", {}).items()}
        cores = [
            Core(frozenset(_picks(picks)), *_texts([symptom, signature]))
            for picks, symptom, signature in record.get("cores", ())
        ]
        return cls(
            frozenset(_texts(record.get("pairs", ()))),
            {name: _count(each) for name, each in record.get("reached", {}).items()},
            {name: picks for name, picks in holders.items() if _can_be_varied(picks)},
            tuple(core for core in cores if core.picks),
        )


def merge_states(states: Iterable[State]) -> State:
    """States that share a past are not added up: each count is the largest."""
    pairs: set[str] = set()
    reached: Counter[str] = Counter()
    holders: dict[str, Picks] = {}
    cores: dict[Core, None] = {}
    for state in states:
        pairs |= state.pairs
        reached |= Counter(state.reached)
        holders.update(state.holders)
        cores.update(dict.fromkeys(state.cores))
    return State(frozenset(pairs), dict(reached), holders, tuple(cores))


def _can_be_varied(picks: Picks) -> bool:
    """A variant takes other entries for the change, and for up to two slots."""
    slots = dict(picks).keys() - {OPERATION}
    return CHANGE in slots and len(slots) >= 2


def _picks(pairs: Iterable[Any]) -> Picks:
    return tuple((slot, name) for slot, name in map(_texts, pairs))


def _texts(items: Any) -> list[str]:
    if not isinstance(items, list | tuple) or not all(isinstance(each, str) for each in items):
        raise TypeError("it lacks a list of strings")
    return list(items)


def _count(value: Any) -> int:
    if not isinstance(value, int) or not 0 <= value < _LARGEST_COUNT:
        raise ValueError("it has something else in place of a count")
    return value
