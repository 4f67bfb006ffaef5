"""A failing trace beside a cured one, with the micro-ops that differ marked."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from fuzzvm.causes.evidence import Traces
from fuzzvm.report.text import excerpt

LEGEND = "Marks: `-` only in the failing trace, `+` only in the cured one, `!` one for the other."

_CONTEXT = 4


@dataclass(frozen=True)
class Row:
    mark: str
    """As in a diff: see `LEGEND`. Empty where the two agree."""
    failing: str
    cured: str


def rows(traces: Traces) -> Iterator[Row]:
    """Long stretches that agree are folded into one row."""
    # The commonest micro-ops are no junk: without them, nothing in a long trace would line up.
    matcher = SequenceMatcher(None, traces.failing, traces.cured, autojunk=False)
    for tag, start, end, cured_start, cured_end in matcher.get_opcodes():
        failing, cured = traces.failing[start:end], traces.cured[cured_start:cured_end]
        if tag == "equal":
            yield from (Row("", each, each) for each in _folded(failing))
            continue
        for one, other in zip_longest(failing, cured, fillvalue=""):
            yield Row("!" if one and other else "-" if one else "+", one, other)


def side_by_side(traces: Traces) -> list[str]:
    """Each line starts with its mark, so that a `diff` highlighter colours it."""
    cells = [(row.mark, excerpt(row.failing), excerpt(row.cured)) for row in rows(traces)]
    cells.insert(0, ("", "failing", "cured"))
    width = max(len(failing) for _, failing, _ in cells) + 4
    return [f"{mark:2}{failing:{width}}{cured}".rstrip() for mark, failing, cured in cells]


def _folded(alike: tuple[str, ...]) -> tuple[str, ...]:
    hidden = len(alike) - 2 * _CONTEXT
    if hidden < _CONTEXT:
        return alike
    return *alike[:_CONTEXT], f"... {hidden:,} alike", *alike[-_CONTEXT:]
