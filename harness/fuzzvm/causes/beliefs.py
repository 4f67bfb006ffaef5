"""Follows a wrong belief of the JIT's optimizer from where it is formed to where it is used."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from fuzzvm.causes.evidence import TYPE_GUARD, Evidence, Traces
from fuzzvm.causes.scaffolding import telling
from fuzzvm.causes.specimen import Operand, Specimen, hidden
from fuzzvm.causes.survey import Place
from fuzzvm.compare import Kind
from fuzzvm.inputs.syntax import changed
from fuzzvm.targets.instruments import WITHOUT_OPTIMIZER

_MOVES = (
    *("LOAD_FAST", "LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON", "LOAD_GLOBAL", "LOAD_NAME"),
    *("LOAD_DEREF", "STORE_FAST", "RETURN"),
)
_BOOKKEEPING = (
    *("_SET_IP", "_CHECK_VALIDITY", "_CHECK_PERIODIC", "_SPILL", "_DEOPT", "_ERROR", "_EXIT"),
    *("_JUMP", "_GUARD_BIT", "_POP_TOP", "_LOAD_CONST", "_LOAD_SMALL_INT", "_BUILD_LIST"),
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


def hide_values(specimen: Specimen, evidence: Evidence) -> Evidence:
    """Which values cure it when they are hidden, and what the trace has then that it lacked."""
    cures: dict[Operand, str] = {}
    for operand in specimen.operands() if evidence.needs_optimizer else ():
        text = specimen.edited({operand.value: hidden(operand.value)})
        if text and specimen.is_cured_as(text):
            cures[operand] = text
    if not cures:
        return evidence
    places = [specimen.producer(each.value) for each in cures]
    steps = [*_steps(specimen, [*cures])]
    if specimen.predicate.divergence.kind is Kind.CRASH:  # which any change to the trace may cure
        steps = [step for step in steps if telling([specimen.name_of(step.place)])]
    fault, others = _blame_a_step(specimen, steps)
    evidence = replace(
        evidence,
        hidden=tuple(specimen.site(place) for place in places if place),
        fault=fault,
        also_shown_by=others,
    )
    return _compare_traces(specimen, evidence, cures)


def traces_of(specimen: Specimen, source: str, *, optimized: bool = True) -> list[tuple[str, ...]]:
    """The micro-ops of each of its executors."""
    side = replace(specimen.tested, switches=() if optimized else WITHOUT_OPTIMIZER)
    watched = side.under(("traces", specimen.hot_lines))
    notes = specimen.predicate.original_stage.run(watched, source).notes
    return [tuple(note[1]) for note in notes if note[0] == "trace"]


def longest(traces: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    return max(traces, key=len, default=())


def _compare_traces(specimen: Specimen, evidence: Evidence, cures: dict[Operand, str]) -> Evidence:
    failing = traces_of(specimen, specimen.source)
    cured = {operand: traces_of(specimen, text) for operand, text in cures.items()}
    if not (failing and all(cured.values())):
        return evidence
    plain, hiding = (_count(traces_of(specimen, _CONTROL.format(each))) for each in ("i", "[i][0]"))
    gained = {key: _count(each) - _count(failing) - (hiding - plain) for key, each in cured.items()}
    nearest = min(gained, key=lambda key: gained[key].total())
    lost = [name for name in gained[nearest] if all(each[name] for each in gained.values())]
    lost = [name for name in lost if not name.startswith(_BOOKKEEPING)]
    place = specimen.producer(nearest.value)
    what = f"`{specimen.site(place).text}`" if place else "a value"
    traces = Traces(
        longest(failing), longest(cured[nearest]), f"with {what} hidden from the optimizer"
    )
    # Every instruction that rests on a type has this guard, and which of them ran is incidental.
    guard = [TYPE_GUARD] if evidence.changes and TYPE_GUARD in lost else []
    return replace(
        evidence, micro_ops=tuple(lost), traces=traces, fault=tuple(guard) or evidence.fault
    )


def _count(traces: Sequence[tuple[str, ...]]) -> Counter[str]:
    """The most that any one trace has of each, since a loop may have been compiled twice."""
    return reduce(or_, map(Counter, traces), Counter[str]())


def _steps(specimen: Specimen, operands: Sequence[Operand]) -> Iterator[_Step]:
    """Those that make or take the values, in the order in which they are compiled."""
    made = {specimen.producer(each.value): (each.value, None) for each in operands}
    taken = {specimen.consumer(each): (each.user, each.value) for each in operands}
    for place in specimen.cold.sites:
        if (found := taken.get(place) or made.get(place)) and not place[0].startswith(_MOVES):
            yield _Step(place, *found)


def _blame_a_step(
    specimen: Specimen, steps: Sequence[_Step]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The first that no other operation can stand in for, and the stand-ins for those before it."""
    others: list[str] = []
    for step in steps[:-1]:
        stand_ins = [*_stand_ins(specimen, step)]
        if not stand_ins:
            return (specimen.name_of(step.place),), tuple(others)
        others += stand_ins
    return tuple(specimen.name_of(step.place) for step in steps[-1:]), tuple(others)


def _stand_ins(specimen: Specimen, step: _Step) -> Iterator[str]:
    """Other operations that show the bug in the place of this one."""
    node, parser = step.node, specimen.parser
    variants: list[ast.expr] = []
    if isinstance(node, ast.BinOp):
        variants = [
            changed(node, op=each()) for each in _OPERATORS if not isinstance(node.op, each)
        ]
    if isinstance(step.operand, ast.Name) and isinstance(node, ast.expr):
        questions = (ast.parse(each.format(step.operand.id), mode="eval") for each in _QUESTIONS)
        variants += [each.body for each in questions]
    for variant in variants:
        text = specimen.edited({node: variant})
        if text and text != specimen.source and not specimen.is_cured_as(text):
            alone = parser.unparse(changed(specimen.tree, body=[ast.Expr(variant)]), {})
            yield (alone or "").strip()
