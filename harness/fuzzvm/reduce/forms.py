"""Ways to turn what a program shows into a variable, so that the right value can be asserted."""

import ast
import inspect
import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile

from fuzzvm.inputs.syntax import Edit, Parser, after_future_imports, changed, walk
from fuzzvm.reduce.outputs import output_calls, shown_value
from fuzzvm.worker.snapshot import make_snapshot

CHECK = re.compile(r"__check__\((\w+)\)")
"""Marks where the assertion is to go, and names the variable that it is about."""

_FUTURE_IMPORTS = re.compile(r"(?s:.*)^from __future__ import [^(\n]*\n|", re.MULTILINE)
_BALLAST = "ballast = [(n / 2, 'x' * n, [n]) for n in range({})]  # it depends on addresses\n"
_BALLASTS = 50, 500
_CATCH = """\
{name} = None
try:
    __body__
except BaseException as error:
    {name} = error
"""
_REDIRECT = """\
import io, sys; sys.{stream} = io.StringIO()
__body__
{name}, sys.{stream} = sys.{stream}.getvalue(), sys.__{stream}__
"""
_REDIRECT_DESCRIPTOR = """\
import os, sys, tempfile
{name}_file, {name}_saved = tempfile.TemporaryFile(), os.dup({descriptor})
os.dup2({name}_file.fileno(), {descriptor})
__body__
sys.{stream}.flush()
os.dup2({name}_saved, {descriptor})
{name} = os.pread({name}_file.fileno(), 1 << 22, 0).decode(errors='replace')
"""


def forms(parser: Parser, source: str, aspect: str) -> Iterator[str]:
    """Yield rewrites of `source` that put the differing `aspect` in a variable, plainest first."""
    tree = parser.parse(source)
    name = "result"
    while re.search(rf"\b{name}\b", source):
        name += "_"
    check = _code(f"__check__({name})")

    def plain() -> Iterator[str]:
        assert tree is not None
        return filter(None, (parser.unparse(tree, each) for each in _collect(tree, name, check)))

    def around(template: str, start: int = 0) -> Iterator[str]:
        assert tree is not None
        frame = parser.parse(template)
        assert frame is not None
        [hole] = [n for n in walk(frame) if isinstance(n, ast.Expr) and _is_hole(n.value)]
        start = start or after_future_imports(tree)
        module = changed(tree, body=[*tree.body[:start], *frame.body, check])
        yield from filter(None, [parser.unparse(module, {hole: tree.body[start:]})])

    if tree is None or aspect in ("ending", "exception", "status"):
        yield source
    if tree is None:
        return
    if aspect == "ending":  # engines start just after a collection, and the next one may matter
        yield prefixed("import gc\ngc.collect()\n", source)
    if aspect in ("stdout", "observations"):
        yield from plain()
    if aspect == "observations":
        for count in _BALLASTS:  # the last form is long, and may work only by moving the heap
            yield from (prefixed(_BALLAST.format(count), form) for form in plain())
        yield f"{_snapshot_source(name)}\n{source}__check__({name})\n"
    elif aspect in ("stdout", "stderr"):
        descriptor = 1 if aspect == "stdout" else 2
        for template in (_REDIRECT, _REDIRECT_DESCRIPTOR):
            yield from around(template.format(name=name, stream=aspect, descriptor=descriptor))
    else:
        yield from around(_CATCH.format(name=name), start=-1)
        yield from around(_CATCH.format(name=name))


def prefixed(code: str, source: str) -> str:
    """Return `source` with `code` put before it, but after its imports from `__future__`."""
    head = _FUTURE_IMPORTS.match(source)
    assert head is not None
    return head[0] + code + source[head.end() :]


def repeated(parser: Parser, source: str, times: int) -> str | None:
    """Return the script with all that follows its imports in a loop."""
    tree, loop = parser.parse(source), _code(f"for _ in range({times}): pass")
    if tree is None:
        return None
    head = [*takewhile(lambda each: isinstance(each, ast.Import | ast.ImportFrom), tree.body)]
    body = [*head, changed(loop, body=tree.body[len(head) :])]
    return parser.unparse(changed(tree, body=body), {})


def without_observe(source: str) -> str:
    """Drop the calls of `observe` from a program that crashes or raises whatever it observes."""
    source = re.sub(r"(?m)^( *)observe\((.*)\)$", r"\1\2", source)
    return f"def observe(value):\n    pass\n{source}" if "observe" in source else source


def _collect(tree: ast.Module, name: str, check: ast.stmt) -> Iterator[Edit]:
    """Check a value where it was shown, or else gather all that was shown in a list."""
    calls = output_calls(tree)
    statements = [node for node in walk(tree) if isinstance(node, ast.Expr) and node.value in calls]
    if len(calls) == len(statements) == 1:
        for node in walk(tree):  # if all that it shows is an error, that can speak for itself
            if isinstance(node, ast.Try) and [each.body for each in node.handlers] == [statements]:
                yield {node: [*node.body, *node.orelse, *node.finalbody]}
        value = shown_value(calls[0])
        if isinstance(value, ast.Name):
            yield {statements[0]: _code(f"__check__({value.id})")}
        yield {statements[0]: [ast.Assign([ast.Name(name, ast.Store())], value), check]}
    append = ast.Name(f"{name}.append", ast.Load())
    appends: Edit = {call: ast.Call(append, [shown_value(call)], []) for call in calls}
    yield {**appends, tree: changed(tree, body=[_code(f"{name} = []"), *tree.body, check])}


def _code(text: str) -> ast.stmt:
    return ast.parse(text).body[0]


def _is_hole(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == "__body__"


@cache
def _snapshot_source(name: str) -> str:
    """Return source that records exact snapshots, for a difference that nothing simpler shows."""
    return (
        f"{inspect.getsource(make_snapshot)}\n{name} = []\n\n"
        f"def observe(value, snapshot=make_snapshot(__file__)):\n"
        f"    {name}.append(snapshot(value))\n"
    )
