"""Notes each executor of the program's, and of included packages, with its exits."""

import dis
import gc
from functools import cache
from types import CodeType, FunctionType

from fuzzvm.worker import executors
from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.experiments import ProgramRun, note
from fuzzvm.worker.owners import Owners, distinct, resumption, start_of


def start(run: ProgramRun, include: tuple[str, ...]) -> None:
    watch = executors.Watch()

    def finish() -> None:
        found = distinct(watch.executors())
        readings = watch.readings([*found])
        functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        modules = dict.fromkeys(map(id, nested(run.code)), "")
        for function in functions:
            name = function.__module__
            if type(name) is str and f"{name}.".startswith(tuple(f"{each}." for each in include)):
                modules.setdefault(id(function.__code__), name)
        known = Owners([*nested(run.code), *(each.__code__ for each in functions)], functions)
        line_of = cache(_line)
        for reading, frames, copies in zip(
            readings, known.of_all(readings), found.values(), strict=True
        ):
            if (root := frames[0]) is None or id(root) not in modules:
                continue
            trace, exits = reading.uops, []
            entry = root, 2 * start_of(trace)
            for each, taken in reading.exits:
                code, at = resumption(trace, frames, each.guard, each.target) or entry
                exits.append((line_of(code, at), taken, trace[each.guard].name, code.co_qualname))
            line = line_of(*entry, loops=True)
            place = modules[id(root)], root.co_qualname, line
            note(
                "executor",
                copies,
                *place,
                [each.name for each in trace],
                not reading.is_valid,
                exits,
            )

    run.afterwards.append(finish)


def _line(code: CodeType, offset: int, *, loops: bool = False) -> int | None:
    """Return the line of an instruction. With `loops`, a jump back counts as its loop's head."""
    later = [each for each in dis.get_instructions(code) if each.offset >= offset]
    later = [each for each in later if each.opname != "EXTENDED_ARG"]
    if loops and later and later[0].opname == "JUMP_BACKWARD":
        return _line(code, later[0].argval)
    lines = (each.positions.lineno for each in later if each.positions)
    return next(filter(None, lines), None)
