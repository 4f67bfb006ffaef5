"""What the comparison of deopts concludes."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field
from operator import add
from typing import TypeVar

from fuzzvm.deopts.jit_signals import JitSignal
from fuzzvm.deopts.kinds import SignalKind
from fuzzvm.deopts.records import Signal, Site

AnySignal = Signal | JitSignal
_S = TypeVar("_S", bound=AnySignal)


@dataclass(frozen=True)
class Totals:
    """Counts of sites."""

    sites: int = 0
    agreed: int = 0
    missed: int = 0
    missed_agreed: int = 0
    mismatches: int = 0
    """How many sites have a signal of any kind."""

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
    jit_signals: tuple[JitSignal, ...] = ()
    jit_failed: str | None = None
    """Why the JIT's loops could not be followed, on a target where they usually can."""
    left_out: Mapping[SignalKind, str] = field(default_factory=dict)
    """The signals that could not be looked for, each with the reason."""

    @property
    def all_signals(self) -> tuple[AnySignal, ...]:
        return *self.signals, *self.jit_signals


def by_cause(signals: Iterable[_S]) -> list[list[_S]]:
    """Group signals by signature. The costliest group, and the costliest in each, come first."""

    def rank(*some: _S) -> int:
        return -sum(each.cost for each in some)

    groups: dict[str, list[_S]] = {}
    for signal in sorted(signals, key=rank):
        groups.setdefault(signal.signature, []).append(signal)
    return sorted(groups.values(), key=lambda group: rank(*group))
