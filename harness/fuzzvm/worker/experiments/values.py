"""Notes the first and the last value of some expressions, as source that would give them."""

import ast
import builtins
import sys
from types import ModuleType
from typing import Any

from fuzzvm.worker.experiments import ProgramRun, call, note

Span = tuple[int | None, ...]

_WIDTH = 60
_ITEMS = 12


def start(run: ProgramRun, wanted: tuple[tuple[str, Span], ...]) -> None:
    """Watch `wanted`, each a node class's name and a span. Notes refer to them by index."""
    numbers = {each: number for number, each in enumerate(wanted)}
    latest: dict[int, object] = {}
    namespace: dict[str, Any] = {}
    get_frame = sys._getframe

    def tell(number: int, value: object) -> None:
        if text := _literal(value) or _name(value, namespace):
            note("value", number, text)

    def seen(number: int, value: object) -> object:
        nonlocal namespace
        if number not in latest:
            namespace = get_frame(1).f_globals
            tell(number, value)
        latest[number] = value
        return value

    class Watch(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            if not isinstance(node, ast.pattern):  # where no call can stand
                self.generic_visit(node)
            if not isinstance(node, ast.expr):
                return node
            span = node.lineno, node.end_lineno, node.col_offset, node.end_col_offset
            number = numbers.get((type(node).__name__, span))
            return node if number is None else call("__seen__", ast.Constant(number), node)

    def finish() -> None:
        for number, value in [*latest.items()]:
            tell(number, value)

    run.rewrite(Watch(), __seen__=seen)
    run.afterwards.append(finish)


def _literal(value: Any) -> str | None:
    return text if _is_literal(value, 3) and len(text := ascii(value)) <= _WIDTH else None


def _is_literal(value: Any, depth: int) -> bool:
    kind = type(value)
    if kind is list or kind is tuple or kind is dict:
        items = value.items() if kind is dict else value
        return depth > 0 and len(value) <= _ITEMS and all(_is_literal(i, depth - 1) for i in items)
    if kind is int or kind is float:
        return bool(abs(value) < 1e30)
    if kind is str or kind is bytes:
        return len(value) <= _WIDTH
    return value is None or kind is bool or kind is range


def _name(value: object, namespace: dict[str, Any]) -> str | None:
    """Return the value's name, if it is a builtin, a global or in an imported module."""
    modules = [(f"{name}.", vars(m)) for name, m in namespace.items() if type(m) is ModuleType]
    for prefix, members in [("", vars(builtins)), ("", namespace), *modules]:
        for name, member in members.items():
            if member is value and not f"{prefix}{name}".startswith("__"):
                return f"{prefix}{name}"
    return None
