import os
import signal

import pytest

from fuzzvm.worker.protocol import Ending, Inquiry, Limits, Program, Script


def batch(runner, *sources, engine="warm", reuse=False, **limits):
    programs = [Program(source, 64) for source in sources]
    rows = runner.run_batch([engine], programs, Limits(**limits), reuse=reuse)
    return [row[engine] for row in rows]


@pytest.mark.parametrize(
    ("culprit", "ending", "limits"),
    [
        ("import ctypes; ctypes.string_at(0)", Ending.CRASH, {}),
        ("while True: pass", Ending.TIME, {"seconds": 0.2}),
        ("import time; time.sleep(100)", Ending.TIME, {"seconds": 0.1}),
        ("while True: print('x' * 1000)", Ending.OUTPUT, {}),
        (
            "hoard = []\nwhile True: hoard.append('x' * len(hoard))",
            Ending.MEMORY,
            {"memory": 10**8},
        ),
    ],
)
def test_a_death_is_pinned_on_its_program_and_spares_the_rest(runner, culprit, ending, limits):
    before, during, after = batch(runner, "observe(1)", culprit, "observe(2)", **limits)
    assert during.ending is ending
    assert (before.ending, before.observations) == (Ending.FINISHED, ("1",))
    assert (after.ending, after.observations) == (Ending.FINISHED, ("2",))


def test_a_crash_that_an_earlier_program_caused_is_not_pinned_on_its_victim(runner):
    poison = "import math, os; math.floor = lambda x: os.abort()"
    _, victim = batch(runner, poison, "import math; observe(math.floor(1.5))")
    assert victim.observations == ("1",)


def test_programs_do_not_inherit_from_each_other(runner):
    vandal = "import builtins, sys; mark = builtins.extra = builtins.len = 1; print('first')\n"
    vandal += "sys.setrecursionlimit(50); 1 / 0"
    witness = "import builtins, sys\n"
    witness += "observe(['mark' in globals(), hasattr(builtins, 'extra'), len('ab')])\n"
    witness += "observe(sys.getrecursionlimit()); print('second')"
    first, second = batch(runner, vandal, witness)
    assert first.exception == "ZeroDivisionError('division by zero', lines=[2])"
    assert second.observations == ("[False, False, 2]", "1000")
    assert (first.stdout, second.stdout) == (b"first\n", b"second\n")


@pytest.mark.parametrize("engine", ["warm", "vm-plain", "vm-quick", "vm-jit"])
def test_what_a_program_reached_is_read_whichever_builtin_it_replaced(runner, engine):
    names = "getattr", "bool", "len", "isinstance", "type", "set"
    source = "import builtins\nbuiltins.{} = lambda *_: 41\nobserve(0)"
    programs = [Program(source.format(each), 0, inquiry=Inquiry.REACH) for each in names]
    rows = runner.run_batch([engine], programs, Limits())
    assert [(row[engine].status, row[engine].stderr) for row in rows] == [(0, b"")] * len(names)


def test_a_batch_may_be_longer_than_a_fork_takes(runner):
    outcomes = batch(runner, *(f"observe({n})" for n in range(250)))
    assert [outcome.observations for outcome in outcomes] == [(str(n),) for n in range(250)]


@pytest.mark.parametrize("release", ["3.11.17", "3.12.15", "3.13.16", "3.14.8", "3.15.1"])
def test_cold_holds_for_code_from_anywhere(runner_for, release):
    source = """
import dis, posixpath, types
def template(x): return x + x
def recoded(x): pass
recoded.__code__ = template.__code__.replace()
made = types.FunctionType(template.__code__.replace(), {})
for function in recoded, made, eval("lambda x: x + x"), posixpath.basename:
    for _ in range(5000):
        function("a")
    names = [each.opname for each in dis.get_instructions(function, adaptive=True)]
    observe(any(name.startswith(("BINARY_OP_", "LOAD_GLOBAL_")) for name in names))
"""
    [row] = runner_for(release).run_batch(["cold", "warm"], [Program(source, 0)], Limits())
    assert row["cold"].observations == ("False",) * 4
    assert row["warm"].observations == ("True",) * 4


def test_only_vm_engines_execute_instructions_and_they_abstain_over_budget(runner):
    loop = "for n in range(1000): pass"
    assert batch(runner, loop)[0].instructions is None
    assert batch(runner, loop, engine="vm-plain")[0].instructions > 2000
    assert batch(runner, loop, engine="vm-plain", instructions=100)[0].abstention


def test_a_killed_server_is_replaced(runner):
    [outcome] = batch(runner, "import os; observe(os.getppid())")
    os.kill(int(outcome.observations[0]), signal.SIGKILL)
    assert batch(runner, "observe(3)")[0].observations == ("3",)


@pytest.mark.parametrize("fresh", [True, False])
def test_scripts_end_as_under_python(runner, write, fresh):
    source = b"""
import atexit, sys, threading, time
atexit.register(print, "last")
threading.Thread(target=lambda: (time.sleep(0.05), print("thread"))).start()
sys.exit("goodbye")
"""
    outcome = runner.run("warm", Script(str(write("")), source, fresh), Limits())
    assert (outcome.status, outcome.stdout, outcome.stderr) == (1, b"thread\nlast\n", b"goodbye\n")


def test_the_harness_s_libraries_are_out_of_reach(runner, write):
    outcome = runner.run("warm", Script(str(write("import click"))), Limits())
    assert outcome.exception.startswith("ModuleNotFoundError")


def test_what_finished_on_one_engine_gets_little_time_to_hang_on_the_next(runner):
    source = """
import opcode
def add(n): return n + n
for _ in range(100): add(1)
while opcode._specialized_opmap["BINARY_OP_ADD_INT"] in add.__code__._co_code_adaptive[::2]: pass
"""
    [row] = runner.run_batch(["cold", "warm"], [Program(source, 0)], Limits(seconds=3600))
    assert (row["cold"].ending, row["warm"].ending) == (Ending.FINISHED, Ending.TIME)


@pytest.mark.parametrize(
    ("culprit", "ending", "limits"),
    [
        ("import os; os.abort()", Ending.CRASH, {}),
        ("print('x' * 2000)", Ending.OUTPUT, {"output": 1000}),
        ("import time; hoard = b'x' * 10**8; time.sleep(5)", Ending.MEMORY, {"memory": 10**8}),
    ],
)
def test_a_fork_that_stays_has_the_same_limits(runner, culprit, ending, limits):
    assert batch(runner, culprit, reuse=True, **limits)[0].ending is ending
    assert batch(runner, "print(1)", reuse=True)[0].stdout == b"1\n"


def test_a_job_s_environment_lasts_for_that_job(runner):
    programs = [Program("import os; observe(os.environ.get('COLOUR'))", 0)]
    rows = [runner.run_batch(["warm"], programs, Limits(), env) for env in ({"COLOUR": "red"}, {})]
    assert [row["warm"].observations for [row] in rows] == [("'red'",), ("None",)]


@pytest.mark.parametrize("reuse", [False, True])
def test_an_exception_that_is_left_as_handled_does_not_reach_the_next_program(runner, reuse):
    leaves = "import ctypes as c; c.pythonapi.PyErr_SetHandledException(c.py_object(KeyError()))"
    programs = [Program(leaves, 1), Program("import sys; observe(sys.exception() is None)", 1)]
    for batches in [programs], [[each] for each in programs]:
        rows = [
            row for b in batches for row in runner.run_batch(["warm"], b, Limits(), reuse=reuse)
        ]
        assert [row["warm"].observations for row in rows] == [(), ("True",)]
        assert [row["warm"].exception for row in rows] == [None, None]
