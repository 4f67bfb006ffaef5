"""Lists where a machine's executors start, and what has invalidated them."""

from types import CodeType

from .tier import JitTier


def traces_of(tier: JitTier) -> list[tuple[CodeType, int, str | None, int]]:
    """For each line at which an executor starts: what it lost, if anything, and how many did."""
    alive = [((each.traces.code, each.entries, None), 1) for each in tier.executors()]
    return [
        (code.original, line, lost, count)
        for (code, entries, lost), count in (*tier.statistics.lost.items(), *alive)
        for line in sorted({code.lines[entry] for entry in entries})
    ]
