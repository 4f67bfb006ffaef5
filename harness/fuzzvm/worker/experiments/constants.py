"""Between the statements of code that is not hot, holds on to constants or lets go of them.

An executor may keep what a global held, and its class, for longer than the global does. Holding
imitates that on any engine. Letting go throws all executors away.
"""

import ast
import sys
from typing import Any

from fuzzvm.worker.experiments import Trial, call

_COLD_RUNS = 3


def start(trial: Trial, hold: bool) -> None:
    held: list[object] = []
    runs: dict[int, int] = {}
    clear = vars(sys).get("_clear_internal_caches", int)

    def between(line: int, kind: Any = type, each: Any = map) -> None:
        runs[line] = runs.get(line, 0) + 1
        if runs[line] <= _COLD_RUNS and hold:
            values = [*sys._getframe(1).f_globals.values()]
            held.extend([*values, *each(kind, values)])
        elif runs[line] <= _COLD_RUNS:
            clear()

    trial.rewrite(_CallBetween(), __between__=between)


class _CallBetween(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.For | ast.While | ast.expr):
            self.generic_visit(node)
        if not isinstance(node, ast.stmt) or isinstance(node, ast.ImportFrom):
            return node
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):  # a docstring
            return node
        step = ast.Expr(call("__between__", ast.Constant(node.lineno)))
        return [node, ast.copy_location(step, node)]
