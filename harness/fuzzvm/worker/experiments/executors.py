"""Notes each executor of the program's, and of included packages, with its exits."""

import dis
import gc
from types import CodeType, FunctionType

from fuzzvm.worker import executors
from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.experiments import ProgramRun, note
from fuzzvm.worker.owners import Owners, start_of

_GENERATIONS = 3


def start(run: ProgramRun, include: tuple[str, ...]) -> None:
    watch = executors.Watch()

    def finish() -> None:
        readings = watch.readings(watch.executors())
        functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        modules = dict.fromkeys(map(id, nested(run.code)), "")
        for function in functions:
            name = function.__module__
            if type(name) is str and f"{name}.".startswith(tuple(f"{each}." for each in include)):
                modules.setdefault(id(function.__code__), name)
        known = Owners([*nested(run.code), *(each.__code__ for each in functions)], functions)
        homes = {id(each): code for code in known.codes for each in executors.attached(code)}
        # One at a side exit starts in the code that its parent was in.
        for reading in readings * _GENERATIONS:
            frames = known.frames(reading, homes.get(reading.address))
            sides = ((each.attached, frames[each.guard]) for each, _ in reading.exits)
            homes = {address: code for address, code in sides if code} | homes
        for reading in readings:
            frames, trace = known.frames(reading, homes.get(reading.address)), reading.uops
            if (root := frames[0]) is None or id(root) not in modules:
                continue
            exits = [
                (
                    code and _line(code, each.target),
                    taken,
                    trace[each.guard].name,
                    code and code.co_qualname,
                )
                for each, taken in reading.exits
                for code in [frames[each.guard]]
            ]
            place = modules[id(root)], root.co_qualname, _line(root, start_of(trace), loops=True)
            note("executor", *place, [each.name for each in trace], not reading.is_valid, exits)

    run.afterwards.append(finish)


def _line(code: CodeType, unit: int, *, loops: bool = False) -> int | None:
    """Return the line of a code unit. With `loops`, a jump back counts as the head of its loop."""
    later = [each for each in dis.get_instructions(code) if each.offset >= 2 * unit]
    later = [each for each in later if each.opname != "EXTENDED_ARG"]
    if loops and later and later[0].opname == "JUMP_BACKWARD":
        return _line(code, later[0].argval // 2)
    lines = (each.positions.lineno for each in later if each.positions)
    return next(filter(None, lines), None)
