"""The calls through which a program shows its results: `print` and `observe`."""

import ast
import re
from collections.abc import Iterator

from fuzzvm.inputs.syntax import Edit, Parser, bound_name, changed, walk
from fuzzvm.reduce.passes import Reducer
from fuzzvm.reduce.predicate import Predicate


def output_calls(tree: ast.AST) -> list[ast.Call]:
    calls = (node for node in walk(tree) if isinstance(node, ast.Call) and node.args)
    return [call for call in calls if vars(call.func).get("id") in ("print", "observe")]


def shown_value(call: ast.Call) -> ast.expr:
    alone = len(call.args) == 1 and not isinstance(call.args[0], ast.Starred)
    return call.args[0] if alone else ast.Tuple(call.args, ast.Load())


def silence_the_rest(reducer: Reducer, parser: Parser, predicate: Predicate) -> None:
    """Keep only the calls that show the first difference.

    That is a large first step, and it leaves another bug no way to pass for this one, even if the
    two print the very same line. One run with every call labelled tells which calls they are.
    """
    assert reducer.tree is not None
    calls = output_calls(reducer.tree)
    labelled = parser.unparse(reducer.tree, {c: _labelled(c, at) for at, c in enumerate(calls)})
    divergence = predicate.divergence
    if len(calls) < 2 or not labelled or divergence.difference.aspect in ("", "ending"):
        return
    difference = predicate.difference(labelled)
    said = f"{difference.expected} {difference.actual}" if difference else ""
    if telling := {int(at) for at in re.findall(r"<output (\d+)>", said)}:
        rest = [call for at, call in enumerate(calls) if at not in telling]
        statements = [n for n in walk(reducer.tree) if isinstance(n, ast.Expr) and n.value in rest]
        if not reducer.attempt(dict.fromkeys(statements, ())):
            reducer.attempt({call: shown_value(call) for call in rest})


def show_less(tree: ast.Module) -> Iterator[Edit]:
    """Print a variable or an operand in the place of the expression that is computed from it."""
    assigned = {bound_name(n) for each in walk(tree) for n in vars(each).get("targets", ())}
    for call in output_calls(tree):
        value = shown_value(call)
        parts = [n for n in walk(value)[1:] if isinstance(n, ast.Name) and n.id in assigned]
        operands = [value.left] if isinstance(value, ast.Compare) else []
        for part in [*operands, *parts]:
            yield {call: changed(call, args=[part])}


def _labelled(call: ast.Call, number: int) -> ast.Call:
    arguments: list[ast.expr] = [ast.Constant(f"<output {number}>"), *call.args]
    if vars(call.func)["id"] == "observe":
        arguments = [ast.Tuple(arguments, ast.Load())]
    return changed(call, args=arguments)
