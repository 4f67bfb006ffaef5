"""Vocabularies: named lists of code templates that say what they need and what they give."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Entry:
    """One alternative. It fits when the scenario so far has all of `needs` and none of `bars`.

    Choosing it adds the traits in `gives` and sets the template variables in `sets`.
    """

    name: str
    code: str = ""
    needs: frozenset[str] = frozenset()
    bars: frozenset[str] = frozenset()
    gives: frozenset[str] = frozenset()
    sets: Mapping[str, str] = field(default_factory=dict)


def entry(name: str, /, code: str = "", needs: str = "", gives: str = "", **sets: str) -> Entry:
    """An entry in short form: traits are separated by spaces, and `!trait` bars one."""
    traits = needs.split()
    return Entry(
        name,
        code,
        needs=frozenset(trait for trait in traits if trait[0] != "!"),
        bars=frozenset(trait[1:] for trait in traits if trait[0] == "!"),
        gives=frozenset(gives.split()),
        sets=sets,
    )


class Vocabulary:
    """The alternatives for one decision. `$name` in a template draws one of them."""

    def __init__(self, name: str, *entries: Entry, tagged: bool = True) -> None:
        self.name = name
        self.entries = entries
        self.tagged = tagged
        self.by_name = {entry.name: entry for entry in entries}
        if len(self.by_name) != len(entries):
            raise ValueError(f"vocabulary {name!r} has two entries of one name")


def words(name: str, *fragments: str) -> Vocabulary:
    """A vocabulary of bare fragments, too fine to show in a scenario's tags."""
    return Vocabulary(name, *(Entry(text, text) for text in fragments), tagged=False)
