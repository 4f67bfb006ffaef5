"""Drops in one step the code that a run has shown to be of no use. Trees are changed in place."""

import ast
from collections import Counter
from collections.abc import Set

from fuzzvm.inputs.syntax import DEFINITIONS, FUNCTIONS, walk

_BLOCKS = "body", "orelse", "finalbody"
# These shape a function whether they run or not.
_DECLARING = ast.Global, ast.Nonlocal, ast.Yield, ast.YieldFrom


def with_whole_functions(tree: ast.Module, ran: Set[int]) -> set[int]:
    """Return `ran` with all lines of each entered function, since a bug may take another branch."""
    lines = {*ran}
    for node in walk(tree):
        if isinstance(node, FUNCTIONS):
            body = range(vars(node.body[0])["span"][0], vars(node)["span"][1] + 1)
            lines.update(body if not ran.isdisjoint(body) else ())
    return lines


def without_idle_code(tree: ast.Module, ran: Set[int]) -> None:
    """Remove the code that has not run, and all docstrings and annotations.

    Annotations would keep many unneeded definitions in use.
    """

    def has_run(statement: ast.stmt) -> bool:
        first, last, *_ = vars(statement)["span"]
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
            return False
        return any(map(ran.__contains__, range(first, last + 1))) or any(
            isinstance(node, _DECLARING) for node in walk(statement)
        )

    def is_field(statement: ast.stmt, owner: ast.AST) -> bool:
        return isinstance(statement, ast.AnnAssign) and isinstance(owner, ast.ClassDef)

    for node in walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, FUNCTIONS):
            node.returns = None
        for name in _BLOCKS:
            if isinstance(block := vars(node).get(name), list) and block:
                kept = [each for each in block if is_field(each, node) or has_run(each)]
                is_needed = name == "body" or (name == "finalbody" and not vars(node)["handlers"])
                block[:] = kept or [ast.Pass()] * is_needed


def without_unused_definitions(tree: ast.Module) -> None:
    """Remove the classes and the empty functions that the rest of the script never names."""
    while True:
        nodes, uses, is_smaller = walk(tree), Counter[object](), False
        for node in nodes:
            if not isinstance(node, DEFINITIONS):
                fields = vars(node)
                word = fields.get("id") or fields.get("attr") or fields.get("value")
                uses.update([word] if isinstance(word, str) else [])
        for owner in [each for each in nodes if isinstance(each, ast.Module | ast.ClassDef)]:
            kept = [each for each in owner.body if not _is_unused(each, uses, owner is tree)]
            is_smaller |= len(kept) < len(owner.body)
            owner.body = kept or [ast.Pass()]
        if not is_smaller:
            return


def _is_unused(statement: ast.stmt, uses: Counter[object], is_global: bool) -> bool:
    if isinstance(statement, ast.ClassDef):
        return is_global and not (uses[statement.name] or statement.decorator_list)
    if not isinstance(statement, FUNCTIONS):
        return False
    is_idle = all(isinstance(each, ast.Pass) for each in statement.body)
    return is_idle and not uses[statement.name] and not statement.name.startswith("__")
