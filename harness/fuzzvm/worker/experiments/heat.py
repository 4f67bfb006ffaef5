"""Notes how much of the program CPython had optimized when it ended."""

import gc
import os
from types import CodeType, FunctionType

from fuzzvm.worker import adaptive
from fuzzvm.worker.experiments import Trial, note

_WORKER_FOLDER = os.path.dirname(os.path.dirname(__file__))


def start(trial: Trial) -> None:
    specialized, objects = adaptive.specialized_opcodes(), gc.get_objects
    enter = frozenset([adaptive.opcode_numbers().get("ENTER_EXECUTOR", -1)])

    def finish() -> None:
        own = {id(code): code for code in adaptive.nested(trial.code)}
        others = {
            id(each.__code__): each.__code__ for each in objects() if type(each) is FunctionType
        }
        executors = [
            _count(code, enter)
            for code in (others | own).values()
            if not code.co_filename.startswith(_WORKER_FOLDER)
        ]
        note("heat", sum([_count(code, specialized) for code in own.values()]), sum(executors))

    trial.afterwards.append(finish)


def _count(code: CodeType, opcodes: frozenset[int]) -> int:
    """A cache's low byte may look like an opcode, but in `co_code` it is zero."""
    current = vars(CodeType)["_co_code_adaptive"].__get__(code)[::2]
    if opcodes.isdisjoint(current):
        return 0
    return sum(
        [now in opcodes for now, base in zip(current, code.co_code[::2], strict=True) if base]
    )
