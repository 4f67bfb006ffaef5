"""Stored executors, so that a later program need not record, optimize or compile.

`keys` says when two executors are the same, and `entries` what is stored and how it is linked.
`folder` keeps them on disk, and `memory` keeps those of a campaign's programs.
"""

from ..executor import Executor, Owner
from ..pausing import CollectorPaused
from ..traces import Traces
from .entries import StaleEntryError, dump, link
from .folder import Folder
from .keys import key_of
from .memory import Memory

__all__ = ["Folder", "Memory", "Store", "load", "save"]

type Store = Folder | Memory


def _is_cached(store: Store, traces: Traces) -> bool:
    return traces.settings.cache and store.takes(traces.code.original)


def load(store: Store, home: Owner, empty: Traces) -> None:
    """Give a home that has no traces yet those from the cache, and their executor, if they fit."""
    if not _is_cached(store, empty):
        return
    tier = empty.tier
    with CollectorPaused(), tier.statistics.timing("loading"):
        key = key_of(empty)
        if (data := store.read(key)) is None:
            return
        try:
            link(tier, home, data)
        except StaleEntryError:
            store.drop(key)
        else:
            tier.statistics.cache_hits += 1


def save(store: Store, executor: Executor) -> None:
    """Store the executor, unless that is where it came from."""
    if executor.source and _is_cached(store, executor.traces):
        store.write(key_of(executor.traces), dump(executor))
