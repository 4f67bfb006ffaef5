"""Evaluates pieces of the catalogue inside the build that is being surveyed."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from types import CodeType
from typing import Any

from fuzzvm.generate.catalogue import library
from fuzzvm.generate.catalogue.operations import OPERANDS, Operation
from fuzzvm.generate.catalogue.templates import fill


@cache
def _compiled(source: str, mode: str) -> CodeType:
    with warnings.catch_warnings(action="ignore"):
        return compile(source, "<survey>", mode)


class Sandbox:
    """A namespace with the helpers that are named in it. No sandbox can affect another."""

    def __init__(self) -> None:
        self.names: dict[str, Any] = {"__name__": "__main__"}
        self._helpers: set[str] = set()
        self._makers: dict[str, Callable[[], Any]] = {}

    def run(self, statements: Iterable[str]) -> None:
        for each in statements:
            self._provide_for(each)
            exec(_compiled(each, "exec"), self.names)

    def value(self, expression: str) -> Any:
        # On the unspecialized engine, an `eval` costs far more than a call.
        if expression not in self._makers:
            self._provide_for(expression)
            self._makers[expression] = eval(_compiled(f"lambda: {expression}", "eval"), self.names)
        return self._makers[expression]()

    def _provide_for(self, source: str) -> None:
        for helper in library.with_helpers([source])[:-1]:
            if helper not in self._helpers:
                self._helpers.add(helper)
                with suppress(ImportError):  # then what needs the module fails, and is left out
                    exec(_compiled(helper, "exec"), self.names)

    def function(self, operation: Operation) -> Callable[..., Any]:
        """Return a function of the operands. Raises SyntaxError if this Python lacks the syntax."""
        operands = OPERANDS[: operation.arity]
        template = f"def form({', '.join(operands)}):\n    $body\n    return r"
        self.run([fill(template, body=operation.statement("r", *operands))])
        made: Callable[..., Any] = self.names.pop("form")
        return made
