"""Finds the first of a campaign's cases that shows each mutant.

Until a mutant first acts, a case runs just as it does with that mutant off. So a probe, which
only reports where each would act, tells which cases are worth running with it on.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from mutants.catalogue import Mutant, switches
from mutants.engines import Engines, Kept, cases_of

_T = TypeVar("_T")
_REACHED = re.compile(rb"mutant reached: (\S+)\n")
_BATCH = 2000
# Each round starts new interpreters for every mutant that is left, so rounds are few.
_FIRST_ROUND, _LARGEST_ROUND = 8_000, 64_000
_REPEATS = 2


@dataclass
class Tally:
    """What is known so far of one mutant."""

    mutant: Mutant
    tried: int = 0
    """Cases that reach it, and were run with it on."""
    hit: Kept | None = None
    cut_short: bool = False
    """More cases reach it than were tried."""


def kept_in(python: Path, folder: Path, started: float) -> list[Kept]:
    """Return the cases of the programs that a campaign has kept, in the order in which they ran."""
    times = sorted((path.stat().st_mtime - started, path.stem) for path in folder.glob("*.py"))
    return [
        Kept(case, seconds)
        for seconds, name in times
        for case in cases_of(python, *map(int, name.rsplit("-", 1)))
    ]


def measure(
    python: Path,
    mutants: Sequence[Mutant],
    cases: Sequence[Kept],
    *,
    tries: int | None,
    jobs: int,
    progress: Callable[[str], None],
) -> list[Tally]:
    tallies = [Tally(mutant) for mutant in mutants]
    done = 0
    with ThreadPoolExecutor(jobs) as pool:
        for part in growing(cases, _FIRST_ROUND, _LARGEST_ROUND):
            left = [each for each in tallies if not (each.hit or each.cut_short)]
            if not left:
                break
            progress(f"{done} of {len(cases)} cases done, {len(left)} mutants left")
            reaching: dict[str, list[Kept]] = defaultdict(list)
            probe = partial(_probe, python, [each.mutant for each in left])
            share = -(-len(part) // jobs)
            for found in pool.map(probe, growing(part, share, share)):
                for name, kept in found.items():
                    reaching[name] += kept
            replay = partial(_replay, python, reaching, tries)
            list(pool.map(replay, [left[job::jobs] for job in range(jobs)]))
            done += len(part)
    return tallies


def growing(items: Sequence[_T], size: int, largest: int) -> Iterator[Sequence[_T]]:
    """`items` in parts, each four times the last, up to the largest size."""
    start = 0
    while start < len(items):
        yield items[start : start + size]
        start, size = start + size, min(4 * size, largest)


def _probe(python: Path, mutants: Sequence[Mutant], cases: Sequence[Kept]) -> dict[str, list[Kept]]:
    reaching: dict[str, list[Kept]] = defaultdict(list)
    for pair in sorted({mutant.engines for mutant in mutants}):
        names = [mutant.name for mutant in mutants if mutant.engines == pair]
        with Engines(python, switches(names, probe=True)) as probing:
            for batch in growing(cases, _BATCH, _BATCH):
                for kept, stderr in zip(batch, probing.stderr(pair[1], batch), strict=True):
                    for name in set(_REACHED.findall(stderr)):
                        reaching[name.decode()].append(kept)
    return reaching


def _replay(
    python: Path, reaching: dict[str, list[Kept]], tries: int | None, tallies: Sequence[Tally]
) -> None:
    with Engines(python, switches([])) as off:
        for tally in tallies:
            cases = reaching.get(tally.mutant.name, [])
            allowed = cases if tries is None else cases[: tries - tally.tried]
            with Engines(python, switches([tally.mutant.name])) as on:
                try_in_turn(tally, allowed, on, off)
            tally.cut_short = not tally.hit and len(allowed) < len(cases)


def try_in_turn(tally: Tally, cases: Sequence[Kept], on: Engines, off: Engines) -> None:
    """Stop at the first case whose engines differ each time with the mutant, never without."""
    pair = tally.mutant.engines
    for batch in growing(cases, 8, _BATCH):
        for kept in on.suspects(pair, batch):
            shows = all(on.differ(pair, kept) for _ in range(_REPEATS))
            if shows and not any(off.differ(pair, kept) for _ in range(_REPEATS)):
                tally.tried += batch.index(kept) + 1
                tally.hit = kept
                return
        tally.tried += len(batch)
