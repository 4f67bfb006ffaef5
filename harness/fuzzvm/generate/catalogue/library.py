"""Gives each program the source of the definitions in `helpers` that it names."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

_NAME = re.compile(r"(?<![.\w\"'<])[A-Za-z_]\w+")


class _Stripper(ast.NodeTransformer):
    """Takes out what is there for the reader of `helpers`, and would only lengthen a reproducer."""

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        assert node.value is not None
        return ast.Assign([node.target], node.value, lineno=0)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        return super().generic_visit(node)


def _read_helpers() -> Iterator[tuple[str, str]]:
    module = ast.parse(Path(__file__).with_name("helpers.py").read_text("utf-8"))
    statements = _Stripper().visit(module).body
    for statement in sorted(statements, key=lambda each: not isinstance(each, ast.Import)):
        match statement:
            case (
                ast.Import([ast.alias(name)])
                | ast.Assign([ast.Name(name)])
                | ast.FunctionDef(name)
                | ast.AsyncFunctionDef(name)
                | ast.ClassDef(name)
            ):
                yield name, ast.unparse(statement).replace("\n\n", "\n")


@cache
def definitions() -> dict[str, str]:
    """Return the source of each helper by its name, in an order in which they can be defined."""
    return dict(_read_helpers())


@lru_cache(1 << 15)
def names_needed(source: str) -> frozenset[str]:
    """Return the helpers that `source` uses, directly or through other helpers."""
    found = definitions().keys() & _NAME.findall(source)
    further = (definitions()[name] for name in found)
    return frozenset(found).union(*(names_needed(each) for each in further if each != source))


def with_helpers(fragments: Iterable[str]) -> tuple[str, ...]:
    """Return these pieces of source, behind the definitions of the helpers that they use."""
    fragments = tuple(fragments)
    return _sources(frozenset().union(*map(names_needed, fragments))) + fragments


@lru_cache(1 << 12)
def _sources(names: frozenset[str]) -> tuple[str, ...]:
    return tuple(source for name, source in definitions().items() if name in names)
