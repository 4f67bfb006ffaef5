"""Syntax that nobody thought of: hypothesmith's statements, made safe for a hot loop.

Drawing from hypothesmith costs as much as running hundreds of programs, and what it draws
changes with its version. So campaigns use a stored harvest, which
`python -m fuzzvm.generate.catalogue.syntax` renews.
"""

import ast
import json
import warnings
from itertools import cycle
from pathlib import Path

_HARVEST = Path(__file__).with_name("syntax.json")
_LONGEST = 160

# Only these survive. Left out: whatever reaches outside the round (imports, jumps, scope
# declarations), may not end (while, *, **, <<, growth in place), or shows an identity or an
# address (is, sets, % and f-strings).
_SAFE = (
    *(ast.Module, ast.Expr, ast.Assign, ast.Pass, ast.Assert),
    *(ast.If, ast.For, ast.With, ast.withitem, ast.Try, ast.ExceptHandler, ast.Raise),
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.NamedExpr),
    *(ast.Call, ast.keyword, ast.Attribute, ast.Subscript, ast.Slice, ast.Starred),
    *(ast.Name, ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.ListComp, ast.DictComp),
    *(ast.comprehension, ast.expr_context, ast.boolop, ast.unaryop),
    *(ast.Add, ast.Sub, ast.Div, ast.FloorDiv, ast.MatMult, ast.RShift),
    *(ast.BitAnd, ast.BitOr, ast.BitXor),
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)
_STAND_INS: dict[type, ast.AST] = {
    **dict.fromkeys((ast.Mult, ast.Pow, ast.LShift, ast.Mod), ast.Add()),
    ast.Is: ast.Eq(),
    ast.IsNot: ast.NotEq(),
}


class _Tamer(ast.NodeTransformer):
    """Turns every name and literal into `x`, `y` or `r`, and every attribute into `a`."""

    def __init__(self) -> None:
        self.names = cycle("xyx")

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Name):
            node.id = "r" if isinstance(node.ctx, ast.Store) else next(self.names)
        elif isinstance(node, ast.Attribute):
            node.attr = "a"
        elif isinstance(node, ast.keyword) and node.arg:
            node.arg = "q"
        elif isinstance(node, ast.ExceptHandler) and node.name:
            node.name = "t"
        elif isinstance(node, ast.Constant):
            node = ast.Name("x", ast.Load())
        elif isinstance(node, ast.Assign):
            del node.targets[2:]
        elif isinstance(node, ast.AugAssign):
            node = ast.Assign(
                [node.target], ast.BinOp(ast.Name("x", ast.Load()), node.op, node.value)
            )
        elif isinstance(node, ast.Set):
            node = ast.List(node.elts, ast.Load())
        elif isinstance(node, ast.SetComp | ast.GeneratorExp):
            node = ast.ListComp(node.elt, node.generators)
        return super().generic_visit(_STAND_INS.get(type(node), node))


def tame(source: str) -> list[str]:
    """The statements of `source` that can be made safe, as forms over `x` and `y` that bind `r`."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            statements = ast.parse(source).body
        except (SyntaxError, ValueError):
            return []
        return [text for statement in statements if (text := _tame_statement(statement))]


def _tame_statement(statement: ast.stmt) -> str | None:
    if isinstance(statement, ast.Expr):
        statement = ast.Assign([ast.Name("r", ast.Store())], statement.value)
    tree = ast.fix_missing_locations(_Tamer().visit(ast.Module([statement], [])))
    nodes = list(ast.walk(tree))
    reads = any(isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load) for n in nodes)
    # A store into an operand could grow it, or tie it into a cycle, round after round.
    writes = any(
        isinstance(n, ast.Attribute | ast.Subscript) and not isinstance(n.ctx, ast.Load)
        for n in nodes
    )
    if writes or not reads or not all(isinstance(node, _SAFE) for node in nodes):
        return None
    text = ast.unparse(tree)
    text = text if text.startswith("r = ") else f"r = 0\n{text}"
    try:
        compile(text, "<syntax>", "exec")
    except SyntaxError:
        return None
    return text if len(text) <= _LONGEST else None


def harvest(examples: int) -> list[str]:
    """Draw `examples` programs from hypothesmith, and return their distinct tamed statements."""
    import hypothesmith
    import libcst
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis import strategies as st

    found: set[str] = set()
    nodes = (
        *(libcst.BinaryOperation, libcst.BooleanOperation, libcst.Comparison, libcst.IfExp),
        *(libcst.Call, libcst.Subscript, libcst.ListComp, libcst.DictComp, libcst.Tuple),
        *(libcst.Assign, libcst.Assert, libcst.If, libcst.For, libcst.With, libcst.Try),
    )

    @settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of([hypothesmith.from_node(node, auto_target=False) for node in nodes]))
    def collect(source: str) -> None:
        found.update(tame(source))

    with warnings.catch_warnings(action="ignore"):
        collect()
    return sorted(found)


if __name__ == "__main__":
    _HARVEST.write_text(json.dumps(harvest(900), indent=0) + "\n")
