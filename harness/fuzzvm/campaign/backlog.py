"""One record for each suspect of a run, and the queue of those that wait to be confirmed."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from fuzzvm.causes import Suspect
from fuzzvm.causes.regions import Claim, Region, plain_claim
from fuzzvm.deopts import is_deopt


class State(Enum):
    LISTED = auto()
    """A region of the corpus's, into which no case has fallen yet."""
    WAITING = auto()
    CONFIRMING = auto()
    FOUND = auto()
    """It has become a finding, or a hit of one."""
    FOLDED = auto()
    """It is part of another record's region, and shares that one's fate."""
    PRESUMED = auto()
    """It is like another record's region, and counts as that one's until it has been confirmed."""
    REJECTED = auto()


@dataclass
class Record:
    state: State
    region: Region | None = None
    suspect: Suspect | None = None
    finding: str | None = None
    """The signature of its finding."""
    hits: int = 0
    """The failing cases that are not yet counted in its finding."""
    owner: "Record | None" = None
    """The record that it is folded into, or presumed to repeat."""

    @property
    def outcome(self) -> str | None:
        """The signature of the finding that its hits count for, once there is one."""
        return self.owner.outcome if self.owner else self.finding

    @property
    def shape(self) -> Hashable:
        return self.region and self.region.shape

    @property
    def symptom(self) -> Hashable:
        """What goes wrong, and on which tier."""
        return self.region and (self.region.blame, self.region.symptom)

    @property
    def is_news(self) -> bool:
        """Whether it could make the run red. It cannot if anything else has its bug."""
        is_listed = self.region is not None and self.region.entry is not None
        return self.suspect is not None and not (self.suspect.is_old or is_listed or self.owner)


class Backlog:
    """Records go by provisional signature. An old suspect is kept apart from a new one like it."""

    def __init__(self) -> None:
        self.records: dict[tuple[str, bool], Record] = {}
        self._turns: Counter[Hashable] = Counter()  # those taken, by shape and by symptom

    def know(self, signature: str, region: Region | None, finding: str | None = None) -> None:
        """Enter what a stored finding is known to cover or, without one, what the corpus lists."""
        state = State.FOUND if finding else State.LISTED
        self.records[signature, False] = Record(state, region, finding=finding)

    def add(self, suspect: Suspect) -> None:
        record = self.records.setdefault(
            (suspect.signature, suspect.is_old), Record(State.LISTED, suspect.region)
        )
        if record.state is State.LISTED:
            record.state, record.suspect = State.WAITING, suspect
            record.region = suspect.region  # which has lost its entry if that passes on this build
        record.hits += suspect.region is None or suspect.is_old

    def hit(self, region: Region, hits: int) -> None:
        """Count failing cases in a region, which may have grown."""
        record = self.records.setdefault((region.key, False), Record(State.LISTED, region))
        record.region = record.region.joined(region) if record.region else region
        record.hits += hits

    def fold_relatives(self, newcomers: Collection[str]) -> None:
        """Count each waiting suspect that another region has a claim to as a hit of that region.

        Two processes may come upon one region at once, and a plainer case may come after another.
        `newcomers` are the keys of the regions that have come since the last call.
        """
        for record in [*self.in_state(State.WAITING)] if newcomers else ():
            if record.region and record.is_news:
                others = (e.region for e in self._claimants() if e.region and e is not record)
                is_new = record.region.key in newcomers
                rivals = (each for each in others if is_new or each.key in newcomers)
                if claim := plain_claim(record.region.position, rivals, presuming=True):
                    self._fold(record, claim)

    def _fold(self, record: Record, claim: Claim) -> None:
        owner = self.records[claim.region.key, False]
        if not claim.is_presumed:
            owner.region = claim.region.grown_by(claim.held)
            record.state, record.owner = State.FOLDED, owner
        elif not claim.region.entry:  # that would make a bug known, which has to be shown
            record.state, record.owner = State.PRESUMED, owner

    def _claimants(self) -> Iterator[Record]:
        wanted = State.WAITING, State.CONFIRMING, State.FOUND
        free = (each for each in self.in_state(*wanted) if each.owner is None)
        return (each for each in free if not (each.suspect and each.suspect.is_old))

    def regions(self) -> tuple[Region, ...]:
        return tuple(
            each.region for (_, old), each in self.records.items() if each.region and not old
        )

    def unseen(self) -> frozenset[str]:
        return frozenset(
            key for (key, _), each in self.records.items() if each.state is State.LISTED
        )

    def in_state(self, *states: State) -> Iterator[Record]:
        return (each for each in self.records.values() if each.state in states)

    def unsettled(self) -> list[Suspect]:
        """Return the suspects that could still make the run red, with their current regions."""
        waiting = self.in_state(State.WAITING, State.CONFIRMING)
        return [replace(e.suspect, region=e.region) for e in waiting if e.suspect and e.is_news]

    def doubted(self) -> list[Record]:
        """Return the records that are presumed to repeat a finding which has been made."""
        return [each for each in self.in_state(State.PRESUMED) if each.outcome]

    def take(self, wanted: Iterable[Record]) -> Suspect | None:
        """Return the most urgent of these waiting suspects, and mark it as being confirmed."""
        record = min(wanted, key=self._urgency, default=None)
        if record is None or record.suspect is None:
            return None
        record.state = State.CONFIRMING
        self._turns.update([record.shape, record.symptom])
        return replace(record.suspect, region=record.region, presumed=record.outcome)

    def _urgency(self, record: Record) -> tuple[bool, bool, bool, int, int]:
        """News comes first, and wrong results before deopts.

        Next comes a symptom that no suspect taken so far has shown on that tier.
        A suspect is the likelier to repeat a finding, the more of its shape have gone before it,
        and the more it needs: a fault's rarer ways to show take more.
        """
        assert record.suspect is not None
        is_signal = is_deopt(record.suspect.signature)
        doubts = self._turns[record.shape] + len(record.region.needs if record.region else ())
        is_familiar = record.symptom in self._turns
        return not record.is_news, is_signal, is_familiar, doubts, len(record.suspect.source)

    def settle(self, suspect: Suspect, finding: str | None) -> Record:
        """Record what came of a suspect: the signature of its finding, or None for a rejection."""
        record = self.records[suspect.signature, suspect.is_old]
        record.state, record.finding = State.FOUND if finding else State.REJECTED, finding
        record.owner = None
        if record.region and not finding:
            record.region = replace(record.region, is_rejected=True)
        for each in self.in_state(State.FOLDED, State.PRESUMED):
            if each.owner is record and not finding:  # it may show what the other did not
                each.state, each.owner = State.WAITING, None
        return record
