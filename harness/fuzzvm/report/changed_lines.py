"""What every format says of a patch's changed lines."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from fuzzvm.patch.lines import ChangedLines, Line, Row, spans
from fuzzvm.report.markup import fenced, quoted
from fuzzvm.targets import Target

_ON_THE_CONSOLE, _IN_MARKDOWN = 20, 40
_RAN, _NEVER, _NO_CODE = "ran", "never ran", "no code"


def tally(lines: ChangedLines) -> str:
    if not lines.hunks:
        return "the patch changes no C code"
    return f"{len(lines.ran):,} of {len(lines.measured):,} changed lines ran"


def listed(names: Iterable[str]) -> str:
    """Return lines that are given as `PATH:NUMBER` in one phrase."""
    parts = (each.rpartition(":") for each in names)
    return ", ".join(map(str, spans(Line(path, int(number)) for path, _, number in parts)))


def console_lines(lines: ChangedLines) -> Iterator[str]:
    yield f"  {tally(lines)}"
    texts = {Line(h.path, row.number): row.text.strip() for h in lines.hunks for row in h.rows}
    for line in lines.never[:_ON_THE_CONSOLE]:
        yield f"    {_NEVER}: {line}  {texts.get(line, '')}"
    if rest := lines.never[_ON_THE_CONSOLE:]:
        yield f"    and {len(rest):,} more (see --json, or the report)"
    if places := [*map(str, islice(spans(lines.unmeasured), _ON_THE_CONSOLE))]:
        yield f"    without code in this build: {', '.join(places)}"


def as_json(lines: ChangedLines | None) -> dict[str, Any] | None:
    if lines is None:
        return None
    return {
        "total": len(lines.measured),
        "ran": len(lines.ran),
        "never": [*map(str, lines.never)],
        "without_code": [*map(str, lines.unmeasured)],
    }


def marked_hunks(lines: ChangedLines) -> list[tuple[str, list[tuple[Row, str]]]]:
    """Return each hunk's file and rows, with what became of each. Those with a gap come first."""
    fates = dict.fromkeys(lines.unmeasured, _NO_CODE) | dict.fromkeys(lines.measured, _NEVER)
    fates |= dict.fromkeys(lines.ran, _RAN)
    hunks = [
        (hunk.path, [(row, fates.get(Line(hunk.path, row.number), "")) for row in hunk.rows])
        for hunk in lines.hunks
    ]
    return sorted(hunks, key=lambda hunk: all(fate != _NEVER for _, fate in hunk[1]))


def as_markdown(lines: ChangedLines) -> Iterator[str]:
    """Only the hunks in which a line never ran are shown, as a job summary has little room."""
    yield "## The patch"
    yield f"{tally(lines)[0].upper()}{tally(lines)[1:]}."
    for path, rows in marked_hunks(lines)[:_IN_MARKDOWN]:
        if any(fate == _NEVER for _, fate in rows):
            first = next(at for at, (_, fate) in enumerate(rows) if fate == _NEVER)
            shown = rows[max(0, first - _IN_MARKDOWN // 4) :][:_IN_MARKDOWN]
            texts = (f"{r.sign}{r.number or '':>6} {fate:<9} {r.text[:200]}" for r, fate in shown)
            yield quoted(path)
            yield fenced("\n".join(texts), "diff")


def for_a_bug_report(baseline: Target, lines: Sequence[str] | None) -> str:
    """Return the section that ends the bug report of an introduced finding."""
    paragraphs = ["### Without the patch:", f"The baseline passes: {quoted(baseline.banner)}."]
    if lines:
        paragraphs += "With the patch, it runs these changed lines:", fenced(listed(lines))
    return "".join(f"\n{each}\n" for each in paragraphs)
