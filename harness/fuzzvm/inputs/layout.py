"""Finds the code whose line breaks `ast.unparse` would change, so that its text can be kept."""

import ast
from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class Verbatim:
    """Neighbouring statements, or one expression, as they were written."""

    nodes: list[ast.AST]
    text: str


def mark_layout(tree: ast.Module, source: str) -> None:
    """Give the first node of each such piece an attribute `verbatim`."""
    lines = source.encode(errors="replace").splitlines(keepends=True)

    def mark(nodes: list[ast.AST], form: str) -> None:
        (first, _, start, _), (_, last, _, end) = _span(nodes[0]), _span(nodes[-1])
        text = b"".join([*lines[first - 1 : last - 1], lines[last - 1][:end]])[start:]
        vars(nodes[0])["verbatim"] = Verbatim(nodes, form.format(text.decode()))

    for node in ast.walk(tree):
        if _is_compound(node):
            for part in ast.iter_child_nodes(node):
                head = part.context_expr if isinstance(part, ast.withitem) else part
                if isinstance(head, ast.expr) and _is_broken(head):
                    mark([head], "({})")
        for name in ("body", "orelse", "finalbody"):
            block = vars(node).get(name)
            for _, group in groupby(block if isinstance(block, list) else (), _first_line):
                first, *others = statements = [*group]
                if _is_compound(first):
                    is_odd = not _is_broken(first) and not vars(first).get("decorator_list")
                    is_odd &= not _is_elif(first, lines)
                else:
                    is_odd = bool(others) or _is_broken(first)
                if is_odd:
                    mark(statements, "{}")


def _span(node: ast.AST) -> tuple[int, int, int, int]:
    span: tuple[int, int, int, int] = vars(node)["span"]
    return span


def _first_line(node: ast.AST) -> int:
    return _span(node)[0]


def _is_broken(node: ast.AST) -> bool:
    """Whether it takes several lines."""
    return _span(node)[1] > _span(node)[0]


def _is_compound(node: ast.AST) -> bool:
    return isinstance(node, ast.stmt) and ("body" in vars(node) or "cases" in vars(node))


def _is_elif(node: ast.AST, lines: list[bytes]) -> bool:
    return lines[_first_line(node) - 1].startswith(b"elif", _span(node)[2])
