"""Cases on real interpreters: they run, they observe, and a death costs only its own case."""

import random
from dataclasses import replace

import pytest

from fuzzvm.compare.cases import Symptom, mismatch_in
from fuzzvm.generate import printing
from fuzzvm.generate.case import Case, Input, Step
from fuzzvm.generate.catalogue import changes, contexts
from fuzzvm.generate.catalogue.operations import Operation
from fuzzvm.generate.catalogue.values import Value
from fuzzvm.generate.programs import example
from fuzzvm.generate.scenarios import enumerated
from fuzzvm.targets.engines import COLD, JIT, WARM
from fuzzvm.worker.protocol import Ending, Limits, Plays, Program

OLDER = [pytest.param(each, marks=pytest.mark.slow) for each in ("3.11.17", "3.13.16", "3.14.8")]

# A thread's state has the frames that remain before its recursion limit, and then that limit.
LOSES_COUNT = """\
ctypes.pythonapi.PyThreadState_Get.restype = ctypes.POINTER(ctypes.c_int)
t = ctypes.pythonapi.PyThreadState_Get()
t[t[:99].index(sys.getrecursionlimit()) - 1] -= 1"""


def examples(plan, count):
    indices = random.Random(1).sample(range(30_000), count)
    return [example(plan.programs.cases(1, at, at), at) for at in indices]


def case_of(form, value='"a b" * len(log.__doc__)', kind="str"):
    step = Step(Operation("test", form), ("x",), (kind,))
    return Case((step,), (Input("x", Value(value, kind)),))


def observations(runner, case, plan):
    program = Program(printing.program(case, plan.timing), plan.warmup)
    return runner.run(COLD, program, Limits()).observations


@pytest.mark.parametrize("release", [*OLDER, "3.15.1"])
def test_cases_end_quietly_and_observe_the_same_in_any_order(runner_for, plan_for, release):
    """A few raise early, since features and changes are combined without being tried."""
    plan = plan_for(release)
    player, cases = plan.player(runner_for(release)), examples(plan, 200)
    forwards = [row[COLD] for row in player.play(cases, [COLD])]
    backwards = [row[COLD] for row in player.play(cases[::-1], [COLD])][::-1]
    assert {each.stderr for each in forwards} == {b""}
    assert sum(not each.has_raised and not each.ending for each in forwards) >= 170
    pairs = zip(cases, forwards, backwards, strict=True)
    assert not [c for c, a, b in pairs if a.digests != b.digests and not (a.ending or b.ending)]


def test_no_context_changes_what_an_operation_computes(runner, plan_for):
    plan = plan_for()
    axes, plain = plan.programs.sweep.axes, case_of("x + 1", "41", "int")
    cases = [*axes.routes.variants(plain), *axes.loops.variants(plain), *axes.homes.variants(plain)]
    programs = [Program(printing.program(each, plan.timing), 8) for each in cases]
    for case, row in zip(cases, runner.run_batch([COLD], programs, Limits()), strict=True):
        assert {*eval(row[COLD].observations[0])} == {42}, case


def test_every_delivery_makes_the_change_in_the_round_that_its_moment_names(runner, plan_for):
    plan = plan_for()
    axes = plan.programs.sweep.axes
    plain = axes.moments.apply(case_of("0"), changes.IN_THE_TRACE)
    cases = [*axes.deliveries.variants(plain)]
    assert len(cases) > 20
    programs = [Program(printing.program(each, plan.timing), 8) for each in cases]
    for case, row in zip(cases, runner.run_batch([COLD], programs, Limits()), strict=True):
        seen = [each for each in eval(row[COLD].observations[0]) if each in ("old", "new")]
        # `mode` is read before and after the trigger.
        assert seen == ["old"] * (2 * 8 + 1) + ["new"] * 9, case.delivery


@pytest.mark.parametrize(
    ("harm", "symptom"),
    [
        ("r = 1", Symptom.RESULTS),
        ("x[0] = 1", Symptom.LEFTOVERS),
        ("ctypes.pythonapi.Py_IncRef(ctypes.py_object(x))", Symptom.LEDGER),
        ("ctypes.pythonapi.Py_IncRef(ctypes.py_object(x[1]))", Symptom.LEDGER),
        (
            "ctypes.pythonapi.PyErr_SetHandledException(ctypes.py_object(KeyError()))",
            Symptom.LEFTOVERS,
        ),
        (LOSES_COUNT, Symptom.DEPTH),
    ],
)
def test_each_kind_of_harm_is_observed(runner, plan_for, harm, symptom):
    player = plan_for().player(runner)
    healthy, harmed = (
        case_of(f"import ctypes\nr = 0\n{each}", '[0, "a" * len(log.__doc__)]', "list")
        for each in ("pass", harm)
    )
    rows = player.play([healthy, harmed], [COLD])
    mismatch = mismatch_in({COLD: rows[0][COLD], WARM: rows[1][COLD]}, healthy)
    assert mismatch and mismatch.symptom is symptom


@pytest.mark.parametrize(
    ("condition", "call", "symptom"),
    [
        ("len(log) < 2", "Py_IncRef", Symptom.RESIDUE),
        ("True", "Py_IncRef", Symptom.LEDGER),
        ("len(log) < 2", "Py_DecRef", Symptom.LEDGER),
    ],
)
def test_a_callable_that_is_kept_once_is_told_from_a_leak_in_each_round(
    runner, plan_for, condition, call, symptom
):
    harm = (
        f"import ctypes\nr = 0\nif {condition}:\n    ctypes.pythonapi.{call}(ctypes.py_object(x))"
    )
    healthy, harmed = (case_of(each, "[same] * 9 and same", "function") for each in ("0", harm))
    rows = plan_for().player(runner).play([healthy, harmed], [COLD])
    assert mismatch_in({WARM: rows[0][COLD], JIT: rows[1][COLD]}, healthy).symptom is symptom


def test_a_crossed_probe_gives_the_other_operand_the_probed_one_s_value(runner, plan_for):
    inputs = Input("x", Value("1.5", "float")), Input("y", Value("2", "int"))
    plain = Case((Step(Operation("test", "[x, y]"), ("x", "y"), ("float", "int")),), inputs)
    on_x, on_y = plan_for().programs.sweep.axes.crossed_probes.variants(plain)
    assert "[None, 1.5]" in observations(runner, on_x, plan_for())[0]
    assert "[2, None]" in observations(runner, on_y, plan_for())[0]


def test_a_skimmed_case_meets_the_middle_engine_only_if_the_others_differ(runner, plan_for):
    player = plan_for(engines=(COLD, WARM, JIT)).player(runner)
    cases = [case_of("0"), case_of("sys._jit.is_enabled()"), case_of("1")]
    rows = player.play(cases, skimmed={0, 1})
    assert [[*row] for row in rows] == [[COLD, JIT], [COLD, WARM, JIT], [COLD, WARM, JIT]]


def test_no_case_sees_what_another_has_done_to_the_builtins_or_to_monitoring(runner):
    look = "import builtins, sys\nobserve([*vars(builtins), sys.monitoring.get_tool(4)])"
    harm = "builtins.abs = vars(builtins).pop('abs')\nsys.monitoring.use_tool_id(4, 'taken')"
    first, second = runner.play(WARM, Plays(((look, harm), (look,))), Limits())
    assert first.digests == second.digests and not first.has_raised


def test_the_ledger_of_a_healthy_case_is_empty(runner, plan_for):
    """Otherwise it would show which shared objects each engine's process has left out of it."""
    axes = plan_for().programs.sweep.axes
    for case in axes.far_probes.variants(case_of("0")):
        assert observations(runner, case, plan_for())[-3:] == ("[]", "[]", "[True]")


def test_a_leak_of_memory_is_observed(runner, plan_for):
    leak = "import ctypes\nr = 0\nctypes.pythonapi.Py_IncRef(ctypes.py_object([]))"
    healthy, leaky = (case_of(e)._replace(layout=contexts.COUNTING_BLOCKS) for e in ("[]", leak))
    assert observations(runner, healthy, plan_for())[0].endswith("False]")
    assert observations(runner, leaky, plan_for())[0].endswith("True]")


def test_a_death_is_pinned_on_its_case_and_the_rest_go_on(runner):
    fine, crash, hang = ("observe(1)",), ("import os\nos.abort()",), ("while True: pass",)
    plays = Plays((fine, crash, fine, hang, fine))
    played = runner.play(WARM, plays, Limits(seconds=0.05))
    assert [each.ending for each in played] == [None, Ending.CRASH, None, Ending.TIME, None]
    assert played[0].digests == played[2].digests == played[4].digests != ()


def test_cases_are_confined(runner, plan_for, tmp_path):
    path = tmp_path / "written"
    case = case_of('open(x, "w")', repr(str(path)))
    [row] = plan_for().player(runner).play([case], [WARM])
    assert row[WARM].digests and not path.exists()


def test_each_case_starts_with_code_that_nothing_has_warmed(runner):
    define = "def f(x):\n    return x + x"
    warm = "for _ in range(99):\n    f(1)"
    look = "import dis\nobserve([e.opname for e in dis.get_instructions(f, adaptive=True)])"
    played = runner.play(
        WARM, Plays(((define, look), (define, warm, look), (define, look))), Limits()
    )
    assert played[0].digests == played[2].digests != played[1].digests


@pytest.mark.parametrize(
    ("release", "has_it"), [pytest.param("3.14.8", False, marks=pytest.mark.slow), ("3.15.1", True)]
)
def test_a_type_that_a_release_adds_is_found_by_reflection(plan_for, release, has_it):
    kinds = plan_for(release).facts.samples.keys()
    assert {"enumerate", "dict_keyiterator", "mappingproxy", "deque"} <= kinds
    assert ("frozendict" in kinds) is has_it


def test_the_probes_of_a_specialization_make_it_miss(runner, plan_for):
    plan = replace(plan_for(), engines=(COLD, WARM))
    facts, axes = plan.facts, plan.programs.sweep.axes
    usage = next(e for e in enumerated.core(facts) if e.instructions == ("BINARY_OP_ADD_INT",))
    plain = enumerated.case_of(usage, facts)
    cases = [plain, next(axes.near_probes.variants(plain))]
    before, after = (row[WARM].reached.split() for row in plan.player(runner).play(cases, (), 1))
    assert "miss:BINARY_OP_ADD_INT" in {*after} - {*before}
