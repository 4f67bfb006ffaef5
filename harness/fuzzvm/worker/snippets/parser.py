"""Parses and unparses for the harness, whose own Python may not know this syntax.

A node travels as a dict of its fields, with its class's name under "". On the way out, its base
class's name and its span are there too.
"""

import ast
import marshal
import sys
import warnings
from typing import Any

_SPAN = "lineno", "end_lineno", "col_offset", "end_col_offset"


def flatten(value: Any) -> Any:
    if isinstance(value, list):
        return [flatten(item) for item in value]
    if not isinstance(value, ast.AST):
        return value
    fields = {name: flatten(field) for name, field in ast.iter_fields(value)}
    span = tuple(getattr(value, name, 0) for name in _SPAN)
    return {"": (type(value).__name__, type(value).__mro__[1].__name__, span), **fields}


def build(value: Any) -> Any:
    if isinstance(value, list):
        return [build(item) for item in value]
    if not isinstance(value, dict):
        return value
    name = value.pop("")
    fields = {key: build(field) for key, field in value.items()}
    if name == "Interpolation":  # it is unparsed from its text, which an edit has left behind
        fields["str"] = ast.unparse(fields["value"])
    node = getattr(ast, name)(**fields)
    node.lineno = 0  # `unparse` looks up type comments by it
    return node


def answer(request: Any) -> Any:
    """The tree of a text, or the text of a tree. None if that is not a valid module."""
    try:
        if isinstance(request, str):
            return flatten(ast.parse(request))
        text = ast.unparse(build(request)) + "\n"
        compile(text, "<candidate>", "exec", dont_inherit=True)
    except Exception:
        return None
    return text


def serve() -> None:
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(20_000)
    while size := sys.stdin.buffer.read(4):
        request = marshal.loads(sys.stdin.buffer.read(int.from_bytes(size)))
        reply = marshal.dumps(answer(request), 4)
        sys.stdout.buffer.write(len(reply).to_bytes(4) + reply)
        sys.stdout.buffer.flush()
