"""What there is to reach on a target, and how much of it programs have reached."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

KINDS = {
    "focus": "names in focus",
    "hit": "specializations hit",
    "miss": "specializations missed",
    "uop": "micro-ops",
    "guard": "VM guards",
}
"""A feature is `KIND:NAME`."""
WITHOUT_VM = "program:scout"
UNFOLLOWED = "program:unfollowed"


@dataclass(frozen=True)
class Coverage:
    programs: Mapping[str, int] = field(default_factory=dict)
    """For each feature that the chosen engines can show, how many programs reached it."""

    @property
    def without_vm(self) -> int:
        """How many of the programs ran on CPython's own engines alone, though a VM was chosen."""
        return self.programs.get(WITHOUT_VM, 0)

    @property
    def unfollowed(self) -> int:
        """How many of the programs that were sampled for the JIT's signals could not be read."""
        return self.programs.get(UNFOLLOWED, 0)

    def of(self, kind: str) -> dict[str, int]:
        """The counts of one kind, by name. Empty if no engine that ran can show that kind."""
        pairs = ((feature.partition(":"), count) for feature, count in self.programs.items())
        return dict(sorted((name, count) for (each, _, name), count in pairs if each == kind))

    def never_reached(self, kind: str) -> list[str]:
        return [name for name, count in self.of(kind).items() if not count]

    def __add__(self, other: "Coverage") -> "Coverage":
        total = Counter(self.programs)
        total.update(other.programs)
        return Coverage(dict(total))
