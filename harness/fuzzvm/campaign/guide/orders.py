"""What the guide asks of a lane, and what the lane has to tell it afterwards."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from fuzzvm.campaign.guide.cores import Core, Records
from fuzzvm.generate import Aim, Picks


class Origin(StrEnum):
    FRESH = "fresh"
    NOVEL = "novel"
    """A variant of a program that was the first to reach something."""
    RARE = "rare"
    """A variant of a program that reaches what few others do."""
    SIBLING = "sibling"
    """A variant of a suspect's core, since bugs come in families."""
    INQUIRY = "inquiry"
    """A program without a change, about whose assumptions the VM is asked."""
    AIMED = "aimed"
    """Such a program, with one of those assumptions broken."""
    SEED = "seed"
    """A mutant of a script from the corpus or from the user."""


@dataclass(frozen=True)
class Recipe:
    origin: Origin
    picks: Picks = ()
    reroll: tuple[str, ...] = ()
    """The slots of `picks` that get another entry. Slots that `picks` lacks are drawn."""


@dataclass(frozen=True)
class Order:
    """All that a lane needs, besides the plan, to make the programs of one batch."""

    indices: range
    recipes: tuple[Recipe, ...] = ()
    """For the first programs. The others are fresh."""
    records: Records = field(default_factory=dict)
    scouts: tuple[Recipe, ...] = ()
    """Further programs, for CPython's own engines alone. They have no numbers of their own."""


@dataclass
class Lessons:
    firsts: dict[str, Picks] = field(default_factory=dict)
    """For each feature, a program of the batch that reached it and is fit to be varied."""
    assumptions: list[tuple[Picks, tuple[Aim, ...]]] = field(default_factory=list)
    spoilers: list[Aim] = field(default_factory=list)
    """Aims that kept their program from its end: they hit its scaffolding."""
    cores: list[tuple[Core, Picks, Origin]] = field(default_factory=list)
    """Each with the plainest scenario that has it, and the origin of the suspect."""
    runs: Counter[Core] = field(default_factory=Counter)
    hits: Counter[Core] = field(default_factory=Counter)
