"""What `worker.profiling` has measured. Counts are floats, as they are scaled up from samples."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

Operands = tuple[str, ...]
"""A few words on each operand of a site, such as `("int", "float")`."""


class CodeName(NamedTuple):
    """Names a code object from one run to the next. Copies of it share the name."""

    file: str
    function: str
    first_line: int
    size: int


Position = tuple[CodeName, int]
"""An instruction, by its offset in bytes."""


@dataclass(frozen=True)
class Instruction:
    name: str
    operator: str
    """Such as `+=` or `<`, for an instruction that has one."""
    line: int
    columns: tuple[int, int] | None
    """In bytes of UTF-8. None if the expression is not on one line."""
    runs: float
    target: int | None
    """Where it jumps to."""


class Obstacle(NamedTuple):
    """What the VM has found wrong with a site's operands."""

    operands: Operands
    guard: str | None
    decline: str | None
    """Why no specialization fits them."""
    is_inherent: bool = False
    """Whether no operands would do better."""


class Callee(NamedTuple):
    """The Python function that a site has started most often."""

    calls: float
    function: str
    instructions: float
    """How many it runs itself in one call."""


@dataclass(frozen=True)
class SiteSamples:
    misses: float
    generic: float
    """How often it ran unspecialized."""
    retries: int
    """How often its misses have made it try to specialize again."""
    form: str | None
    """The specialization that it was seen in most often."""
    operands: Mapping[Operands, float]
    """Only a site that is often slow has its operands looked at."""
    obstacles: Mapping[Obstacle, float]
    callee: Callee | None


@dataclass(frozen=True)
class CodeSamples:
    module: str
    source_file: str
    """The module's file, even if the module is frozen."""
    instructions: Mapping[int, Instruction]
    """By offset."""
    sites: Mapping[int, SiteSamples]
    """Those that ran."""


@dataclass(frozen=True)
class Samples:
    """A run on the specializing interpreter."""

    codes: Mapping[CodeName, CodeSamples]
    """The busiest ones."""
    instructions: float
    """How many ran, in all code."""
    is_exact: bool
    """Whether every call and round was counted. Then so were the runs of code without branches."""
    is_whole: bool
    """False if the script was still running."""


@dataclass(frozen=True)
class WayOut:
    """A place at which a trace can be left."""

    position: Position
    """The instruction that tier 1 goes on with, or else the last one that is known."""
    guard: str | None
    """The first micro-op that leaves there. None where the trace simply ends."""
    to_tier_one: float | None
    """How often it was taken. None for a `_DEOPT`, which has no counter."""
    to_side_trace: float = 0.0


@dataclass(frozen=True)
class TraceSamples:
    start: Position
    is_valid: bool
    copies: int
    """How many executors it stands for. Of invalidated ones that are alike, one is read."""
    codes: frozenset[CodeName]
    ways_out: tuple[WayOut, ...]


@dataclass(frozen=True)
class TierSamples:
    """What tier 1 has run of the busiest code, and the traces that ran the rest."""

    runs: Mapping[Position, float]
    """Of each site. They are too low, since counting slows tier 1 down."""
    detached_runs: Mapping[Position, float]
    """The same, while side traces were detached so that their exits could be counted."""
    traces: tuple[TraceSamples, ...]
    samples: int
    seconds: float
    """The script's CPU time, without ours."""
    counted_seconds: float
    """The part of that in which sites were counted."""
    python_seconds: float
    """The part that was not spent in long calls of C."""
