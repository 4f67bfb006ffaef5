"""The guard that keeps every command from writing into a folder of the user's.

A command calls `claim` before its first write. An empty folder gets a mark that says what fuzzvm
uses it for. Earlier releases left no mark, and CI services drop hidden files from artifacts, so a
folder is also recognised by content that only fuzzvm writes. A file's name alone is never enough.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fuzzvm.errors import InputError


@dataclass(frozen=True)
class Use:
    """One of the things for which fuzzvm writes a folder."""

    name: str
    entries: tuple[str, ...]
    """Globs for the entries that such a folder may have replaced or removed."""
    has_our_content: Callable[[Path], bool]

    @property
    def mark(self) -> str:
        return f".fuzzvm-{self.name}"

    def owns(self, folder: Path) -> bool:
        return (folder / self.mark).is_file() or self.has_our_content(folder)


def claim(folder: Path, use: Use) -> None:
    """Make `folder` if it is missing and mark it as ours, or refuse it and change nothing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The listing comes first: a command that claims at the same time marks before it writes.
        if (obstacles := _obstacles(folder, use)) and not use.owns(folder):
            raise InputError(
                f"{folder} holds {min(obstacles)} and is not a {use.name} folder of fuzzvm's,"
                " so nothing was written: name a new or empty folder"
            )
        if not (folder / use.mark).exists():
            (folder / use.mark).touch()
    except OSError as error:
        raise InputError(f"cannot write the {use.name} to {folder}: {error.strerror}") from None


def _obstacles(folder: Path, use: Use) -> list[str]:
    """Return the names of the entries that forbid a new use of this folder."""
    in_the_way = [path.name for pattern in use.entries for path in folder.glob(pattern)]
    others = [path.name for path in folder.iterdir() if not _is_marked(path)]
    return in_the_way if _is_marked(folder) or CAMPAIGN.owns(folder) else in_the_way + others


def _is_marked(path: Path) -> bool:
    return any((path / use.mark).is_file() for use in _USES)


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace") if path.is_file() else ""
    except OSError:
        return ""


def _has_keys(path: Path, *keys: str) -> bool:
    try:
        record = json.loads(_text(path))
    except (ValueError, RecursionError):
        return False
    return isinstance(record, dict) and record.keys() >= {"format", *keys}


def _holds_campaign(folder: Path) -> bool:
    """Any one record will do, as the others may be damaged."""
    runs, findings = folder.glob("runs/*.json"), folder.glob("findings/*/finding.json")
    return (
        _has_keys(folder / "campaign.json", "seed", "shard", "searched")
        or any(_has_keys(path, "seed", "target", "searched") for path in runs)
        or any(_has_keys(path, "signature", "blame", "sightings") for path in findings)
    )


def _holds_report(folder: Path) -> bool:
    return bool(re.search(r'<testsuites [^>]*name="fuzzvm"', _text(folder / "junit.xml")))


def _holds_review(folder: Path) -> bool:
    """A review that was cut short has a campaign, and no report or summary yet."""
    if re.match(r"# Review: (green|red|NOT made).*\n\n> \[!", _text(folder / "summary.md")):
        return True
    has_results = any((folder / name).exists() for name in (*REPORT.entries, "summary.md"))
    return CAMPAIGN.owns(folder / "campaign") and not has_results


def _holds_programs(folder: Path) -> bool:
    return any(
        re.fullmatch(r"-?\d+-\d+", path.stem) and re.search(r"\bWARMUP\b", _text(path))
        for path in folder.glob("*-*.py")
    )


CAMPAIGN = Use(
    "campaign",
    ("campaign.json", "waiting.json", "runs", "findings", "failed", "rejected"),
    _holds_campaign,
)
REPORT = Use("report", ("report.html", "report.md", "junit.xml"), _holds_report)
REVIEW = Use("review", (*REPORT.entries, "summary.md"), _holds_review)
PROGRAMS = Use("programs", ("*[0-9]-[0-9]*.py",), _holds_programs)
_USES = CAMPAIGN, REPORT, REVIEW, PROGRAMS
