"""What a comparison concludes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from fuzzvm.worker.protocol import Outcome


class Verdict(StrEnum):
    AGREE = "agree"
    DIVERGE = "diverge"
    INCONCLUSIVE = "inconclusive"


class Kind(StrEnum):
    RESULT = "result"
    EXCEPTION = "exception"
    CRASH = "crash"
    HANG = "hang"
    DEOPT = "deopt"
    """Only of findings: it is never the reason for a verdict."""


class Blame(StrEnum):
    """From the lowest layer up. Where two apply, the lower takes it."""

    RUNTIME = "runtime"
    SPECIALIZER = "specializer"
    JIT = "jit"
    VM = "vm"


@dataclass(frozen=True)
class Difference:
    """The first point at which two outcomes part."""

    kind: Kind
    place: str
    """Such as `observation 3` or `stdout line 2`."""
    expected: str
    actual: str
    aspect: str
    """The field of `Outcome` that differs."""
    index: int = 0
    """Which observation or line of it."""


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
    introduced: bool | None = None
    """Whether the baseline is free of it, if there is one."""

    @property
    def kind(self) -> Kind:
        return self.difference.kind


@dataclass(frozen=True)
class Heat:
    """How much a verdict rests on: what CPython had optimized when the script ended."""

    specialized_sites: int
    """Of the script's own."""
    executors: int | None
    """None if `jit` did not run."""


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    outcomes: Mapping[str, Outcome]
    """By engine, from the first run."""
    blame: Blame | None = None
    difference: Difference | None = None
    reference: str | None = None
    """The engine taken to be right."""
    suspect: str | None = None
    """The engine that departs from it."""
    reason: str | None = None
    """Why the verdict is inconclusive."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why each engine that has no say has none."""
    cautions: tuple[str, ...] = ()
    noise: tuple[str, ...] = ()
    """The places at which what varies on the reference side was not compared."""
    heat: Heat | None = None
    dropped_env: tuple[str, ...] = ()
    """The `PYTHON*` variables of our own environment that the target did not get."""
    introduced: bool | None = None
    """Of a divergence, whether the baseline is free of it."""
    has_idle_tests: bool = False
    """Whether it is a file of tests that it does not run itself."""

    @property
    def kind(self) -> Kind | None:
        return self.difference.kind if self.difference else None

    @property
    def divergence(self) -> Divergence | None:
        if self.blame and self.difference and self.reference and self.suspect:
            sides = self.reference, self.suspect
            return Divergence(self.blame, self.difference, *sides, introduced=self.introduced)
        return None
