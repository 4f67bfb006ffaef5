"""The sweep as a list: what it covers, and that a build alone decides it."""

import ast
import random
from collections import Counter, defaultdict

import pytest

from fuzzvm.generate import printing
from fuzzvm.generate.case import Dimension, Timing, coordinates
from fuzzvm.generate.catalogue import changes, contexts, objects
from fuzzvm.generate.catalogue.operations import OPERATIONS, QUESTIONS
from fuzzvm.generate.catalogue.syntax import tame
from fuzzvm.generate.programs import Programs
from fuzzvm.generate.scenarios import enumerated
from fuzzvm.generate.sections import Aim, Stage
from fuzzvm.generate.sweep import Sweep

CONTEXTS = {
    Dimension.ROUTE: contexts.ROUTES,
    Dimension.LOOP: contexts.LOOPS,
    Dimension.LAYOUT: contexts.LAYOUTS,
}
EVENTS = {Dimension.MOMENT: changes.MOMENTS[1:], Dimension.DELIVERY: changes.DELIVERIES[1:]}


@pytest.fixture(scope="module")
def sweep(plan_for):
    return plan_for().programs.sweep


def values_in(sweep, blocks):
    found = defaultdict(set)
    for block in (each for each in blocks if each.starts):
        for case in sweep.cases(block):
            for dimension, values in coordinates(case).items():
                found[dimension] |= values
    return found


def names(table):
    return {each.name for each in table}


def test_the_first_stage_has_every_operation_and_every_value_of_the_other_dimensions(sweep):
    singles = sweep.blocks[: sweep.size_of(Stage.SINGLES)]
    written = {each.operation for each in sweep.facts.usages} & {*OPERATIONS}
    assert len(written) > 0.95 * len(OPERATIONS)
    assert {each.form for each in written} <= {e.operation.form for b in singles for e in b.starts}
    found = values_in(sweep, singles)
    for dimension, table in (CONTEXTS | EVENTS).items():
        assert found[dimension] == names(table)
    assert {each.dimension for each in objects.FEATURES} <= found.keys()


def test_the_first_stage_reaches_every_specialization_that_any_usage_does(sweep):
    singles = sweep.blocks[: sweep.size_of(Stage.SINGLES)]
    reached = {name for block in singles for e in block.starts for name in e.instructions}
    assert reached == {name for e in sweep.facts.usages if e.result for name in e.instructions}
    assert {"STORE_ATTR_WITH_HINT", "CALL_ALLOC_AND_ENTER_INIT", "FOR_ITER_GEN"} <= reached


def test_by_the_end_of_the_pairs_an_operation_has_met_every_context_and_event(sweep):
    pairs = sweep.blocks[: sweep.size_of(Stage.PAIRS)]
    for usage in random.Random(1).sample(enumerated.one_for_each_operation(sweep.facts), 5):
        own = (each._replace(starts=(usage,)) for each in pairs if usage in each.starts)
        found = values_in(sweep, own)
        for dimension, table in CONTEXTS.items():
            assert found[dimension] == names(table), usage


def test_the_pieces_of_a_product_leave_out_no_case(sweep):
    cut = next(each for each in sweep.blocks if each.pieces > 1)
    pieces = [e for e in sweep.blocks if e.axes is cut.axes and e.starts == cut.starts]
    whole = sweep.cases(cut._replace(piece=0, pieces=1))
    assert {case for each in pieces for case in sweep.cases(each)} == {*whole}


def test_what_is_in_focus_goes_first_and_belongs_to_the_first_stage(sweep):
    usage = next(each for each in sweep.facts.usages if each.operation.form == "x // y")
    focused = Sweep(sweep.facts, Aim([usage]))
    blocks = [each for each in focused.blocks if each.starts]
    own = [each for each in blocks if each.starts == (usage,) and each.stage == Stage.SINGLES]
    assert blocks[: len(own)] == own
    assert values_in(focused, own)[Dimension.ROUTE] == names(contexts.ROUTES)


def test_a_program_depends_on_the_build_its_seed_and_its_number_alone(sweep):
    one, other = Programs(sweep.facts), Programs(sweep.facts)
    for index in range(0, 9000, 307):
        cases = one.cases(1, index, index)
        assert cases == other.cases(1, index, index)
        assert (cases == other.cases(2, index, index)) is bool(one.block_at(index))


def test_the_sections_of_a_group_get_like_shares_however_small_their_products(sweep):
    turn = sweep.blocks[sweep.size_of(Stage.SINGLES) :][:150]
    played, left = (
        Counter(),
        {id(e.axes) for e in sweep.blocks[sweep.size_of(Stage.SINGLES) + 150 :]},
    )
    for block in (each for each in turn if each.starts and id(each.axes) in left):
        played[id(block.axes)] += sum(
            1 + 3 * bool(e.probes.expressions) for e in sweep.cases(block)
        )
    assert len(played) > 10
    assert max(played.values()) < 5 * min(played.values())


def test_the_vm_gets_a_program_of_each_operation_in_the_first_stage(sweep):
    programs, singles = Programs(sweep.facts), sweep.blocks[: sweep.size_of(Stage.SINGLES)]
    seen = {
        block.starts[0].operation
        for at, block in enumerate(singles)
        if len(block.starts) == 1 and programs.is_for_the_vm(1, at)
    }
    assert seen >= {each.operation for each in enumerated.one_for_each_operation(sweep.facts)}


def test_the_frame_of_each_route_is_changed_with_no_other_call_in_the_way(sweep):
    """A call inside the frame makes the optimizer forget what it had wrongly carried into it."""
    blocks = (e for e in sweep.blocks if e.axes == (sweep.axes.routes, sweep.axes.frame_changes))
    starts = {start for each in blocks if each.stage == Stage.PAIRS for start in each.starts}
    assert starts & {*enumerated.without_calls(enumerated.core(sweep.facts))}


def test_a_review_looks_at_what_the_specializer_refuses(sweep):
    features = [
        {feature.name for feature in each.instance.features}
        for each in enumerated.with_each_feature(sweep.facts)
    ]
    assert {"a property", "__getattr__"} in features
    kinds = {(e.operation.form, e.kinds[0]) for e in enumerated.with_each_kind(sweep.facts)}
    assert ("not x", "deque") in kinds


def test_every_form_is_python():
    for each in (*OPERATIONS, *QUESTIONS):
        if not each.form.startswith('t"'):  # a template string, which the harness may not know
            assert ast.parse(each.statement("r", "x", "y", "z")).body


def test_a_program_holds_only_the_helpers_that_it_uses(sweep):
    usage = next(each for each in sweep.facts.usages if each.operation.form == "swap(x, y)")
    source = printing.program(enumerated.case_of(usage, sweep.facts), Timing())
    assert "def swap(" in source and "def relay(" not in source


@pytest.mark.parametrize(
    ("statement", "tamed"),
    [
        ("a.b[1] * c", ["r = x.a[x] + y"]),
        ("assert a", ["r = 0\nassert x"]),
        ("import os", []),
        ("while a: pass", []),
        ("a.b = c", []),
    ],
)
def test_hypothesmith_s_statements_become_forms_or_are_dropped(statement, tamed):
    assert tame(statement) == tamed
