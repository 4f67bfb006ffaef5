"""What the comparison of deopts concludes."""

from dataclasses import astuple, dataclass, field
from enum import StrEnum
from operator import add

from fuzzvm.compare.verdict import Blame, Difference, Divergence, Kind
from fuzzvm.targets.engines import QUICK, WARM
from fuzzvm.worker.protocol.profiles import Event, Ledger


@dataclass(frozen=True)
class State:
    """A site at a checkpoint."""

    instruction: str
    value: int
    backoff: int

    def __str__(self) -> str:
        return f"{self.instruction} at {self.value}"


@dataclass(frozen=True)
class Side:
    """One site on one engine."""

    timeline: tuple[tuple[int, State], ...]
    """Each checkpoint at which the state had changed. The first is the state before any run."""
    ledger: Ledger

    @property
    def final(self) -> State:
        return self.timeline[-1][1]

    @property
    def specialized(self) -> str | None:
        """The specialization that the site ends in."""
        name = self.final.instruction
        return None if name == self.timeline[0][1].instruction else name

    @property
    def misses(self) -> int | None:
        return self.ledger.misses

    @property
    def history(self) -> list[Event]:
        return [Event(*event) for event in self.ledger.history]

    def at(self, checkpoint: int) -> State:
        return next(state for since, state in reversed(self.timeline) if since <= checkpoint)


@dataclass(frozen=True)
class Place:
    """Where a site is, in terms that hold from one build to the next."""

    line: int
    instruction: str
    """The base name."""
    ordinal: int
    """How many sites of this instruction on this line come before it."""
    function: str = field(compare=False)


@dataclass(frozen=True)
class Site:
    place: Place
    cpython: Side
    vm: Side | None
    """None if the VM has no say."""
    parting: int | None = None
    """The first checkpoint at which the two differ."""
    missed: bool = False
    """On either side."""

    @property
    def agreed(self) -> bool:
        return self.vm is not None and self.parting is None


class SignalKind(StrEnum):
    UNSOUND = "unsound"
    STORM = "storm"
    MISPREDICTED = "mispredicted"


_SUMMARIES = {
    SignalKind.UNSOUND: "hits, although what it cached is no longer what a lookup finds",
    SignalKind.STORM: "keeps missing on stable input, and never backs off",
    SignalKind.MISPREDICTED: "does not specialize or miss as fuzzvm's VM predicts",
}
_EXPECTED = {
    SignalKind.UNSOUND: "the site misses once its cache is out of date",
    SignalKind.STORM: "the site settles or backs off",
    SignalKind.MISPREDICTED: "the site specializes and misses as in the VM",
}


def is_deopt(signature: str) -> bool:
    return signature.split()[1:2] == [Kind.DEOPT]


@dataclass(frozen=True)
class Signal:
    kind: SignalKind
    site: Site
    instruction: str
    """The specialization concerned."""
    guard: str | None
    """The audit that failed, or the guard that missed in the VM, if any did."""

    def __str__(self) -> str:
        return f"{self.instruction} on line {self.line} {_SUMMARIES[self.kind]}"

    @property
    def evidence(self) -> str:
        """Both counts and the guard, and where the two sides first differ."""
        site = self.site
        assert site.vm is not None
        theirs = "an unknown number" if site.cpython.misses is None else f"{site.cpython.misses:,}"
        parts = [f"misses: {theirs} in CPython, {site.vm.misses or 0:,} in the VM"]
        check = "audit" if self.kind is SignalKind.UNSOUND else "guard"
        parts.append(f"{check}: {self.guard or 'none fails in the VM'}")
        if site.parting is not None:
            parts.append(
                f"first {site.cpython.at(site.parting)} against {site.vm.at(site.parting)}"
            )
        return "; ".join(parts)

    @property
    def line(self) -> int:
        return self.site.place.line

    @property
    def blame(self) -> Blame:
        """A misprediction is ours until someone finds that CPython did not mean to change."""
        return Blame.VM if self.kind is SignalKind.MISPREDICTED else Blame.SPECIALIZER

    @property
    def divergence(self) -> Divergence:
        """With `vm-quick` as the reference, and `warm` as the suspect."""
        actual = f"{self} ({self.evidence})"
        difference = Difference(Kind.DEOPT, f"line {self.line}", _EXPECTED[self.kind], actual, "")
        return Divergence(self.blame, difference, QUICK, WARM, self.signature)

    @property
    def signature(self) -> str:
        """Coarse, so that these do not drown the other findings of a campaign."""
        family = self.site.place.instruction
        topic = {
            SignalKind.UNSOUND: [self.instruction],
            SignalKind.STORM: [family, self.guard or ""],
            SignalKind.MISPREDICTED: [family],
        }[self.kind]
        return " ".join([self.blame, "deopt", self.kind, *topic])


@dataclass(frozen=True)
class Totals:
    """Counts of sites."""

    sites: int = 0
    agreed: int = 0
    missed: int = 0
    missed_agreed: int = 0
    mismatches: int = 0
    """Those with a signal of any kind."""

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(add, astuple(self), astuple(other)))


@dataclass(frozen=True)
class Report:
    totals: Totals = Totals()
    sites: tuple[Site, ...] = ()
    """In the order of the source."""
    signals: tuple[Signal, ...] = ()
    skipped: str | None = None
    """Why counters were not compared. There may be sites and signals all the same."""
