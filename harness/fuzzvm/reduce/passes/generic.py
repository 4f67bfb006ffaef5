"""Passes that know only the shape of a syntax tree."""

import ast
from collections.abc import Iterator, Sequence

from fuzzvm.inputs.syntax import (
    DEFINITIONS,
    Edit,
    blocks,
    bound_name,
    changed,
    read_names,
    uses,
    walk,
)
from fuzzvm.reduce.passes.reducer import Pass, halvings

_SHORT_BLOCK = 12  # in which a chunk is too likely to hold something that is needed
_LISTS = (
    *("args", "keywords", "elts", "values", "decorator_list", "bases", "ifs", "generators"),
    *("names", "targets", "items", "type_params", "patterns", "posonlyargs"),
)
_OPTIONALS = (
    *("returns", "annotation", "msg", "cause", "guard", "optional_vars", "format_spec"),
    *("vararg", "kwarg", "lower", "upper", "step"),
)


def drop_unused_definitions(tree: ast.Module) -> Iterator[Edit]:
    """Drop, in one edit, every definition that the module's other statements do not lead to."""
    defining = {statement: _defined_by(statement) for statement in tree.body}
    unused = {statement for statement, names in defining.items() if names}
    reached = [statement for statement in tree.body if statement not in unused]
    while reached:
        names = {node.id for node in walk(reached.pop()) if isinstance(node, ast.Name)}
        needed = [statement for statement in unused if defining[statement] & names]
        unused.difference_update(needed)
        reached += needed
    if unused:
        yield dict.fromkeys(unused, ())


def with_orphans(propose: Pass) -> Pass:
    """Return a pass whose edits also drop the definitions that they leave unused.

    An edit that adds text can then still make the program smaller.
    """

    def propose_more(tree: ast.Module) -> Iterator[Edit]:
        definitions = {each: names for each in tree.body if (names := _defined_by(each))}
        before = read_names(tree, {})
        for edit in propose(tree):
            more: dict[ast.AST, ast.AST | Sequence[ast.AST]] = {**edit}
            while orphaned := before - read_names(tree, more):
                orphans = [s for s, names in definitions.items() if names <= orphaned]
                if all(each in more for each in orphans):
                    break
                more = {**dict.fromkeys(orphans, ()), **more}
            if len(more) > len(edit):
                yield more
            yield edit

    return propose_more


def _defined_by(statement: ast.stmt) -> set[str | None]:
    match statement:
        case ast.Import(names) | ast.ImportFrom(_, names):
            return set(map(bound_name, names))
        case ast.Assign([ast.Name(name)]):
            return {name}
    return {statement.name} if isinstance(statement, DEFINITIONS) else set()


def drop_clusters(tree: ast.Module) -> Iterator[Edit]:
    """Drop whole groups of top-level statements that share no variable with the rest."""
    variables = {name for statement in tree.body for name in _variables(statement)}
    clusters: list[tuple[set[str], list[ast.stmt]]] = []
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            continue
        read = {node.id for node in walk(statement) if isinstance(node, ast.Name)}
        if isinstance(statement, DEFINITIONS):
            read -= set(map(bound_name, walk(statement)))  # its own locals
        names, members = read & variables | _variables(statement), [statement]
        for other in [each for each in clusters if each[0] & names]:
            clusters.remove(other)
            names, members = names | other[0], other[1] + members
        clusters.append((names, members))
    # Once other output is silenced, what prints is the likeliest to matter.
    groups = sorted((members for _, members in clusters), key=_prints, reverse=True)
    if len(groups) > 1:
        yield {each: () for group in groups[1:] for each in group}
        for kept in _sublists(len(groups)):
            if kept:
                yield {each: () for at, g in enumerate(groups) if at not in kept for each in g}


def _variables(statement: ast.stmt) -> set[str]:
    nodes = [statement] if isinstance(statement, DEFINITIONS) else walk(statement)
    imports = isinstance(statement, ast.Import | ast.ImportFrom)
    return set() if imports else set(filter(None, map(bound_name, nodes))) - {"_"}


def _prints(statements: list[ast.stmt]) -> bool:
    return any(uses(each, name) for each in statements for name in ("print", "observe"))


def drop_statements(tree: ast.Module) -> Iterator[Edit]:
    """Drop chunks of statements, large ones first, and from the end so that uses go first."""
    found = list(blocks(tree))
    for size in halvings(max(map(len, found), default=0)):
        for block in found:
            if size == 1 or len(block) > _SHORT_BLOCK:
                for end in range(len(block), size - 1, -size):
                    yield dict.fromkeys(block[end - size : end], ())


def join_lines(tree: ast.Module) -> Iterator[Edit]:
    """If line breaks are being kept, try each statement without its own."""
    for node in walk(tree):
        if "verbatim" in vars(node):
            yield {node: changed(node)}


def unwrap_blocks(tree: ast.Module) -> Iterator[Edit]:
    """Put a compound statement's body in its place, or drop one of its clauses.

    A `try` goes first. It takes the most lines, and may become needed once other blocks are gone.
    """
    for node in sorted(walk(tree), key=lambda each: not isinstance(each, ast.Try)):
        if not isinstance(node, ast.stmt) or isinstance(node, DEFINITIONS):
            continue
        fields = vars(node)
        clauses = [*fields.get("handlers", ()), *fields.get("cases", ())]
        if "body" in fields:
            yield {node: [*fields["body"], *fields.get("finalbody", ())]}
        for name in ("orelse", "finalbody"):
            if fields.get(name):
                yield {node: changed(node, **{name: []})}
                yield {node: fields[name]}
        for clause in clauses:
            yield {clause: ()}
            yield {node: clause.body}
            if isinstance(clause, ast.ExceptHandler) and clause.name:
                yield {clause: changed(clause, name=None)}


def drop_elements(tree: ast.Module) -> Iterator[Edit]:
    """Drop arguments, items, bases, decorators, annotations and the like."""
    for node in walk(tree):
        if isinstance(node, ast.Dict):
            for kept in _sublists(len(node.keys)):
                keys, values = ([each[at] for at in kept] for each in (node.keys, node.values))
                yield {node: changed(node, keys=keys, values=values)}
            continue
        for name, value in ast.iter_fields(node):
            if name in _LISTS and isinstance(value, list):
                for kept in _sublists(len(value)):
                    yield {node: changed(node, **{name: [value[at] for at in kept]})}
            elif name in _OPTIONALS and value is not None:
                yield {value: ()}
        if isinstance(node, ast.arguments):
            if node.defaults:
                yield {node: changed(node, defaults=node.defaults[1:])}
                yield {node: changed(node, args=node.args[:-1], defaults=node.defaults[:-1])}
            if node.kwonlyargs:
                yield {node: changed(node, kwonlyargs=[], kw_defaults=[])}


def _sublists(length: int) -> Iterator[list[int]]:
    """Yield the indices that are left of a list when each of its chunks is taken out."""
    for size in [length, *halvings(length)] if length > 1 else [1] * length:
        for end in range(length, 0, -size):
            yield [at for at in range(length) if not end - size <= at < end]


def hoist_expressions(tree: ast.Module) -> Iterator[Edit]:
    """Put a part of an expression, or of a simple statement, in the place of the whole."""
    # `types` for `types.ModuleType("m")` works all too well, by changing the real module.
    modules = {bound_name(node) for node in walk(tree) if isinstance(node, ast.alias)}
    for node in walk(tree):
        match node:
            case ast.AugAssign(target, _, value) | ast.AnnAssign(target, _, ast.expr() as value):
                yield {node: ast.Assign([target], value)}
                yield {node: ast.Expr(value)}
            case ast.Assign(_, ast.Constant() | ast.Name()) | ast.Return(ast.Constant()):
                pass  # that would come to the same as dropping it
            case ast.Assign(_, value) | ast.Return(ast.expr() as value):
                yield {node: ast.Expr(value)}
            case ast.If(value) | ast.While(value) | ast.Assert(value):
                yield {node: ast.Expr(value)}
            case ast.expr() if not isinstance(vars(node).get("ctx"), ast.Store | ast.Del):
                for part in _parts(node):
                    if not (isinstance(part, ast.Name) and part.id in modules):
                        yield {node: part}
                for part in _parts(node):  # the level between may not work on its own
                    for inner in filter(_parts, _parts(part)):
                        yield {node: inner}


def _parts(node: ast.AST) -> list[ast.expr]:
    """Return the expressions directly in `node`, without the name of a called function."""
    parts: list[ast.expr] = []
    for child in ast.iter_child_nodes(node):
        wrapper = isinstance(child, ast.FormattedValue | ast.Starred)
        callee = isinstance(node, ast.Call) and child is node.func
        if wrapper or callee or not isinstance(child, ast.expr):
            parts += _parts(child)
        elif not isinstance(vars(child).get("ctx"), ast.Store):
            parts.append(child)
    return parts
