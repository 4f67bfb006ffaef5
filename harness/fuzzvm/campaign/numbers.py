"""Which program numbers of a seed have been searched, and which belong to a shard."""

import zlib
from collections.abc import Iterable

_SHARD_SPAN = 10**12
MAX_SHARDS = 9000  # keeps every number exact for a reader of JSON that has only floats


class Shard:
    """One of `count` parts of a campaign. No dataclass, because it is stored as text: `2/4`.

    Its program numbers do not depend on `count`, so a campaign can be split anew at any time.
    """

    def __init__(self, number: int = 1, count: int = 1) -> None:
        if not 1 <= number <= count <= MAX_SHARDS:
            raise ValueError(f"there is no shard {number}/{count}")
        self.number, self.count = number, count
        self.start = (number - 1) * _SHARD_SPAN

    @classmethod
    def parse(cls, text: str) -> "Shard":
        number, count = map(int, text.split("/"))
        return cls(number, count)

    def __repr__(self) -> str:
        return f"{self.number}/{self.count}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shard) and str(other) == str(self)

    def takes(self, signature: str) -> bool:
        """Whether this shard confirms the waiting suspects with this provisional signature."""
        return zlib.crc32(signature.encode()) % self.count == self.number - 1


def joined(ranges: Iterable[range]) -> tuple[range, ...]:
    """The same numbers as few ranges, in order and with a gap between any two."""
    result: list[range] = []
    for each in sorted(filter(None, ranges), key=lambda each: each.start):
        if result and each.start <= result[-1].stop:
            result[-1] = range(result[-1].start, max(result[-1].stop, each.stop))
        else:
            result.append(each)
    return tuple(result)


def first_gap(searched: Iterable[range], start: int, size: int) -> range:
    """Up to `size` numbers in a row from `start` on, outside these `joined` ranges."""
    for each in searched:
        if start < each.start:
            return range(start, min(start + size, each.start))
        start = max(start, each.stop)
    return range(start, start + size)
