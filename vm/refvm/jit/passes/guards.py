"""Redundant guard removal: a test that has passed need not be made again.

It holds until one of its registers changes or, unless it is pure, until the program may have run.
"""

from typing import Self

from ...faults import waived
from ..ir import Graph, Op
from ..registry import UOPS, Effect
from .rewriting import Context, escapes, is_test, rewrite


def _outlasts_escape(test: str) -> bool:
    return UOPS[test].effect is Effect.PURE or waived("precondition.repeated_test_is_pure")


def _outlasts_store(register: int, args: tuple[int, ...]) -> bool:
    return register not in args or waived("precondition.repeated_test_has_same_values")


class _Passed:
    def __init__(self, variables: int) -> None:
        self.variables = variables
        self.tests: set[tuple[str, tuple[int, ...]]] = set()

    def copy(self) -> Self:
        other = type(self)(self.variables)
        other.tests = self.tests.copy()
        return other

    def learn(self, op: Op) -> None:
        if is_test(op):
            if op.name != "within_budget":
                self.tests.add((op.name, op.args))
        elif escapes(op, self.variables):
            self.tests = {test for test in self.tests if _outlasts_escape(test[0])}
        for register in op.results if self.tests else ():
            self.tests = {test for test in self.tests if _outlasts_store(register, test[1])}


def _drop_repeats(op: Op, passed: _Passed) -> list[Op] | None:
    return [] if is_test(op) and (op.name, op.args) in passed.tests else None


def run(graph: Graph, context: Context) -> Graph:
    return rewrite(graph, context, _drop_repeats, lambda block: _Passed(graph.variables))
