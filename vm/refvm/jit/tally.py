"""Counting without `collections.Counter`, which would call builtins that a program can replace."""

from collections import defaultdict
from collections.abc import Iterable


def tally[T](items: Iterable[T] = ()) -> defaultdict[T, int]:
    counts: defaultdict[T, int] = defaultdict(int)
    for item in items:
        counts[item] += 1
    return counts
