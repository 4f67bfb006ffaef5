"""What a warm program's executors rest on: guarded classes, promoted constants, watched objects."""

from types import CodeType

from .jit.tier import JitTier


def assumed_by(tier: JitTier) -> tuple[list[tuple[object, str | None]], set[str]]:
    """Each object, with the key if it is an entry of a dict; and the names that traces look up."""
    subjects: list[tuple[object, str | None]] = []
    names: set[str] = set()
    for executor in tier.executors():
        pool = executor.pool
        for step in pool.steps:
            value = pool[step.operand]
            if type(value) is str:
                names.add(value)
            elif step.kind == "assume" and len(step.args) == 2:
                subjects.append((value, pool[step.args[1]]))
            elif step.kind != "literal":
                subjects.append((value, None))
    return subjects, names


def traces_of(tier: JitTier) -> list[tuple[CodeType, int, str | None, int]]:
    """For each line at which an executor starts: what it lost, if anything, and how many did."""
    alive = [((each.traces.code, each.entries, None), 1) for each in tier.executors()]
    return [
        (code.original, line, lost, count)
        for (code, entries, lost), count in (*tier.statistics.lost.items(), *alive)
        for line in sorted({code.lines[entry] for entry in entries})
    ]
