"""Between the statements of code that is not hot, holds on to constants or lets go of them.

An executor may keep what a function found in a global, and its class, for longer than the global
does. Holding imitates that on any engine, and notes the lines that are hot. Letting go throws all
executors away. An idle run has the same calls and does neither.
"""

import ast
import sys
from collections.abc import Collection
from typing import Any

from fuzzvm.worker.adaptive import nested
from fuzzvm.worker.experiments import ProgramRun, call, note

_COLD_RUNS = 3


def start(run: ProgramRun, action: str, hot_lines: Collection[int] = ()) -> None:
    names = {name for code in [*nested(run.code)][1:] for name in code.co_names}
    names = names if action == "hold" else set()
    held: list[object] = []
    runs: dict[int, int] = {}
    clear = vars(sys).get("_clear_internal_caches", int)

    def keep(line: int, kind: Any = type) -> None:
        runs[line] = runs.get(line, 0) + 1
        if runs[line] <= _COLD_RUNS:
            space = sys._getframe(1).f_globals
            held.extend([(space[name], kind(space[name])) for name in names if name in space])
        elif runs[line] == _COLD_RUNS + 1:
            note("hot", line)

    run.rewrite(
        CallBetween(hot_lines), __between__=(lambda _: clear()) if action == "let go" else keep
    )


class CallBetween(ast.NodeTransformer):
    """Calls `__between__(line)` after each statement that is neither hot nor inside a loop.

    A call in hot code would make the optimizer forget what it knows.
    """

    def __init__(self, hot_lines: Collection[int]) -> None:
        self._hot_lines = hot_lines

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.For | ast.While | ast.expr):
            self.generic_visit(node)
        if not isinstance(node, ast.stmt) or isinstance(node, ast.ImportFrom):
            return node
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_docstring or node.lineno in self._hot_lines:
            return node
        step = ast.Expr(call("__between__", ast.Constant(node.lineno)))
        return [node, ast.copy_location(step, node)]
