"""What the oracle concludes."""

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

    @property
    def kind(self) -> Kind | None:
        return self.difference.kind if self.difference else None
