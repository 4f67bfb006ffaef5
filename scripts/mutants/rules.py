"""Mistakes in the optimizer: reads their tables, and plants them."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from mutants import csource
from mutants.catalogue import HELD_BACK, RULE, Mutant

_RULES = "Python/optimizer_cases.c.h"
_TABLES = {RULE: "mistakes.toml", HELD_BACK: "held_back.toml"}
# The optimizer's rules do not all name their inputs, and have overwritten them by their end.
_INPUTS = "_Py_UopsSymbol **inputs = stack_pointer, *TOS = NULL, *NOS = NULL;"
_KEEP_INPUTS = (
    "if (inputs > ctx->frame->stack) TOS = inputs[-1];"
    " if (inputs > ctx->frame->stack + 1) NOS = inputs[-2];"
)


@dataclass(frozen=True)
class Mistake:
    """One entry of a table. The head of mistakes.toml explains the fields."""

    name: str
    kind: str
    description: str
    place: str
    loop: str
    values: str
    setup: str = ""
    file: str = _RULES
    at: str = "end"
    nth: int = 1
    when: str = "1"
    do: str = ""

    @property
    def mutant(self) -> Mutant:
        """A build's manifest says nothing of one that is held back."""
        if self.name.startswith(f"{HELD_BACK}/"):
            return Mutant(self.name)
        return Mutant(self.name, self.place, f"{self.kind}: {self.description}")


def load() -> list[Mistake]:
    return [
        Mistake(f"{family}/{name}", **fields)
        for family, table in _TABLES.items()
        for name, fields in tomllib.loads(Path(__file__).with_name(table).read_text()).items()
    ]


def plant(lines: list[str], pristine: list[str], mistake: Mistake, number: int) -> None:
    """Places are looked up in `pristine`, so that no edit can be taken for CPython's own code."""
    body = csource.body(pristine, mistake.place)
    switch = "MUTANT_IN_RULE" if mistake.file == _RULES else "MUTANT"
    acts = f"({mistake.when}) && {switch}({number})"
    if mistake.at == "start":
        line = body[0]
    elif mistake.at == "end":
        line = body[-1]  # the `break` of a case
        if _INPUTS not in lines[body[0] - 1]:
            lines[body[0] - 1] += f" {_INPUTS} {_KEEP_INPUTS} (void)TOS; (void)NOS;"
    else:
        line = csource.mention(pristine, body, mistake.at, mistake.nth)
    code = f"if ({acts}) {{ {mistake.do}; }}" if mistake.do else f"if (!({acts}))"
    csource.prefix(lines, line, " ".join(code.split()))
