"""The geometry of the page's charts and maps."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fuzzvm.report.coverage import reach_of
from fuzzvm.report.digest.model import Digest

_FEWEST_IN_A_FAMILY = 3


@dataclass(frozen=True)
class Chart:
    """Lines over CPU time, as SVG paths in a square of 100."""

    title: str
    top: int
    unit: str
    paths: Mapping[str, str]
    """The path of each line, by its legend."""


def heat(programs: int) -> int:
    """The shade of a feature's cell: 0 if it was never reached, else the count's digits up to 4."""
    return min(4, len(str(programs))) if programs else 0


def families(names: Iterable[str]) -> dict[str, list[str]]:
    """Group features by their first two words where enough share them, else by the first."""
    found: dict[str, list[str]] = {}
    rest = list(names)
    for length in (2, 1):
        groups = defaultdict(list)
        for name in rest:
            words = re.split(r"\W", name)[0].lstrip("_").split("_")
            groups["_".join(words[:length])].append(name)
        rest = []
        for prefix, members in groups.items():
            if len(members) >= _FEWEST_IN_A_FAMILY:
                found.setdefault(prefix, []).extend(members)
            else:
                rest += members
    return dict(sorted(found.items())) | ({"others": rest} if rest else {})


def charts(digest: Digest) -> list[Chart]:
    history = digest.campaign.history
    if not history or not history[-1].cpu_seconds:
        return []
    times = [100 * point.cpu_seconds / history[-1].cpu_seconds for point in history]

    def found(deopt: bool) -> list[int]:
        dates = sorted(case.finding.found.date for case in digest.cases if case.is_deopt == deopt)
        # A running campaign stores a finding before it saves its next point.
        return [*(bisect_right(dates, point.date) for point in history[:-1]), len(dates)]

    counts = {"wrong behaviour": found(deopt=False), "deopts": found(deopt=True)}
    top = 2 * max(1, *(math.ceil(each[-1] / 2) for each in counts.values()))
    paths = {f"{name} ({each[-1]:,})": _steps(times, each, top) for name, each in counts.items()}
    result = [Chart("Findings over time", top, "", paths)]
    paths = {
        each.title: _steps(times, [point.reached.get(kind, 0) for point in history], each.total)
        for kind, each in reach_of(digest.campaign.coverage).items()
    }
    return result + [Chart("Coverage over time", 100, "%", paths)] * bool(paths)


def _steps(times: Sequence[float], values: Sequence[int], top: int) -> str:
    changes = (
        f"H{time:.2f}V{100 - 100 * min(value / top, 1):.2f}"
        for time, value, before in zip(times, values, [0, *values], strict=False)
        if value != before
    )
    return f"M0 100{''.join(changes)}H100"
