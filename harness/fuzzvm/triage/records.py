"""A difference before and after confirmation."""

from dataclasses import dataclass

from fuzzvm.oracle import Blame, Difference


@dataclass(frozen=True)
class Suspect:
    """A generated program on which engines differed once, among other programs."""

    seed: int
    index: int
    source: str
    tags: tuple[str, ...]
    blame: Blame
    signature: str


@dataclass(frozen=True)
class Finding:
    suspect: Suspect
    blame: Blame
    signature: str
    """Like `blame`, it may have changed in confirmation."""
    difference: Difference
    reference: str
    engine: str
    """The one that departs from `reference`."""
    reproducer: str


@dataclass(frozen=True)
class Rejection:
    suspect: Suspect
    reason: str
