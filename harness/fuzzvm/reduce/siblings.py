"""Pastes the modules that a script imports from its own folder into it, so that they shrink too."""

import ast
from collections.abc import Iterator
from pathlib import Path

from fuzzvm.errors import InputError
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import decode, read_script
from fuzzvm.inputs.syntax import Edit, Parser, changed, walk

_MAIN = "__main__"


def with_siblings(parser: Parser, given: Input) -> Iterator[str]:
    """Single scripts that may do what this one does, the most readable first.

    All names come to share one namespace, so the caller must see whether the bug survives.
    """
    folder = given.path.resolve().parents[(given.module or "").count(".")]
    tree = _parse(parser, given.text, given.module or "")
    siblings: dict[str, ast.Module] = {}
    if tree is not None:
        _gather(parser, tree, folder, siblings, set())
    if tree is None or not siblings:
        return
    pasted = [each for module in siblings.values() for each in module.body if not _is_guard(each)]
    body = sorted([*pasted, *tree.body], key=lambda each: vars(each).get("module") != "__future__")
    whole = changed(tree, body=body)

    imports: dict[ast.AST, ast.AST | list[ast.AST]] = {}
    modules: set[str] = set()
    for node in walk(whole):
        if isinstance(node, ast.ImportFrom) and not node.level and node.module in siblings:
            renamed = [each for each in node.names if each.asname]
            imports[node] = changed(node, module=_MAIN, names=renamed) if renamed else []
        for alias in node.names if isinstance(node, ast.Import) else ():
            if alias.name in siblings and "." not in (name := alias.asname or alias.name):
                imports[alias] = ast.alias(_MAIN, name)
                modules.add(name)
    direct: Edit = {
        node: ast.Name(node.attr, ast.Load())
        for node in walk(whole)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
        if isinstance(node.value, ast.Name) and node.value.id in modules
    }
    texts = (parser.unparse(whole, edit) for edit in ({**imports, **direct}, imports))
    yield from dict.fromkeys(filter(None, texts))


def _gather(
    parser: Parser, tree: ast.Module, folder: Path, found: dict[str, ast.Module], seen: set[str]
) -> None:
    """Each module comes after those that it imports."""
    for name in _imported(tree):
        if name in seen:
            continue
        seen.add(name)
        try:
            module = _parse(
                parser, decode(read_script(folder / f"{name.replace('.', '/')}.py")), name
            )
        except InputError:  # it comes from elsewhere
            continue
        if module is not None:
            _gather(parser, module, folder, found, seen)
            found[name] = module


def _parse(parser: Parser, source: str, module: str) -> ast.Module | None:
    """With relative imports made absolute."""
    tree = parser.parse(source)
    for node in walk(tree) if tree else ():
        if isinstance(node, ast.ImportFrom) and 0 < node.level <= module.count("."):
            package = module.rsplit(".", node.level)[0]
            node.module, node.level = f"{package}.{node.module or ''}".rstrip("."), 0
    return tree


def _imported(tree: ast.Module) -> Iterator[str]:
    for node in walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _is_guard(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return not statement.orelse
    return False
