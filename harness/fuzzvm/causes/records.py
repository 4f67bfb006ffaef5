"""A difference before and after confirmation."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.regions import Region
from fuzzvm.compare import Blame, Divergence
from fuzzvm.reduce import Reproducer


@dataclass(frozen=True)
class Suspect:
    """A program on which engines have differed, and that has yet to be confirmed."""

    seed: int
    index: int
    source: str
    tags: tuple[str, ...]
    blame: Blame
    signature: str
    """Provisional: the key of its region, or the name of a deopt signal."""
    is_old: bool = False
    """The baseline differed too."""
    region: Region | None = None
    """None for a deopt signal, a suite's test, and a suspect that an earlier release has stored."""
    presumed: str | None = None
    """The signature of a finding that it is presumed to repeat."""


@dataclass(frozen=True)
class Cause:
    """What a reduced program needs in order to diverge."""

    signature: str
    histories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By the source of each site at fault, the specializations that it went through."""
    evidence: Evidence = field(default_factory=Evidence)
    entry: str | None = None
    """The file name of the corpus entry that has been shown to have this cause."""
    resembles: str | None = None
    """The file name of the nearest entry, if none has this cause."""
    differs: str | None = None
    """How this cause differs from that entry's, in words."""


def signature_of_entry(name: str) -> str:
    """Return the signature of the one finding that stands for all of an entry's regions."""
    return f"corpus:{name.removesuffix('.py')}"


@dataclass(frozen=True)
class Finding:
    suspect: Suspect
    divergence: Divergence
    cause: Cause
    reproducer: Reproducer
    minimized: bool
    introduced: bool | None = None
    """Whether the reproducer passes on the baseline, if there is one."""
    changed_lines: tuple[str, ...] | None = None
    """The lines of the patch that the reproducer runs, if it is introduced and they are known."""


@dataclass(frozen=True)
class Repeat:
    """A confirmed suspect whose cause needs no further reproducer."""

    suspect: Suspect
    signature: str


@dataclass(frozen=True)
class Rejection:
    suspect: Suspect
    reason: str
