"""What tells one wrong value from another, in terms that survive the deletion of other code."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import zip_longest

from fuzzvm.compare import first_difference
from fuzzvm.compare.outcomes import NOTHING
from fuzzvm.worker.protocol import Outcome

_LINE_NUMBERS = re.compile(r"(?<=lines=\[)[\d, ]+|(?<=, line )\d+|(?<=\.py:)\d+")
_WORD = re.compile(r"-?\d+\.\d+|-?\w+")
_INTEGER = re.compile(r"-?\d+")
_SEES_LINES = re.compile(r"line|frame|trace|stack|warn|tb_")

SHIFT = 7
"""Blank lines to put before a program, to see what moves with its line numbers."""


@dataclass(frozen=True)
class Symptom:
    """How a program goes wrong. A field that is None varies between runs, and matches anything."""

    aspect: str | None
    expected: str | None
    actual: str | None
    place: str | None
    """The text of the line that raises."""
    expected_word: str | None
    actual_word: str | None
    """This and `expected_word` are the first words in which the two sides differ."""

    def admits(self, other: "Symptom") -> bool:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return all(ours in (None, theirs) for ours, theirs in pairs)

    def relaxed(self, *, numbers: bool) -> "Symptom":
        """Return the symptom with only its differing words. With `numbers`, any integer matches."""
        words = [
            None if not word or (numbers and _INTEGER.fullmatch(word)) else word
            for word in (self.expected_word, self.actual_word)
        ]
        return Symptom(self.aspect, None, None, None, *words)

    def renamed(self, names: Mapping[str, str]) -> "Symptom":
        one, other = (word and names.get(word, word) for word in astuple(self)[-2:])
        return replace(self, expected_word=one, actual_word=other)


def symptom_of(source: str, expected: Outcome, actual: Outcome) -> Symptom | None:
    """Return None if the two are alike, or if one has crashed or met a limit."""
    difference = first_difference(expected, actual)
    if difference is None or difference.aspect == "ending":
        return None
    lines = source.split("\n")

    def line(number: str) -> str:
        return "".join(lines[int(number) - 1 : int(number)]).strip()

    texts = [text.replace(NOTHING, "") for text in (difference.expected, difference.actual)]
    place = ""
    if difference.aspect == "exception":
        place = " ".join(map(line, re.findall(r"(\d+)\]\)$", "\n".join(texts), re.MULTILINE)))
    # Line numbers shift with nearly every edit, so they are never the words that are held on to.
    one, other = (_LINE_NUMBERS.sub("", text) for text in texts)
    pairs = zip_longest(_WORD.findall(one), _WORD.findall(other), fillvalue="")
    words = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
    return Symptom(difference.aspect, one, other, place, *words)


def may_see_lines(source: str) -> bool:
    """Guess whether the output can depend on line numbers. If not, no run has to check."""
    return bool(_SEES_LINES.search(source))


def common(symptoms: Sequence[Symptom]) -> Symptom:
    """Return the parts of the symptom that several runs of one program agree on."""
    columns = zip(*map(astuple, symptoms), strict=True)
    return Symptom(*(column[0] if len(set(column)) == 1 else None for column in columns))
