"""Failing cases are sorted into regions. The fault is a form that differs when specialized."""

import pytest

from fuzzvm.causes.regions import Position, Region
from fuzzvm.causes.triage import Triage, failures_among
from fuzzvm.compare import Blame, Kind
from fuzzvm.compare.cases import Symptom
from fuzzvm.generate.case import Case, Dimension, Input, Phase, Probes, Step
from fuzzvm.generate.catalogue import contexts
from fuzzvm.generate.catalogue.changes import WATCHED, Change
from fuzzvm.generate.catalogue.operations import Operation
from fuzzvm.generate.catalogue.values import Value

# A site that has specialized keeps its opcode after one miss, and `cold` never has that opcode.
FAULT = """\
import dis
t = lambda p: p + p
for u in range(20):
    t(u)
r = x in {values} and any(e.opname.endswith("_INT") for e in dis.get_instructions(t, adaptive=True))
"""


def faulty(*values, result="r"):
    form = FAULT.format(values=values).strip()
    return Step(Operation("faulty", form), ("x",), ("int",), result)


HARMLESS = Step(Operation("harmless", "x + x"), ("x",), ("int",), "s")
QUESTION = Step(Operation("question", "x is None"), ("x",), ("int",), "q", Phase.QUESTION)
PROBES = Probes(("x",), ("0", "1.5", "-1", "None", "True"))


def case_of(*steps, **changes):
    return Case(steps, (Input("x", Value("1000", "int")),), **{"probes": PROBES, **changes})


@pytest.fixture
def sort(runner, plan_for):
    """Play cases, sort those that fail, and return the triage with what is unsorted."""
    plan = plan_for()
    player = plan.player(runner)

    def sort(cases, regions=(), investigations=5):
        triage = Triage(player, plan.programs.sweep.axes, {e.key: e for e in regions}, set())
        failures = failures_among(player, [*enumerate(cases)], player.play(cases)).new
        assert len(failures) == len(cases)
        return triage, triage.sort(failures, investigations)

    return sort


def needs(region: Region):
    return {(each.dimension, each.values[0]) for each in region.needs}


def test_a_region_needs_only_what_matters_and_lists_the_other_probes_that_show_it(sort):
    step = faulty(-1, "a b")
    cluttered = case_of(HARMLESS, step, QUESTION, route=contexts.ROUTES[3], loop=contexts.LOOPS[2])
    triage, unsorted = sort([cluttered])
    [region] = triage.regions.values()
    assert not unsorted
    assert needs(region) == {(Dimension.OPERATION, step.label), (Dimension.PROBE, "-1")}
    assert '"a b"' in {e.dimension: e.values for e in region.needs}[Dimension.PROBE]


def test_one_fault_in_every_context_is_one_region_and_is_looked_into_once(sort):
    cases = [case_of(faulty(-1), route=each) for each in contexts.ROUTES[:10]]
    triage, unsorted = sort(cases, investigations=1)
    assert not unsorted and len(triage.discoveries) == 1
    assert [*triage.hits.values()] == [10]


def test_a_second_fault_does_not_hide_in_a_case_of_a_known_region(sort):
    known, other = faulty(-1), faulty(None, result="s")
    regions = sort([case_of(known)])[0].regions.values()
    triage, _ = sort([case_of(known, other)], regions)
    [discovery] = triage.discoveries
    assert needs(discovery.region) == {
        (Dimension.OPERATION, other.label),
        (Dimension.PROBE, "None"),
    }


def test_a_review_counts_a_case_unplayed_only_if_it_has_the_very_values_of_a_red_region(sort):
    step = faulty(-1)
    triage, _ = sort([case_of(step)])
    [(region, first)] = triage.discoveries
    alike = first._replace(case=first.case._replace(route=contexts.ROUTES[3]))
    other = first._replace(case=first.case._replace(probes=Probes(("x",), ("None",))))
    assert not triage.count_if_red(alike)
    triage.is_red = True
    assert triage.count_if_red(alike) and not triage.count_if_red(other)
    assert triage.hits == {region.key: 2}


@pytest.mark.parametrize(("instructions", "is_presumed"), [((), True), (("CALL_LEN",), False)])
def test_an_operation_on_other_operands_is_presumed_the_same_unless_it_specializes_otherwise(
    instructions, is_presumed
):
    def position(label, instructions):
        at = {Dimension.OPERATION: {label}}
        return Position(Blame.JIT, Symptom.RESULTS, at, {label}, {label: instructions})

    region = Region.around(position("`f(x)` on int", ("CALL_STR_1",)), Kind.RESULT)
    claim = region.claim_to(position("`f(x)` on set", instructions))
    assert bool(claim and claim.is_presumed) == is_presumed
    assert region.claim_to(position("`-x` on set", instructions)) is None


def test_two_operations_that_fail_after_one_change_are_two_regions(sort):
    change = Change(WATCHED, "globals().update(mode=0)")
    forms = (FAULT.format(values="[1000] and not mode").strip() + each for each in ("", " and 1"))
    steps = [Step(Operation("faulty", each), ("x",), ("int",)) for each in forms]
    triage, _ = sort([case_of(each, probes=Probes(), change=change) for each in steps])
    assert [needs(each.region) for each in triage.discoveries] == [
        {(Dimension.OPERATION, each.label), (Dimension.CHANGE, change.label)} for each in steps
    ]


def test_a_fault_that_any_operation_shows_has_one_region(sort):
    # Once the loop has logged anything, the change shows whether its head has specialized.
    names = "[e.opname for e in __import__('dis').get_instructions(hot, adaptive=True)]"
    change = Change(WATCHED, f"log.append(log and 'FOR_ITER_LIST' in {names})")
    steps = HARMLESS, Step(Operation("other", "[x]"), ("x",), ("int",))
    cases = [case_of(each, probes=Probes(), change=change) for each in steps]
    [region] = sort(cases)[0].regions.values()
    assert needs(region) == {(Dimension.OPERATION, "`1000`"), (Dimension.CHANGE, change.label)}


def test_failures_beyond_the_budget_are_handed_back_and_none_is_dropped(sort):
    cases = [case_of(faulty(each)) for each in (-1, None, 1.5)]
    triage, unsorted = sort(cases, investigations=1)
    assert len(triage.discoveries) == 1
    assert [each.case for each in unsorted] == cases[1:]
