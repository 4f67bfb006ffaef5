"""Runs kept programs as a campaign does, through fuzzvm's private modules.

No command can do this: `check` is not confined, and starts an interpreter for every run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

from fuzzvm.compare import same
from fuzzvm.targets import Abilities, Runner, prove, resolve
from fuzzvm.targets.engines import NATIVE
from fuzzvm.targets.proofs import warmup_for
from fuzzvm.worker.protocol import Limits, Outcome, Program
from mutants.catalogue import switches

_LIMITS = Limits(seconds=2)


@dataclass(frozen=True)
class Kept:
    """A program of a campaign."""

    path: Path
    index: int
    seconds: float
    """From the start of the campaign to the writing of the file, which follows its batch."""


class Engines:
    """A build's engines under some switches. Not for sharing by threads."""

    def __init__(self, python: Path, env: Mapping[str, str]) -> None:
        proved = _proved_with_all_off(python)
        target = replace(proved.target, env=tuple(env.items()))
        self._runner = Runner(replace(proved, target=target))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._runner.close()

    def stderr(self, pair: Sequence[str], programs: Sequence[Kept]) -> list[bytes]:
        """The second engine's. The first is there so that a hang is cut short.

        Nothing of a program that meets a limit: it can be no hit, and each try would be slow.
        """
        rows = self._runner.run_batch(pair, [*map(_program, programs)], _LIMITS)
        outcomes = [row[pair[1]] for row in rows]
        return [b"" if each.met_limit else each.stderr for each in outcomes]

    def suspects(self, pair: Sequence[str], programs: Sequence[Kept]) -> list[Kept]:
        """Those on which two engines differ when many share a process and a hang is cut short."""
        rows = self._runner.run_batch(pair, [*map(_program, programs)], _LIMITS)
        return [kept for kept, row in zip(programs, rows, strict=True) if _differ(*row.values())]

    def differ(self, pair: Sequence[str], kept: Kept) -> bool:
        """With the program alone in its process, and the whole time limit."""
        return _differ(*[self._runner.run(engine, _program(kept), _LIMITS) for engine in pair])


@cache
def _proved_with_all_off(python: Path) -> Abilities:
    """Some mutants break the loop with which an engine is proved, and that is not a hit."""
    return prove(resolve(str(python), switches([])), NATIVE)


def _program(kept: Kept) -> Program:
    return Program(kept.path.read_text(encoding="utf-8"), warmup_for(kept.index))


def _differ(reference: Outcome, tested: Outcome) -> bool:
    has_say = not (reference.met_limit or reference.abstention or tested.abstention)
    return has_say and not same(reference, tested)
