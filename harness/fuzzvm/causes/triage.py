"""Sorts failing cases into regions.

A case that has a claim to a known region is played again without each thing that the region needs.
If every one of those cures it, it is a hit, and costs nothing more. Any other case is simplified
until nothing can be taken away, and what is left is a new region. The work is bounded by counts of
runs, so load does not change its results.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, compress
from typing import NamedTuple

from fuzzvm.causes.regions import Claim, Need, Position, Region, best_claim, plain_claim, topic_of
from fuzzvm.causes.simplifying import simplifications, without
from fuzzvm.compare import Blame, Kind
from fuzzvm.compare.cases import Mismatch, Player, Row, Standing, Symptom, mismatch_in
from fuzzvm.generate.axes import Axes
from fuzzvm.generate.case import Case, Dimension, Phase

_MOST_PASSES = 12


class Shape(NamedTuple):
    """What a failure has in common with those that are likely to be of the same region."""

    mismatch: Mismatch
    topic: str
    """That of its change, or else the family of its operation."""


class Failure(NamedTuple):
    number: int
    """The number of its program."""
    case: Case
    mismatch: Mismatch

    @property
    def shape(self) -> Shape:
        case = self.case
        families = [each.operation.family for each in case.steps if each.phase is Phase.OPERATION]
        if case.change:
            return Shape(self.mismatch, topic_of(case.change.label))
        return Shape(self.mismatch, "a chain" if len({*families}) > 2 else "".join(families[:1]))


class Failures(NamedTuple):
    new: list[Failure]
    old: list[Failure]
    """Those that the baseline gets wrong in the same way."""


def failures_among(
    player: Player,
    cases: Sequence[tuple[int, Case]],
    rows: Sequence[Row],
    is_explained: Callable[[Failure], bool] = lambda _: False,
) -> Failures:
    """Return the numbered cases on which the engines of their rows differ, unless explained."""
    groups, found = defaultdict[Mismatch, list[int]](list), Failures([], [])
    for at, row in enumerate(rows):
        mismatch = mismatch_in(row, cases[at][1])
        if mismatch and not is_explained(Failure(*cases[at], mismatch)):
            groups[mismatch].append(at)
    for mismatch, places in groups.items():
        olds = player.are_old(
            [cases[at][1] for at in places], [rows[at] for at in places], mismatch
        )
        for at, is_old in zip(places, olds, strict=True):
            (found.old if is_old else found.new).append(Failure(*cases[at], mismatch))
    return found


class Discovery(NamedTuple):
    """The first case that this triage has seen of a region, with nothing left to take away."""

    region: Region
    failure: Failure


@dataclass
class Triage:
    player: Player
    axes: Axes
    regions: dict[str, Region]
    """By key. It gains the new ones, and those that grow are replaced."""
    unseen: set[str]
    """The keys of the regions for which a first case is wanted, though they are known."""
    is_red: bool = False
    """Whether this is a review that has an introduced finding already."""
    keeps_old: bool = False
    """Whether a case that the baseline gets wrong too is looked into, and not only counted."""

    hits: Counter[str] = field(default_factory=Counter)
    discoveries: list[Discovery] = field(default_factory=list)
    unrepeatable: list[Failure] = field(default_factory=list)

    def sort(self, failures: Iterable[Failure], investigations: int) -> list[Failure]:
        """Return the failures that are in no region after so many investigations."""
        unsorted = self._claim(failures, self.regions.values())
        for _ in range(investigations):
            if unsorted and (region := self._investigate(unsorted.pop(0))):
                unsorted = self._claim(unsorted, [region])
        return unsorted

    def count_if_red(self, failure: Failure) -> bool:
        """In a red review, count a failure that has all that a region needs, and say if it has.

        It is not played again. A second fault that hides in it cannot change the verdict, and shows
        once the first is mended.
        """
        if not self.is_red:
            return False
        regions = (each for each in self.regions.values() if not (each.is_rejected or each.entry))
        claim = best_claim(self._position(failure), regions, presuming=False)
        if claim is None or (claim.held and claim.unmet):
            return False
        self.hits[claim.region.key] += 1
        return True

    @property
    def _presuming(self) -> bool:
        """A patch rarely has two faults that look alike. CPython as a whole has many."""
        return self.player.runner.abilities.baseline is not None

    def _position(self, failure: Failure) -> Position:
        return Position.of(failure.case, failure.mismatch, self.axes.facts)

    def _claim(self, failures: Iterable[Failure], regions: Iterable[Region]) -> list[Failure]:
        """Count the hits of these regions, and return the failures that none of them explains."""
        unsorted, pending, candidates = list[Failure](), [*failures], [*regions]
        while pending:
            claims = [
                (each, best_claim(self._position(each), candidates, presuming=self._presuming))
                for each in pending
            ]
            made = [(each, claim) for each, claim in claims if claim]
            upheld = [*compress(made, self._need_no_surplus(made))]
            taken = {id(each) for each, _ in upheld}
            unsorted += [each for each in pending if id(each) not in taken]
            pending = self._test(upheld)
            candidates = [*self.regions.values()]
        return unsorted

    def _need_no_surplus(self, claims: Sequence[tuple[Failure, Claim]]) -> list[bool]:
        """Return for each claim whether its case still fails without its surplus."""
        verdicts, trials = [True] * len(claims), defaultdict[Mismatch, dict[int, Case]](dict)
        for at, (failure, claim) in enumerate(claims):
            case = failure.case
            for dimension, values in claim.surplus(self._position(failure)).items():
                case = trials[failure.mismatch][at] = without(case, dimension, values)
        for mismatch, cases in trials.items():
            for at, fails in zip(cases, self._differ([*cases.values()], mismatch), strict=True):
                verdicts[at] = fails
        return verdicts

    def _test(self, claims: Sequence[tuple[Failure, Claim]]) -> list[Failure]:
        """Count each claim that holds. Of each other failure, return a plainer case that fails."""
        # The cases of one program differ in little, so many claims have a trial in common.
        trials = defaultdict[tuple[str, str], dict[Case, list[int]]](dict)
        for at, (failure, claim) in enumerate(claims):
            for need in claim.held:
                if (cured := without(failure.case, need.dimension, need.values)) != failure.case:
                    trials[failure.mismatch.engines].setdefault(cured, []).append(at)
        remainders: dict[tuple[int, Symptom], Failure] = {}
        for engines, claimants in trials.items():
            rows = self.player.rows([*claimants], engines)
            for _, case, mismatch in failures_among(self.player, [*enumerate(claimants)], rows).new:
                for at in claimants[case]:
                    remainder = Failure(claims[at][0].number, case, mismatch)
                    remainders.setdefault((at, mismatch.symptom), remainder)
        for at, (failure, claim) in enumerate(claims):
            if (at, failure.mismatch.symptom) not in remainders:
                self._count(self.regions[claim.region.key].grown_by(claim.held), failure)
        return [*remainders.values()]

    def _count(self, region: Region, failure: Failure) -> None:
        self.regions[region.key] = region
        self.hits[region.key] += 1
        if region.key in self.unseen and (smallest := self._simplest(failure)):
            self.unseen.remove(region.key)
            self.discoveries.append(Discovery(region, smallest))

    def _investigate(self, failure: Failure) -> Region | None:
        """Return the region that has gained by this failure, if it repeats."""
        smallest = self._simplest(failure)
        if smallest is None:
            self.unrepeatable.append(failure)
            return None
        position = self._position(smallest)
        if claim := plain_claim(position, self.regions.values(), presuming=self._presuming):
            region = claim.region.grown_by(claim.held)
            self._count(region, smallest)
        else:
            region = Region.around(position, smallest.mismatch.kind)
            region = self._with_other_probes(region, smallest)
            self.hits[region.key] += 1
            self.discoveries.append(Discovery(region, smallest))
        # Where a plainer value has taken the place of the case's own, that one shows the fault too.
        if claim := region.claim_to(self._position(failure)):
            region = region.grown_by(claim.held)
        self.regions[region.key] = region
        return region

    def _differ(self, cases: Sequence[Case], mismatch: Mismatch) -> list[bool]:
        wanted = (Standing.DIFFERS, Standing.OLD)[: 1 + self.keeps_old]
        return [each in wanted for each in self.player.standings(cases, mismatch)]

    def _simplest(self, failure: Failure) -> Failure | None:
        """Return the failure with nothing left to take away, or None if it does not repeat."""
        case, mismatch = failure.case, failure.mismatch
        if not self._differ([case], mismatch)[0]:
            return None
        for _ in range(_MOST_PASSES):
            if (plainer := self._plainer(case, mismatch)) is None:
                break
            case = plainer
        [row] = self.player.rows([case], mismatch.engines)
        if (latest := mismatch_in(row, case)) and mismatch.is_like(latest):
            mismatch = latest  # a crash may have become a wrong result
        return Failure(failure.number, case, mismatch)

    def _plainer(self, case: Case, mismatch: Mismatch) -> Case | None:
        """Try each simplification by itself, and then take as many as will go together."""
        steps = {step(case): step for step in reversed([*simplifications(case)])}
        variants = [each for each in reversed(steps) if each != case]
        failing = [*compress(variants, self._differ(variants, mismatch))]
        together = [*accumulate(failing, lambda made, each: steps[each](made), initial=case)]
        tries = dict.fromkeys([together[-1], together[len(together) // 2], *failing[:3]])
        # Each is played alone, since it may have failed for the damage that another had done.
        return next((e for e in tries if e != case and self._differ([e], mismatch)[0]), None)

    def _with_other_probes(self, region: Region, failure: Failure) -> Region:
        """Return the region with every probe that shows it. Other dimensions grow as cases come."""
        case = failure.case
        is_cheap = failure.mismatch.blame is not Blame.VM and failure.mismatch.kind is not Kind.HANG
        if len(case.probes.expressions) != 1 or not is_cheap:
            return region
        runs = self.axes.single_probes.values(case)
        expressions = [each.expressions for each in runs if each.inputs == case.probes.inputs]
        variants = [
            case._replace(probes=case.probes._replace(expressions=each)) for each in expressions
        ]
        shown = chain.from_iterable(compress(expressions, self._differ(variants, failure.mismatch)))
        probes = Need(Dimension.PROBE, (*shown,))
        others = (probes if each.dimension == Dimension.PROBE else each for each in region.needs)
        return region.joined(Region(region.blame, (*others,)))
