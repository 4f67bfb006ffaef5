"""Turns a `unittest` module into a script that calls its tests and prints what they check."""

import ast
from collections.abc import Iterator

from fuzzvm.inputs.syntax import FUNCTIONS, Parser, walk


def without_unittest(parser: Parser, source: str) -> Iterator[str]:
    """Yield such scripts if this one runs `unittest.main`. The caller checks that the bug stays."""
    tree = parser.parse(source) if "unittest" in source else None
    if tree is None:
        return
    edit: dict[ast.AST, ast.AST | list[ast.stmt]] = {}
    calls = [line for each in tree.body if isinstance(each, ast.ClassDef) for line in _calls(each)]
    runs_tests = False
    for node in walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("unittest"), "main") | ast.Name("main"))):
                edit[node], runs_tests = ast.parse("\n".join(calls)).body, bool(calls)
            case ast.With([ast.withitem(ast.Call(_, [error, *_]) as call, None)], body):
                if _assertion(call).startswith("Raises"):
                    handler = ast.ExceptHandler(error, None, [_print(ast.Constant("raised"))])
                    edit[node] = ast.Try([*body, _print(ast.Constant("passed"))], [handler], [], [])
            case ast.Expr(ast.Call(_, arguments) as call):
                if (name := _assertion(call)) and not name.startswith(("Raises", "Warns", "Logs")):
                    edit[node] = _print(*arguments[:2])
    if runs_tests:  # importing `unittest` may take longer than all the rest
        bare = {**edit, **dict.fromkeys(filter(_is_of_unittest, walk(tree)), ())}
        yield from filter(None, (parser.unparse(tree, each) for each in (bare, edit)))


def _is_of_unittest(node: ast.AST) -> bool:
    match node:
        case ast.Import([ast.alias("unittest")]) | ast.Attribute(ast.Name("unittest"), "TestCase"):
            return True
    return False


def _calls(cls: ast.ClassDef) -> Iterator[str]:
    """Yield the lines that run a class's tests, in the order that `unittest` would."""
    methods = {each.name for each in cls.body if isinstance(each, FUNCTIONS)}
    if "setUpClass" in methods:
        yield f"{cls.name}.setUpClass()"
    for test in sorted(name for name in methods if name.startswith("test")):
        yield f"test = {cls.name}()"
        yield from (f"test.{name}()" for name in ("setUp", test, "tearDown") if name in methods)


def _assertion(call: ast.Call) -> str:
    """Return the kind of a `unittest` assertion, such as `Equal` for `self.assertEqual`."""
    match call.func:
        case ast.Attribute(ast.Name("self"), name) if name.startswith("assert"):
            return name.removeprefix("assert")
    return ""


def _print(*values: ast.expr) -> ast.stmt:
    return ast.Expr(ast.Call(ast.Name("print", ast.Load()), [*values], []))
