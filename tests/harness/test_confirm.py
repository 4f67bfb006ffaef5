import subprocess

import pytest

from fuzzvm.causes import Finding, Rejection, Repeat, Suspect, confirm
from fuzzvm.compare import Blame, Comparison, Side
from fuzzvm.inputs import header
from fuzzvm.reduce.claims import claims
from fuzzvm.reduce.symptom import symptom_of
from fuzzvm.worker.protocol import Limits, Program

pytestmark = pytest.mark.usefixtures("newest_only")

ENGINES = "cold", "warm", "jit"

ABSTRACT = """
class Shape:
    def __init__(self): pass
Shape.__abstractmethods__ = frozenset("a")
def build():
    try:
        return Shape()
    except TypeError as error:
        return error
"""
NAMELESS = """
class Account:
    @property
    def owner(self): raise AttributeError("no")
def read(account):
    try:
        account.owner
    except AttributeError as error:
        return error
observe([read(Account()) for _ in range(WARMUP)][-1])
"""
NEGATIVE_ZERO = """
def signs(readings):
    found = 0
    for reading in readings:
        if reading == 0.0:
            pattern = "%s"
            if pattern % reading == "-0.0":
                found += 1
    return found
observe(signs([0.0] * WARMUP))
observe(signs([0.0, 0.0, -0.0, -0.0]))
"""
UNCAUGHT = (
    ABSTRACT + "for _ in range(WARMUP): made = build()\nif isinstance(made, TypeError): raise made"
)


def try_to_confirm(runner, source, blame, **options):
    suspect = Suspect(0, 0, source, (), blame, "any")
    return confirm(runner, suspect, ENGINES, Limits(seconds=2), **options)


@pytest.mark.parametrize(
    ("source", "blame"),
    [
        (ABSTRACT + "observe([build() for _ in range(WARMUP)][-1])", Blame.SPECIALIZER),
        (NAMELESS, Blame.SPECIALIZER),
        (UNCAUGHT, Blame.SPECIALIZER),
        (NEGATIVE_ZERO, Blame.JIT),
    ],
    ids=["value", "attribute that repr omits", "uncaught", "jit"],
)
@pytest.mark.parametrize("minimize", [True, False])
def test_the_reproducer_stands_alone(runner, write, source, blame, minimize):
    finding = try_to_confirm(runner, source, blame, minimize=minimize)
    assert isinstance(finding, Finding)
    assert finding.minimized == minimize
    found = header.parse(finding.reproducer.text, "repro.py")
    assert (found.blame, found.target) == (blame, "3.15.1")
    assert found.env == ({"PYTHON_JIT": "1"} if blame is Blame.JIT else {})

    command = [runner.target.path, "-S", write(finding.reproducer.text, "elsewhere.py")]
    stock = subprocess.run(command, env=dict(found.env), capture_output=True)
    assert b"\nAssertionError" in stock.stderr
    assert subprocess.run(command, env={"PYTHON_SPECIALIZATION_OFF": "1"}).returncode == 0


def test_a_cause_takes_in_its_variants_and_no_other_bug_of_the_instruction(runner):
    settled = {try_to_confirm(runner, NAMELESS, Blame.SPECIALIZER).cause.signature}
    variant = NAMELESS.replace('raise AttributeError("no")', "raise AttributeError(self)")
    other = """
class A:
    a = property(lambda self: "old")
def read(x): return x.a
x, keep = A(), A.a.fget
for _ in range(WARMUP): read(x)
A.a.__init__(lambda self: "new")
observe(read(x))
"""
    assert isinstance(try_to_confirm(runner, variant, Blame.SPECIALIZER, settled=settled), Repeat)
    finding = try_to_confirm(runner, other, Blame.SPECIALIZER, settled=settled)
    assert finding.cause.signature == "specializer LOAD_ATTR_PROPERTY after:__init__"
    assert finding.cause.evidence.guard == "load_takes_cached_route"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("observe(1)", "does not repeat"),
        ("import os; observe(os.getpid())", "not deterministic"),
        (NAMELESS.replace("observe(", "if '__file__' not in globals(): observe("), "standalone"),
    ],
)
def test_what_does_not_hold_up_is_rejected(runner, source, reason):
    rejection = try_to_confirm(runner, source, Blame.SPECIALIZER, minimize=False)
    assert isinstance(rejection, Rejection)
    assert reason in rejection.reason


def test_an_unreduced_finding_keeps_the_name_of_its_suspect(runner):
    finding = try_to_confirm(runner, NAMELESS, Blame.SPECIALIZER, minimize=False)
    assert finding.cause.signature == finding.suspect.signature


def test_an_experiment_does_not_outlast_its_candidate(runner):
    side, program = Side(runner, "cold", shares_forks=True), Program("observe(id(1) == id(1))", 0)
    assert side.under(("identity", False)).run(program, Limits()).observations == ("False",)
    assert side.run(program, Limits()).observations == ("True",)


def test_a_variable_is_itself_however_identity_is_varied(runner):
    program = Program("a = b = 1.5\nobserve((a is a, a is not a, a is b))", 0)
    varied = Side(runner, "cold").under(("identity", False)).run(program, Limits())
    assert varied.observations == ("(True, False, False)",)


@pytest.mark.parametrize(
    ("value", "start"),
    [
        ("[0, int(on)] + [2] * 500", "[*map(repr, result)].count('0') == 2"),
        ("[[object()], [on], [not on]] + [2] * 500", "__import__('binascii').crc32("),
    ],
    ids=["a-value", "an-order"],
)
def test_a_difference_early_in_a_long_list_gets_its_assertion(runner, value, start):
    source = f"import sys\non = sys._jit.is_enabled()\nresult = {value}\n"
    comparison = Comparison(Side(runner, "cold"), Side(runner, "jit"), Limits())
    first, *_ = claims(comparison, source, "result", "\n")
    assert first.text.startswith(start)


def test_a_program_that_replaces_a_builtin_gets_its_assertion(runner):
    source = "import builtins, sys\nbuiltins.type = None\nresult = sys._jit.is_enabled()\n"
    comparison = Comparison(Side(runner, "cold"), Side(runner, "jit"), Limits())
    first, *_ = claims(comparison, f"# header\n{source}", "result", "\n")
    assert first.text == "result is False"


def test_a_program_that_replaces_its_constants_can_be_surveyed(runner):
    """Experiments keep their arguments among those constants."""
    source = """
def f():
    return 0
f.__code__ = f.__code__.replace(co_consts=(f.__code__,) * len(f.__code__.co_consts))
for _ in range(5):
    f()
observe("done")
"""
    side = Side(runner, "warm", (("survey", False),))
    outcome = side.run(Program("\n" * 300 + source, 1), Limits(seconds=20))
    runs = [note[1:] for note in outcome.notes if note[0] == "runs"]
    assert ("<module>", 306, 4) in runs
    assert {type(line) for _, line, _ in runs} == {int}


def test_a_line_number_is_never_the_word_that_a_reduction_holds_on_to(runner):
    """Any edit moves it, so a program would not even survive being reformatted."""
    source = "try:\n    {}1 / 0\nexcept Exception as error:\n    observe([error, {}])\n"
    programs = (
        Program(source.format("", "'right'"), 0),
        Program(source.format("0\n    ", "'wrong'"), 0),
    )
    symptom = symptom_of("", *(runner.run("cold", each, Limits()) for each in programs))
    assert (symptom.expected_word, symptom.actual_word) == ("right", "wrong")
