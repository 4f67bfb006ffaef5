"""A difference before and after confirmation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from fuzzvm.compare import Blame, Difference, Kind, Result
from fuzzvm.compare.deopts import Signal, Site
from fuzzvm.targets.engines import QUICK, WARM


@dataclass(frozen=True)
class Suspect:
    """A generated program on which engines differed once, among other programs."""

    seed: int
    index: int
    source: str
    tags: tuple[str, ...]
    blame: Blame
    signature: str
    """Provisional: see `triage.signature`."""


@dataclass(frozen=True)
class Divergence:
    """How a program is known to diverge."""

    blame: Blame
    difference: Difference
    reference: str
    suspect: str
    """The engine that departs from `reference`."""
    signal: str | None = None
    """The signature of a deopt signal."""

    @property
    def kind(self) -> Kind:
        return self.difference.kind

    @classmethod
    def of_result(cls, result: Result) -> Self:
        assert result.blame and result.difference and result.reference and result.suspect
        return cls(result.blame, result.difference, result.reference, result.suspect)

    @classmethod
    def of_signal(cls, signal: Signal, difference: Difference) -> Self:
        return cls(signal.blame, difference, QUICK, WARM, signal.signature)


@dataclass(frozen=True)
class Cause:
    """What a reduced program needs in order to diverge."""

    signature: str
    histories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each line that has a site at fault, the specializations that the site went through."""
    changes: tuple[str, ...] = ()
    """What the program alters once it is warm."""


@dataclass(frozen=True)
class Reproducer:
    text: str
    expected: str
    """What a correct Python does, in a line."""
    actual: str
    """What the target does, in a line."""
    sites: tuple[Site, ...] = ()
    """Those at fault, as far as CPython lives to tell of them."""


@dataclass(frozen=True)
class Finding:
    suspect: Suspect
    divergence: Divergence
    cause: Cause
    reproducer: Reproducer
    minimized: bool


@dataclass(frozen=True)
class Repeat:
    """A confirmed suspect whose cause needs no further reproducer."""

    suspect: Suspect
    signature: str


@dataclass(frozen=True)
class Rejection:
    suspect: Suspect
    reason: str
