"""Follows a wrong belief of the JIT's optimizer from where it is formed to where it is used."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from fuzzvm.causes.evidence import Site, Traces
from fuzzvm.causes.reduced_program import Operand, ReducedProgram, hidden
from fuzzvm.causes.scaffolding import telling
from fuzzvm.causes.survey import Place
from fuzzvm.causes.trace_pairs import Trace, paired, traces_of
from fuzzvm.compare import Kind
from fuzzvm.inputs.syntax import changed

_MOVES = (
    *("LOAD_FAST", "LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON", "LOAD_GLOBAL", "LOAD_NAME"),
    *("LOAD_DEREF", "STORE_FAST", "RETURN"),
)
_BOOKKEEPING = (
    *("_SET_IP", "_CHECK_VALIDITY", "_CHECK_PERIODIC", "_SPILL", "_DEOPT", "_ERROR", "_EXIT"),
    *("_JUMP", "_GUARD_BIT", "_POP_TOP", "_LOAD_CONST", "_LOAD_SMALL_INT", "_BUILD_LIST"),
    *("_DYNAMIC_EXIT", "_COLD", "_HANDLE_PENDING"),
)
_OPERATORS = ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod
_QUESTIONS = "{}.__class__", "{}.__doc__", "type({})", "not {}", "{0} == {0}", "{0} + {0}"
# Hiding a value adds what this loop has over one without the subscript.
_CONTROL = "def loop():\n    for i in range(20_000):\n        j = {}\nloop()\n"


@dataclass(frozen=True)
class _Step:
    """An operation that the belief passes through."""

    place: Place
    node: ast.AST
    operand: ast.expr | None


@dataclass(frozen=True)
class Belief:
    """What comes of hiding each value from the optimizer in turn."""

    hidden: tuple[Site, ...] = ()
    """The values whose hiding cures the program."""
    operation: str | None = None
    """The first operation that they pass through, and for which no other can stand in."""
    stand_ins: tuple[str, ...] = ()
    lost_micro_ops: tuple[str, ...] = ()
    traces: Traces | None = None


def follow_belief(program: ReducedProgram) -> Belief:
    cures: dict[Operand, str] = {}
    for operand in program.operands():
        text = program.edited({operand.value: hidden(operand.value)})
        if text and program.is_cured_as(text):
            cures[operand] = text
    if not cures:
        return Belief()
    places = [program.producer(each.value) for each in cures]
    steps = [*_steps(program, [*cures])]
    if program.predicate.divergence.kind is Kind.CRASH:  # any change to the trace may cure that
        steps = [step for step in steps if telling([program.name_of(step.place)])]
    sites = tuple(program.site(place) for place in places if place)
    operation, stand_ins = _blame_a_step(program, steps)
    # A test for None and its negation are one operation to the optimizer.
    operation = operation and operation.replace("_NOT_NONE", "_NONE")
    return Belief(sites, operation, stand_ins, *_compare_traces(program, cures))


def _compare_traces(
    program: ReducedProgram, cures: dict[Operand, str]
) -> tuple[tuple[str, ...], Traces | None]:
    """Return the micro-ops that only the cured traces have, and the nearest pair of traces."""
    failing = traces_of(program, program.source)
    cured = {operand: traces_of(program, text) for operand, text in cures.items()}
    if not (failing and all(cured.values())):
        return (), None
    plain, hiding = (_count(traces_of(program, _CONTROL.format(each))) for each in ("i", "[i][0]"))
    gained = {key: _count(each) - _count(failing) - (hiding - plain) for key, each in cured.items()}
    nearest = min(gained, key=lambda key: gained[key].total())
    lost = [name for name in gained[nearest] if all(each[name] for each in gained.values())]
    lost = [name for name in lost if not name.startswith(_BOOKKEEPING)]
    place = program.producer(nearest.value)
    what = f"`{program.site(place).text}`" if place else "a value"
    traces = paired(
        failing, cured[nearest], f"with {what} hidden from the optimizer", hiding - plain
    )
    return tuple(lost), traces


def _count(traces: Sequence[Trace]) -> Counter[str]:
    """Count each micro-op in the trace that has most of it, as a loop may be compiled twice."""
    return reduce(or_, (Counter(each.names) for each in traces), Counter[str]())


def _steps(program: ReducedProgram, operands: Sequence[Operand]) -> Iterator[_Step]:
    """Yield the operations that make or take the values, in the order of the code."""
    made = {program.producer(each.value): (each.value, None) for each in operands}
    taken = {program.consumer(each): (each.user, each.value) for each in operands}
    for place in program.cold.sites:
        if (found := taken.get(place) or made.get(place)) and not place[0].startswith(_MOVES):
            yield _Step(place, *found)


def _blame_a_step(
    program: ReducedProgram, steps: Sequence[_Step]
) -> tuple[str | None, tuple[str, ...]]:
    """Return the first step that no other operation can replace, and earlier ones' stand-ins."""
    others: list[str] = []
    for step in steps[:-1]:
        stand_ins = [*_stand_ins(program, step)]
        if not stand_ins:
            return program.name_of(step.place), tuple(others)
        others += stand_ins
    return program.name_of(steps[-1].place) if steps else None, tuple(others)


def _stand_ins(program: ReducedProgram, step: _Step) -> Iterator[str]:
    """Yield other operations that show the bug in the place of this one."""
    node, parser = step.node, program.parser
    variants: list[ast.expr] = []
    if isinstance(node, ast.BinOp):
        variants = [
            changed(node, op=each()) for each in _OPERATORS if not isinstance(node.op, each)
        ]
    if isinstance(step.operand, ast.Name) and isinstance(node, ast.expr):
        questions = (ast.parse(each.format(step.operand.id), mode="eval") for each in _QUESTIONS)
        variants += [each.body for each in questions]
    for variant in variants:
        text = program.edited({node: variant})
        if text and text != program.source and not program.is_cured_as(text):
            alone = parser.unparse(changed(program.tree, body=[ast.Expr(variant)]), {})
            yield (alone or "").strip()
