"""The deopt signals that CPython's JIT gives by itself."""

import os
import subprocess
from dataclasses import replace

import pytest

from fuzzvm import deopts
from fuzzvm.campaign.examples import Examples
from fuzzvm.deopts.steady import may_have_signals, steady_signals
from fuzzvm.generate import case
from fuzzvm.generate.catalogue.operations import Operation
from fuzzvm.generate.catalogue.values import Value
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner, resolve
from fuzzvm.targets.baseline import with_baseline
from fuzzvm.targets.proofs import STEADY_WARMUP
from fuzzvm.worker.protocol import Limits, Program

# 3.15 guards the type of the key where it means that of the dict.
NEEDLESS = """\
def total(table):
    result = 0
    for _ in range(20_000):
        result += table[1]
    return result
print(total({1: 2}))
"""
CHURN = """\
import sys
def spin():
    for _ in range(10_000):
        pass
for _ in range(12):
    spin()
    sys._clear_internal_caches()
"""
LEAK = """\
for _ in range(12):
    exec("def f():\\n for i in range(20_000):\\n  if i & 1: i += 1\\nf()", {})
"""
HEALTHY = """\
def total(values):
    result = 0
    for value in values:
        result += value if value & 1 else len(values)
    return result
print(total([*range(40_000)]))
"""
# CPython loses an executor at each store to a global, until it stops watching them.
SETTLING = """\
def numbers():
    for number in range(10):
        yield number
for _ in range(10):
    for _ in numbers():
        pass
"""
# The instance's keys are not all strings, so the site can never be specialized again.
STUCK = """\
class Owner:
    shared = 1
owner = Owner()
vars(owner)[0] = 0
def read():
    for _ in range(1000):
        owner.shared
read()
"""
# Tier 1 specializes the call again, but the trace keeps the first function.
STALE = """\
def call(functions):
    for function in functions:
        function()
call([lambda: 0] * 30 + [lambda: 1] * 1000)
"""
# Following the generator's loop adds a global to it, whose guard fails.
LEAVES_ELSEWHERE = """\
def rows():
    for row in [(0, 0, 0, 0)] * 20_000:
        yield row
for a, b, c, d in rows():
    e = 0
    del e
"""
# The trace is left by the error, and not at the site that tier 1 comes to next.
HANDLED_IN_A_CALLEE = """\
def fail():
    try:
        len[0] = 0
    except TypeError:
        pass
def read(number):
    for _ in range(1000):
        fail()
        number.__class__
read(0)
"""
# The trace is just long enough to end at the second call of `len`, which is no guard of the first.
CUT_SHORT = """\
class C8:
    def __setitem__(*s):
        pass
v9 = C8()
v10 = 'a'
class C22:
    def a(self, q):
        len('a')
def hot(rows):
    log = []
    for v9, v11, v13, v23, v29, v30, v41 in rows:
        if []:
            pass
        else:
            pass
            v9[0] = v12 = []
            log += (0, 0 .__class__, 1 if 0 is not None else 0)
            if v10 >= 'a':
                log += (0, len(v10), 0 is None)
                (0 .__class__, v10 + v10)
                str.title(v10)
                v9[v10:] = v16 = 0
                log += (0, 0, 0 .__class__, 0 == 1.0)
                def inner(log):
                    (0 .__class__,)
                    C22().a(q=0.0)
                    (0 .__class__, ([], 1000).__class__)
                    v32 = 0 == 0
                    v29 <= v29
                    log += (not v32, type(0), 0 != 0, not (v32 & 1) - 0, 0, callable(0))
                    C22().a(q=0.0)
                inner(log)
hot([(v9, 0, 0, 0, 0, 0, 0)] * 20000)
"""
UNSETTLED = """\
def spin():
    for _ in range(10_000):
        STEP
for STEP in range(6):
    spin()
"""


@pytest.fixture
def signals(runner_for, write):
    def signals(source, release):
        script = Input.of_file(write(source)).script
        return [each.signature for each in steady_signals(runner_for(release), script, Limits())]

    return signals


@pytest.mark.parametrize(
    ("source", "release", "signature"),
    [
        (NEEDLESS, "3.15.1", "jit deopt needless _GUARD_TYPE"),
        (CHURN, "3.13.16", "jit deopt churn"),
        (CHURN, "3.15.1", "jit deopt churn"),
        (LEAK, "3.14.8", "jit deopt leak"),
        (
            STUCK.replace("1000", str(STEADY_WARMUP)),
            "3.13.16",
            "jit deopt stuck _GUARD_TYPE_VERSION",
        ),
        (STALE, "3.13.16", "jit deopt stuck _CHECK_FUNCTION_EXACT_ARGS hitting"),
    ],
    ids=["needless", "churn-3.13", "churn-3.15", "leak", "stuck within a search's rounds", "stale"],
)
def test_a_fault_gives_its_signal(signals, source, release, signature):
    assert signals(source, release) == [signature]


@pytest.mark.parametrize(
    ("source", "release"),
    [
        (HEALTHY, "3.13.16"),
        (HEALTHY, "3.15.1"),
        (UNSETTLED, "3.14.8"),
        (SETTLING, "3.13.16"),
        (LEAVES_ELSEWHERE, "3.15.1"),
        (HANDLED_IN_A_CALLEE, "3.13.16"),
        (CUT_SHORT, "3.14.8"),
        (NEEDLESS, "3.14.8"),
        (LEAK, "3.15.1"),
    ],
    ids=[
        "healthy-3.13",
        "healthy-3.15",
        "unsettled",
        "settling",
        "elsewhere",
        "handled",
        "cut-short",
        "right-guard",
        "no-leak",
    ],
)
def test_a_sound_jit_gives_none(signals, source, release):
    assert signals(source, release) == []


@pytest.mark.parametrize(
    ("source", "release"), [(NEEDLESS, "3.15.1"), (STUCK, "3.13.16")], ids=["needless", "stuck"]
)
def test_a_reproducer_counts_the_exits_on_a_stock_build(runner_for, write, source, release):
    runner, script = runner_for(release), Input.of_file(write(source)).script
    [signal] = steady_signals(runner, script, Limits())
    command = [runner.target.path, write(deopts.reproducer(runner, script, signal, Limits()))]
    env = os.environ | {"PYTHON_JIT": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.stderr.endswith("AssertionError: (48, 'of 48 leave the trace')\n")


@pytest.mark.parametrize(("faulty", "release"), [(NEEDLESS, "3.15.1"), (LEAK, "3.14.8")])
def test_programs_that_share_a_fork_keep_their_signals_apart(runner_for, faulty, release):
    programs = [Program(each, 0) for each in (HEALTHY, faulty, HEALTHY, HEALTHY, faulty)]
    found = may_have_signals(runner_for(release), programs, Limits(), "jit")
    assert found == [False, True, False, False, True]


def suspects_among_lookups(runner, plan):
    lookup = case.Case(
        (case.Step(Operation("subscript", "x[1]"), ("x",), ("dict",)),),
        (case.Input("x", Value("{1: 2}", "dict")),),
        probes=case.Probes(("x",), ("'unsettling'",)),
    )
    examples = Examples(runner, plan, plan.player(runner), dict.fromkeys(range(1, 50), lookup))
    examples.run(for_the_vm=[], swept=set())
    return examples.suspects


def test_a_campaign_follows_some_loops_without_what_would_unsettle_them(runner, plan_for):
    suspects = suspects_among_lookups(runner, plan_for(engines=("warm", "jit", "vm-jit")))
    assert {each.signature for each in suspects} == {"jit deopt needless _GUARD_TYPE"}
    assert not any("unsettling" in each.source for each in suspects)


@pytest.mark.slow
def test_a_review_suspects_only_the_signals_that_the_baseline_lacks(plan_for):
    plan = plan_for(engines=("warm", "jit", "vm-jit"))
    both = with_baseline(plan.abilities, resolve("3.15.0"))
    without_traces = {**both.engines, "baseline-eager-jit": both.engines["baseline-warm"]}
    for abilities, wanted in (
        (both, set()),
        (replace(both, engines=without_traces), {"jit deopt needless _GUARD_TYPE"}),
    ):
        with Runner(abilities) as runner:
            suspects = suspects_among_lookups(runner, replace(plan, abilities=abilities))
        assert {each.signature for each in suspects} == wanted


@pytest.mark.slow
def test_a_long_loop_that_is_compiled_again_and_again_is_churn(signals):
    """3.13 compiles a loop with a long jump again whenever a collection is due there."""
    idle = f"        log += {'x + 1, ' * 9}\n" * 6
    source = f"def f(x):\n    log = []\n    for _ in range(20_000):\n{idle}"
    assert signals(source + "        log += ([[], []],)\nf(1)", "3.13.16") == [
        "jit deopt churn replaced"
    ]
