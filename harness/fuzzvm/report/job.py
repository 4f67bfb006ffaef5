"""The verdict of a CI job: for its log, as summary.md, and to GitHub if that is listening."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from fuzzvm.patch.lines import Line, spans
from fuzzvm.report.markup import quoted
from fuzzvm.report.text import printable


def publish(
    out: Path,
    title: str,
    errors: Sequence[str] = (),
    warnings: Sequence[str] = (),
    notices: Sequence[str] = (),
    stream: TextIO | None = None,
) -> None:
    """The summary ends with `out`/report.md, if there is one. `stream` is the log."""
    blocks = [f"# {printable(title)}"]
    for level, alert, lines in [
        ("error", "CAUTION", errors),
        ("warning", "WARNING", warnings),
        ("notice", "NOTE", notices),
    ]:
        if lines:
            blocks.append("\n".join([f"> [!{alert}]", *(f"> - {quoted(each)}" for each in lines)]))
        for line in map(printable, lines):
            if "GITHUB_ACTIONS" in os.environ:
                print(f"::{level}::{_escaped(line)}", file=stream)
            else:
                print(f"{level}: {line}", file=stream)
    if (out / "report.md").exists():
        blocks.append((out / "report.md").read_text("utf-8"))
    summary = "\n\n".join(blocks) + "\n"
    (out / "summary.md").write_text(summary, "utf-8")
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as appended:
            appended.write(summary)


def annotate(never: Iterable[Line], stream: TextIO | None = None) -> None:
    """Have GitHub, if it is listening, show beside the diff which lines never ran."""
    for path, first, last in spans(never) if "GITHUB_ACTIONS" in os.environ else ():
        file = _escaped(printable(path)).replace(":", "%3A").replace(",", "%2C")
        place = f"file={file},line={first},endLine={last},title=fuzzvm"
        print(f"::warning {place}::No compared program ran this.", file=stream)


def _escaped(line: str) -> str:
    return line.replace("%", "%25")
