"""Takes the test functions of a file out of it, each as a script of its own."""

import ast
from collections.abc import Iterator, Sequence

from fuzzvm.inputs.syntax import DEFINITIONS, Edit, Parser, bound_name, changed, read_names, walk

_INSTANCE = """
class Test:
    addCleanup = enterContext = setUp = skipTest = lambda *_, **__: None
self = Test()
set_up = self.setUp()
"""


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

    Assertions become observations. As a function, it also shows each value that it computes.
    """
    instance = _instance(parser, tree, test)
    own = [*instance, *test.body]
    edit = {node: new for each in own for node, new in _observations(each)}
    needed = _needed(tree, own, edit)
    alone = changed(test, decorator_list=[], args=changed(test.args, args=[]))
    call = ast.Expr(ast.Call(ast.Name(test.name, ast.Load()), [], []))
    forms = [
        ([*needed, *own], {**dict(_values(test, but=test.body)), **edit}),
        ([*needed, *instance, alone, call], {**dict(_values(test)), **edit}),
    ]
    return [*filter(None, (parser.unparse(changed(tree, body=b), e) for b, e in forms))]


def _instance(parser: Parser, tree: ast.Module, test: ast.FunctionDef) -> list[ast.stmt]:
    """Return what binds `self`, if the test needs more of it than the assertions.

    Its class has the other members of the test's class, and of that one's bases in the file.
    """
    asserting = {vars(node)["func"].value for node in walk(test) if _is_assertion(node)}
    if all(vars(node).get("id") != "self" or node in asserting for node in walk(test)):
        return []
    classes = {each.name: each for each in tree.body if isinstance(each, ast.ClassDef)}
    lineage = [each for each in classes.values() if test in each.body]
    for each in lineage:
        bases = (classes.get(vars(base).get("id", "")) for base in each.bases)
        lineage += [base for base in bases if base and base not in lineage]
    members = [member for each in reversed(lineage) for member in each.body]
    members = [each for each in members if not vars(each).get("name", "").startswith("test")]
    cls, *rest = (parser.parse(_INSTANCE) or tree).body
    return [changed(cls, body=[*vars(cls)["body"], *members]), *rest]


def _values(
    test: ast.FunctionDef, but: Sequence[ast.stmt] = ()
) -> Iterator[tuple[ast.AST, ast.AST | list[ast.stmt]]]:
    """A patch's test may run the new code and assert nothing of its result."""
    for node in walk(test):
        match node:
            case ast.Expr(value) if not (isinstance(value, ast.Constant) or _is_assertion(value)):
                yield node, ast.Expr(_observed(value))
            case ast.Assign([ast.Name(name)]) if node not in but:
                yield node, [changed(node), ast.Expr(_observed(ast.Name(name, ast.Load())))]


def _observed(*values: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("observe", ast.Load()), [ast.Tuple([*values], ast.Load())], [])


def _is_assertion(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Name("self"), name)):
            return name.startswith(("assert", "fail", "subTest"))
    return False


def _observations(statement: ast.stmt) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Other values fail an assertion on every engine, so what it was given says more."""

    def caught(body: list[ast.stmt]) -> ast.stmt:
        seen = ast.Expr(_observed(ast.Name("error", ast.Load())))
        return ast.Try(
            body, [ast.ExceptHandler(ast.Name("Exception", ast.Load()), "error", [seen])], [], []
        )

    for node in walk(statement):
        match node:
            case ast.With([ast.withitem(manager)], body) if _is_assertion(manager):
                yield node, caught(body)
            case ast.Expr(ast.Call(ast.Attribute(_, "assertRaises"), [_, callee, *rest], named)):
                yield node, caught([ast.Expr(ast.Call(callee, rest, named))])
            case ast.Call(_, arguments) if _is_assertion(node):
                yield node, _observed(*arguments[:2])


def _needed(tree: ast.Module, statements: Sequence[ast.stmt], edit: Edit) -> list[ast.stmt]:
    """Return, in their order, the file's statements that bind a name which these come to use."""
    used = {name for each in statements for name in read_names(each, edit)}
    kept: list[ast.stmt] = []
    while added := [each for each in tree.body if each not in kept and used & _bound(each)]:
        kept += added
        used.update(*(read_names(each, {}) for each in added))
    return [_trimmed(each, used) for each in tree.body if each in kept]


def _trimmed(statement: ast.stmt, used: set[str]) -> ast.stmt:
    """Return an import with only the modules that are used, since each new fork pays for them."""
    if not isinstance(statement, ast.Import):
        return statement
    return changed(statement, names=[each for each in statement.names if bound_name(each) in used])


def _bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(each.asname or each.name).partition(".")[0] for each in statement.names}
    if isinstance(statement, ast.Try):  # around an import
        return set[str]().union(*map(_bound, statement.body))
    nodes = walk(statement) if isinstance(statement, ast.Assign) else ()
    return {
        each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    }
