"""Finds the first of a campaign's programs that shows each mutant.

Until a mutant first acts, a program runs just as it does with that mutant off. So a probe, which
only reports where each would act, tells which programs are worth running with it on.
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
from mutants.engines import Engines, Kept

_T = TypeVar("_T")
_REACHED = re.compile(rb"mutant reached: (\S+)\n")
_BATCH = 200
# Each round starts new interpreters for every mutant that is left, so rounds are few.
_FIRST_ROUND, _LARGEST_ROUND = 4_000, 64_000
_REPEATS = 2


@dataclass
class Tally:
    """What is known so far of one mutant."""

    mutant: Mutant
    tried: int = 0
    """Programs that reach it, and were run with it on."""
    hit: Kept | None = None
    cut_short: bool = False
    """More programs reach it than were tried."""


def kept_in(folder: Path, started: float) -> list[Kept]:
    """Return the programs that a campaign has kept in `folder`, in the order in which they ran."""
    programs = [
        Kept(path, int(path.stem.rpartition("-")[2]), path.stat().st_mtime - started)
        for path in folder.glob("*.py")
    ]
    return sorted(programs, key=lambda each: (each.seconds, each.index))


def measure(
    python: Path,
    mutants: Sequence[Mutant],
    programs: Sequence[Kept],
    *,
    tries: int | None,
    jobs: int,
    progress: Callable[[str], None],
) -> list[Tally]:
    tallies = [Tally(mutant) for mutant in mutants]
    done = 0
    with ThreadPoolExecutor(jobs) as pool:
        for part in growing(programs, _FIRST_ROUND, _LARGEST_ROUND):
            left = [each for each in tallies if not (each.hit or each.cut_short)]
            if not left:
                break
            progress(f"{done} of {len(programs)} programs done, {len(left)} mutants left")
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


def _probe(
    python: Path, mutants: Sequence[Mutant], programs: Sequence[Kept]
) -> dict[str, list[Kept]]:
    reaching: dict[str, list[Kept]] = defaultdict(list)
    for pair in sorted({mutant.engines for mutant in mutants}):
        names = [mutant.name for mutant in mutants if mutant.engines == pair]
        with Engines(python, switches(names, probe=True)) as probing:
            for batch in growing(programs, _BATCH, _BATCH):
                for kept, stderr in zip(batch, probing.stderr(pair, batch), strict=True):
                    for name in set(_REACHED.findall(stderr)):
                        reaching[name.decode()].append(kept)
    return reaching


def _replay(
    python: Path, reaching: dict[str, list[Kept]], tries: int | None, tallies: Sequence[Tally]
) -> None:
    with Engines(python, switches([])) as off:
        for tally in tallies:
            programs = reaching.get(tally.mutant.name, [])
            allowed = programs if tries is None else programs[: tries - tally.tried]
            with Engines(python, switches([tally.mutant.name])) as on:
                try_in_turn(tally, allowed, on, off)
            tally.cut_short = not tally.hit and len(allowed) < len(programs)


def try_in_turn(tally: Tally, programs: Sequence[Kept], on: Engines, off: Engines) -> None:
    """Stop at the first program whose engines differ each time with the mutant, never without."""
    pair = tally.mutant.engines
    for batch in growing(programs, 3, _BATCH):
        for kept in on.suspects(pair, batch):
            shows = all(on.differ(pair, kept) for _ in range(_REPEATS))
            if shows and not any(off.differ(pair, kept) for _ in range(_REPEATS)):
                tally.tried += batch.index(kept) + 1
                tally.hit = kept
                return
        tally.tried += len(batch)
