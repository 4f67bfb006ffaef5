"""Notes the micro-ops of the program's executors, between the statements of code that is not hot.

That is before a change can invalidate them, or a later run crash in them.
"""

import gc
from typing import Any

from fuzzvm.worker import executors
from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.experiments import Trial, note
from fuzzvm.worker.experiments.constants import CallBetween

_LOOKS = 3  # after one statement


def start(trial: Trial, hot_lines: tuple[int, ...]) -> None:
    seen: dict[int, object] = {}
    looks: dict[int, int] = {}

    def look(line: int = 0) -> None:
        looks[line] = looks.get(line, 0) + 1
        for code in nested(trial.code) if looks[line] <= _LOOKS else ():
            for executor in executors.attached(code):
                follow(executor)

    def follow(executor: Any) -> None:
        if id(executor) not in seen:
            seen[id(executor)] = executor
            note("trace", executors.names(executor))
            for held in gc.get_referents(executor):  # which include those at its side exits
                if type(held) is type(executor):
                    follow(held)

    trial.rewrite(CallBetween(hot_lines), __between__=look)
    trial.afterwards.append(look)
