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
    """A namespace with the helpers. What is tried in one cannot affect the next."""

    def __init__(self) -> None:
        self.names: dict[str, Any] = {"__name__": "__main__"}
        for source in library.definitions().values():
            with suppress(
                ImportError
            ):  # then the forms that need the module fail, and are left out
                self.run([source])

    def run(self, statements: Iterable[str]) -> None:
        for each in statements:
            exec(_compiled(each, "exec"), self.names)

    def value(self, expression: str) -> Any:
        return eval(_compiled(expression, "eval"), self.names)

    def function(self, operation: Operation) -> Callable[..., Any]:
        """Return a function of the operands. Raises SyntaxError if this Python lacks the syntax."""
        operands = OPERANDS[: operation.arity]
        template = f"def form({', '.join(operands)}):\n    $body\n    return r"
        self.run([fill(template, body=operation.statement("r", *operands))])
        made: Callable[..., Any] = self.names.pop("form")
        return made
