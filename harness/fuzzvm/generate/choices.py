"""Weighted choices."""

import random
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate, pairwise
from typing import Generic, TypeVar, cast

T = TypeVar("T")
F = TypeVar("F")


class Table(Generic[T]):
    """Entries with weights. A table of functions is filled by decorating them with `entry`."""

    def __init__(self, weights: Mapping[T, float] | None = None) -> None:
        self._entries = [*(weights or {})]
        self._bounds = [*accumulate((weights or {}).values())]

    def __iter__(self) -> Iterator[T]:
        return iter(self._entries)

    def entry(self, weight: float) -> Callable[[F], F]:
        def add(entry: F) -> F:
            self._bounds.append(weight + (self._bounds[-1] if self._bounds else 0))
            self._entries.append(cast(T, entry))
            return entry

        return add

    def draw(self, rng: random.Random) -> T:
        return self._entries[bisect(self._bounds, rng.random() * self._bounds[-1])]

    def only(self, is_kept: Callable[[T], bool]) -> "Table[T]":
        spans = zip(self._entries, pairwise([0, *self._bounds]), strict=True)
        return Table({entry: end - start for entry, (start, end) in spans if is_kept(entry)})
