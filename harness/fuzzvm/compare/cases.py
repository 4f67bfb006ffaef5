"""Runs cases on several engines, and says on which cases the engines differ.

This is only a first screening. It compares digests, and cases share a process, so nothing here is a
verdict.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from pathlib import Path
from signal import SIGABRT
from zlib import crc32

from fuzzvm.compare.judge import suspicion
from fuzzvm.compare.outcomes import ASPECTS, first_difference, items
from fuzzvm.compare.verdict import Blame, Kind
from fuzzvm.generate import printing
from fuzzvm.generate.case import Case, Observer, Timing
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import (
    BASELINE,
    COLD,
    JIT,
    NATIVE,
    UNCACHED,
    WARM,
    is_virtual,
    of_baseline,
)
from fuzzvm.worker.protocol import Ending, Inquiry, Limits, Outcome, Played, Plays, Program

_PATIENCE, _SHORTEST_LIMIT = 25, 0.02
"""Later engines get this multiple of the first one's time, since a hang costs its whole limit."""

Row = Mapping[str, Played]
"""The results of one case, by engine."""


class Symptom(StrEnum):
    """What differs between two engines. If several of these do, the first one counts."""

    RESULTS = Observer.RESULTS
    """This includes crashes and hangs, since the heap often decides which of the three a bug gives.
    """
    LEFTOVERS = Observer.LEFTOVERS
    LEDGER = Observer.LEDGER
    RESIDUE = Observer.RESIDUE
    DEPTH = Observer.DEPTH
    POSITION = "the position of an error"
    """An error has another line in its traceback, or misses its handler."""


@dataclass(frozen=True)
class Mismatch:
    blame: Blame
    reference: str
    tested: str
    kind: Kind
    symptom: Symptom = Symptom.RESULTS

    @property
    def engines(self) -> tuple[str, str]:
        return self.reference, self.tested

    def is_like(self, other: "Mismatch | None") -> bool:
        return other is not None and other.symptom is self.symptom


class Standing(Enum):
    AGREES = auto()
    DIFFERS = auto()
    OLD = auto()
    """The engines differ on the case, but the baseline's engine is wrong in the same way."""


@dataclass(frozen=True)
class Player:
    runner: Runner
    engines: tuple[str, ...]
    """The engines that run every case. The first one's time sets the limits of the others."""
    variants: Mapping[str, str]
    """The engines that run in the place of some, as `eager-jit` does for `jit`."""
    timing: Timing
    warmup: int
    seconds: float

    def play(
        self,
        cases: Sequence[Case],
        engines: Sequence[str] = (),
        reach_interval: int = 0,
        inquiry: Inquiry = Inquiry.REACH,
        skimmed: Set[int] = frozenset(),
    ) -> list[dict[str, Played]]:
        """Return a row for each case. One that is too slow on the first engine runs on no other.

        The cases at the positions in `skimmed` are played by the first engine and the last, and by
        those between only if that does not clear them.
        """
        first, *others = names = engines or self.engines
        scripts = tuple(printing.fragments(each, self.timing) for each in cases)
        modules = (*dict.fromkeys(name for each in cases for name in each.seed.modules),)
        plays = Plays(scripts, self.warmup, inquiry=inquiry, modules=modules)
        rows = [{first: each} for each in self._on(first, plays)]
        wanted = [at for at, row in enumerate(rows) if row[first].ending in (None, Ending.CRASH)]
        # Compiling costs as much as playing, so each build does it once.
        compiled = defaultdict[Path, dict[str, bytes]](dict)
        latest = first
        for name in others[-1:] + others[:-1]:
            compiled[self.runner.build_of(latest).path].update(
                each for row in rows if latest in row for each in row[latest].compiled
            )
            limits = (_PATIENCE * rows[at][first].cpu_seconds for at in wanted)
            own = replace(
                plays,
                cases=tuple(scripts[at] for at in wanted),
                seconds=tuple(max(_SHORTEST_LIMIT, each) for each in limits),
                reach_interval=reach_interval * (name in (WARM, JIT)),
                compiled=compiled[self.runner.build_of(latest := name).path],
            )
            for at, each in zip(wanted, self._on(name, own), strict=True):
                rows[at][name] = each
            wanted = [at for at in wanted if at not in skimmed or not _is_clear(rows[at])]
        return [{name: row[name] for name in names if name in row} for row in rows]

    def _on(self, engine: str, plays: Plays) -> list[Played]:
        chosen = self.variants.get(engine, engine)
        return self.runner.play(chosen, plays, Limits(seconds=self.seconds)) if plays.cases else []

    def rows(self, cases: Sequence[Case], engines: Sequence[str]) -> list[dict[str, Played]]:
        """Return rows as `play` does, also for the VM and `uncached`, which need whole programs."""
        if not any(is_virtual(name) or name == UNCACHED for name in engines):
            return self.play(cases, engines)
        programs = [Program(printing.program(each, self.timing), self.warmup) for each in cases]
        names = [self.variants.get(name, name) for name in engines]
        ran = self.runner.run_batch(names, programs, Limits(seconds=_PATIENCE * self.seconds))
        return [dict(zip(engines, map(digested, row.values()), strict=True)) for row in ran]

    def standings(self, cases: Sequence[Case], mismatch: Mismatch) -> list[Standing]:
        """Return, for each case, whether it shows this mismatch on the mismatch's two engines."""
        rows = self.rows(cases, mismatch.engines)
        found = [
            Standing.DIFFERS if mismatch.is_like(mismatch_in(row, case)) else Standing.AGREES
            for case, row in zip(cases, rows, strict=True)
        ]
        differing = [at for at, each in enumerate(found) if each is Standing.DIFFERS]
        olds = self.are_old(
            [cases[at] for at in differing], [rows[at] for at in differing], mismatch
        )
        for at, is_old in zip(differing, olds, strict=True):
            found[at] = Standing.OLD if is_old else Standing.DIFFERS
        return found

    def are_old(self, cases: Sequence[Case], rows: Sequence[Row], mismatch: Mismatch) -> list[bool]:
        """Return, for each case, whether the baseline's engine does what the target's has done."""
        has_control = mismatch.tested in NATIVE and mismatch.reference != BASELINE
        if not (self.runner.abilities.compares_builds and has_control):
            return [False] * len(cases)
        control = of_baseline(mismatch.tested)
        again = self.rows(cases, (control,))
        return [
            _gist(theirs[control]) == _gist(ours[mismatch.tested])
            for ours, theirs in zip(rows, again, strict=True)
        ]


def digested(outcome: Outcome) -> Played:
    """Return the digest of a whole program's outcome."""
    if outcome.ending is not Ending.FINISHED:
        return Played(abstains=bool(outcome.abstention), ending=outcome.ending)
    text = ascii([items(outcome, aspect) for aspect in ASPECTS])
    return Played((crc32(text.encode()),), abstains=bool(outcome.abstention))


def _gist(played: Played) -> object:
    return played.digests, played.lines, played.ending


def _is_clear(row: Row) -> bool:
    """Return whether all these engines have had a say, and have said the same."""
    return len({*map(_gist, row.values())}) == 1 and not any(e.abstains for e in row.values())


def _as_outcome(played: Played) -> Outcome:
    return Outcome(
        played.ending or Ending.FINISHED,
        status=-SIGABRT * bool(played.ending),
        observations=(str(_gist(played)),),
        abstention="it ran in another way than the engine promises" if played.abstains else None,
    )


def mismatch_in(row: Row, case: Case) -> Mismatch | None:
    """Return the lowest layer at which the engines differ on a case, if they do."""
    if len({*map(_gist, row.values())}) < 2:
        return None
    outcomes = {name: _as_outcome(each) for name, each in row.items()}
    if case.seed.is_of_the_patch and not (COLD in row and row[COLD].ending):
        outcomes.pop(BASELINE, None)  # the patch may be meant to change this very result
    if not (suspected := suspicion(outcomes)):
        return None
    blame, reference, tested = suspected
    if tested == JIT and reference == COLD and WARM in row:
        reference = WARM  # so that a bug of the specializer's does not pass for the JIT's
    difference = first_difference(outcomes[reference], outcomes[tested])
    symptom = _symptom(row[reference], row[tested], case)
    if symptom is Symptom.RESIDUE and blame is not Blame.JIT:  # no other tier makes traces
        symptom = Symptom.LEDGER
    return Mismatch(blame, reference, tested, difference.kind, symptom) if difference else None


def _symptom(expected: Played, actual: Played, case: Case) -> Symptom:
    if expected.ending or actual.ending:
        return Symptom.RESULTS
    if expected.digests == actual.digests or (actual.has_raised and not expected.has_raised):
        return Symptom.POSITION
    observed = (Symptom(each) for each in Observer if each in case.observers)
    pairs = zip(observed, expected.digests, actual.digests, strict=False)
    is_whole = len(case.observers) == len(expected.digests) == len(actual.digests)
    return next((each for each, one, other in pairs if one != other and is_whole), Symptom.RESULTS)
