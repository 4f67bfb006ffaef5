"""The records in a campaign folder's JSON files. Dates are in ISO 8601 and UTC."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from hashlib import sha256
from typing import Annotated, ClassVar, Self

from msgspec import Meta

from fuzzvm.campaign.numbers import Shard, joined
from fuzzvm.causes import Suspect
from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.regions import Region
from fuzzvm.compare import Divergence, Kind
from fuzzvm.deopts import SignalKind, Totals
from fuzzvm.inputs.header import lineage
from fuzzvm.patch import ChangedLines

_FileName = Annotated[str, Meta(pattern=r"\A\w[\w.-]*\Z")]
AGAIN = " (another)"
"""Ends a signature that an old finding and an introduced one both have, for the later of them."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class Sighting:
    """When a finding was first confirmed on one target."""

    target: str
    known: bool
    run: str = ""
    date: str = ""
    programs: int = 0
    """How many programs that run had searched by then."""
    cpu_seconds: float = 0.0
    entry: str | None = None
    """The file name of the corpus entry by which it is known there."""
    upstream: str | None = None
    builds: str = ""
    """The latest build there on which it was seen, with its baseline: see `Abilities.builds`."""


@dataclass(frozen=True)
class StoredFinding:
    """The content of finding.json."""

    FORMAT: ClassVar[int] = 1

    id: _FileName
    kind: str
    blame: str
    signature: str
    target: str
    build: str
    seed: int
    index: int
    tags: tuple[str, ...]
    reference: str
    engine: str
    expected: str
    actual: str
    hits: int
    known: bool
    """Whether the corpus has it for each of its targets."""
    sightings: Annotated[tuple[Sighting, ...], Meta(min_length=1)]
    """One for each target, oldest first."""
    minimized: bool = False
    variants: int = 0
    aliases: tuple[str, ...] = ()
    """The provisional signatures of the suspects that turned out to have this cause."""
    hits_by_run: Mapping[str, int] = field(default_factory=dict)
    evidence: Evidence | None = None
    """None until a finding that was stored without it is next run."""
    current_signature: str | None = None
    """What such a finding's evidence is called. It keeps the signature that it was stored under."""
    introduced: bool | None = None
    """Whether the reproducer passes on the baseline of the latest run that had one."""
    title: str | None = None
    """A sentence on what goes wrong, if it has a region."""
    regions: tuple[Region, ...] = ()
    """The cases that are known to show it."""
    resembles: str | None = None
    """The nearest corpus entry, if it is not known."""
    differs: str | None = None
    """How it differs from that entry, in words."""
    changed_lines: tuple[str, ...] | None = None
    """The patch's lines that the reproducer of an introduced finding runs, if that can be known."""

    @classmethod
    def first(
        cls, divergence: Divergence, signature: str, run: "Run", sighting: Sighting, origin: bytes
    ) -> Self:
        """Return a finding that has been seen once. Its id is a digest of `origin`."""
        return cls(
            id=f"{divergence.blame}-{divergence.kind}-{sha256(origin).hexdigest()[:10]}",
            kind=divergence.kind,
            blame=divergence.blame,
            signature=signature,
            target=run.target,
            build=run.build,
            seed=run.seed,
            index=0,
            tags=(),
            reference=divergence.reference,
            engine=divergence.tested,
            expected=divergence.difference.expected,
            actual=divergence.difference.actual,
            hits=1,
            known=sighting.known,
            sightings=(sighting,),
            hits_by_run={run.id: 1},
        )

    @property
    def is_bug(self) -> bool:
        """Whether it is about more than speed. A guard that a patch has lost is."""
        is_unsound = SignalKind.UNSOUND in self.signature.split()
        return self.kind != Kind.DEOPT or bool(self.introduced and is_unsound)

    @property
    def causes(self) -> set[str]:
        """Its signatures, without the mark that tells it from another finding of that name."""
        return {each.removesuffix(AGAIN) for each in self.signatures}

    @property
    def signatures(self) -> set[str]:
        return {self.signature, self.current_signature or self.signature}

    @property
    def found(self) -> Sighting:
        return self.sightings[0]

    def sighting_on(self, release: str) -> Sighting | None:
        wanted = lineage(release)
        return next((each for each in self.sightings if lineage(each.target) == wanted), None)


@dataclass(frozen=True)
class Point:
    """A run's totals at one moment."""

    date: str
    elapsed: float
    programs: int
    cpu_seconds: float
    findings: int
    """How many the folder held."""
    reached: Mapping[str, int]
    """Features by kind, with those of the folder's earlier runs on this target."""
    memory: int
    """Resident bytes of the campaign's processes on the coordinator's machine."""
    confirming_cpu_seconds: float = 0.0

    def __post_init__(self) -> None:
        datetime.fromisoformat(self.date)


class Ending(StrEnum):
    UNFINISHED = "unfinished"
    """The run is still going, or was killed."""
    FINISHED = "finished"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


@dataclass(frozen=True)
class Swept:
    """What one run has done of a sweep."""

    name: str = ""
    """Tells the sweep from that of another build or version."""
    total: int = 0
    """How many blocks the sweep has."""
    singles: int = 0
    """How many of the first blocks it takes to try every value of every dimension once."""
    pairs: int = 0
    """Likewise, to try every pair."""
    blocks: tuple[range, ...] = ()


@dataclass(frozen=True)
class Run:
    """One `fuzzvm fuzz`. Totals are kept by run, so that no merge can count one twice."""

    FORMAT: ClassVar[int] = 1

    id: _FileName
    seed: int
    target: str
    build: str = ""
    started: str = ""
    shard: Shard = field(default_factory=Shard)
    guided: bool = False
    engines: Mapping[str, int] = field(default_factory=dict)
    """How many programs each engine ran without abstaining."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    searched: tuple[range, ...] = ()
    programs: int = 0
    elapsed: float = 0.0
    cpu_seconds: float = 0.0
    confirming_cpu_seconds: float = 0.0
    unconfirmed: Mapping[str, int] = field(default_factory=dict)
    """Suspects that did not become findings, by blame."""
    coverage: Mapping[str, int] = field(default_factory=dict)
    """How many programs reached each feature."""
    deopts: Totals = field(default_factory=Totals)
    history: tuple[Point, ...] = ()
    ending: Ending = Ending.UNFINISHED
    error: str | None = None
    builds: str = ""
    baseline: str | None = None
    """What it says to `python -VV`."""
    old: int = 0
    """How many cases differed on the baseline in just the same way."""
    fixed: tuple[str, ...] = ()
    """The corpus entries whose bug the baseline has, and the target does not."""
    brought_back: tuple[str, ...] = ()
    vm_differences: tuple[str, ...] = ()
    """What the VM proves on the baseline, and not on the target."""
    cases: int = 0
    """How many values or changes were tried on warm code."""
    unplayed: int = 0
    """How many cases tried nothing, since their setup or change raised or they were too slow."""
    sweep: Swept = field(default_factory=Swept)
    unsorted: int = 0
    """How many programs had a failing case in no region when it ended. They are played again."""
    entries_met: tuple[str, ...] = ()
    """The corpus entries whose regions had failing cases, none of which it had time to store."""
    seeds: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The seeds that it used, each with the specializations that it reaches."""
    changed_lines: ChangedLines | None = None
    """Those of the patch, if they can be known. Earlier runs on the same builds count too."""


def followers(findings: Collection[StoredFinding]) -> dict[str, StoredFinding]:
    """Return, by the id of each introduced deopt finding, the introduced bug that it follows from.

    It does if its reproducer runs no changed line that the bug's does not.
    """
    placed = [each for each in findings if each.introduced and each.changed_lines is not None]
    return {
        deopt.id: bug
        for bug in reversed(placed)
        for deopt in placed
        if deopt.kind == Kind.DEOPT != bug.kind
        if {*(deopt.changed_lines or ())} <= {*(bug.changed_lines or ())}
    }


def swept(runs: Iterable[Run], name: str) -> tuple[range, ...]:
    """Return the positions in the sweep of this name that any of these runs has done."""
    return joined(each for run in runs if run.sweep.name == name for each in run.sweep.blocks)


@dataclass(frozen=True)
class Settings:
    """The content of campaign.json: what the next run takes unless it is told otherwise."""

    FORMAT: ClassVar[int] = 2

    seed: int | None
    shard: Shard
    searched: Mapping[str, int]
    """For other readers: by seed, the number of the first program that no run has searched."""


@dataclass(frozen=True)
class Waiting:
    """A suspect that has yet to be confirmed or rejected, and the run that came upon it."""

    suspect: Suspect
    run: str

    @property
    def key(self) -> tuple[str, int, str]:
        return self.run, self.suspect.index, self.suspect.signature


@dataclass(frozen=True)
class WaitingFile:
    FORMAT: ClassVar[int] = 1

    suspects: tuple[Waiting, ...]
