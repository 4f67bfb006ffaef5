"""Notes how much of the program CPython had optimized when it ended."""

import gc
import os
from types import CodeType, FunctionType

from fuzzvm.worker import adaptive
from fuzzvm.worker.experiments import ProgramRun, note

_WORKER_FOLDER = os.path.dirname(os.path.dirname(__file__))


def start(run: ProgramRun) -> None:
    specialized, objects = adaptive.specialized_opcodes(), gc.get_objects
    enter = frozenset([adaptive.opcode_numbers().get("ENTER_EXECUTOR", -1)])

    def executors() -> dict[int, int]:
        """Return how many executors each code object has, by its address."""
        functions = [each.__code__ for each in objects() if type(each) is FunctionType]
        return {
            id(code): _count(code, enter)
            for code in [*functions, *adaptive.nested(run.code)]
            if not code.co_filename.startswith(_WORKER_FOLDER)
        }

    before = executors()  # which the worker's imports have left in the standard library

    def finish() -> None:
        sites = sum([_count(code, specialized) for code in adaptive.nested(run.code)])
        built = [max(0, count - before.get(at, 0)) for at, count in executors().items()]
        note("heat", sites, sum(built))

    run.afterwards.append(finish)


def _count(code: CodeType, opcodes: frozenset[int]) -> int:
    """A cache's low byte may look like an opcode, but in `co_code` it is zero."""
    current = vars(CodeType)["_co_code_adaptive"].__get__(code)[::2]
    if opcodes.isdisjoint(current):
        return 0
    return sum(
        [now in opcodes for now, base in zip(current, code.co_code[::2], strict=True) if base]
    )
