"""Small edits to a script. Each mutator only proposes; `seeds` decides what is fit to run."""

import ast
import random
from collections.abc import Callable
from dataclasses import dataclass

from fuzzvm.inputs.syntax import (
    DEFINITIONS,
    FUNCTIONS,
    Edit,
    Parser,
    blocks,
    bound_name,
    changed,
    walk,
)

CAUGHT = "caught"
"""The variable of the handler around each top-level statement, which makes one call."""

_ATTEMPT = "try:\n    {}\nexcept Exception:\n    pass\n"
_LOOK_ALIKES = 0, 1, -1, True, False, 0.0, -0.0, 1.0, 255, 2**30, 2**63, 1e308, "", "a", b"a", None
_OPERATORS = ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.BitAnd, ast.BitOr
_COMPARISONS = ast.Eq, ast.NotEq, ast.Lt, ast.GtE, ast.In, ast.NotIn

_ANSWER = "lambda *args, **options: 41"
_VALUES = _ANSWER, "41", "None", '"other"', f"property({_ANSWER})", "int", "len"
_HOOKS = (
    *("__get__", "__set__", "__getattribute__", "__getattr__", "__setattr__", "__call__"),
    *("__bool__", "__len__", "__eq__", "__hash__", "__iter__", "__new__", "__add__", "__radd__"),
)
# A script does not run while it is edited, so these go by what its syntax says that a name is.
_GLOBAL_CHANGES = 'globals()["{0}"] = {value}', 'globals().pop("{0}")'
_FUNCTION_CHANGES = (
    *("{0}.__code__ = (lambda *a, **k: 41).__code__", "{0}.__code__ = (lambda a: 41).__code__"),
    *("{0}.__defaults__ = (41,)", "{0}.__defaults__ = {0}.__kwdefaults__ = None"),
    "{0}.__closure__[0].cell_contents = {value}",
)
_CLASS_CHANGES = (
    *("{0}.{1} = {value}", "del {0}.{1}", "{0}.{hook} = {value}"),
    '{0}.__bases__ = (type("New", {0}.__bases__, {{"{1}": {value}}}),)',
    '{0}.__class__ = type("Meta", (type({0}),), {{"{1}": {value}}})',
    *('{0}.__abstractmethods__ = frozenset("a")', "{0}.__bases__ = {0}.__bases__[0].__bases__"),
)


@dataclass(frozen=True)
class Material:
    rng: random.Random
    parser: Parser
    tree: ast.Module
    donor: ast.Module
    """Another script."""

    def any_of(self, *kinds: type[ast.AST]) -> ast.AST | None:
        nodes = [node for node in walk(self.tree) if isinstance(node, kinds)]
        return self.rng.choice(nodes) if nodes else None

    def insert(self, statements: list[ast.stmt]) -> Edit:
        """After some statement, and then that statement again, to see what has become of it."""
        everywhere = [each for block in blocks(self.tree) for each in block]
        places = self.rng.choice([everywhere, *[_actions(self.tree)] * 2])
        if not (places := [each for each in places if not isinstance(each, DEFINITIONS)]):
            return {}
        place = self.rng.choice(places)
        return {place: [changed(place), *statements, changed(place)]}


def _actions(tree: ast.Module) -> list[ast.stmt]:
    """The top-level statements that define nothing and call something."""
    others = (*DEFINITIONS, ast.Import, ast.ImportFrom)
    statements = [each for each in tree.body if not isinstance(each, others)]
    return [each for each in statements if sum(isinstance(n, ast.Call) for n in walk(each)) > 1]


def swap_literal(material: Material) -> Edit:
    node, value = material.any_of(ast.Constant), material.rng.choice(_LOOK_ALIKES)
    return {node: ast.Constant(value)} if node else {}


def swap_operator(material: Material) -> Edit:
    node, rng = material.any_of(ast.BinOp, ast.AugAssign, ast.Compare), material.rng
    if isinstance(node, ast.Compare):
        return {node: changed(node, ops=[rng.choice(_COMPARISONS)() for _ in node.ops])}
    return {node: changed(node, op=rng.choice(_OPERATORS)())} if node else {}


def swap_callee(material: Material) -> Edit:
    """Call the same thing in another way, which takes another specialization."""
    node = material.any_of(ast.Call)
    if not isinstance(node, ast.Call):
        return {}
    starred = ast.Starred(ast.Tuple(node.args, ast.Load()), ast.Load())
    spread = ast.keyword(None, ast.Dict([], []))
    others = {"args": [starred]}, {"keywords": [*node.keywords, spread]}
    return {node: changed(node, **material.rng.choice(others))}


def break_assumption(material: Material) -> Edit:
    """Change one of the script's own classes, functions or globals while it runs."""
    aims: list[tuple[tuple[str, ...], str, str]] = []
    for node in material.tree.body:
        if isinstance(node, DEFINITIONS):
            aims.append((_GLOBAL_CHANGES, node.name, ""))
        if isinstance(node, FUNCTIONS):
            aims.append((_FUNCTION_CHANGES, node.name, ""))
        elif isinstance(node, ast.ClassDef):
            for member in (each.name for each in node.body if isinstance(each, FUNCTIONS)):
                aims.append((_CLASS_CHANGES, node.name, member))
                aims.append((_FUNCTION_CHANGES, f"{node.name}.{member}", ""))
        else:
            names = filter(None, map(bound_name, walk(node)))
            aims += [(_GLOBAL_CHANGES, name, "") for name in names if name not in (CAUGHT, "_")]
    if not aims:
        return {}
    rng = material.rng
    changes = [
        rng.choice(forms).format(*names, value=rng.choice(_VALUES), hook=rng.choice(_HOOKS))
        for forms, *names in rng.choices(aims, k=rng.randint(1, 2))
    ]
    parsed = material.parser.parse("".join(map(_ATTEMPT.format, changes)))
    return material.insert(parsed.body) if parsed else {}


def graft_members(material: Material) -> Edit:
    """Give a class the members of one of the donor's."""
    node = material.any_of(ast.ClassDef)
    donors = [each for each in walk(material.donor) if isinstance(each, ast.ClassDef)]
    if not isinstance(node, ast.ClassDef) or not donors:
        return {}
    return {node: changed(node, body=[*node.body, *material.rng.choice(donors).body])}


def splice(material: Material) -> Edit:
    """Run one of the donor's statements in the midst of the script, after its definitions."""
    tree, actions = material.tree, _actions(material.donor)
    if not actions:
        return {}
    given = [each for each in material.donor.body if each not in actions]
    edit = material.insert([material.rng.choice(actions)])
    return {**edit, tree: changed(tree, body=[*given, *tree.body])}


MUTATORS: dict[Callable[[Material], Edit], float] = {
    swap_literal: 2,
    swap_operator: 1,
    swap_callee: 1,
    break_assumption: 5,
    graft_members: 1,
    splice: 1,
}
