"""What a worker saw of a program's adaptive sites.

The worker writes these as plain tuples, in the order of the fields: see `worker.sampling`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Sampling(StrEnum):
    """Where the checkpoints are."""

    OFF = ""
    SPARSE = "sparse"
    """At each `observe`, and at the end."""
    DENSE = "dense"
    """Wherever code starts, resumes or loops, and at the end. No site runs twice between two."""


@dataclass(frozen=True)
class Event:
    """Several steps of one kind in a row, at one site."""

    kind: str
    """`generic`, `specialize`, `stay`, `back off`, `miss`; in the VM also `hit` and `unsound`."""
    instruction: str
    guard: str | None
    count: int


@dataclass(frozen=True)
class Ledger:
    """What is known of one site besides its samples. None stands for unknown."""

    hits: int | None = None
    misses: int | None = None
    last_guard: str | None = None
    """The guard of the latest miss."""
    unsound: tuple[str, str] | None = None
    """The instruction that hit unsoundly, and the audit that said so."""
    storm: tuple[str, str] | None = None
    """The instruction that keeps missing, and its guard."""
    history: tuple[tuple[str, str, str | None, int], ...] = ()
    """The first `Event`s, when sampling is dense."""
    unrecorded: int = 0
    """How many events came after those."""


@dataclass(frozen=True)
class CodeProfile:
    name: str
    module: str
    """Empty for the program's own code."""
    places: tuple[tuple[int, int, str], ...]
    """Each site's offset, line and base instruction."""
    checkpoints: int
    samples: tuple[tuple[int, tuple[int, ...]], ...]
    """Each checkpoint at which something had changed, with every site's opcode and counter.

    The first is the state before the code ran, and the last is that at the end.
    """
    horizon: int
    """The last checkpoint up to which no change is left out of `samples`."""
    ledgers: Mapping[int, tuple[Any, ...]]
    """A `Ledger` for each site that is known to have run, by its index in `places`."""


@dataclass(frozen=True)
class Profile:
    names: Mapping[int, str]
    """Of the opcodes in the samples."""
    backoff_bits: int
    codes: tuple[CodeProfile, ...]
    """The program's code and all that is nested in it, as far as it has sites."""
    collections: int
    """How many garbage collections there were, if the program had callbacks for them."""
    cooldown: int
    """The value of a site's counter when it has just specialized."""
    unpredicted: tuple[str, ...]
    """From the VM: the families that it is not proved to predict on this build."""

    @staticmethod
    def read(fields: tuple[Any, ...]) -> "Profile":
        names, backoff_bits, codes, *rest = fields
        return Profile(names, backoff_bits, tuple(CodeProfile(*code) for code in codes), *rest)
