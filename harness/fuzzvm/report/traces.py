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
_ENDS = "_JUMP_TO_TOP", "_EXIT_TRACE", "_DYNAMIC_EXIT", "_DEOPT"


@dataclass(frozen=True)
class Row:
    mark: str
    """As in a diff, and empty where the two agree."""
    failing: str
    cured: str
    is_lost: bool = False
    """Every cure brings this micro-op back."""


def rows(traces: Traces, lost: Collection[str]) -> Iterator[Row]:
    """Long stretches that agree are folded into one row.

    Only names are compared, since versions and offsets differ from one run to the next.
    """
    names = _without_stubs(traces.failing), _without_stubs(traces.cured)
    failing = _with_operands(names[0], traces.failing_operands)
    cured = _with_operands(names[1], traces.cured_operands)
    # The commonest micro-ops are no junk: without them, nothing in a long trace would line up.
    matcher = SequenceMatcher(None, *names, autojunk=False)
    for tag, start, end, cured_start, cured_end in matcher.get_opcodes():
        ones, others = failing[start:end], cured[cured_start:cured_end]
        if tag == "equal":
            yield from (Row("", *pair) for pair in zip(_folded(ones), _folded(others), strict=True))
            continue
        kinds = names[1][cured_start:cured_end]
        for one, other, kind in zip_longest(ones, others, kinds, fillvalue=""):
            yield Row("!" if one and other else "-" if one else "+", one, other, kind in lost)


def _without_stubs(names: tuple[str, ...]) -> tuple[str, ...]:
    """After a trace's last micro-op come the stubs that its exits and errors jump to."""
    return next((names[: at + 1] for at, name in enumerate(names) if name in _ENDS), names)


def _with_operands(names: tuple[str, ...], operands: tuple[str, ...]) -> tuple[str, ...]:
    pairs = zip_longest(names, operands[: len(names)], fillvalue="")
    return tuple(f"{name} {operand}".rstrip() for name, operand in pairs)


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
