"""Reads corpus programs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fuzzvm import header
from fuzzvm.oracle.scripts import decode, read_script
from fuzzvm.targets import Target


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


def known_signatures(corpus: Sequence[Entry], target: Target) -> set[str]:
    """Those of the bugs that the target is known to have. A fixed one that is back is news.

    A target that is newer than any that the corpus speaks of has the bugs of the newest.
    """
    listed = " ".join(each for entry in corpus for each in entry.header.affected)
    versions = [tuple(map(int, each)) for each in re.findall(r"(\d+)\.(\d+)\.(\d+)", listed)]
    stand_in = ".".join(map(str, min(target.version, max(versions, default=target.version))))
    return {
        signature
        for entry in corpus
        if entry.header.affects(target.release) or entry.header.affects(stand_in)
        for signature in entry.header.signatures
    }
