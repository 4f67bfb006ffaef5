"""A cause as a region of cases: what a failing case needs, and which other values do as well."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from fuzzvm.compare import Blame, Kind
from fuzzvm.generate.case import Case, Coordinates, Dimension, Phase, coordinates

# These say how a fault was reached, and little about where it is.
_INCIDENTAL = frozenset(
    {
        *(Dimension.VALUE, Dimension.HOME, Dimension.ROUTE, Dimension.LOOP, Dimension.LAYOUT),
        *(Dimension.REPEATS, Dimension.MOMENT, Dimension.DELIVERY, Dimension.SEED),
    }
)
_OF_VALUES = frozenset({Dimension.OPERATION, Dimension.PROBE, Dimension.VALUE, Dimension.HOME})
_VERBS = {Kind.CRASH: "crashes", Kind.HANG: "hangs"}
_PHRASES: dict[str, str] = {
    Dimension.VALUE: "it is warmed on `{}`",
    Dimension.HOME: "an operand is {}",
    Dimension.ROUTE: "it is entered through {}",
    Dimension.LOOP: "the loop is driven by {}",
    Dimension.LAYOUT: "the program has {}",
    Dimension.PROBE: "an operand becomes `{}`",
    Dimension.REPEATS: "that happens {} times",
    Dimension.CHANGE: "a change is made to the {}",
    Dimension.MOMENT: "that comes {}",
    Dimension.DELIVERY: "it is made by {}",
    Dimension.SEED: "it is part of {}",
}


@dataclass(frozen=True)
class Need:
    """One thing without which a case passes."""

    dimension: str
    values: tuple[str, ...]
    """Any one of them will do. The first is that of the case in which the region was found."""


@dataclass(frozen=True)
class Region:
    blame: Blame
    needs: tuple[Need, ...]
    kind: Kind = Kind.RESULT
    observed: tuple[str, ...] = ()
    """The observers that see it, if it is no crash or hang."""
    instructions: tuple[str, ...] = ()
    """What the operations of its first case specialize to."""
    entry: str | None = None
    """The corpus entry that lists it. Such a region is as it was stored, and does not grow."""

    @classmethod
    def around(cls, case: Case, blame: Blame, kind: Kind) -> "Region":
        """Return the region of one case from which nothing can be taken away."""
        position = Position.of(case, blame)
        needs = (
            Need(str(d), (each,)) for d, own in position.coordinates.items() for each in sorted(own)
        )
        observed = () if kind in _VERBS else sorted(map(str, case.observers))
        return cls(blame, (*needs,), kind, (*observed,), (*sorted(position.instructions),))

    @property
    def key(self) -> str:
        """Names it, and stays the same as it grows."""
        needs = (f"{each.dimension}={each.values[0]}" for each in self.needs)
        return f"{self.blame} needs {'; '.join(needs) or 'nothing'}"

    @property
    def position(self) -> "Position":
        """That of the case in which it was found."""
        at = defaultdict[str, set[str]](set)
        for need in self.needs:
            at[need.dimension].add(need.values[0])
        return Position(self.blame, dict(at), at[Dimension.OPERATION], {*self.instructions})

    def claim_to(self, case: "Position") -> "Claim | None":
        """Return what a failing case has in the place of each need, if it may be of this region.

        It is of the region if taking away any one of those cures it. A case with other values than
        the region's has a claim too, as long as enough else says that the fault is the same.
        """
        at = case.coordinates
        if case.blame is not self.blame or any(each.dimension not in at for each in self.needs):
            return None
        held, met, unmet = list[Need](), list[Need](), list[Need]()
        for need in self.needs:
            shared = at[need.dimension].intersection(need.values)
            (met if shared else unmet).append(need)
            # A question does not stand in for an operation.
            others = (
                case.operations if need.dimension == Dimension.OPERATION else at[need.dimension]
            )
            held.append(Need(need.dimension, (*sorted(shared or others),)))
        essential = [each for each in unmet if each.dimension not in _INCIDENTAL]
        anchors = {each.dimension for each in met} - {Dimension.PROBE}
        if len(essential) > 1 or not all(each.values for each in held):
            return None
        if essential:
            is_possible = self._admits(essential[0], anchors, case)
        else:
            is_possible = not unmet or bool(anchors - _INCIDENTAL)
        return Claim(self, (*held,), len(unmet)) if is_possible else None

    def _admits(self, unmet: Need, anchors: set[str], case: "Position") -> bool:
        """Return whether a case that differs in this need, and meets those, can be the same fault."""
        if unmet.dimension == Dimension.OPERATION:
            if self.instructions and case.instructions.issuperset(self.instructions):
                return True
            # A fault in what an event or an object leads to can show in any operation.
            return not self.entry and bool(anchors - _OF_VALUES)
        if unmet.dimension == Dimension.CHANGE:
            topics = {*map(_topic, case.coordinates[unmet.dimension])}
            # A fault in a delivery shows with any change that invalidates the trace.
            return Dimension.DELIVERY in anchors or not topics.isdisjoint(map(_topic, unmet.values))
        return not self.entry and bool(anchors)

    def grown_by(self, held: Sequence[Need]) -> "Region":
        """Return the region with the values of a claim that has held, where they are certain."""
        if self.entry:
            return self
        pairs = zip(self.needs, held, strict=True)
        return replace(
            self, needs=(*(_joined(a, b) if len(b.values) == 1 else a for a, b in pairs),)
        )

    def joined(self, other: "Region") -> "Region":
        """Return the region with all the values of another state of itself."""
        return replace(self, needs=(*map(_joined, self.needs, other.needs),))

    @property
    def title(self) -> str:
        """A sentence that says what goes wrong, and when."""
        operations = [
            each.values[0] for each in self.needs if each.dimension == Dimension.OPERATION
        ]
        subject = " followed by ".join(operations) or "a hot loop"
        verb = _VERBS.get(self.kind) or f"gets {' and '.join(self.observed) or 'its end'} wrong"
        others = [each for each in self.needs if each.dimension != Dimension.OPERATION]
        conditions = [_phrase(each.dimension, each.values[0]) for each in others]
        return f"{subject} {verb}" + f" when {', and '.join(conditions)}" * bool(conditions)

    def alternatives(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Yield each dimension in which other values show it too, with those values."""
        return ((each.dimension, each.values[1:]) for each in self.needs if each.values[1:])


class Position(NamedTuple):
    """Where a failing case lies."""

    blame: Blame
    coordinates: Coordinates
    operations: set[str]
    """The labels of its steps, without the questions."""
    instructions: set[str]

    @classmethod
    def of(cls, case: Case, blame: Blame) -> "Position":
        at = coordinates(case)
        operations = {each.label for each in case.steps if each.phase is Phase.OPERATION}
        instructions = {name for step in case.steps for name in step.instructions}
        return cls(blame, at, operations & at.get(Dimension.OPERATION, set()), instructions)


class Claim(NamedTuple):
    region: Region
    held: tuple[Need, ...]
    """What the case has in the place of each of the region's needs."""
    unmet: int
    """In how many of those it has other values than the region."""


def best_claim(case: Position, regions: Iterable[Region]) -> Claim | None:
    """Prefer a region that has the case's very values, and then one that needs more."""
    claims = filter(None, (region.claim_to(case) for region in regions))
    return min(claims, key=lambda each: (each.unmet, -len(each.held)), default=None)


def joined_regions(*groups: Iterable[Region]) -> tuple[Region, ...]:
    """Return each region once, with the values of all its states."""
    found: dict[str, Region] = {}
    for region in chain(*groups):
        found[region.key] = found.get(region.key, region).joined(region)
    return (*found.values(),)


def _phrase(dimension: str, value: str) -> str:
    return _PHRASES.get(dimension, f"the object's {dimension} is: {{}}").format(value)


def _joined(need: Need, other: Need) -> Need:
    return replace(need, values=(*dict.fromkeys(need.values + other.values),))


def _topic(change: str) -> str:
    return change.partition(":")[0]
