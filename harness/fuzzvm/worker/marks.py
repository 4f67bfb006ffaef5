"""Reads the bytes that the lines of a marked build set as they run: see `patch.marking`."""

import builtins
from itertools import compress

from fuzzvm.worker.protocol import MARKS_ADDRESS

globals()["__builtins__"] = dict(vars(builtins))  # cases may replace any of them


def take(count: int) -> tuple[int, ...]:
    """Return the numbers of the marks that have been set since the last call."""
    if not count:
        return ()
    import ctypes

    marks = ctypes.string_at(MARKS_ADDRESS, count)
    found = (*compress(range(count), marks),)
    ctypes.memset(MARKS_ADDRESS, 0, count)
    return found
