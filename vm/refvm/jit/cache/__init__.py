"""Compiled executors on disk, so that a later process need not record, optimize or compile.

`keys` says when two executors are the same, `entries` what is stored and how it is linked, and
`folder` keeps the files. Code that has no file, such as a generated program, is not cached.
"""

from typing import TYPE_CHECKING

from ..pausing import CollectorPaused
from .entries import StaleEntryError, dump, link
from .folder import Folder
from .keys import key_of

if TYPE_CHECKING:
    from ..home import Home

__all__ = ["Folder", "load", "save"]


def _is_cached(home: "Home") -> bool:
    return home.tier.settings.cache and not home.stand_in.code.original.co_filename.startswith("<")


def load(home: "Home") -> None:
    """Give a home that has no traces yet those from the cache, and their executor, if they fit."""
    if not _is_cached(home):
        return
    tier = home.tier
    with CollectorPaused(), tier.statistics.timing("loading"):
        key = key_of(home.traces)
        if (data := tier.folder.read(key)) is None:
            return
        try:
            link(home, data)
        except StaleEntryError:
            tier.folder.drop(key)
        else:
            tier.statistics.cache_hits += 1


def save(home: "Home") -> None:
    """Store the home's executor, unless that is where it came from."""
    if home.executor and home.executor.source and _is_cached(home):
        home.tier.folder.write(key_of(home.traces), dump(home.executor))
