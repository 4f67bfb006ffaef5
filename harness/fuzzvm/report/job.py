"""The verdict of a CI job: for its log, as summary.md, and to GitHub if that is listening."""

import os
from collections.abc import Sequence
from pathlib import Path

from fuzzvm.report.markup import quoted
from fuzzvm.report.text import printable


def publish(
    out: Path,
    title: str,
    errors: Sequence[str] = (),
    warnings: Sequence[str] = (),
    notices: Sequence[str] = (),
) -> None:
    """The summary ends with `out`/report.md, if there is one."""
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
                print(f"::{level}::{line.replace('%', '%25')}")
            else:
                print(f"{level}: {line}")
    if (out / "report.md").exists():
        blocks.append((out / "report.md").read_text("utf-8"))
    summary = "\n\n".join(blocks) + "\n"
    (out / "summary.md").write_text(summary, "utf-8")
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as stream:
            stream.write(summary)
