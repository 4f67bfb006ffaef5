"""Turns a one-statement function into source that the emitter can put in place of a call to it.

This is how a definition written once serves the interpreter, constant folding and compiled traces.
"""

import ast
import functools
import sys
from collections.abc import Callable
from typing import Any

from ..host.hiding import PRIVATE_BUILTINS

# The globals that templates refer to. Every trace's namespace starts as a copy.
RUNTIME: dict[str, Any] = {"__builtins__": PRIVATE_BUILTINS, "exception": sys.exception}
# The host finds a global a little sooner than a builtin.
RUNTIME |= {"type": type, "next": next, "len": len}

_OWN_SCOPE = (ast.Lambda, ast.comprehension, ast.NamedExpr, ast.JoinedStr)


@functools.cache
def _definitions(filename: str) -> dict[int, ast.FunctionDef]:
    with open(filename, "rb") as file:
        body = ast.parse(file.read()).body
    functions = [node for node in body if isinstance(node, ast.FunctionDef)]
    return {
        min([node.lineno, *[d.lineno for d in node.decorator_list]]): node for node in functions
    }


def _only_statement(function: Callable[..., Any]) -> ast.AST | None:
    code = function.__code__
    definition = _definitions(code.co_filename).get(code.co_firstlineno)
    if definition is None or definition.name != code.co_name:
        return None
    match definition.body[1:] if ast.get_docstring(definition) else definition.body:
        case [ast.Return(value) | ast.Expr(value)]:
            return value
        case [ast.Assign() | ast.AugAssign() | ast.Delete() as statement]:
            return statement
    return None


def template_of(function: Callable[..., Any]) -> str | None:
    """The body of `function` as a format string over its parameters, or None if it is too big."""
    statement = _only_statement(function)
    if statement is None or [n for n in ast.walk(statement) if isinstance(n, _OWN_SCOPE)]:
        return None
    tree = ast.parse(ast.unparse(statement))
    code = function.__code__
    parameters = code.co_varnames[: code.co_argcount]
    for node in ast.walk(tree):
        if not isinstance(node, ast.Name):
            continue
        if node.id in parameters:
            node.id = f"\0{parameters.index(node.id)}\1"
        elif node.id in function.__globals__:
            value = function.__globals__[node.id]
            if RUNTIME.setdefault(node.id, value) is not value:
                return None
        elif node.id not in PRIVATE_BUILTINS:
            return None
    escapes = {"{": "{{", "}": "}}", "\0": "{", "\1": "}"}
    return ast.unparse(tree).translate(str.maketrans(escapes))
