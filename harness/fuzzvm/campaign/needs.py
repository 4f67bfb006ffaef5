"""What a reduced suspect needs in order to differ: the tags that no reduction could take out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

# How a wrong value was come by says nothing about where it goes wrong.
_INCIDENTAL = "similar:", "origin:"
# What happens to a loop, as against what the loop does and to which objects.
_EVENTS = "change:", "ending:", "instrument:", "collector:", "time:"
_MAKE_UP = "object:", "value:", "layout:", "body:", "answer:", "function:", "base:builtin"


@dataclass(frozen=True)
class Needs:
    symptom: str
    """The blame, and whether it is a crash or a hang."""
    tags: frozenset[str]
    """One with a detail is here without it too."""

    @classmethod
    def of(cls, symptom: str, tags: Iterable[str]) -> Self:
        kept = {tag for tag in tags if not tag.startswith(_INCIDENTAL)}
        return cls(symptom, frozenset(kept | {tag.partition("/")[0] for tag in kept}))

    @classmethod
    def parse(cls, signature: str) -> Self | None:
        """None for a provisional signature that no reduction has given."""
        symptom, found, tags = signature.partition(" needs")
        return cls.of(symptom, tags.split()) if found else None

    @property
    def details(self) -> list[str]:
        """The tags that no other implies."""
        implied = {tag.partition("/")[0] for tag in self.tags if "/" in tag}
        return sorted(self.tags - implied)

    @property
    def signature(self) -> str:
        return " ".join([self.symptom, "needs", *self.details])

    @property
    def events(self) -> "Needs | None":
        tags = frozenset(tag for tag in self.tags if tag.startswith(_EVENTS))
        return Needs(self.symptom, tags) if tags else None

    @property
    def essentials(self) -> "Needs":
        """A bug that takes an event shows on any operation of a kind, and on any object."""
        if not self.events:
            return self
        kinds = {tag for tag in self.tags if "/" not in tag and not tag.startswith(_MAKE_UP)}
        return Needs(self.symptom, frozenset(kinds))

    def __le__(self, other: "Needs") -> bool:
        return self.symptom == other.symptom and self.tags <= other.tags

    def __and__(self, other: "Needs") -> "Needs":
        return Needs(self.symptom, self.tags & other.tags)
