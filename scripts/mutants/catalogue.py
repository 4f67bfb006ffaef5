"""The mutants of a build, and how to choose and switch them."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path

RELEASE = "3.13.15"
"""The CPython for which the mistakes are written, and the harmless guards were read."""
MANIFEST = "mutants.json"
SWITCH = "CPYTHON_MUTANTS"
PROBE = "CPYTHON_MUTANTS_PROBE"
TIER_1, TIER_2, RULE, HELD_BACK = FAMILIES = "t1", "t2", "opt", "held"
REGRESSION, MORE_REGRESSIONS = "reg", "more"
"""The families of realistic mistakes, which are judged by reviews and not by hits."""
SLOW = "slow"
"""The family that changes no result."""


class MutantsError(Exception):
    """Something that the user can put right."""


@dataclass(frozen=True)
class Mutant:
    name: str
    """Its family, a slash, and the rest."""
    place: str = ""
    """The instruction, micro-op or C function that is changed."""
    description: str = ""
    harmless: str = ""
    """Why no Python program can show it, if that follows from the source."""

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @property
    def engines(self) -> tuple[str, str]:
        """The engine just below the mistake, and the one that makes it."""
        return ("cold", "warm") if self.family == TIER_1 else ("warm", "jit")


@dataclass(frozen=True)
class Build:
    folder: Path
    mutants: tuple[Mutant, ...]

    @classmethod
    def read(cls, folder: Path) -> "Build":
        if not (entries := _entries_in(folder)):
            raise MutantsError(f"{folder} is not a finished build of `cpython-mutants build`")
        return cls(folder.resolve(), tuple(Mutant(**entry) for entry in entries))

    @staticmethod
    def is_finished(folder: Path) -> bool:
        return bool(_entries_in(folder))

    def save(self) -> None:
        entries = [asdict(mutant) for mutant in self.mutants]
        (self.folder / MANIFEST).write_text(json.dumps(entries, indent=1))

    @property
    def python(self) -> Path:
        return self.folder / "python"

    def choose(self, patterns: Sequence[str], *, held_back: bool) -> list[Mutant]:
        """Those that match any of the globs, or all if there is none.

        Regressions and slow mutants are chosen only by a glob that starts with their family.
        """
        allowed = [each for each in self.mutants if held_back or each.family != HELD_BACK]
        chosen: set[Mutant] = set()
        for pattern in patterns or ["*"]:
            matching = {
                each
                for each in allowed
                if fnmatchcase(each.name, pattern)
                and (each.family in FAMILIES or pattern.startswith(each.family))
            }
            if not matching:
                hint = "" if held_back else " (held/* needs --held-back)"
                raise MutantsError(f"no mutant matches {pattern}{hint}")
            chosen |= matching
        return [each for each in allowed if each in chosen]


def _entries_in(folder: Path) -> list[dict[str, str]]:
    try:
        return list(json.loads((folder / MANIFEST).read_text()))
    except (OSError, ValueError):
        return []


def switches(names: Iterable[str], *, probe: bool = False) -> dict[str, str]:
    """Both variables are always set, so that none is inherited."""
    return {SWITCH: ",".join(names), PROBE: str(int(probe))}


def stock_environment(names: Iterable[str]) -> dict[str, str]:
    """For running the build by itself, with these mutants on."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    return inherited | switches(names)
