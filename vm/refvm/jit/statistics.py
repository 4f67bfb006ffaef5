"""What the JIT has done in one machine."""

from collections import defaultdict
from dataclasses import dataclass, field
from time import process_time

from ..interpreter.code import Code
from .tally import tally


@dataclass(slots=True)
class Statistics:
    traces: int = 0
    compilations: int = 0
    # How often the dispatch loop entered compiled code, and how often that left by an exit.
    entries: int = 0
    exits: int = 0
    invalidations: int = 0
    # The same by code, its entries, and what had been assumed to stay as it was.
    lost: defaultdict[tuple[Code, frozenset[int], str], int] = field(default_factory=tally)
    cache_hits: int = 0
    # CPU time by activity. Recording includes running the instructions, and the calls among them.
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def timing(self, activity: str) -> "_Timer":
        return _Timer(self, activity)


@dataclass(slots=True)
class _Timer:
    statistics: Statistics
    activity: str
    start: float = 0.0

    def __enter__(self) -> None:
        self.start = process_time()

    def __exit__(self, *exception: object) -> None:
        self.statistics.seconds[self.activity] += process_time() - self.start
