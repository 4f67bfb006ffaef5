"""The lines of C that a patch changes, and which of them have run. A run stores this record."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

_INTERPRETER = "Include/", "Objects/", "Parser/", "Python/"


class Line(NamedTuple):
    path: str
    """From the top of the source tree."""
    number: int

    def __str__(self) -> str:
        return f"{self.path}:{self.number}"


class Span(NamedTuple):
    path: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.path}:{self.first}" + f"-{self.last}" * (self.last > self.first)


class Row(NamedTuple):
    """A line of a unified diff."""

    sign: str
    number: int
    """In the patched file, or 0 for a line that is gone."""
    text: str


@dataclass(frozen=True)
class Hunk:
    path: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class ChangedLines:
    """A deletion counts as a change of the line next to it."""

    hunks: tuple[Hunk, ...] = ()
    measured: tuple[Line, ...] = ()
    """The changed lines that have code in this build."""
    unmeasured: tuple[Line, ...] = ()
    """Those of the changes that have none, such as a table or another platform's branch."""
    ran: tuple[Line, ...] = ()

    @property
    def never(self) -> list[Line]:
        return sorted({*self.measured} - {*self.ran})

    @property
    def why_untried(self) -> str | None:
        """Say why the patch has not been tried at all, if it changes the interpreter's C."""
        if _of_the_interpreter(self.ran):
            return None
        if _of_the_interpreter(self.measured):
            return "no compared program ran any of the interpreter's changed lines"
        if lines := _of_the_interpreter(self.unmeasured):
            paths = ", ".join(dict.fromkeys(each.path for each in lines))
            return f"this build has no code for the changed lines of {paths}, so none could run"
        return None

    def after(self, ran: Iterable[Line]) -> "ChangedLines":
        """Return the record with these lines among those that have run."""
        return replace(self, ran=(*sorted({*self.ran, *ran}.intersection(self.measured)),))


def _of_the_interpreter(lines: Iterable[Line]) -> list[Line]:
    return [each for each in lines if each.path.startswith(_INTERPRETER)]


def spans(lines: Iterable[Line]) -> Iterator[Span]:
    """Yield the lines in order, with those that follow one another joined."""
    numbered = enumerate(sorted(lines))
    for (path, _), group in groupby(numbered, lambda e: (e[1].path, e[1].number - e[0])):
        numbers = [line.number for _, line in group]
        yield Span(path, numbers[0], numbers[-1])
