"""Passes that say a roundabout thing in the usual way."""

import ast
from collections.abc import Iterator

from fuzzvm.inputs.syntax import FUNCTIONS, Edit, blocks, bound_name, changed, uses, walk

_RELATIONS: dict[str, ast.cmpop] = {
    "assertEqual": ast.Eq(),
    "assertNotEqual": ast.NotEq(),
    "assertIs": ast.Is(),
    "assertIsNot": ast.IsNot(),
    "assertIn": ast.In(),
    "assertNotIn": ast.NotIn(),
}


def pick_items(tree: ast.Module) -> Iterator[Edit]:
    """`(a, b)[i]` becomes one of its items."""
    for node in walk(tree):
        match node:
            case ast.Subscript(ast.Tuple(items) | ast.List(items) | ast.Dict(_, items)):
                for item in reversed(items):
                    yield {node: item}


def spread_displays(tree: ast.Module) -> Iterator[Edit]:
    """`f(*(a, b))` becomes `f(a, b)`, and `a, b = c, d` one of its two assignments."""
    for node in walk(tree):
        match node:
            case ast.Starred(ast.Tuple(items) | ast.List(items), ast.Load()):
                yield {node: items}
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(items)) if len(targets) == len(items):
                for target, item in zip(targets, items, strict=True):
                    yield {node: ast.Assign([target], item)}


def forward_stores(tree: ast.Module) -> Iterator[Edit]:
    """Put what is stored in an item or an attribute where that is read."""
    reads: dict[str, list[ast.AST]] = {}
    for node in walk(tree):
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Load):
            reads.setdefault(_path(node), []).append(node)
    for node in walk(tree):
        stored: dict[str, ast.expr] = {}
        match node:
            case ast.Assign(
                [ast.Subscript(whole, ast.Slice()) | (ast.Name() as whole)],
                ast.Tuple(items) | ast.List(items),
            ):
                stored = {f"{_path(whole)}[{at}]": item for at, item in enumerate(items)}
            case ast.Assign([ast.Subscript() | ast.Attribute() as target], value):
                stored = {_path(target): value}
        edit = {read: value for path, value in stored.items() for read in reads.get(path, ())}
        if edit and edit.keys().isdisjoint(walk(node)):
            yield {**edit, node: ()}


def _path(node: ast.AST) -> str:
    """Return a key such as `a.b[0]`. Any other kind of expression gets a key of its own."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name):
            return f"{_path(owner)}.{name}"
        case ast.Subscript(whole, ast.Constant(key)):
            return f"{_path(whole)}[{key!r}]"
    return f"<{id(node)}>"


def spell_out_names(tree: ast.Module) -> Iterator[Edit]:
    """An attribute or a global that is reached by a string is reached by its name."""
    for node in walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Name("setattr"), [owner, ast.Constant(str(name)), value])):
                yield {node: ast.Assign([ast.Attribute(owner, name, ast.Store())], value)}
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]):
                yield {node: ast.Attribute(owner, name, ast.Load())}
            case ast.Subscript(space, ast.Constant(str(name)), context):
                if member := _member(space, name, context):
                    yield {node: member}
            case ast.Expr(ast.Call(ast.Attribute(space, "update"), arguments, keywords)):
                pairs: list[tuple[object, ast.expr]] = [(k.arg, k.value) for k in keywords]
                for each in arguments:
                    if isinstance(each, ast.Dict):
                        keys = [key and vars(key).get("value") for key in each.keys]
                        pairs += zip(keys, each.values, strict=True)
                for key, value in pairs:
                    if isinstance(key, str) and (member := _member(space, key, ast.Store())):
                        yield {node: ast.Assign([member], value)}


def _member(space: ast.expr, name: str, context: ast.expr_context) -> ast.expr | None:
    match space:
        case ast.Call(ast.Name("globals"), []):
            return ast.Name(name, context)
        case ast.Call(ast.Name("vars"), [owner]) | ast.Attribute(owner, "__dict__"):
            return ast.Attribute(owner, name, context)
    return None


def delete_by_name(tree: ast.Module) -> Iterator[Edit]:
    """A loop over the globals becomes a `del` of those that are not read again."""
    for at, statement in enumerate(tree.body):
        if not (isinstance(statement, ast.For) and uses(statement, "globals")):
            continue
        later = {vars(node).get("id") for each in tree.body[at + 1 :] for node in walk(each)}
        names = dict.fromkeys(name for each in tree.body[:at] for name in _globals_bound(each))
        for kept in ({*later, *(vars(node).get("id") for node in walk(statement))}, later):
            if doomed := [ast.Name(name, ast.Del()) for name in names if name not in kept]:
                yield {statement: ast.Delete([*doomed])}


def _globals_bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.alias | ast.comprehension | ast.Lambda):
        return
    if (name := bound_name(node)) and not isinstance(node, ast.ExceptHandler):
        yield name
        return
    for child in ast.iter_child_nodes(node):
        yield from _globals_bound(child)


def define_in_place(tree: ast.Module) -> Iterator[Edit]:
    """`name = f` becomes `def name`, and `name = wrap(f)` a decorated one."""
    functions = {node.name: node for node in walk(tree) if isinstance(node, FUNCTIONS)}
    for statement in (each for block in blocks(tree) for each in block):
        match statement:
            case ast.Assign([ast.Name(name)], ast.Name(old)):
                wrappers = []
            case ast.Assign([ast.Name(name)], ast.Call(wrapper, [ast.Name(old), *_])):
                wrappers = [wrapper]
            case _:
                continue
        if (function := functions.get(old)) and statement not in walk(function):
            decorators = [*wrappers, *function.decorator_list]
            yield {function: (), statement: changed(function, name=name, decorator_list=decorators)}


def drop_async(tree: ast.Module) -> Iterator[Edit]:
    """Coroutines become plain functions, and an event loop's `run(call)` just the call."""
    plain = {ast.AsyncFunctionDef: ast.FunctionDef, ast.AsyncFor: ast.For, ast.AsyncWith: ast.With}
    edit: dict[ast.AST, ast.AST] = {}
    for node in walk(tree):
        match node:
            case ast.AsyncFunctionDef() | ast.AsyncFor() | ast.AsyncWith():
                edit[node] = changed(node)
                edit[node].__class__ = plain[type(node)]
            case ast.comprehension(is_async=1):
                edit[node] = changed(node, is_async=0)
            case ast.Await(value):
                edit[node] = value
            case ast.Call(ast.Attribute(_, "run" | "run_until_complete"), [ast.Call() as call]):
                edit[node] = call
    if any(isinstance(node, ast.AsyncFunctionDef) for node in edit):
        yield edit


def assert_plainly(tree: ast.Module) -> Iterator[Edit]:
    """An assertion of `unittest` becomes an `assert`, which needs no test case."""
    for node in walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(_, "assertTrue"), [value, *_])):
                yield {node: ast.Assert(value, None)}
            case ast.Expr(ast.Call(ast.Attribute(_, "assertFalse"), [value, *_])):
                yield {node: ast.Assert(ast.UnaryOp(ast.Not(), value), None)}
            case ast.Expr(ast.Call(ast.Attribute(_, name), [one, other, *_])) if name in _RELATIONS:
                yield {node: ast.Assert(ast.Compare(one, [_RELATIONS[name]], [other]), None)}


def merge_imports(tree: ast.Module) -> Iterator[Edit]:
    """The module's plain imports go on one line, at the top."""
    imports = [each for each in tree.body if isinstance(each, ast.Import)]
    if len(imports) > 1:
        names = {(each.name, each.asname or ""): each for one in imports for each in one.names}
        merged = ast.Import([names[key] for key in sorted(names)])
        rest = [each for each in tree.body if each not in imports]
        yield {tree: changed(tree, body=[merged, *rest])}
        yield {**dict.fromkeys(imports, ()), imports[0]: merged}
