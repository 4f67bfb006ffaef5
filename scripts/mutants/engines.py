"""Plays a campaign's cases again, through fuzzvm's private modules, since no command can."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

from fuzzvm.campaign import Plan, planning
from fuzzvm.compare.cases import mismatch_in
from fuzzvm.generate import printing
from fuzzvm.generate.case import Case
from fuzzvm.targets import Runner, prove, resolve
from fuzzvm.targets.connection import WorkerDied
from fuzzvm.targets.engines import NATIVE
from fuzzvm.worker.protocol import Ending, Limits, Plays
from mutants.catalogue import switches

_LIMITS = Limits(seconds=2)
_PROBE_LIMITS = Limits(seconds=0.05, output=1 << 28)


@dataclass(frozen=True)
class Kept:
    """A case of a campaign."""

    case: Case
    seconds: float
    """From the start of the campaign to the end of the task that played it."""


def cases_of(python: Path, seed: int, index: int) -> list[Case]:
    """Return those of a program of a campaign that has a new folder, no focus and no seeds."""
    return _plan_with_all_off(python).programs.cases(seed, index, index)


class Engines:
    """A build's engines under some switches. Not for sharing by threads."""

    def __init__(self, python: Path, env: Mapping[str, str]) -> None:
        plan = _plan_with_all_off(python)
        target = replace(plan.abilities.target, env=tuple(env.items()))
        self._player = plan.player(Runner(replace(plan.abilities, target=target)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._player.runner.close()

    def stderr(self, engine: str, cases: Sequence[Kept]) -> list[bytes]:
        """Return nothing for a case that meets a limit: it can be no hit, and would be slow."""
        player = self._player
        plays = Plays((*(printing.fragments(e.case, player.timing) for e in cases),), player.warmup)
        played = player.runner.play(player.variants.get(engine, engine), plays, _PROBE_LIMITS)
        return [each.stderr * (each.ending in (None, Ending.CRASH)) for each in played]

    def suspects(self, pair: Sequence[str], cases: Sequence[Kept]) -> list[Kept]:
        """Return those on which two engines differ."""
        try:
            rows = self._player.play([each.case for each in cases], pair)
        except WorkerDied:  # as it starts, which a campaign reports before its first case
            return [*cases]
        return [kept for kept, row in zip(cases, rows, strict=True) if mismatch_in(row, kept.case)]

    def differ(self, pair: Sequence[str], kept: Kept) -> bool:
        """Return whether they do with the case alone in its process."""
        return bool(self.suspects(pair, [kept]))


@cache
def _plan_with_all_off(python: Path) -> Plan:
    """Some mutants break the loop with which an engine is proved, and that is not a hit."""
    abilities = prove(resolve(str(python), switches([])), NATIVE)
    with Runner(abilities) as runner:
        return planning.surveyed(runner, Plan(abilities, NATIVE, 0, _LIMITS))
