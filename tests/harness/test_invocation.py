"""Arguments, modules, options and stress; and scripts on which agreement would mean nothing."""

import subprocess

import pytest

from fuzzvm.inputs import header

NATIVE = "--target", "3.15.1", "--engines", "cold,warm,jit"
DESCRIBE = """
def describe(values):
    for value in values:
        kind = value.__class__
        label = "missing" if value is None else "present"
    return label
"""
COMMAND = (
    DESCRIBE
    + """
import sys
if len(sys.argv) != 2:
    sys.exit("usage: describe ROWS")
print(describe([None] * int(sys.argv[1])))
"""
)
SHORT = DESCRIBE + "print(describe([None] * 300))\n"
HOT = "TABLE = [n * n for n in range(100)]\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (DESCRIBE + "def test_it(): assert describe([None])", "nothing calls its tests"),
        (HOT + "import unittest\nclass T(unittest.TestCase):\n def test_it(self): pass", "tests"),
        ("import not_installed\ndef check(): pass", "ModuleNotFoundError"),
        (DESCRIBE, "nothing calls its functions"),
        (COMMAND, "usage: describe ROWS"),
        ("import sys\nrows = int(sys.argv[1])\nprint(rows)", "IndexError"),
    ],
    ids=["pytest", "unittest", "import", "library", "usage", "argv"],
)
def test_a_script_that_does_none_of_its_work_does_not_agree(check, source, cause):
    result = check(source, engines=["cold", "warm", "jit"])
    assert result.verdict == "inconclusive" and cause in result.reason


@pytest.mark.parametrize(
    ("source", "specializes", "compiles"),
    [("print(1)", False, False), (HOT, True, False), ("for n in range(9000): n * n", True, True)],
)
def test_a_verdict_says_what_it_rests_on(check, source, specializes, compiles):
    result = check(source, engines=["cold", "warm", "jit"])
    assert result.verdict == "agree"
    assert (result.heat.specialized_sites > 0, result.heat.executors > 0) == (specializes, compiles)


def test_data_is_not_checked_as_a_second_script(cli, write):
    ran = cli("check", *NATIVE, write("pass", "cli.py").name, write("1,2", "data.csv").name)
    assert ran.status == 2 and "cli.py -- data.csv" in ran.err
    assert "data.csv" not in ran.out


@pytest.mark.usefixtures("newest_only")
def test_arguments_reach_the_script_and_its_reproducer_needs_none(cli, write, runner):
    script = write(COMMAND)
    assert cli("check", script, *NATIVE, "--json", "--", "20000").records[0]["blame"] == "jit"
    assert "FOR_ITER_LIST" in cli("explain", "--all", script, *NATIVE[:2], "--", "50").out
    reproducer = write(cli("minimize", script, *NATIVE, "--", "20000").out, "repro.py")
    stock = subprocess.run(
        [runner.target.path, reproducer], env={"PYTHON_JIT": "1"}, capture_output=True
    )
    assert b"AssertionError" in stock.stderr


@pytest.mark.usefixtures("newest_only")
@pytest.mark.slow
def test_a_module_is_checked_and_minimized_to_one_file(cli, write):
    write("", "tool/__init__.py")
    write(DESCRIBE, "tool/core.py")
    write(
        "from .core import describe\nprint(__package__, describe([None] * 20000))",
        "tool/__main__.py",
    )
    [record] = cli("check", *NATIVE, "--json", "-m", "tool").records
    assert record["difference"]["values"]["cold"] == "tool missing"
    ran = cli("minimize", *NATIVE, "-m", "tool")
    assert ran.status == 0 and "import" not in ran.out
    assert "no module tool.cor" in cli("check", *NATIVE, "-m", "tool.cor").err


@pytest.mark.usefixtures("newest_only")
@pytest.mark.slow
def test_an_option_reaches_the_target_and_the_header(cli, write):
    script = write(DESCRIBE + "import sys\nprint(describe([None] * int(sys._xoptions['rows'])))")
    ran = cli("minimize", script, *NATIVE, "-X", "rows=20000")
    assert header.parse(ran.out, "").options == ("rows=20000",)
    assert cli("check", write(ran.out), *NATIVE).status == 1


@pytest.mark.usefixtures("newest_only")
@pytest.mark.slow
def test_stress_is_kept_in_the_header_only_if_it_is_needed(cli, write):
    assert cli("check", write(SHORT), *NATIVE).status == 0
    longer = cli("minimize", write(SHORT), *NATIVE, "--stress").out
    found = header.parse(longer, "")
    assert "assert " in longer and (found.stress, found.env) == (False, {"PYTHON_JIT": "1"})
    sees_stress = "print(b'INITIAL_VALUE' in open('/proc/self/environ', 'rb').read())"
    needy = cli("minimize", write(sees_stress), *NATIVE, "--stress").out
    assert header.parse(needy, "").stress
    stressed = header.attach(header.Header(stress=True), SHORT)
    assert cli("check", write(stressed), *NATIVE).status == 1


def test_an_exported_variable_is_passed_on_or_said_to_be_dropped(cli, write):
    env = {"PYTHON_JIT_JUMP_BACKWARD_INITIAL_VALUE": "63", "PYTHONOPTIMIZE": "0"}
    ran = cli("check", write(SHORT), *NATIVE, env=env)
    assert ran.status == 1 and "PYTHONOPTIMIZE was dropped" in ran.out


def test_text_from_the_repl_is_refused_with_its_cause(cli, write):
    ran = cli("check", write(">>> 1 + 1\n2\n", "paste.txt"), *NATIVE)
    assert ran.status == 2 and "REPL" in ran.err
