"""Notes which of the program's own functions are called, and whether it gets to its end."""

import ast
import atexit
import sys
import threading
from types import FrameType

from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.experiments import ProgramRun, note


def start(run: ProgramRun) -> None:
    defined = ast.FunctionDef | ast.AsyncFunctionDef
    names = {node.name for node in ast.walk(run.tree) if isinstance(node, defined)}
    names = {name for name in names if not name.startswith("__")}  # which no call names
    functions = {id(code): code.co_name for code in nested(run.code) if code.co_name in names}
    idle = dict(functions)
    module: list[FrameType] = []
    last_line = max([0, *(statement.lineno for statement in run.tree.body)])

    def watch(frame: FrameType, event: str, argument: object) -> None:
        idle.pop(id(frame.f_code), None)
        if frame.f_code is run.code:
            module.append(frame)

    def finish() -> None:
        sys.settrace(None)
        called = [name for key, name in functions.items() if key not in idle]
        note("calls", called, [*idle.values()], (module[0].f_lineno or 0) >= last_line)

    atexit.register(finish)  # after the program's threads and its own exit functions
    threading.settrace(watch)
    sys.settrace(watch)
