"""Reads corpus programs."""

from dataclasses import dataclass
from pathlib import Path

from fuzzvm.inputs import header
from fuzzvm.inputs.source import decode, read_script


@dataclass(frozen=True)
class Entry:
    path: Path
    source: bytes
    header: header.Header


def read_entry(path: Path) -> Entry | None:
    """None for a script without a header, such as a helper that entries import."""
    source = read_script(path)
    found = header.parse(decode(source), str(path))
    return None if found is None else Entry(path, source, found)


def entries(folder: Path) -> list[Entry]:
    return [entry for path in sorted(folder.glob("**/*.py")) if (entry := read_entry(path))]
