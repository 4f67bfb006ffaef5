"""Passes that take scaffolding away. They need not be sound: the predicate has the last word."""

import ast
from collections.abc import Iterator, Sequence

from fuzzvm.inputs.syntax import FUNCTIONS, Edit, blocks, bound_name, changed, uses, walk

_Function = ast.FunctionDef | ast.AsyncFunctionDef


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
    """Put the body of a function that has one call in the place of that call."""
    for function in _functions(tree):
        calls = [call for call, _ in _calls(tree, function)]
        if len(calls) != 1 or calls[0] in walk(function):
            continue
        call, (*steps, last) = calls[0], function.body
        host = [each for each in walk(tree) if isinstance(each, ast.stmt) and call in walk(each)][
            -1
        ]
        parameters = [each.arg for each in function.args.posonlyargs + function.args.args]
        arguments = call.args
        if isinstance(call.func, ast.Attribute):
            arguments = [call.func.value, *arguments]
        edit: dict[ast.AST, ast.AST | Sequence[ast.AST]] = {function: ()}
        for name, argument in zip(parameters, arguments, strict=False):
            edit.update(dict.fromkeys(uses(function, name), argument))
        if isinstance(last, ast.Return) and last.value:
            yield {**edit, call: last.value, host: [*steps, changed(host)]}
        elif isinstance(host, ast.Expr):
            yield {**edit, host: function.body}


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
    """A loop may be needed for one of its items only."""
    for node in walk(tree):
        if not isinstance(node, ast.For):
            continue
        targets = vars(node.target).get("elts", [node.target])
        items = [each for each in walk(node.iter) if isinstance(each, ast.expr)][:8]
        for name in filter(None, map(bound_name, targets)):
            reads = [read for statement in node.body for read in uses(statement, name)]
            for item in items if reads else ():
                yield {node: node.body, **dict.fromkeys(reads, item)}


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
    """What look like calls of the function, each with how many parameters it fills implicitly."""
    owners = [n.name for n in walk(tree) if isinstance(n, ast.ClassDef) and function in n.body]
    found = []
    for node in walk(tree):
        match node:
            case ast.Call(ast.Name(name)) if name == function.name:
                found.append((node, 0))
            case ast.Call(ast.Name(name)) if function.name == "__init__" and name in owners:
                found.append((node, 1))
            case ast.Call(ast.Attribute(_, name)) if name == function.name:
                found.append((node, 1))
    return found
