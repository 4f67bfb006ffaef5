"""Totals over time, in a bounded number of points."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime

from fuzzvm.campaign.records import Point, Run, StoredFinding

_RUN_POINTS = 200
_CAMPAIGN_POINTS = 500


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
    programs = sum(run.programs for run in runs if not run.history)
    elapsed = cpu_seconds = clock = 0.0
    reached: dict[str, int] = {}
    latest: dict[str, Point] = {}
    points = []
    for point, run in timeline:
        before = latest.get(run.id) or Point("", 0, 0, 0, 0, {}, 0)
        latest[run.id] = point
        earlier, clock = clock, datetime.fromisoformat(point.date).timestamp()
        elapsed += min(point.elapsed - before.elapsed, clock - earlier)
        programs += point.programs - before.programs
        cpu_seconds += point.cpu_seconds - before.cpu_seconds
        reached = reached | {
            kind: max(n, reached.get(kind, 0)) for kind, n in point.reached.items()
        }
        count = bisect_right(found, point.date)
        points.append(
            Point(point.date, elapsed, programs, cpu_seconds, count, reached, point.memory)
        )
    step = math.ceil(len(points) / _CAMPAIGN_POINTS) or 1
    return tuple(reversed(points[::-step]))
