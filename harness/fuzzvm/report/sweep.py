"""How much of a sweep has been done."""

from collections.abc import Iterable
from dataclasses import dataclass

from fuzzvm.campaign import Run
from fuzzvm.campaign.records import Swept, swept


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    pairs_percent: int
    """Of the blocks that it takes to try every pair, rounded down."""

    def __str__(self) -> str:
        share = f"{self.done:,} of {self.total:,} programs"
        return f"swept {share}, and {self.pairs_percent}% of the pairs"


def progress_of(sweep: Swept, runs: Iterable[Run]) -> Progress:
    """Count what any of these runs has done of this sweep."""
    done = [at for each in swept(runs, sweep.name) for at in each]
    pairs = sum(at < sweep.pairs for at in done)
    return Progress(len(done), sweep.total, 100 * pairs // max(sweep.pairs, 1))
