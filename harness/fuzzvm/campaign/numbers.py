"""Which program numbers of a seed have been searched, and which belong to a shard."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

_SHARD_SPAN = 10**12
MAX_SHARDS = 9000  # keeps every number exact for a reader of JSON that has only floats


@dataclass(frozen=True)
class Shard:
    """Its numbers do not depend on `count`, so a campaign can be split anew at any time."""

    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        number, count = map(int, text.split("/"))
        if not 1 <= number <= count <= MAX_SHARDS:
            raise ValueError(text)
        return cls(number, count)

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    @property
    def start(self) -> int:
        return (self.number - 1) * _SHARD_SPAN

    def takes(self, sort: str) -> bool:
        """Whether the waiting suspects with this signature are for this shard to confirm."""
        return zlib.crc32(sort.encode()) % self.count == self.number - 1


@dataclass(frozen=True)
class Numbers:
    """A set of program numbers."""

    ranges: tuple[range, ...] = ()
    """In order, with a gap between any two."""

    @classmethod
    def of(cls, ranges: Iterable[range]) -> "Numbers":
        joined: list[range] = []
        for each in sorted(filter(None, ranges), key=lambda each: each.start):
            if joined and each.start <= joined[-1].stop:
                joined[-1] = range(joined[-1].start, max(joined[-1].stop, each.stop))
            else:
                joined.append(each)
        return cls(tuple(joined))

    def __contains__(self, number: int) -> bool:
        return any(number in each for each in self.ranges)

    def __add__(self, more: range) -> "Numbers":
        return Numbers.of([*self.ranges, more])

    def gap(self, start: int, size: int) -> range:
        """The first numbers from `start` on that are not in the set: at most `size`, in a row."""
        for each in self.ranges:
            if start < each.start:
                return range(start, min(start + size, each.start))
            start = max(start, each.stop)
        return range(start, start + size)
