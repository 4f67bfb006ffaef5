"""A reduced program, and the means to ask whether something cures it."""

import ast
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from fuzzvm.causes.evidence import Site
from fuzzvm.causes.survey import Place, Survey, survey
from fuzzvm.compare import Blame, Comparison, Side, same
from fuzzvm.inputs.syntax import Edit, Parser, changed, walk
from fuzzvm.reduce.same_failure import SameFailure
from fuzzvm.reduce.same_value import LAYOUTS
from fuzzvm.targets.engines import COLD, WARM

# These take a value where it stands, and so have its position and not that of its user.
_TAKERS = "TO_BOOL", "GET_ITER", "FOR_ITER", "POP_JUMP", "UNPACK_", "GET_YIELD", "LOAD_SPECIAL"
_PLUMBING = (
    "PUSH_NULL",
    "NOT_TAKEN",
    "POP_TOP",
    "POP_ITER",
    "END_FOR",
    "COPY",
    "SWAP",
    "NOP",
    "JUMP",
    "RESUME",
)


@dataclass(frozen=True)
class Operand:
    """A value that is computed in code which may run often."""

    value: ast.expr
    user: ast.AST


@dataclass(frozen=True)
class ReducedProgram:
    predicate: SameFailure
    parser: Parser
    source: str

    @property
    def blame(self) -> Blame:
        return self.predicate.divergence.blame

    @property
    def tested(self) -> Side:
        return self.predicate.stage.comparison.tested

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source.encode(errors="replace")).hexdigest()[:8]

    @cached_property
    def cold(self) -> Survey:
        return survey(self.predicate.stage, COLD, self.source, watches=True)

    @cached_property
    def warm(self) -> Survey:
        return survey(self.predicate.stage, WARM, self.source)

    @cached_property
    def tree(self) -> ast.Module:
        return self.parser.parse(self.source) or ast.Module([], [])

    @property
    def hot_lines(self) -> tuple[int, ...]:
        return tuple(sorted({place[1] for place in self.cold.hot}))

    def is_cured_on(self, tested: Side) -> bool:
        return not self.predicate.shows(self.predicate.stage.testing(tested), self.source)

    def is_cured_by(self, comparison: Comparison) -> bool:
        stage = replace(self.predicate.stage, comparison=comparison)
        return not self.predicate.shows(stage, self.source)

    def is_cured_as(self, source: str) -> bool:
        return not self.predicate.shows(self.predicate.stage, source)

    def agree(self, one: Side, other: Side) -> bool:
        stage = self.predicate.original_stage
        pairs = (
            (stage.run(s, self.source, heap_seed) for s in (one, other))
            for heap_seed in range(LAYOUTS)
        )
        return all(same(*pair) for pair in pairs)

    def edited(self, edit: Edit) -> str | None:
        return self.parser.unparse(self.tree, edit)

    def name_of(self, place: Place) -> str:
        return str(self.warm.specializations.get(place, place)[0])

    def site(self, place: Place) -> Site:
        _, line, last, start, end = place
        text = self.source.split("\n")[line - 1].encode()[start : end if last == line else None]
        return Site(self.name_of(place), text.decode(errors="replace"))

    def producer(self, node: ast.AST) -> Place | None:
        """Return the instruction that gives the node its value, or does its work."""
        own = [each for each in self._at(node) if not each[0].startswith(_TAKERS + _PLUMBING)]
        return own[-1] if own else None

    def consumer(self, operand: Operand) -> Place | None:
        takers = [each for each in self._at(operand.value) if each[0].startswith(_TAKERS)]
        places = [self.producer(operand.user), *self._at(operand.user)]
        return next(filter(None, takers + places), None)

    def operands(self) -> Iterator[Operand]:
        lines = self.hot_lines
        for node in walk(self.tree):
            if isinstance(node, ast.Expr | ast.JoinedStr | ast.pattern):
                continue
            for child in ast.iter_child_nodes(node):
                method = isinstance(child, ast.Attribute) and child is vars(node).get("func")
                stored = isinstance(vars(child).get("ctx"), ast.Store | ast.Del)
                apart = isinstance(child, ast.Starred | ast.Slice)
                if (
                    isinstance(child, ast.expr)
                    and not (method or stored or apart)
                    and vars(child)["span"][0] in lines
                ):
                    yield Operand(child, node)

    def _at(self, node: ast.AST) -> list[Place]:
        return [place for place in self.cold.sites if place[1:] == vars(node).get("span")]


def hidden(value: ast.expr) -> ast.expr:
    """`[x][0]` is the value of `x`, and the optimizer knows nothing of it."""
    return ast.Subscript(ast.List([changed(value)], ast.Load()), ast.Constant(0), ast.Load())
