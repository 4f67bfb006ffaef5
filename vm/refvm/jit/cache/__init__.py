"""Compiled executors on disk, so that a later process need not record, optimize or compile.

`keys` says when two executors are the same, `entries` what is stored and how it is linked, and
`folder` keeps the files. Code that has no file, such as a generated program, is not cached.
"""

from ..executor import Executor, Owner
from ..pausing import CollectorPaused
from ..traces import Traces
from .entries import StaleEntryError, dump, link
from .folder import Folder
from .keys import key_of

__all__ = ["Folder", "load", "save"]


def _is_cached(traces: Traces) -> bool:
    return traces.settings.cache and not traces.code.original.co_filename.startswith("<")


def load(folder: Folder, home: Owner, empty: Traces) -> None:
    """Give a home that has no traces yet those from the cache, and their executor, if they fit."""
    if not _is_cached(empty):
        return
    tier = empty.tier
    with CollectorPaused(), tier.statistics.timing("loading"):
        key = key_of(empty)
        if (data := folder.read(key)) is None:
            return
        try:
            link(tier, home, data)
        except StaleEntryError:
            folder.drop(key)
        else:
            tier.statistics.cache_hits += 1


def save(folder: Folder, executor: Executor) -> None:
    """Store the executor, unless that is where it came from."""
    if executor.source and _is_cached(executor.traces):
        folder.write(key_of(executor.traces), dump(executor))
