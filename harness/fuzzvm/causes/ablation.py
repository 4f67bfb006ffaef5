"""Experiments that take one optimization away at a time, to see which a divergence needs."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from fuzzvm.causes.survey import Place
from fuzzvm.inputs.syntax import Parser, changed, walk
from fuzzvm.reduce.predicate import SameDifference

Specializations = Mapping[Place, list[str]]


@dataclass(frozen=True)
class Belief:
    """Something that the JIT's optimizer takes itself to know of a value."""

    origin: str
    """The specialization that produced the value, or else the kind of its expression."""
    consumers: tuple[Place, ...]
    """The sites that the value goes into."""


def sites_at_fault(predicate: SameDifference, source: str, sites: Specializations) -> list[Place]:
    """Those that cure the program when they are kept from specializing."""

    def cures(frozen: Iterable[Place]) -> bool:
        # Not on `cold`: where that runs under monitoring, a full counter overflows and fires.
        tested = predicate.stage.comparison.tested.under(("freeze", tuple(frozen)))
        return not predicate.shows(predicate.stage.testing(tested), source)

    if cures(()):  # the experiment itself hides the bug
        return []
    culprits = []
    for family in sorted({place[0] for place in sites}):
        members = [place for place in sites if place[0] == family]
        if cures(members):
            alone = [place for place in members if len(members) == 1 or cures([place])]
            culprits += alone or members
    return culprits


def beliefs_at_fault(
    predicate: SameDifference, parser: Parser, source: str, sites: Specializations
) -> list[Belief]:
    """Those that cure the program when they are lost.

    Freezing is of no use here, as the tracer of 3.15 specializes whatever it meets. But `[x][0]`
    is the value of `x`, and the optimizer knows nothing of it.
    """
    tree = parser.parse(source)
    if tree is None:
        return []

    def at(node: ast.AST) -> list[Place]:
        line, last, *columns = vars(node).get("span", (0, 0))
        return [place for place in sites if place[1:] == (line, last, *columns)]

    beliefs = []
    for user, value in _operands(tree):
        blurred = ast.Subscript(ast.List([changed(value)], ast.Load()), ast.Constant(0), ast.Load())
        text = parser.unparse(tree, {value: blurred})
        if text and not predicate.shows(predicate.stage, text):
            own = [place for place in at(value) if place[0] != "TO_BOOL"]
            tests = [place for place in at(value) if place[0] == "TO_BOOL"]
            consumers = tests or [place for place in at(user) if place[0] != "TO_BOOL"]
            origin = sites[own[0]][0] if own else type(value).__name__
            beliefs.append(Belief(origin, tuple(consumers)))
    return beliefs


def _operands(tree: ast.Module) -> Iterator[tuple[ast.AST, ast.expr]]:
    """Each value that is computed in code which may run often, with the node that uses it."""
    repeating = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.For | ast.While
    hot = {inner for node in walk(tree) if isinstance(node, repeating) for inner in walk(node)}
    for node in walk(tree):
        if node not in hot or isinstance(node, ast.Expr | ast.JoinedStr | ast.pattern):
            continue
        for child in ast.iter_child_nodes(node):
            method = isinstance(child, ast.Attribute) and child is vars(node).get("func")
            stored = isinstance(vars(child).get("ctx"), ast.Store | ast.Del)
            apart = isinstance(child, ast.Starred | ast.Slice) or child is vars(node).get("iter")
            if isinstance(child, ast.expr) and not (method or stored or apart):
                yield node, child
