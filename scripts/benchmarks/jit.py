"""What each part of `vm-jit` is worth, on against off, and whether its memory stays level."""

import tempfile
from statistics import geometric_mean

from rich.console import Console
from rich.table import Table

from . import Options
from ._programs import Timing, chosen, measure

RUNS = 6
# Each is timed with these switches off.
PARTS = {
    "constant pool": "promote=0,fold=0",
    "borrowed loads": "borrow=0",
    "inline frames": "inline=0",
}
CACHE_GOAL = 5
# The most that peak memory may grow over a run ten times as long.
GROWTH_GOAL = 1.1


def run(options: Options) -> bool:
    table = Table("program", *PARTS, "bytes an op: narrow, wide", "cache", "memory", box=None)
    gains: dict[str, list[float]] = {part: [] for part in PARTS}
    cold_seconds = warm_seconds = 0.0
    growths, correct = [], True

    for name in chosen(options.only):
        with tempfile.TemporaryDirectory() as folder:
            cold, warm = (measure(options.target, name, "jit", RUNS, "", folder) for _ in range(2))

        def without(switches: str, runs: int = RUNS, name: str = name) -> Timing:
            return measure(options.target, name, "jit", runs, f"cache=0,{switches}")

        off = {part: without(switches) for part, switches in PARTS.items()}
        wide, long = without("narrow=0"), without("", 10 * RUNS)
        correct &= all(timing.agrees_with(cold) for timing in (*off.values(), warm, wide, long))
        for part, timing in off.items():
            gains[part].append(timing.best / cold.best)
        cold_seconds += cold.making_seconds
        warm_seconds += warm.making_seconds
        growths.append((long.peak_kib or 1) / (cold.peak_kib or 1))
        table.add_row(
            name,
            *[f"{gains[part][-1]:.2f}x" for part in PARTS],
            f"{cold.ir_bytes / cold.ir_ops:.1f}, {wide.ir_bytes / wide.ir_ops:.1f}",
            f"{1000 * cold.making_seconds:.0f} to {1000 * warm.making_seconds:.0f} ms",
            f"{growths[-1] - 1:+.0%}" if long.peak_kib else "unknown",
        )

    means = [f"{geometric_mean(each):.2f}x" for each in gains.values()]
    saving = cold_seconds / warm_seconds
    table.add_row("overall", *means, "", f"{saving:.1f}x", f"at most {max(growths) - 1:+.0%}")
    Console(width=130).print(table)
    print("Parts: the time without, over the time with. Cache: time spent making traces.")
    print("Memory: growth of the peak over a run ten times as long.")
    if not correct:
        print("a result was wrong")
    return correct and saving >= CACHE_GOAL and max(growths) <= GROWTH_GOAL
