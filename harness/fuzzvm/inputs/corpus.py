"""Reads corpus programs."""

from pathlib import Path

from fuzzvm.inputs import header
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import decode, read_script


def read_entry(path: Path) -> Input | None:
    """None for a script without a header, such as a helper that entries import."""
    source = read_script(path)
    found = header.parse(decode(source), str(path))
    return None if found is None else Input(path, source, found)


def entries(folder: Path) -> list[Input]:
    return [entry for path in sorted(folder.glob("**/*.py")) if (entry := read_entry(path))]
