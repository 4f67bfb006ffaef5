"""What a guide hands on to the next campaign, which may have another target or generator."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import msgspec

from fuzzvm.generate.tree import Tree

PARENTS_KEPT = 300
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


@dataclass(frozen=True)
class State:
    sequences: frozenset[int] = frozenset()
    """The checksums of the sequences of micro-ops that have been reached."""
    reached: Mapping[str, Count] = field(default_factory=dict)
    """For each other feature, how many programs reached it."""
    parents: Mapping[str, Tree] = field(default_factory=dict)
    """For the rarest of those, the setup and round of a program that did."""
    unused: Mapping[str, Any] = field(default_factory=dict)
    """What another version of the generator has stored. Merging keeps it, and a run does not."""

    def as_json(self) -> dict[str, Any]:
        parents = msgspec.to_builtins(self.parents)
        own = {"sequences": sorted(self.sequences), "reached": self.reached, "parents": parents}
        return {**self.unused, **own}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        own = {key: record[key] for key in ("sequences", "reached", "parents") if key in record}
        unused = {key: value for key, value in record.items() if key not in own}
        try:
            return msgspec.convert({**own, "unused": unused}, cls)
        except msgspec.ValidationError as error:
            raise ValueError(error) from None


def merge_states(states: Iterable[State]) -> State:
    """States that share a past are not added up: each count is the largest."""
    sequences: set[int] = set()
    reached: Counter[str] = Counter()
    parents: dict[str, Tree] = {}
    unused: dict[str, Any] = {}
    for state in states:
        sequences |= state.sequences
        reached |= Counter(state.reached)
        parents.update(state.parents)
        unused.update(state.unused)
    return State(frozenset(sequences), dict(reached), parents, unused)
