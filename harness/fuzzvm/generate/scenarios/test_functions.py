"""Takes the test functions of a file out of it, each as a script of its own."""

import ast
from collections.abc import Iterator

from fuzzvm.inputs.syntax import DEFINITIONS, Parser, changed, walk


def tests_in(tree: ast.Module) -> list[ast.FunctionDef]:
    """Those that take no fixture, at the top or in a class."""
    blocks = [tree.body, *(each.body for each in tree.body if isinstance(each, ast.ClassDef))]
    return [
        each
        for block in blocks
        for each in block
        if isinstance(each, ast.FunctionDef) and each.name.startswith("test")
        if [argument.arg for argument in each.args.args] in ([], ["self"])
    ]


def as_scripts(parser: Parser, tree: ast.Module, test: ast.FunctionDef) -> list[str]:
    """Return the test with what it uses of its file: first its body at the top, then as a function.

    There is none if it needs more of its class than the assertions.
    """
    edit = dict(_observations(test))
    replaced = {vars(node)["func"].value for node in walk(test) if _is_assertion(node)}
    if any(vars(node).get("id") == "self" and node not in replaced for node in walk(test)):
        return []
    alone = changed(test, decorator_list=[], args=changed(test.args, args=[]))
    call = ast.Expr(ast.Call(ast.Name(test.name, ast.Load()), [], []))
    bodies = ([*_needed(tree, test), *each] for each in (test.body, [alone, call]))
    return [*filter(None, (parser.unparse(changed(tree, body=each), edit) for each in bodies))]


def _is_assertion(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Name("self"), name)):
            return name.startswith(("assert", "fail", "subTest"))
    return False


def _observations(test: ast.FunctionDef) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Other values fail an assertion on every engine, so what it was given says more."""

    def observed(*values: ast.expr) -> ast.expr:
        return ast.Call(ast.Name("observe", ast.Load()), [ast.Tuple([*values], ast.Load())], [])

    def caught(body: list[ast.stmt]) -> ast.stmt:
        seen = ast.Expr(observed(ast.Name("error", ast.Load())))
        return ast.Try(
            body, [ast.ExceptHandler(ast.Name("Exception", ast.Load()), "error", [seen])], [], []
        )

    for node in walk(test):
        match node:
            case ast.With([ast.withitem(manager)], body) if _is_assertion(manager):
                yield node, caught(body)
            case ast.Expr(ast.Call(ast.Attribute(_, "assertRaises"), [_, callee, *rest], named)):
                yield node, caught([ast.Expr(ast.Call(callee, rest, named))])
            case ast.Call(_, arguments) if _is_assertion(node):
                yield node, observed(*arguments[:2])


def _needed(tree: ast.Module, test: ast.FunctionDef) -> list[ast.stmt]:
    """The statements of the file that bind a name which the test comes to use, in their order."""
    used = {node.id for part in test.body for node in walk(part) if isinstance(node, ast.Name)}
    kept: list[ast.stmt] = []
    for statement in reversed(tree.body):
        if statement is not test and used & _bound(statement):
            used |= {node.id for node in walk(statement) if isinstance(node, ast.Name)}
            kept.insert(0, statement)
    return kept


def _bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(each.asname or each.name).partition(".")[0] for each in statement.names}
    nodes = walk(statement) if isinstance(statement, ast.Assign) else ()
    return {
        each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    }
