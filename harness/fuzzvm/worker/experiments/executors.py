"""Notes each executor of the program's, and of included packages, with its exits."""

import dis
import gc
from collections.abc import Iterable
from types import CodeType, FunctionType

from fuzzvm.worker import executors
from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.executors import Reading, Uop
from fuzzvm.worker.experiments import Trial, note

_GENERATIONS = 3
_ENTERING = ("_PUSH_FRAME",)
_LEAVING = "_POP_FRAME", "_RETURN_VALUE", "_YIELD_VALUE", "_RETURN_GENERATOR"


def start(trial: Trial, include: tuple[str, ...]) -> None:
    watch = executors.Watch()

    def finish() -> None:
        readings = watch.readings()
        functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        modules = dict.fromkeys(map(id, nested(trial.code)), "")
        for function in functions:
            name = function.__module__
            if type(name) is str and f"{name}.".startswith(tuple(f"{each}." for each in include)):
                modules.setdefault(id(function.__code__), name)
        known = _Codes([*nested(trial.code), *(each.__code__ for each in functions)], functions)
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
            place = modules[id(root)], root.co_qualname, _line(root, _start(trace), loops=True)
            note("executor", *place, [each.name for each in trace], not reading.is_valid, exits)

    trial.afterwards.append(finish)


class _Codes:
    """Finds the code that a micro-op belongs to, by the addresses that those around it hold."""

    def __init__(self, codes: Iterable[CodeType], functions: Iterable[FunctionType]) -> None:
        self.codes = [*{id(each): each for each in codes}.values()]
        self._named = {id(each) | 1: each for each in self.codes}
        self._named |= {id(each): each.__code__ for each in functions}
        self._spans = [
            (range(start := id(each) + CodeType.__basicsize__, start + len(each.co_code)), each)
            for each in self.codes
        ]

    def frames(self, reading: Reading, root: CodeType | None) -> list[CodeType | None]:
        """For each micro-op. A frame is a list, so what is learned late holds from its start."""
        stack: list[list[CodeType | None]] = [[root]]
        trace, owners = reading.uops, []
        for uop in trace:
            owners.append(stack[-1])
            if uop.name in _ENTERING:
                stack.append([self._named.get(uop.operand)])
            elif uop.name in _LEAVING:
                stack = stack[:-1] or [[self._named.get(uop.operand)]]
            elif "_IP" in uop.name and stack[-1][0] is None:
                stack[-1][0] = next(
                    (code for span, code in self._spans if uop.operand in span), None
                )
        if owners[0][0] is None and not reading.is_valid:  # then only the places it names can tell
            own = [uop for uop, frame in zip(trace, owners, strict=True) if frame is owners[0]]
            stubs = [trace[uop.stub] for uop in own if uop.stub is not None]
            places = {2 * each.target for each in stubs if each.name == "_DEOPT"}
            places |= {
                2 * each.target for each, _ in reading.exits if owners[each.guard] is owners[0]
            }
            fitting = (each for each in self.codes if _fits(each, _start(trace), places))
            owners[0][0] = next(fitting, None)
        return [frame[0] for frame in owners]


def _start(trace: list[Uop]) -> int:
    first = trace[0]
    return first.target if first.stub is None else trace[first.stub].target


def _fits(code: CodeType, start: int, places: set[int]) -> bool:
    """Whether it has a loop there, and an instruction at each of those offsets."""
    if dis.opmap["JUMP_BACKWARD"] not in code.co_code[::2]:
        return False
    instructions = [*dis.get_instructions(code)]
    jumps = (each for each in instructions if each.opname == "JUMP_BACKWARD")
    loops = any(2 * start in (each.offset, each.argval) for each in jumps)
    return loops and places <= {each.offset for each in instructions}


def _line(code: CodeType, unit: int, *, loops: bool = False) -> int | None:
    """With `loops`, a jump back counts as the head of its loop."""
    later = [each for each in dis.get_instructions(code) if each.offset >= 2 * unit]
    later = [each for each in later if each.opname != "EXTENDED_ARG"]
    if loops and later and later[0].opname == "JUMP_BACKWARD":
        return _line(code, later[0].argval // 2)
    lines = (each.positions.lineno for each in later if each.positions)
    return next(filter(None, lines), None)
