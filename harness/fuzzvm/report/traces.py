"""A failing trace beside a cured one, with the micro-ops that differ marked."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from fuzzvm.causes.evidence import Traces
from fuzzvm.report.text import excerpt

_LEGEND = "Marks: - only in the failing trace, + only in the cured one, ! one for the other."
_POINTER = "  <-- lost"
_CONTEXT = 4


@dataclass(frozen=True)
class Row:
    mark: str
    """As in a diff, and empty where the two agree."""
    failing: str
    cured: str
    is_lost: bool = False
    """Every cure brings this micro-op back. The others may be no more than this cure's own code."""


def rows(traces: Traces, lost: Collection[str]) -> Iterator[Row]:
    """Long stretches that agree are folded into one row."""
    # The commonest micro-ops are no junk: without them, nothing in a long trace would line up.
    matcher = SequenceMatcher(None, traces.failing, traces.cured, autojunk=False)
    for tag, start, end, cured_start, cured_end in matcher.get_opcodes():
        failing, cured = traces.failing[start:end], traces.cured[cured_start:cured_end]
        if tag == "equal":
            yield from (Row("", each, each) for each in _folded(failing))
            continue
        for one, other in zip_longest(failing, cured, fillvalue=""):
            yield Row("!" if one and other else "-" if one else "+", one, other, other in lost)


def side_by_side(traces: Traces, lost: Collection[str]) -> list[str]:
    """Each row starts with its mark, so that a `diff` highlighter colours it."""
    cells = [("", "failing", "cured")] + [
        (row.mark, excerpt(row.failing), excerpt(row.cured) + _POINTER * row.is_lost)
        for row in rows(traces, lost)
    ]
    width = max(len(failing) for _, failing, _ in cells) + 4
    lines = (f"{mark:2}{failing:{width}}{cured}".rstrip() for mark, failing, cured in cells)
    return [f"It is cured {excerpt(traces.cure)}.", _LEGEND, "", *lines]


def _folded(alike: tuple[str, ...]) -> tuple[str, ...]:
    hidden = len(alike) - 2 * _CONTEXT
    if hidden < _CONTEXT:
        return alike
    return *alike[:_CONTEXT], f"... {hidden:,} alike", *alike[-_CONTEXT:]
