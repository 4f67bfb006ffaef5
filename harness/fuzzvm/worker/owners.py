"""Works out which code each micro-op of an executor comes from."""

import dis
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from types import CodeType, FunctionType

from fuzzvm.worker.executors import Executor, Reading, Uop, attached

_GENERATIONS = 3
_TELLING = 12  # micro-ops
_ENTERING = ("_PUSH_FRAME",)
_LEAVING = "_POP_FRAME", "_RETURN_VALUE", "_YIELD_VALUE", "_RETURN_GENERATOR"


class Owners:
    """Finds the code that a micro-op belongs to, by the addresses that those around it hold."""

    def __init__(self, codes: Iterable[CodeType], functions: Iterable[FunctionType]) -> None:
        self.codes = [*{id(each): each for each in codes}.values()]
        self._named = {id(each) | 1: each for each in self.codes}
        self._named |= {id(each): each.__code__ for each in functions}
        self._by_address = sorted(self.codes, key=id)
        self._fits = cache(_fits)

    def of_all(self, readings: Sequence[Reading]) -> list[list[CodeType | None]]:
        """Return the `frames` of each executor, starting from the code that enters it."""
        homes = {id(each): code for code in self.codes for each in attached(code)}
        found: dict[int, list[CodeType | None]] = {}
        # One at a side exit starts in the code that its parent was in.
        for reading in [*readings] * _GENERATIONS:
            if reading.address not in found or found[reading.address][0] is None:
                frames = found[reading.address] = self.frames(reading, homes.get(reading.address))
                sides = ((each.attached, frames[each.guard]) for each, _ in reading.exits)
                homes = {address: code for address, code in sides if code} | homes
        return [found[each.address] for each in readings]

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
                stack[-1][0] = self._holding(uop.operand)
        if owners[0][0] is None and not reading.is_valid:  # then only the places it names can tell
            own = [uop for uop, frame in zip(trace, owners, strict=True) if frame is owners[0]]
            stubs = [trace[uop.stub] for uop in own if uop.stub is not None]
            places = {2 * each.target for each in stubs if each.name == "_DEOPT"}
            places |= {
                2 * each.target for each, _ in reading.exits if owners[each.guard] is owners[0]
            }
            shape = start_of(trace), frozenset(places)
            owners[0][0] = next((each for each in self.codes if self._fits(each, *shape)), None)
        return [frame[0] for frame in owners]

    def _holding(self, address: int) -> CodeType | None:
        """Return the code that has an instruction at this address."""
        before = self._by_address[: bisect(self._by_address, address, key=id)][-1:]
        ends = (id(code) + CodeType.__basicsize__ + len(code.co_code) for code in before)
        return before[0] if address < next(ends, 0) else None


def distinct(found: Iterable[Executor]) -> dict[Executor, int]:
    """Return the executors, each with the number that it stands for.

    A loop can lose the same trace thousands of times, and reading all of those would take too long.
    """
    first: dict[object, Executor] = {}
    counts: Counter[Executor] = Counter()
    for each in found:
        beginning = range(1, min(len(each), _TELLING))  # the very first names the executor itself
        shape = each if each.is_valid() else (len(each), *map(each.__getitem__, beginning))
        counts[first.setdefault(shape, each)] += 1
    return counts


def resumption(
    trace: Sequence[Uop], frames: Sequence[CodeType | None], guard: int, target: int
) -> tuple[CodeType, int] | None:
    """Return the code and the offset at which tier 1 goes on when the trace is left at `guard`.

    That may be unknown until the trace runs, as when it resumes a generator or returns. Then this
    is the last instruction that the trace names.
    """
    if (code := frames[guard]) and trace[trace[guard].stub or guard].name != "_DYNAMIC_EXIT":
        return code, 2 * target
    for at in range(guard, -1, -1):
        if (code := frames[at]) and trace[at].name == "_SET_IP":
            return code, trace[at].operand - id(code) - CodeType.__basicsize__
    return None


def start_of(trace: list[Uop]) -> int:
    first = trace[0]
    return first.target if first.stub is None else trace[first.stub].target


def _fits(code: CodeType, start: int, places: frozenset[int]) -> bool:
    """Return whether the code has a loop at `start`, and an instruction at each of `places`."""
    if dis.opmap["JUMP_BACKWARD"] not in code.co_code[::2]:
        return False
    instructions = [*dis.get_instructions(code)]
    jumps = (each for each in instructions if each.opname == "JUMP_BACKWARD")
    loops = any(2 * start in (each.offset, each.argval) for each in jumps)
    return loops and places <= {each.offset for each in instructions}
