"""A cause as a region of cases: what a failing case needs, and which other values do as well."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from fuzzvm.compare import Blame, Kind
from fuzzvm.compare.cases import Mismatch, Symptom
from fuzzvm.generate.case import Case, Coordinates, Dimension, Phase, coordinates
from fuzzvm.generate.catalogue.changes import MOMENTS, Anchor
from fuzzvm.generate.catalogue.operations import TRIGGER
from fuzzvm.generate.reflection.facts import Facts

# One fault usually shows with several values of these.
_MINOR = frozenset({Dimension.VALUE, Dimension.REPEATS, Dimension.SEED})
# These say how a fault was reached, and little about where it is.
_INCIDENTAL = _MINOR.union(
    (Dimension.HOME, Dimension.ROUTE, Dimension.LOOP, Dimension.LAYOUT),
    (Dimension.MOMENT, Dimension.DELIVERY),
)
# A tier that loses its place, or keeps what it has seen of a loop, does so whatever the loop does.
_ANYWHERE = Symptom.POSITION, Symptom.RESIDUE, Symptom.DEPTH
_THRESHOLDS = {
    each.name: each.anchor
    for each in MOMENTS
    if each.anchor in (Anchor.LOOP_THRESHOLD, Anchor.ENTRY_THRESHOLD)
}
_OF_VALUES = frozenset({Dimension.OPERATION, Dimension.PROBE, Dimension.VALUE, Dimension.HOME})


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
    symptom: Symptom = Symptom.RESULTS
    instructions: tuple[str, ...] = ()
    """What the operations of its first case specialize to."""
    entry: str | None = None
    """The corpus entry that lists it."""
    is_rejected: bool = False
    """Whether its first case could not be confirmed. Then it holds only cases just like it."""

    @classmethod
    def around(cls, case: "Position", kind: Kind) -> "Region":
        """Return the region of one case from which nothing can be taken away."""
        needs = (
            Need(str(d), (each,)) for d, own in case.coordinates.items() for each in sorted(own)
        )
        instructions = sorted({*chain(*case.instructions.values())})
        return cls(case.blame, (*needs,), kind, case.symptom, (*instructions,))

    @cached_property
    def key(self) -> str:
        """Names it, and stays the same as it grows."""
        needs = (f"{each.dimension}={each.values[0]}" for each in self.needs)
        symptom = f" ({self.symptom})" * (self.symptom is not Symptom.RESULTS)
        return f"{self.blame}{symptom} needs {'; '.join(needs) or 'nothing'}"

    @property
    def shape(self) -> Hashable:
        """What it has in common with its likely relatives.

        One fault can answer a change with a crash on one tier and a wrong result on another.
        """
        changes = [each.values[0] for each in self.needs if each.dimension == Dimension.CHANGE]
        if changes:
            return self.symptom, *map(topic_of, changes)
        dimensions = {each.dimension for each in self.needs} - _INCIDENTAL - _OF_VALUES
        return self.blame, self.symptom, self.kind, *sorted(dimensions)

    @property
    def position(self) -> "Position":
        """That of the case in which it was found."""
        at = defaultdict[str, set[str]](set)
        for need in self.needs:
            at[need.dimension].add(need.values[0])
        operations = at.get(Dimension.OPERATION, set())
        instructions = dict.fromkeys(operations, self.instructions)
        return Position(self.blame, self.symptom, dict(at), operations, instructions)

    def claim_to(self, case: "Position") -> "Claim | None":
        """Return what a failing case has in the place of each need, if it may be of this region.

        It is of the region if taking away any one of those cures it. A case with other values than
        the region's has a claim too, as long as enough else says that the fault is the same.
        """
        at = case.coordinates
        # What leaks an operand leaks it no less if that is a callable.
        symptoms = case.symptom, Symptom.LEDGER if case.symptom is Symptom.RESIDUE else None
        if case.blame != self.blame or self.symptom not in symptoms:
            return None
        if self.symptom in _ANYWHERE and not (self.entry or self.is_rejected):
            return Claim(self, (), len(self.needs))
        if any(each.dimension not in at for each in self.needs):
            return None
        held, met, unmet = list[Need](), list[Need](), list[Need]()
        for need in self.needs:
            shared = at[need.dimension].intersection(need.values)
            alike = shared or self._alike(need, case)
            (met if alike else unmet).append(need)
            # A question does not stand in for an operation.
            others = (
                case.operations if need.dimension == Dimension.OPERATION else at[need.dimension]
            )
            held.append(Need(need.dimension, (*sorted(alike or others),)))
        strange = sum(
            own.values[0] not in need.values
            for need, own in zip(self.needs, held, strict=True)
            if own.values
        )
        if not all(each.values for each in held) or (strange and self.is_rejected):
            return None
        if Dimension.DELIVERY in {each.dimension for each in met}:
            # A fault in a delivery shows with any change that invalidates the trace.
            unmet = [each for each in unmet if each.dimension != Dimension.CHANGE]
        if unmet and not (self._admits(met, unmet) or self._differs_in_operands(unmet, case)):
            return None
        return Claim(self, (*held,), strange, any(e.dimension not in _MINOR for e in unmet))

    def _alike(self, need: Need, case: "Position") -> set[str]:
        """Return the values of a case that can stand in for those of a need."""
        if need.dimension == Dimension.OPERATION and self.instructions:
            return case.steps_with(self.instructions)
        if need.dimension == Dimension.OPERATION:  # generic code is the same for any operands
            forms = {*map(_form_of, need.values)}
            generic = (label for label, own in case.instructions.items() if not own)
            return {each for each in generic if _form_of(each) in forms}
        if need.dimension == Dimension.CHANGE:
            topics = {*map(topic_of, need.values)}
            return {each for each in case.coordinates[need.dimension] if topic_of(each) in topics}
        if need.dimension == Dimension.MOMENT:  # a fault at a threshold does not show at all times
            wanted, own = _THRESHOLDS.get(need.values[0]), case.coordinates[need.dimension]
            return {each for each in own if wanted in (None, _THRESHOLDS.get(each))}
        return set()

    def _admits(self, met: list[Need], unmet: list[Need]) -> bool:
        """Return whether a case that meets only some of the needs can be the same fault.

        The needs that it meets are its anchors. A probe is none, as any fault may have that one.
        """
        anchors = {each.dimension for each in met} - {Dimension.PROBE}
        # An expected failure is expected of the listed probes alone.
        incidental = _INCIDENTAL if self.entry else _INCIDENTAL | {Dimension.PROBE}
        match [each.dimension for each in unmet if each.dimension not in incidental]:
            case []:
                return bool(anchors - _INCIDENTAL) or Dimension.DELIVERY in anchors
            case [Dimension.CHANGE]:
                return False
            case [Dimension.OPERATION]:
                # A fault in what a change or a feature leads to shows with many operations.
                return not self.entry and bool(anchors - _OF_VALUES)
            case [_]:
                return not self.entry and bool(anchors)
        return False

    def _differs_in_operands(self, unmet: list[Need], case: "Position") -> bool:
        """Return whether the case has the same operation, on types that may specialize alike.

        They may unless both are known to specialize, since not every pair of types is surveyed.
        """
        if self.entry or [each.dimension for each in unmet] != [Dimension.OPERATION]:
            return False
        forms = {*map(_form_of, unmet[0].values)}
        steps = (own for label, own in case.instructions.items() if _form_of(label) in forms)
        return any(not (own and self.instructions) for own in steps)

    def grown_by(self, held: Sequence[Need]) -> "Region":
        """Return the region with the values of a claim that has held, where they are certain."""
        if not held:
            return self
        pairs = zip(self.needs, held, strict=True)
        return replace(
            self, needs=(*(_joined(a, b) if len(b.values) == 1 else a for a, b in pairs),)
        )

    def joined(self, other: "Region") -> "Region":
        """Return the region with all the values of another state of itself."""
        return replace(self, needs=(*map(_joined, self.needs, other.needs),))


class Position(NamedTuple):
    """Where a failing case lies."""

    blame: Blame
    symptom: Symptom
    coordinates: Coordinates
    operations: set[str]
    """The labels of its steps, without the questions."""
    instructions: Mapping[str, Collection[str]]
    """What each of its steps specializes to, by label."""

    @classmethod
    def of(cls, case: Case, mismatch: Mismatch, facts: Facts) -> "Position":
        steps = [each for each in case.steps if each.operation != TRIGGER]
        operations = {each.label for each in steps if each.phase is Phase.OPERATION}
        instructions = {
            e.label: e.instructions or facts.instructions_of(e.operation, e.kinds) for e in steps
        }
        return cls(mismatch.blame, mismatch.symptom, coordinates(case), operations, instructions)

    def steps_with(self, instructions: Collection[str]) -> set[str]:
        """Return the labels of the steps that specialize to these, if they cover them all."""
        found = {
            label: {*own}.intersection(instructions) for label, own in self.instructions.items()
        }
        has_all = set[str]().union(*found.values()) == {*instructions}
        return {label for label, own in found.items() if own and has_all}


class Claim(NamedTuple):
    region: Region
    held: tuple[Need, ...]
    """What the case has in the place of each of the region's needs."""
    unmet: int
    """In how many of those it has other values than the region."""
    is_presumed: bool = False
    """Whether those are so unlike the region's that the case may well have a fault of its own."""

    def surplus(self, case: Position) -> Coordinates:
        """Return what the case has besides, if its change is not one of the region's.

        Another change stands in for the region's only if it needs none of that.
        """
        pairs = zip(self.region.needs, self.held, strict=False)
        changes = [(a, b) for a, b in pairs if a.dimension == Dimension.CHANGE]
        if all({*own.values} & {*need.values} for need, own in changes):
            return {}
        needed = {Dimension.OPERATION, Dimension.SEED, *(each.dimension for each in self.held)}
        if Dimension.DELIVERY in needed:  # then any change that invalidates will do
            return {}
        return {name: values for name, values in case.coordinates.items() if name not in needed}


def best_claim(case: Position, regions: Iterable[Region], *, presuming: bool) -> Claim | None:
    """Prefer a region that has the case's very values, and then one that needs more."""
    claims = filter(None, (region.claim_to(case) for region in regions))
    allowed = (each for each in claims if presuming or not each.is_presumed)
    return min(allowed, key=lambda e: (e.is_presumed, e.unmet, -len(e.held)), default=None)


def plain_claim(case: Position, regions: Iterable[Region], *, presuming: bool) -> Claim | None:
    """Return the best claim that holds for a case from which nothing can be taken away."""
    claims = filter(None, (region.claim_to(case) for region in regions))
    whole = (each.region for each in claims if not each.surplus(case))
    return best_claim(case, whole, presuming=presuming)


def joined_regions(*groups: Iterable[Region]) -> tuple[Region, ...]:
    """Return each region once, with the values of all its states."""
    found: dict[str, Region] = {}
    for region in chain(*groups):
        found[region.key] = found.get(region.key, region).joined(region)
    return (*found.values(),)


def _joined(need: Need, other: Need) -> Need:
    return replace(need, values=(*dict.fromkeys(need.values + other.values),))


def _form_of(operation: str) -> str:
    return operation.partition("` on ")[0]


def topic_of(change: str) -> str:
    return change.partition(":")[0]
