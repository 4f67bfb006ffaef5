"""Realistic mistakes of a patch: reads their table, and plants each behind a switch."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mutants.catalogue import MORE_REGRESSIONS, REGRESSION, Mutant, MutantsError


@dataclass(frozen=True)
class Regression:
    """One entry of regressions.toml, whose head explains the fields."""

    name: str
    description: str
    place: str
    file: str
    after: str
    old: str
    new: str
    witness: str

    @property
    def mutant(self) -> Mutant:
        return Mutant(self.name, self.place, self.description)


_TABLES = {REGRESSION: "regressions.toml", MORE_REGRESSIONS: "more_regressions.toml"}


def load(families: Iterable[str] = _TABLES) -> list[Regression]:
    return [
        Regression(f"{family}/{name}", **fields)
        for family in families
        for name, fields in tomllib.loads(
            Path(__file__).with_name(_TABLES[family]).read_text()
        ).items()
    ]


def plant(lines: list[str], pristine: list[str], regression: Regression, number: int) -> None:
    """Edit `lines` at the place that the regression names in the unedited file, `pristine`.

    Like a real patch, and unlike other mutants, it acts whichever module is running. A class may
    be made, or a function changed, by library code on behalf of the program under test.
    """
    text = "\n".join(pristine)
    try:
        position = text.index(regression.old, text.index(regression.after))
    except ValueError:
        raise MutantsError(
            f"{regression.name}: {regression.file} has no {regression.old!r} "
            f"after {regression.after!r}"
        ) from None
    line = text.count("\n", 0, position)
    new = re.sub(r"\bON\b", f"MUTANT_ANYWHERE({number})", regression.new)
    lines[line] = lines[line].replace(regression.old, new, 1)
