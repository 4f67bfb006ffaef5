"""The geometry of the page's charts and maps."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fuzzvm.campaign.guide.coverage import KINDS
from fuzzvm.report.digest.model import Digest

_FEWEST_IN_A_FAMILY = 3


@dataclass(frozen=True)
class Chart:
    """Lines over CPU time, as SVG paths in a square of 100."""

    title: str
    top: int
    unit: str
    paths: Mapping[str, str]
    """By legend."""


@dataclass(frozen=True)
class Cell:
    name: str
    programs: int

    @property
    def heat(self) -> int:
        """0 for never, and one more for each decimal digit, up to 4."""
        return min(4, len(str(self.programs))) if self.programs else 0


@dataclass(frozen=True)
class Map:
    title: str
    cells: Sequence[Cell]

    @property
    def reached(self) -> int:
        return sum(cell.programs > 0 for cell in self.cells)

    @property
    def families(self) -> dict[str, list[Cell]]:
        """By the first two words of the name where enough share them, else by the first."""
        families: dict[str, list[Cell]] = {}
        rest = list(self.cells)
        for length in (2, 1):
            groups = defaultdict(list)
            for cell in rest:
                words = re.split(r"\W", cell.name)[0].lstrip("_").split("_")
                groups["_".join(words[:length])].append(cell)
            rest = []
            for prefix, cells in groups.items():
                if len(cells) >= _FEWEST_IN_A_FAMILY:
                    families.setdefault(prefix, []).extend(cells)
                else:
                    rest += cells
        return dict(sorted(families.items())) | ({"others": rest} if rest else {})


def maps(digest: Digest) -> dict[str, Map]:
    """By kind, without those that no engine could show."""
    counts = {kind: digest.campaign.coverage.of(kind) for kind in KINDS}
    return {
        kind: Map(KINDS[kind], [Cell(*pair) for pair in each.items()])
        for kind, each in counts.items()
        if each
    }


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
        each.title: _steps(
            times, [point.reached.get(kind, 0) for point in history], len(each.cells)
        )
        for kind, each in maps(digest).items()
    }
    return result + [Chart("Coverage over time", 100, "%", paths)] * bool(paths)


def _steps(times: Sequence[float], values: Sequence[int], top: int) -> str:
    changes = (
        f"H{time:.2f}V{100 - 100 * min(value / top, 1):.2f}"
        for time, value, before in zip(times, values, [0, *values], strict=False)
        if value != before
    )
    return f"M0 100{''.join(changes)}H100"
