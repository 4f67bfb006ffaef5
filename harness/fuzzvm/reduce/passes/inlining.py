"""Passes that inline. They need not preserve meaning, since the predicate tests every edit."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fuzzvm.inputs.syntax import FUNCTIONS, Edit, blocks, bound_name, changed, uses, walk

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_FEW_CALLS = 3


def unwrap_exec(tree: ast.Module) -> Iterator[Edit]:
    """`exec("code")` becomes the code, in which the other passes can then work."""
    for node in walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Name("exec"), [ast.Constant(str(code)), *_])):
                yield {node: ast.Expr(ast.Name(code, ast.Load()))}  # a name is unparsed as it is


def drop_parameters(tree: ast.Module) -> Iterator[Edit]:
    """Take a parameter from a function and its calls. One of its arguments takes its place."""
    for function in _functions(tree):
        for at, parameter in enumerate(function.args.args):
            passed = [
                call.args[at - skipped]
                for call, skipped in _calls(tree, function)
                if 0 <= at - skipped < len(call.args)
            ]
            if (from_end := len(function.args.args) - at) <= len(function.args.defaults):
                passed.append(function.args.defaults[-from_end])
            removal: Edit = dict.fromkeys([parameter, *passed], ())
            reads = uses(function, parameter.arg)
            if not reads:
                yield removal
            for argument in passed[:2] if reads else ():
                if not set(reads).intersection(walk(argument)):
                    yield {**removal, **dict.fromkeys(reads, changed(argument))}


def inline_functions(tree: ast.Module) -> Iterator[Edit]:
    """Put the body of a function in the place of its calls, if they are few."""
    statements = [node for node in walk(tree) if isinstance(node, ast.stmt)]
    for function in _functions(tree):
        calls = [call for call, _ in _calls(tree, function)]
        if not 0 < len(calls) <= _FEW_CALLS or not set(calls).isdisjoint(walk(function)):
            continue
        edit: dict[ast.AST, ast.AST | Sequence[ast.AST]] = {function: ()}
        for call in calls:
            host = next(each for each in reversed(statements) if call in walk(each))
            arguments = _arguments(function, call)
            *steps, last = body = [_substituted(each, arguments) for each in function.body]
            earlier = edit.get(host, [changed(host)])
            assert isinstance(earlier, list)
            if isinstance(last, ast.Return) and last.value:
                edit |= {call: last.value, host: [*steps, *earlier]}
            elif isinstance(host, ast.Expr):
                edit[host] = body
            else:
                break
        else:
            yield edit


def _arguments(function: _Function, call: ast.Call) -> dict[str, ast.expr]:
    """Return the argument that each parameter gets in this call."""
    spec, given = function.args, call.args
    if isinstance(call.func, ast.Attribute):
        given = [call.func.value, *given]
    elif vars(call.func)["id"] != function.name:  # a class, whose instance has no expression
        given = [ast.Name("self", ast.Load()), *given]
    names = [each.arg for each in spec.posonlyargs + spec.args]
    found = dict(zip(reversed(names), reversed(spec.defaults), strict=False))
    found |= {p.arg: d for p, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d}
    found |= zip(names, given, strict=False)
    declared = {*names, *(each.arg for each in spec.kwonlyargs)}
    found |= {each.arg: each.value for each in call.keywords if each.arg and each.arg in declared}
    if spec.vararg:
        found[spec.vararg.arg] = ast.Tuple(given[len(names) :], ast.Load())
    if spec.kwarg:
        rest = [each for each in call.keywords if each.arg not in declared]
        keys = [ast.Constant(each.arg) if each.arg else None for each in rest]
        found[spec.kwarg.arg] = ast.Dict([*keys], [each.value for each in rest])
    return found


def _substituted(node: Any, values: Mapping[str, ast.expr]) -> Any:
    """Return a deep copy in which each read of these variables is replaced with its value."""
    if isinstance(node, list):
        return [_substituted(each, values) for each in node]
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in values:
        return values[node.id]
    if not isinstance(node, ast.AST):
        return node
    return changed(node, **{name: _substituted(v, values) for name, v in ast.iter_fields(node)})


def inline_variables(tree: ast.Module) -> Iterator[Edit]:
    """Put an assigned value where it is read: up to the next assignment, or else everywhere."""
    for block in blocks(tree):
        for at, statement in enumerate(block):
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    reads: list[ast.Name] = []
                    for later in block[at + 1 :]:
                        reads += uses(later, name)
                        if isinstance(later, ast.Assign) and name in map(bound_name, later.targets):
                            break
                    everywhere = [] if uses(value, name) else uses(tree, name)
                    for chosen in filter(None, (reads, everywhere)):
                        yield {statement: (), **dict.fromkeys(chosen, value)}


def merge_variables(tree: ast.Module) -> Iterator[Edit]:
    """After `b = a`, use one name for both."""
    for statement in walk(tree):
        match statement:
            case ast.Assign([ast.Name(new)], ast.Name(old)) if new != old:
                names = [n for n in walk(tree) if isinstance(n, ast.Name) and n.id == new]
                if sum(isinstance(each.ctx, ast.Store) for each in names) > 1:
                    yield {**{each: changed(each, id=old) for each in names}, statement: ()}


def keep_last_results(tree: ast.Module) -> Iterator[Edit]:
    """A list that gathers results becomes a variable that holds the latest."""
    for start in walk(tree):
        match start:
            case ast.Assign([ast.Name(name) as target], ast.List([])):
                edit: dict[ast.AST, ast.AST | Sequence[ast.AST]] = {}
                for node in walk(tree):
                    match node:
                        case ast.Expr(ast.Call(ast.Attribute(ast.Name(id), "append"), [value])):
                            if id == name:
                                edit[node] = ast.Assign([changed(target)], value)
                        case ast.Subscript(ast.Name(id) as whole) if id == name:
                            edit[node] = whole
                if edit:
                    yield {**edit, start: ()}


def unroll_loops(tree: ast.Module) -> Iterator[Edit]:
    """Replace a loop with its body for one item, since the bug may need no more."""
    for node in walk(tree):
        if not isinstance(node, ast.For):
            continue
        targets = vars(node.target).get("elts", [node.target])
        items = [each for each in walk(node.iter) if isinstance(each, ast.expr)][:8]
        for name in filter(None, map(bound_name, targets)):
            reads = [read for statement in node.body for read in uses(statement, name)]
            for item in items if reads else ():
                yield {node: node.body, **dict.fromkeys(reads, item)}


def unroll_comprehensions(tree: ast.Module) -> Iterator[Edit]:
    """A comprehension over a display becomes a display of all its items, or of one."""
    for node in walk(tree):
        match node:
            case ast.ListComp(element, [loop]) | ast.GeneratorExp(element, [loop]):
                name, items = bound_name(loop.target), vars(loop.iter).get("elts", ())
                made = [_substituted(element, {name: item}) for item in items if name]
                for chosen in [*([each] for each in reversed(made)), made] if made else ():
                    yield {node: ast.List(chosen, ast.Load())}


def lift_methods(tree: ast.Module) -> Iterator[Edit]:
    """A method that makes no use of its instance becomes a function."""
    for cls in (node for node in walk(tree) if isinstance(node, ast.ClassDef)):
        for method in (each for each in cls.body if isinstance(each, FUNCTIONS)):
            calls, parameters = _calls(tree, method), method.args.args
            if not calls or not parameters or uses(method, parameters[0].arg):
                continue
            name = ast.Name(method.name, ast.Load())
            edit: Edit = {parameters[0]: (), **{call.func: name for call, _ in calls}}
            yield {**edit, cls: method}
            yield {**edit, method: (), cls: [changed(method), changed(cls)]}


def merge_classes(tree: ast.Module) -> Iterator[Edit]:
    """Fold a class into its base, or use another class in the place of an empty one."""
    classes = [node for node in walk(tree) if isinstance(node, ast.ClassDef)]
    for cls in classes:
        for other in classes:
            inherits = any(uses(base, other.name) for base in cls.bases)
            if other is not cls and (inherits or isinstance(cls.body[0], ast.Pass)):
                body = [each for each in other.body + cls.body if not isinstance(each, ast.Pass)]
                name = ast.Name(other.name, ast.Load())
                renamed: Edit = dict.fromkeys(uses(tree, cls.name), name)
                yield {cls: (), other: changed(other, body=body), **renamed}


def _functions(tree: ast.Module) -> list[_Function]:
    return [node for node in walk(tree) if isinstance(node, FUNCTIONS)]


def _calls(tree: ast.Module, function: _Function) -> list[tuple[ast.Call, int]]:
    """Return the likely calls of the function, each with the number of implicit arguments."""
    nodes = walk(tree)
    owners: list[str] = []  # its class, and those that inherit from that
    for cls in (node for node in nodes if isinstance(node, ast.ClassDef)):
        if function in cls.body or any(vars(base).get("id") in owners for base in cls.bases):
            owners.append(cls.name)
    found = []
    for node in nodes:
        match node:
            case ast.Call(ast.Name(name)) if name == function.name:
                found.append((node, 0))
            case ast.Call(ast.Name(name)) if function.name == "__init__" and name in owners:
                found.append((node, 1))
            case ast.Call(ast.Attribute(_, name)) if name == function.name:
                found.append((node, 1))
    return found
