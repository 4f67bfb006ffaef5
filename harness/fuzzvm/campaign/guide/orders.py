"""What the guide asks of a worker process, and what it gets back."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from fuzzvm.campaign.needs import Needs
from fuzzvm.generate.requests import Aim, Avoided, Grown
from fuzzvm.generate.tree import Tree


class Origin(StrEnum):
    FRESH = "fresh"
    NOVEL = "novel"
    """A mutant of a program that was the first to reach something."""
    RARE = "rare"
    """A mutant of a program that reaches what few others do."""
    SPLICED = "spliced"
    """Two such programs in one."""
    AIMED = "aimed"
    """A program that the VM has run, with a change to something that its executors rested on."""
    FOCUSED = "focused"
    """Grown toward what the campaign is to focus on, or a mutant of a program that reaches it."""
    SEED = "seed"
    """A mutant of a script from the corpus or from the user."""


@dataclass(frozen=True)
class Ancestry:
    """Where the round of a few programs in a row comes from."""

    origin: Origin = Origin.FRESH
    parent: Tree | None = None
    donor: Tree | None = None
    aims: tuple[Aim, ...] = ()
    """For those programs to take in turn."""
    wanted: str = ""
    """See `Request`."""
    is_added: bool = False
    """Whether the baseline lacks what is wanted."""


@dataclass(frozen=True)
class Order:
    """All that a worker process needs, besides the plan, to make the programs of one batch."""

    indices: range
    ancestries: tuple[Ancestry, ...] = ()
    """For the first programs. The others are fresh."""
    avoided: Avoided = field(default_factory=dict)
    compared: Mapping[str, int] = field(default_factory=dict)
    """For each tag and specialization, how many programs with it have run on the VM.

    Under `steady:`, how many have been run in a steady state.
    """
    is_first: bool = False
    """Of its run."""
    found: tuple[Needs, ...] = ()
    """What earlier suspects needed in order to differ, the most specific first."""
    has_time: bool = False
    """Whether settling is so far within its share that one of those may get a closer look."""
    has_time_for_old: bool = True
    """Whether programs that the baseline gets wrong too may be reduced, and not only counted."""
    seen: frozenset[str] = frozenset()
    """Provisional signatures whose suspects are not worth reducing any more."""


@dataclass
class Feedback:
    firsts: dict[str, Grown] = field(default_factory=dict)
    """For each feature, a program of the batch that reached it and is fit to be mutated."""
    focused: dict[tuple[str, str], list[Grown]] = field(default_factory=dict)
    """The same for each name in focus and feature that shows it: a few, and the shortest."""
    assumptions: list[tuple[Grown, tuple[Aim, ...]]] = field(default_factory=list)
    compared: Counter[str] = field(default_factory=Counter)
    runs: Counter[frozenset[str]] = field(default_factory=Counter)
    """For each set of tags that is avoided, how many programs had it all the same."""
    hits: Counter[frozenset[str]] = field(default_factory=Counter)
    """And how many of those needed it in order to differ."""
