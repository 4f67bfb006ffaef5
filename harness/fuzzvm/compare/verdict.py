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
    """The kind of a finding only. A deopt signal never changes a verdict."""


class Blame(StrEnum):
    """The layer that is at fault, lowest first. If two are, the lower one is blamed."""

    RUNTIME = "runtime"
    SPECIALIZER = "specializer"
    JIT = "jit"
    VM = "vm"


@dataclass(frozen=True)
class Difference:
    """The first place at which two outcomes differ."""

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
    tested: str
    """The engine that departs from `reference`."""
    signal: str | None = None
    """The signature of a deopt signal."""
    introduced: bool | None = None
    """Whether only the target has it. None without a baseline."""

    @property
    def kind(self) -> Kind:
        return self.difference.kind


@dataclass(frozen=True)
class Heat:
    """How much of a script CPython had optimized when the script ended."""

    specialized_sites: int
    """Only the script's own code is counted."""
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
    tested: str | None = None
    """The engine that departs from it."""
    reason: str | None = None
    """Why the verdict is inconclusive."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """For each engine that was not compared, the reason."""
    cautions: tuple[str, ...] = ()
    noise: tuple[str, ...] = ()
    """The places at which the reference's output varies, and so was not compared."""
    heat: Heat | None = None
    dropped_env: tuple[str, ...] = ()
    """The `PYTHON*` variables of our own environment that the target did not get."""
    introduced: bool | None = None
    """Whether only the target diverges. None without a divergence or a baseline."""
    has_idle_tests: bool = False
    """Whether the script defines tests and never calls them."""

    @property
    def kind(self) -> Kind | None:
        return self.difference.kind if self.difference else None

    @property
    def divergence(self) -> Divergence | None:
        if self.blame and self.difference and self.reference and self.tested:
            sides = self.reference, self.tested
            return Divergence(self.blame, self.difference, *sides, introduced=self.introduced)
        return None
