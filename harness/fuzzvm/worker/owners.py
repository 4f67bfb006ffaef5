"""Works out which code each micro-op of an executor comes from."""

import dis
from collections.abc import Iterable
from types import CodeType, FunctionType

from fuzzvm.worker.executors import Reading, Uop

_ENTERING = ("_PUSH_FRAME",)
_LEAVING = "_POP_FRAME", "_RETURN_VALUE", "_YIELD_VALUE", "_RETURN_GENERATOR"


class Owners:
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
        """Return the code that each micro-op comes from.

        Each frame is a list of one item, so that code which is identified late applies from the
        frame's start.
        """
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
            fitting = (each for each in self.codes if _fits(each, start_of(trace), places))
            owners[0][0] = next(fitting, None)
        return [frame[0] for frame in owners]


def start_of(trace: list[Uop]) -> int:
    first = trace[0]
    return first.target if first.stub is None else trace[first.stub].target


def _fits(code: CodeType, start: int, places: set[int]) -> bool:
    """Return whether the code has a loop at `start`, and an instruction at each of `places`."""
    if dis.opmap["JUMP_BACKWARD"] not in code.co_code[::2]:
        return False
    instructions = [*dis.get_instructions(code)]
    jumps = (each for each in instructions if each.opname == "JUMP_BACKWARD")
    loops = any(2 * start in (each.offset, each.argval) for each in jumps)
    return loops and places <= {each.offset for each in instructions}
