"""Learns which parts of a program's output vary on the reference side, and hides just those.

A `_Mask` does this both for the lines of the output and for the tokens of a line. So in `sum 45,
took 0.3 s` only the time is hidden, and a wrong sum still shows.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from fuzzvm.compare.outcomes import Place, differing_places, items, same
from fuzzvm.worker.protocol import Ending, Outcome

HIDDEN = "\N{HORIZONTAL ELLIPSIS}"

_NUMBER = r"0[xX][0-9a-fA-F]+|\b[0-9a-fA-F]{12,}\b|-?\d+(?:[.:]\d+)*(?:e[-+]?\d+)?"
_TOKEN = re.compile(rf"\s*+(?:{_NUMBER}|\w+|.)|\s+")
_ADDRESS = re.compile(r"(?:0[xX]0*)?[5-7a-fA-F][0-9a-fA-F]{11}|\d{14,15}")
_TEXTS = "observations", "stdout", "exception", "stderr"


class _Mask:
    """Says which items of a sequence vary. If its length varies, a gap replaces the middle."""

    def __init__(self, base: Sequence[str]) -> None:
        self.base = base
        self.moved: set[int] = set()
        self.ends: tuple[int, int] | None = None
        """How many items come before the gap, and how many after it."""

    def learn(self, other: Sequence[str]) -> list[tuple[int, str]]:
        """Return the items of `other` that differ, each with the position of its match."""
        if len(other) != len(self.base):
            head = _alike(self.base, other)
            tail = _alike(self.base[head:][::-1], other[head:][::-1])
            head, tail = map(min, zip((head, tail), self.ends or (head, tail), strict=True))
            self.ends = head, tail
        pairs = [(at, item) for at, item in self.align(other) if at is not None]
        moved = [(at, item) for at, item in pairs if at < len(self.base) and item != self.base[at]]
        self.moved.update(at for at, _ in moved)
        return moved

    def align(self, other: Sequence[str]) -> list[tuple[int | None, str]]:
        """Return each item with its position in the base. The gap is one item, at position None."""
        if self.ends is None or len(other) < sum(self.ends):
            return [*enumerate(other)]
        head, tail = self.ends
        last = enumerate(other[len(other) - tail :], len(self.base) - tail)
        return [*enumerate(other[:head]), (None, HIDDEN), *last]


def _alike(one: Sequence[str], other: Sequence[str]) -> int:
    """Return how many items both sequences begin with, ignoring the numbers in them."""
    shapes = ((re.sub(_NUMBER, "0", item) for item in each) for each in (one, other))
    return len([*takewhile(lambda pair: pair[0] == pair[1], zip(*shapes, strict=False))])


class _Line(_Mask):
    def __init__(self, text: str) -> None:
        self._text = text
        super().__init__([token.strip() for token in _TOKEN.findall(text)])

    def learn_from(self, text: str) -> None:
        self.learn([token.strip() for token in _TOKEN.findall(text)])

    def hide(self, text: str) -> str:
        """Return the line with its varying tokens hidden.

        Padding may vary with a number, so lines that differ only in white space give the same text.
        """
        if self.ends is None and self.moved and len(_TOKEN.findall(text)) != len(self.base):
            self.ends = (
                min(self.moved),
                len(self.base) - max(self.moved) - 1,
            )  # it is longer or shorter too
        ours, theirs = (self._hidden(each) for each in (self._text, text))
        return ours if "".join(ours.split()) == "".join(theirs.split()) else theirs

    @property
    def is_only_addresses(self) -> bool:
        return bool(self.moved) and all(_ADDRESS.fullmatch(self.base[at]) for at in self.moved)

    def _hidden(self, text: str) -> str:
        tokens = self.align(_TOKEN.findall(text))
        return "".join(re.sub(r"\S+", HIDDEN, t) if at in self.moved else t for at, t in tokens)


class Noise:
    """The parts of the output that have varied between runs of the reference."""

    def __init__(self, expected: Outcome) -> None:
        self.expected = expected
        self._masks = {aspect: _Mask(items(expected, aspect)) for aspect in _TEXTS}
        self._lines: dict[Place, _Line] = {}
        self._endings: set[object] = set()
        """The other ways in which the reference has ended."""

    def learn(self, again: Outcome) -> None:
        """Mark what differs in another run of the reference as noise.

        If that run ended in another way, only the output that both runs got to is looked at.
        """
        if same(self.expected, again):
            return
        ends_alike = _ending(again) == _ending(self.expected)
        if not ends_alike:
            self._endings.add(_ending(again))
        for aspect in _TEXTS if ends_alike else _TEXTS[:2]:
            mask, lines = self._masks[aspect], items(again, aspect)
            for at, line in mask.learn(lines if ends_alike else _fitted(lines, mask.base)):
                self._lines.setdefault((aspect, at), _Line(mask.base[at])).learn_from(line)

    def hide(self, outcome: Outcome) -> Outcome:
        """Return `outcome` with the noise hidden. Compare it only with another such outcome."""
        if outcome.ending is not Ending.FINISHED or not self.places:
            return outcome
        texts = {aspect: items(outcome, aspect) for aspect in _TEXTS}
        if self.explains_ending(outcome):
            outcome = replace(outcome, status=self.expected.status)
            for aspect, mask in self._masks.items():
                texts[aspect] = _fitted(texts[aspect] if aspect in _TEXTS[:2] else [], mask.base)
        hidden: dict[str, Any] = {name: [*self._hidden(name, each)] for name, each in texts.items()}
        for stream in ("stdout", "stderr"):
            hidden[stream] = "".join(hidden[stream]).encode(errors="surrogateescape")
        hidden["observations"] = tuple(hidden["observations"])
        hidden["exception"] = "".join(hidden["exception"]) or None
        return replace(outcome, **hidden)

    def differences(self, outcome: Outcome) -> list[Place]:
        hidden = self.hide(outcome)  # first, as it can widen a mask
        return [*differing_places(self.hide(self.expected), hidden)]

    def explains_ending(self, outcome: Outcome) -> bool:
        """Return whether the outcome's unexpected ending is one that the reference has had too."""
        ending, any_will_do = _ending(outcome), len(self._endings) > 2
        return ending != _ending(self.expected) and (ending in self._endings or any_will_do)

    @property
    def moves_the_ending(self) -> bool:
        return bool(self._endings)

    @property
    def places(self) -> list[Place]:
        gaps = [(aspect, mask.ends[0]) for aspect, mask in self._masks.items() if mask.ends]
        return [*dict.fromkeys([*self._lines, *gaps]), *[("status", 0)] * self.moves_the_ending]

    @property
    def leaves_nothing(self) -> bool:
        """Return whether every line of the output varies, in more than addresses."""
        lines = [
            self._lines.get((aspect, at))
            for aspect, mask in self._masks.items()
            for at, text in mask.align(mask.base)
            if at is not None and text.strip()
        ]
        return bool(self.places) and all(line and not line.is_only_addresses for line in lines)

    def _hidden(self, aspect: str, lines: Sequence[str]) -> Iterator[str]:
        for at, text in self._masks[aspect].align(lines):
            line = None if at is None else self._lines.get((aspect, at))
            yield f"{text}\n" if at is None else line.hide(text) if line else text


def _ending(outcome: Outcome) -> object:
    """Return the exit status, and the type and lines of any exception."""
    raised = outcome.exception or ""
    return outcome.status, raised.partition("(")[0], raised.rpartition("lines=")[2][-40:]


def _fitted(lines: Sequence[str], base: Sequence[str]) -> list[str]:
    return [*lines[: len(base)], *base[len(lines) :]]
