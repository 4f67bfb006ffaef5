"""Reads the traces of a reduced program, and pairs a failing one with a cured one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from fuzzvm.causes.evidence import Traces
from fuzzvm.causes.reduced_program import ReducedProgram
from fuzzvm.targets.instruments import WITHOUT_OPTIMIZER

_START_OF_HIDING = "_BUILD_LIST"


class Trace(NamedTuple):
    names: tuple[str, ...]
    operands: tuple[str, ...]


def traces_of(program: ReducedProgram, source: str, *, optimized: bool = True) -> list[Trace]:
    """Return the micro-ops of each executor that this variant of the program gets."""
    side = replace(program.tested, switches=() if optimized else WITHOUT_OPTIMIZER)
    watched = side.under(("traces", program.hot_lines))
    notes = program.predicate.original_stage.run(watched, source).notes
    return [Trace((*note[1],), (*note[2],)) for note in notes if note[0] == "trace"]


def paired(
    failing: Sequence[Trace],
    cured: Sequence[Trace],
    cure: str,
    hiding: Mapping[str, int] | None = None,
) -> Traces:
    """Pair the longest of each. `hiding` counts the micro-ops that the cure itself compiles to."""
    one, other = (max(each, key=lambda trace: len(trace.names)) for each in (failing, cured))
    own = _added_by_hiding(one.names, other.names, Counter(hiding))
    names, operands = ((*(e for at, e in enumerate(part) if at not in own),) for part in other)
    return Traces(one.names, names, cure, one.operands, operands)


def _added_by_hiding(failing: Sequence[str], cured: Sequence[str], left: Counter[str]) -> set[int]:
    """Return the places of the first such micro-ops that only the cured trace has."""
    blocks = SequenceMatcher(None, failing, cured, autojunk=False).get_matching_blocks()
    shared = {at for each in blocks for at in range(each.b, each.b + each.size)}
    found: set[int] = set()
    for at, name in enumerate(cured):
        if at not in shared and left[name] and (found or name == _START_OF_HIDING):
            left[name] -= 1
            found.add(at)
    return found
