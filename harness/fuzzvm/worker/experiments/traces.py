"""Notes the micro-ops of the program's executors, between the statements of code that is not hot.

That is before a change can invalidate them, or a later run crash in them.
"""

import gc
import re
import sys
from typing import Any

from fuzzvm.worker.adaptive import nested, opcode_numbers
from fuzzvm.worker.experiments import Trial, note
from fuzzvm.worker.experiments.constants import CallBetween

_REGISTERS = re.compile(r"_r\d\d$")  # from 3.15 on, a micro-op has a variant for each use of them
_LOOKS = 3  # after one statement


def start(trial: Trial, hot_lines: tuple[int, ...]) -> None:
    enter, get_executor = (
        opcode_numbers()["ENTER_EXECUTOR"],
        vars(sys.modules["_opcode"])["get_executor"],
    )
    seen: dict[int, object] = {}
    looks: dict[int, int] = {}

    def look(line: int = 0) -> None:
        looks[line] = looks.get(line, 0) + 1
        for code in nested(trial.code) if looks[line] <= _LOOKS else ():
            raw: Any = code
            for at in range(0, len(code.co_code), 2):
                if code.co_code[at] and raw._co_code_adaptive[at] == enter:
                    follow(get_executor(code, at))

    def follow(executor: Any) -> None:
        if id(executor) not in seen:
            seen[id(executor)] = executor
            note("trace", [_REGISTERS.sub("", each[0]) for each in executor])
            for held in gc.get_referents(executor):  # which include those at its side exits
                if type(held) is type(executor):
                    follow(held)

    trial.rewrite(CallBetween(hot_lines), __between__=look)
    trial.afterwards.append(look)
