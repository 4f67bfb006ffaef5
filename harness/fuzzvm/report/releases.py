"""Which releases of a series are affected."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

from fuzzvm.compare.bisection import Release, State
from fuzzvm.report.text import printable
from fuzzvm.report.verdicts import blame_text


def as_json(file: str, series: str, releases: Sequence[Release]) -> dict[str, Any]:
    names = {
        state.value: [each.name for each in releases if each.state is state] for state in State
    }
    return {"file": file, "series": series, **names, "releases": list(map(asdict, releases))}


def as_text(series: str, releases: Sequence[Release]) -> str:
    lines: list[str] = []
    for remark, group in groupby(releases, state_text):
        first, *rest = run = list(group)
        span = f"{first.name}..{rest[-1].name}" if rest else first.name
        tested = sum(each.tested for each in run)
        sample = f"  [{tested} of {len(run)} tested]" * (tested < len(run))
        lines.append(f"{'' if lines else series:<6}{span:<20}{remark}{sample}")
    return "\n".join(lines)


def state_text(release: Release) -> str:
    if release.state is State.AFFECTED:
        return f"affected ({release.kind}, {blame_text(release.blame)})"
    if release.state is State.UNKNOWN:
        reason = printable(release.reason or "").replace(f" on Python {release.name}", "")
        return f"unknown: {reason}"
    return "not affected"
