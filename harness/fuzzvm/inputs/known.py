"""Finds the shipped corpus, and the entries that are listed for a release."""

from collections.abc import Sequence
from pathlib import Path

from fuzzvm.errors import HarnessError
from fuzzvm.inputs.corpus import entries
from fuzzvm.inputs.header import Header, version_of
from fuzzvm.inputs.script import Input

_SURVEYED = (3, 11, 17), (3, 12, 15), (3, 13, 16), (3, 14, 8), (3, 15, 1)
"""The newest release of each series on which the whole shipped corpus has been run."""


def shipped_folder() -> Path:
    """A wheel holds a copy of the repository's corpus. An editable install has the original."""
    here = Path(__file__).resolve().parent
    for folder in (here / "shipped", here.parent.parent.parent / "corpus"):
        if folder.is_dir():
            return folder
    raise HarnessError("the known bugs are missing from this installation")


def known_bugs(folder: Path) -> list[Input]:
    """The entries that ship with fuzzvm, and those of the project's own corpus."""
    folders = dict.fromkeys([shipped_folder(), folder.resolve()])
    return [entry for each in folders for entry in entries(each)]


def signatures_on(corpus: Sequence[Input], release: str) -> set[str]:
    return {name for entry in entries_on(corpus, release) for name in entry.header.signatures}


def entries_on(corpus: Sequence[Input], release: str) -> list[Input]:
    """Return the entries whose bug the release is known to have."""
    version = version_of(release)
    stand_ins = [release, *_stand_ins([entry.header for entry in corpus], version)]
    if version and "+" in release:  # a branch leads to the next release, and to the series' last
        ahead = (*version[:2], version[2] + 1), *(v for v in _SURVEYED if v[:2] == version[:2])
        stand_ins += [".".join(map(str, each)) for each in ahead]
    return [entry for entry in corpus if any(map(entry.header.affects, stand_ins))]


def candidates_on(corpus: Sequence[Input], release: str) -> list[Input]:
    """Return the entries that may explain a finding on this release, if they fail there.

    A bug that a later release of the series still has cannot be a fixed one that has come back.
    """
    version = version_of(release)
    later = (each for each in _SURVEYED if each[:2] == version[:2] and each > version)
    listed = entries_on(corpus, release)
    unfixed = [e for each in later for e in entries_on(corpus, ".".join(map(str, each)))]
    return [entry for entry in corpus if entry in listed or entry in unfixed]


def _stand_ins(headers: Sequence[Header], version: tuple[int, ...]) -> list[str]:
    """A version beyond the survey is taken to have the bugs of all from there up to itself.

    The survey's end is fixed, or the first entry for a new release would make all the others news.
    """
    surveyed = max((each for each in _SURVEYED if each[:2] <= version[:2]), default=version)
    versions = {version}
    if version > surveyed:
        ends = (end for each in headers for span in each.affected for end in span.split(".."))
        listed = set(map(version_of, ends))
        start = max((each for each in listed if each <= surveyed), default=surveyed)
        versions |= {each for each in listed if start <= each <= version}
    return [".".join(map(str, each)) for each in versions]
