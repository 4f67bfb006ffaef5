"""Totals over time, in a bounded number of points."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from fuzzvm.campaign.records import Point, Run, StoredFinding

_RUN_POINTS = 200
_CAMPAIGN_POINTS = 500
_START = Point("1970-01-01", elapsed=0, programs=0, cpu_seconds=0, findings=0, reached={}, memory=0)


class History:
    """The points of one run, evenly spaced. When it is full, every second one goes."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self._interval = 1.0

    def is_due(self, elapsed: float) -> bool:
        return not self.points or elapsed >= self.points[-1].elapsed + self._interval

    def add(self, point: Point) -> None:
        if len(self.points) >= _RUN_POINTS:
            del self.points[1::2]
            self._interval *= 2
        self.points.append(point)


def combined(runs: Sequence[Run], findings: Sequence[StoredFinding]) -> tuple[Point, ...]:
    """The history of all runs together. `elapsed` is the time during which any was running."""
    found = sorted(finding.found.date for finding in findings)
    timeline = sorted(
        ((point, run) for run in runs for point in run.history), key=lambda each: each[0].date
    )
    total = _START
    latest: dict[str, Point] = {}
    clock = 0.0
    points = []
    for point, run in timeline:
        before, latest[run.id] = latest.get(run.id, _START), point
        earlier, clock = clock, datetime.fromisoformat(point.date).timestamp()
        confirming = point.confirming_cpu_seconds - before.confirming_cpu_seconds
        total = Point(
            date=point.date,
            elapsed=total.elapsed + min(point.elapsed - before.elapsed, clock - earlier),
            programs=total.programs + point.programs - before.programs,
            cpu_seconds=total.cpu_seconds + point.cpu_seconds - before.cpu_seconds,
            findings=bisect_right(found, point.date),
            reached=dict(Counter(total.reached) | Counter(point.reached)),
            memory=point.memory,
            confirming_cpu_seconds=total.confirming_cpu_seconds + confirming,
        )
        points.append(total)
    step = math.ceil(len(points) / _CAMPAIGN_POINTS) or 1
    return tuple(reversed(points[::-step]))
