"""Has stores and calls in tier 2 invalidate every executor, as too eager a watcher would."""

import re
from pathlib import Path

from mutants import csource
from mutants.catalogue import SLOW, Mutant

_FLAGS = "Include/internal/pycore_uop_metadata.h"
_ESCAPING = re.compile(r"\[(_(?:STORE|CALL)_\w+)\] = .*HAS_ESCAPES_FLAG")


def plant(lines: list[str], source: Path, first_number: int) -> list[Mutant]:
    """Only in micro-ops that may run any code, since a trace checks its validity after those."""
    places = _ESCAPING.findall((source / _FLAGS).read_text())
    for number, place in enumerate(places, first_number):
        mistake = f"if (MUTANT({number})) _Py_Executors_InvalidateAll(tstate->interp, 1);"
        csource.prefix(lines, csource.body(lines, place)[0], mistake)
    return [Mutant(f"{SLOW}/invalidate/{each}", each, "it invalidates all") for each in places]
