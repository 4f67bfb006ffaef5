"""What a comparison concludes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from fuzzvm.targets.engines import NATIVE
from fuzzvm.worker.protocol import Ending, Outcome, Script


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
    NONE = "none"
    """Of a crash from which no tier is spared. Headers, JSON and the API have no blame for it."""

    @property
    def layer(self) -> "Blame | None":
        return None if self is Blame.NONE else self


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
class Search:
    """The further runs of a script with other seeds, hash seeds, heap layouts and allocator."""

    sources: tuple[str, ...]
    """What the script draws on by chance."""
    runs: int
    course: Script
    """The script that the verdict is on, with whatever was pinned to make it fail."""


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
    search: Search | None = None
    stock: Mapping[str, Outcome] = field(default_factory=dict)
    """By engine, a run of plain `python FILE` with that engine's setting of the JIT."""
    unlike_stock: tuple[str, ...] = ()
    """The engines that did otherwise than that run."""

    @property
    def has_crash(self) -> bool:
        """Whether CPython has crashed, and not just the VM."""
        native = (self.outcomes[name] for name in NATIVE if name in self.outcomes)
        return any(each.ending is Ending.CRASH for each in native)

    @property
    def crashes_everywhere(self) -> bool:
        endings = {each.ending for each in self.outcomes.values()}
        return self.verdict is Verdict.AGREE and endings == {Ending.CRASH}

    @property
    def kind(self) -> Kind | None:
        return self.difference.kind if self.difference else None

    @property
    def divergence(self) -> Divergence | None:
        if self.blame and self.difference and self.reference and self.tested:
            sides = self.reference, self.tested
            return Divergence(self.blame, self.difference, *sides, introduced=self.introduced)
        return None
