"""Notes the micro-ops of the program's executors, between the statements of code that is not hot.

That is before a change can invalidate them, or a later run crash in them.
"""

import builtins
import gc
import sys
from types import BuiltinFunctionType, FunctionType
from typing import Any

from fuzzvm.worker import executors
from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.experiments import ProgramRun, note
from fuzzvm.worker.experiments.constants import CallBetween

_LOOKS = 3  # after one statement
_SMALLEST_ADDRESS = 1 << 32
_LITERALS = type(None), bool, int, float, str


def start(run: ProgramRun, hot_lines: tuple[int, ...]) -> None:
    seen: dict[int, object] = {}
    looks: dict[int, int] = {}

    def look(line: int = 0) -> None:
        looks[line] = looks.get(line, 0) + 1
        for code in nested(run.code) if looks[line] <= _LOOKS else ():
            for executor in executors.attached(code):
                follow(executor)

    def follow(executor: Any) -> None:
        if id(executor) not in seen:
            seen[id(executor)] = executor
            note("trace", executors.names(executor), _operands(executor, run))
            for held in gc.get_referents(executor):  # which include those at its side exits
                if type(held) is type(executor):
                    follow(held)

    run.rewrite(CallBetween(hot_lines), __between__=look)
    run.afterwards.append(look)


def _operands(executor: Any, run: ProgramRun) -> list[str]:
    """Return each micro-op's oparg, and its operand if that is a number or a known object.

    An address is never followed, since a faulty trace may hold that of an object that is gone.
    """
    values = [None, True, False, *range(-5, 257), *vars(builtins).values()]
    values += [each for code in nested(run.code) for each in code.co_consts]
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        values += frame.f_globals.values() if frame.f_code is run.code else ()
    known = {id(each): each for each in values}
    found = []
    for name, (_, oparg, _, operand) in zip(executors.names(executor), executor, strict=True):
        operand *= not name.startswith("_SPILL")  # which is put in late, with that field unset
        address = operand & ~1  # the lowest bit marks a borrowed reference
        text = str(operand) if 0 < operand < _SMALLEST_ADDRESS else ""
        text = _described(known[address]) if address in known else text
        has_oparg = oparg and not name[-1].isdigit()
        found.append(" ".join([str(oparg)] * bool(has_oparg) + [f"({text})"] * bool(text)))
    return found


def _described(value: Any) -> str:
    """None of the program's code runs for this."""
    cls, name_of = type(value), vars(type)["__name__"].__get__
    if any(cls is each for each in _LITERALS):
        return ascii(value)[:40] if cls is not int or value.bit_length() < 99 else "a large int"
    if cls is FunctionType or cls is BuiltinFunctionType:
        return str(value.__name__)
    return str(name_of(value)) if issubclass(cls, type) else f"<{name_of(cls)}>"
