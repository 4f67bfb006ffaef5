"""A script's time on each tier."""

from dataclasses import dataclass
from typing import Any

from fuzzvm.costs.profile import Profile
from fuzzvm.costs.timing import Timing
from fuzzvm.targets.engines import COLD, JIT, WARM

_TIERS = {COLD: "unspecialized", WARM: "specialized", JIT: "with the JIT"}


@dataclass(frozen=True)
class Row:
    label: str
    timing: Timing | None
    remark: str


def rows(profile: Profile) -> list[Row]:
    stopwatch, found = profile.stopwatch, []
    for engine, tier in _TIERS.items():
        timing, remark = stopwatch.timings.get(engine), ""
        if not timing:
            reason = stopwatch.untimed.get(engine) or stopwatch.runner.abilities.missing.get(engine)
            remark = f"no time: {reason}"
        elif engine == JIT:
            remark = _executors_text(profile)
        found.append(Row(f"{tier} ({engine})", timing, remark))
    return found


def _executors_text(profile: Profile) -> str:
    if isinstance(tiers := profile.tiers, str):
        return f"executors not followed: {tiers}"
    return f"{tiers.in_executors:.0%} of the work ran in executors"


def spelled(timing: Timing) -> str:
    seconds, spread = timing.seconds, timing.spread
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1000)
    digits = 0 if seconds * scale >= 100 else 1 if seconds * scale >= 10 else 2
    text = f"{seconds * scale:.{digits}f} {unit}"
    return f"{text} in one run" if spread is None else f"{text} ± {spread / (seconds or 1):.0%}"


def as_json(profile: Profile) -> dict[str, Any]:
    timings, tiers = profile.stopwatch.timings, profile.tiers
    ordered = {engine: timings[engine] for engine in _TIERS if engine in timings}
    return {
        "seconds": {engine: each.seconds for engine, each in ordered.items()},
        "spread": {engine: each.spread for engine, each in ordered.items()},
        "untimed": profile.stopwatch.untimed,
        "in_executors": None if isinstance(tiers, str) else tiers.in_executors,
    }
