import re
import signal
import subprocess
import textwrap
from dataclasses import replace

import pytest

import fuzzvm
from fuzzvm import deopts
from fuzzvm.causes.confirm import confirm
from fuzzvm.causes.minimizer import Listener, minimize_script
from fuzzvm.causes.records import Suspect
from fuzzvm.cli import minimize as cli_minimize
from fuzzvm.compare import Blame, Comparison, Difference, Divergence, Kind, Side, comparison_for
from fuzzvm.inputs import header
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce import Reduction, Step
from fuzzvm.reduce.driver import predicate_for
from fuzzvm.reduce.passes.reducer import code_lines
from fuzzvm.reduce.reproducer import make_reproducer
from fuzzvm.reduce.stage import Stage
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Limits, Program, Script

FILLER = "".join(f"def job{n}(a):\n    return a * {n}\nprint(job{n}(3))\n" for n in range(15))

# Two bugs of the specializer. Each function gives False once it is warm, and should not.
ABSTRACT = """
class Shape:
    def __init__(self): pass
Shape.__abstractmethods__ = frozenset("a")
def refuses():
    try:
        Shape()
    except TypeError:
        return True
    return False
"""
NAMELESS = """
class Account:
    @property
    def owner(self): raise AttributeError("no")
def names():
    try:
        Account().owner
    except AttributeError as error:
        return error.name == "owner"
"""
WARM = "[{0}() for _ in range(50)][-1]"


def minimize(source, target="3.15.1", **options):
    return fuzzvm.minimize(source, target=target, engines="cold,warm,jit", **options)


def calibrated(runner, blame, kind, aspect, source, template=None):
    suspect = "jit" if blame is Blame.JIT else "warm"
    divergence = Divergence(blame, Difference(kind, "", "", "", aspect), "cold", suspect)
    template = template or replace(runner.alone("script.py"), fresh=False)
    predicate = predicate_for(
        Stage(comparison_for(runner, divergence, Limits()), template), divergence
    )
    assert predicate.calibrate(source)
    return predicate


def assert_stands_alone(result, runner_for, write, cli):
    runner, path = runner_for(result.target), write(result.source, "elsewhere/repro.py")
    env = dict(header.parse(result.source, "").env)
    assert result.standalone
    assert subprocess.run([runner.target.path, "-S", path], env=env, capture_output=True).returncode
    assert cli("run", "--engine", "cold", path).status == 0


@pytest.mark.parametrize(
    ("first", "second", "kept", "gone"),
    [
        ("refuses", "names", "__abstract", "property"),
        ("names", "refuses", "property", "__abstract"),
    ],
)
@pytest.mark.usefixtures("newest_only")
def test_of_two_bugs_that_print_the_same_the_first_is_kept(first, second, kept, gone):
    calls = "".join(f"def show_{f}(): print({WARM.format(f)})\n" for f in ("refuses", "names"))
    result = minimize(ABSTRACT + NAMELESS + calls + f"show_{first}()\nshow_{second}()\n")
    assert kept in result.source and gone not in result.source


@pytest.mark.parametrize(
    "ending",
    [
        "assert {}",
        "import sys; sys.stdout.write(str({}))",
        "import sys; print({}, file=sys.stderr)",
        "import os; os.write(1, str({}).encode())",
        "if {}: raise KeyError",
        "raise SystemExit(3 + {})",
    ],
)
@pytest.mark.usefixtures("newest_only")
@pytest.mark.slow
def test_however_a_script_shows_its_result_the_right_one_is_asserted(
    ending, runner_for, write, cli
):
    result = minimize(NAMELESS + ending.format(WARM.format("names")))
    assert "assert " in result.source
    assert result.signature == "specializer LOAD_ATTR_PROPERTY raising:AttributeError"
    assert_stands_alone(result, runner_for, write, cli)


@pytest.mark.parametrize(
    ("name", "signature"),
    [
        ("gh-132011", "specializer CALL_LIST_APPEND raising:TypeError"),
        ("gh-142276", "jit _GUARD_TYPE_VERSION at:LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES after:class"),
        ("gh-118492", "runtime in:finalizer program:236a7e2a"),
    ],
)
@pytest.mark.slow
def test_a_buried_bug_comes_back(name, signature, corpus_folder, runner_for, write, cli):
    original = (corpus_folder / f"{name}.py").read_text()
    found = header.parse(original, name)
    result = minimize(FILLER + original + FILLER, found.target)
    assert (result.blame, result.kind, result.signature) == (found.blame, found.kind, signature)
    assert code_lines(result.source) <= code_lines(original) + 3
    assert runner_for(found.target).target.banner in result.report
    if found.blame != "runtime":
        assert_stands_alone(result, runner_for, write, cli)


@pytest.mark.usefixtures("newest_only")
@pytest.mark.slow
def test_a_crash_that_comes_and_goes():
    """By chance this fails less than twice in 100,000 runs.

    It is not seen on `warm`: 0.4**17. Its rate passes for 1: 0.6**24. One of the two searches for
    each of two deletions misses it in the last sweep: 4 * 0.4**15. The rest is below 1e-8.
    """
    crash = (
        f"import os, random\nif not {WARM.format('names')} and random.random() < 0.6: os.abort()"
    )
    result = minimize(FILLER + NAMELESS + crash)
    assert (result.kind, result.standalone) == ("crash", True)
    assert "job" not in result.source
    assert "**Configure flags:**" in result.report


def test_a_crash_that_the_reference_escaped_by_luck_is_not_kept(runner):
    """By chance this fails less than once in ten million runs."""
    crash = "import os, random\nif {} and random.random() < 0.6: os.abort()\n"
    source = NAMELESS + crash.format("not " + WARM.format("names"))
    holds = calibrated(runner, Blame.SPECIALIZER, Kind.CRASH, "ending", source)
    assert any(holds.may_have_missed(source) for _ in range(2))
    holds.relax(source)
    assert not holds.is_genuine(crash.format(True))
    holds.varies = True
    assert not any(holds(crash.format(True)) for _ in range(5))


def test_a_crash_that_needs_the_fork_server_is_not_kept(runner):
    crash = NAMELESS + f"import os, sys\nif not {WARM.format('names')} and {{}}: os.abort()\n"
    in_a_fork = crash.format("'fuzzvm.worker.server' in sys.modules")
    holds = calibrated(runner, Blame.SPECIALIZER, Kind.CRASH, "ending", crash.format(True))
    holds.relax(crash.format(True))
    assert holds(in_a_fork) and not holds.is_genuine(in_a_fork)
    assert holds(crash.format(1)) and not holds(in_a_fork)


@pytest.mark.slow
def test_what_was_refused_during_a_run_of_bad_luck_is_tried_again(runner, tmp_path):
    """The crash is certain, but for a spell just after the calibration, when it never comes."""
    luck = tmp_path / "luck"
    luck.touch()
    source = NAMELESS + (
        f"import os\nif not {WARM.format('names')}:\n"
        f"    os.abort(*[] if os.path.exists({str(luck)!r}) else [0])\n"
        "print(job := 1)\n"
    )
    holds = calibrated(runner, Blame.SPECIALIZER, Kind.CRASH, "ending", source)
    measure = holds.may_have_missed

    def end_the_spell(best):
        doubted = measure(best)
        luck.touch()
        measure(best)  # one run for each candidate will do again
        return doubted

    holds.may_have_missed = end_the_spell
    with Parser(runner.target) as parser:
        minimization = Reduction(parser, holds, source)
        minimization.run(steps=[])
        luck.unlink()
        minimization.run(steps=[Step.SHRINK])
    assert "job" not in minimization.source and "abort" in minimization.source


@pytest.mark.usefixtures("newest_only")
@pytest.mark.slow
def test_a_deopt_signal():
    storm = "def truth(n): return not n\nfor _ in range(500): truth(2**70)\n"
    result = fuzzvm.minimize(FILLER + storm, target="3.15.1")
    assert (result.kind, result.standalone) == ("deopt", True)
    assert "job" not in result.source and code_lines(result.source) <= 16


def test_a_campaigns_deopt_is_reduced(runner):
    runner.run_batch(["warm"], [Program("", 1)], Limits(), reuse=True)  # its fork is not sampled
    source = FILLER.replace("print", "observe") + "for _ in range(WARMUP * 9): observe(not n)\n"
    source = "n = 2**70\n" + source
    [storm] = deopts.examine(runner, Program(source, 64), Limits()).signals
    suspect = Suspect(0, 0, source, (), storm.blame, storm.signature)
    text = confirm(runner, suspect, ["warm", "vm-quick"], Limits()).reproducer.text
    assert "job" not in text and "observe" not in text and code_lines(text) <= 16


@pytest.mark.usefixtures("newest_only")
@pytest.mark.slow
def test_arguments_and_unittest_leave_no_trace(cli, write):
    tests = (
        "import sys, unittest\n"
        "class Tests(unittest.TestCase):\n"
        "    def setUp(self): self.rounds = int(sys.argv[1])\n"
        "    def test_other(self):\n"
        "        with self.assertRaises(KeyError): {}[0]\n"
        "    def test_names(self): self.assertTrue([names() for _ in range(self.rounds)][-1])\n"
        "unittest.main(argv=['tests'])\n"
    )
    ran = cli("minimize", write(NAMELESS + tests), "--engines", "cold,warm", "--", "50")
    assert ran.status == 0 and code_lines(ran.out) <= 12
    assert not re.search("unittest|argv|Tests|rounds", ran.out)


def test_what_is_worked_out_from_the_wrong_value_goes(runner):
    source = NAMELESS.replace(' == "owner"', "") + (
        f"found = {WARM.format('names')}\nprint(any(each is None for each in [found]))"
    )
    holds = calibrated(runner, Blame.SPECIALIZER, Kind.RESULT, "stdout", source)
    with Parser(runner.target) as parser:
        reduction = Reduction(parser, holds, source)
        reduction.run()
    assert "None" not in reduction.source and holds.words == ("owner", "None")


def test_a_reduction_that_goes_back_looks_for_the_earlier_words_again(runner):
    earlier = NAMELESS + f"print({WARM.format('names')})"
    holds = calibrated(runner, Blame.SPECIALIZER, Kind.RESULT, "stdout", earlier)
    holds.relax(earlier)
    with holds.in_any_words():
        assert holds(earlier.replace(' == "owner"', ""))
    assert not holds(earlier + "\npass")
    holds.go_back_to(earlier)
    assert holds(earlier + "\npass")


def test_a_bug_that_needs_its_line_breaks(runner_for):
    source = """
        import sys
        def grow(text):
            text = (
                text + "b"
            )
        events = []
        def tracer(frame, event, argument):
            events.append(event)
            return tracer
        for _ in range(100): grow("a")
        sys.settrace(tracer)
        grow("a")
        print(len(events))
    """
    runner, source = runner_for("3.14.8"), textwrap.dedent(source)
    holds = calibrated(runner, Blame.SPECIALIZER, Kind.RESULT, "stdout", source)
    with Parser(runner.target) as parser:
        reduction = Reduction(parser, holds, source)
        reduction.run()
        text = reduction.reproducer().text
    assert " = (\n" in text and "range(10)" in text and "assert " in text


WRONG_LINE = NAMELESS + (
    "import sys\ndef f(right):\n    if right:\n        return sys._getframe()\n"
    f"    return sys._getframe()\nhere = f({WARM.format('names')})\n"
)


def test_a_line_number_in_the_output_may_move(runner):
    source = WRONG_LINE + "print(here.f_lineno)"
    holds = calibrated(runner, Blame.SPECIALIZER, Kind.RESULT, "stdout", "unused = 0\n" + source)
    assert holds(source)


def test_a_step_towards_an_absolute_line_is_refused(runner):
    relative = WRONG_LINE + "print(here.f_lineno - f.__code__.co_firstlineno)"
    holds = calibrated(runner, Blame.SPECIALIZER, Kind.RESULT, "stdout", relative)
    holds.relax(relative)
    assert holds(relative + "\npass") and not holds(WRONG_LINE + "print(here.f_lineno)")


@pytest.mark.parametrize("shown", ["here.f_lineno", "here"])
def test_no_address_or_absolute_line_is_asserted(shown, runner, write):
    source = f"{WRONG_LINE}print({shown})"
    holds = calibrated(runner, Blame.SPECIALIZER, Kind.RESULT, "stdout", source)
    with Parser(runner.target) as parser:
        text = Reduction(parser, holds, source).reproducer().text
    cold = Side(runner, "cold").run(Script(str(write("#\n" * 5 + text))), Limits())
    assert "assert " in text and cold.status == 0


@pytest.mark.slow
def test_a_slow_script_is_not_run_often_before_its_first_candidate(write, tmp_path):
    runs = tmp_path / "runs"
    slow = (
        f"import time\nwith open({str(runs)!r}, 'a') as log: log.write('.')\n"
        "while time.process_time() < 0.3: pass\n"
    )
    given = Input.of_file(write(slow + NAMELESS + f"while not {WARM.format('names')}: pass\n"))

    class Impatient(Listener):
        def progressed(self, reduction):
            raise TimeoutError

    with pytest.raises(TimeoutError):
        minimize_script(given, Choices("3.15.1"), listener=Impatient(), confined=False)
    assert 0 < len(runs.read_text()) <= 9


RECURSION = """
import sys
def descend(left):
    return descend(*(left - 1,)) if left else "bottom"
for _ in range(9): descend(3)
sys.setrecursionlimit(100)
try: print(descend(5000))
except RecursionError: print("RecursionError")
"""


def test_a_step_towards_a_legitimate_difference_is_refused(runner):
    holds = calibrated(runner, Blame.SPECIALIZER, Kind.RESULT, "stdout", RECURSION)
    candidate = RECURSION.replace("5000", "110")
    assert holds.is_genuine(RECURSION) and holds.shows(holds.stage, candidate)
    assert not holds.is_genuine(candidate)
    holds.varies = True
    assert holds(RECURSION + "\npass") and not holds(candidate)


def test_a_difference_between_two_builds_is_reduced(runner_for):
    old, new = (Side(runner_for(release), "warm") for release in ("3.13.16", "3.14.8"))
    comparison = Comparison(old, new, Limits(confined=True))
    source = FILLER + "try:\n    1.0 / 0\nexcept ZeroDivisionError as error:\n    print(error)\n"
    stage = Stage(comparison, Script("script.py", fresh=False))
    difference = comparison.ask(stage.subject(source)).difference
    assert (difference.expected, difference.actual) == (
        "float division by zero",
        "division by zero",
    )
    with Parser(new.runner.target) as parser:
        divergence = Divergence(Blame.RUNTIME, difference, "warm", "warm")
        reduction = Reduction.start(parser, divergence, [(source, stage)])
        reduction.run()
        text = reduction.reproducer().text
    assert "job" not in text and "float division by zero" in text


def test_the_command_writes_its_files_and_leaves_the_input_alone(cli, write, tmp_path):
    source = FILLER + NAMELESS + f"print({WARM.format('names')})"
    script = write(source)
    ran = cli("minimize", script, "-o", "small.py", "--report", "report.md", "--json")
    assert ran.status == 0
    assert (tmp_path / "small.py").read_text() == ran.records[0]["source"]
    assert "specialize to LOAD_ATTR_PROPERTY" in (tmp_path / "report.md").read_text()

    for output in (script, "missing/small.py"):
        assert cli("minimize", script, "-o", output).status == 2
    assert script.read_text() == textwrap.dedent(source)


def test_a_script_that_does_not_diverge(cli, write):
    ran = cli("minimize", write("print(1)"), "--engines", "cold,warm")
    assert (ran.status, ran.out) == (2, "")
    assert "does not diverge on 3.15" in ran.err and "cold, warm" in ran.err


def test_when_time_is_up_the_best_so_far_is_proved():
    result = minimize(FILLER + NAMELESS + f"print({WARM.format('names')})", time=0.001)
    assert result.standalone and not result.complete


def test_ctrl_c_keeps_the_best_so_far(cli, write, monkeypatch):
    """The signal comes at the first report of progress, so the reduction cannot outrun it."""
    report = cli_minimize._Progress.progressed
    signals = [signal.SIGINT]

    def interrupt_once(progress, reduction):
        report(progress, reduction)
        if signals:
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
            signal.raise_signal(signals.pop())

    monkeypatch.setattr(cli_minimize._Progress, "progressed", interrupt_once)
    ran = cli("minimize", write(NAMELESS + f"print({WARM.format('names')})"))
    assert "candidates" in ran.err and "stopped early" in ran.err
    assert "assert " in ran.out


@pytest.mark.usefixtures("newest_only")
@pytest.mark.slow
def test_a_swallowed_recursion_error_is_not_reduced_to_the_edge_of_the_limit():
    source = (
        "import contextlib, types\n"
        "def down(self, n):\n    return n and types.MethodType(down, 0)(n=n - 1)\n"
        "result = None\n"
        "with contextlib.suppress(Exception):\n    result = down(0, 5432)\n"
        "print(result)\n"
    )
    reduced = fuzzvm.minimize(source, target="3.15.1", engines=["cold", "warm"])
    assert reduced.signature == "specializer CALL_KW_BOUND_METHOD raising:RecursionError"
    assert max(map(int, re.findall(r"\b\d+\b", reduced.source))) > 1050


def test_a_step_from_the_jits_bug_to_the_specializers_is_refused(runner, corpus_folder):
    counter = (corpus_folder / "negative-zero.py").read_text().partition("print(")[0]
    counter += "count_negative_zeros([0.0] * 20000)\n"
    original = counter + "observe(count_negative_zeros([0.0, 0.0, -0.0, -0.0]) == 2)"
    candidate = ABSTRACT + f"observe({WARM.format('refuses')})"
    holds = calibrated(runner, Blame.JIT, Kind.RESULT, "observations", original, Program("", 0))
    assert holds(original + "\npass")
    assert holds.shows(holds.stage, candidate)
    assert not holds(candidate)


@pytest.mark.parametrize(
    ("value", "env"), [("", {"PYTHON_JIT": "0"}), ("=yes", {"PYTHON_JIT": "0"}), ("=yes-off", {})]
)
def test_a_specializers_reproducer_switches_off_a_jit_that_is_on_by_default(runner, value, env):
    target = replace(runner.target, configure=f"--enable-experimental-jit{value} --with-lto")
    source = NAMELESS + f"observe({WARM.format('names')})\n"
    suspect = Suspect(0, 0, source, (), Blame.SPECIALIZER, "specializer difference")
    with Runner(replace(runner.abilities, target=target)) as other:
        found = confirm(other, suspect, ["cold", "warm"], Limits(), minimize=False)
    assert dict(header.parse(found.reproducer.text, "").env) == env


def test_imports_from_the_future_stay_first_in_a_script_that_names_the_builtins(runner):
    source = f'"doc"\nfrom __future__ import annotations\nimport builtins\n{NAMELESS}'
    source += f"print({WARM.format('names')})\n"
    predicate = calibrated(runner, Blame.SPECIALIZER, Kind.RESULT, "stdout", source)
    with Parser(runner.target) as parser:
        made = make_reproducer(predicate.original_stage, parser, predicate.divergence, source)
    assert "from __future__" in made.text and "assert " in made.text
