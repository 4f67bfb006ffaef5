"""Keeps a script from seeing which tier runs it.

The tests of CPython's optimizers look at bytecode and executors, and in those the tiers differ by
design. So whatever shows them is replaced by the helper `inert`, which answers alike on every tier.
"""

import ast
from collections.abc import Iterator

from fuzzvm.inputs.syntax import changed, walk

# `test.support` hands out the others, and takes longer to import than a case may run.
_MODULES = frozenset({"dis", "opcode", "_opcode", "_testinternalcapi", "test"})
_ATTRIBUTES = frozenset({"_jit", "_co_code_adaptive", "getrefcount", "getallocatedblocks"})


def blinded(tree: ast.Module) -> Iterator[tuple[ast.AST, ast.AST | list[ast.stmt]]]:
    """Yield each node that would show the tier, with what takes its place."""
    for node in walk(tree):
        match node:
            case ast.Attribute(_, name, ast.Load()) if name in _ATTRIBUTES:
                yield node, _inert()
            case ast.Import(aliases):
                hidden = [each for each in aliases if _is_telling(each.name)]
                yield from _rebound(node, hidden)
            case ast.ImportFrom(module, aliases):
                hidden = [e for e in aliases if _is_telling(module or "") or e.name in _ATTRIBUTES]
                yield from _rebound(node, hidden)


def _is_telling(module: str) -> bool:
    return module.partition(".")[0] in _MODULES


def _inert() -> ast.expr:
    return ast.Name("inert", ast.Load())


def _rebound(
    statement: ast.Import | ast.ImportFrom, hidden: list[ast.alias]
) -> Iterator[tuple[ast.AST, list[ast.stmt]]]:
    names = ((each.asname or each.name).partition(".")[0] for each in hidden if each.name != "*")
    made: list[ast.stmt] = [ast.Assign([ast.Name(name, ast.Store())], _inert()) for name in names]
    if rest := [each for each in statement.names if each not in hidden]:
        made.append(changed(statement, names=rest))
    if hidden:
        yield statement, made
