"""Crashes as people bring them: on every tier, two in one script, or only by chance."""

import math
import shutil
from dataclasses import replace

import pytest

import fuzzvm
from fuzzvm.causes.diagnosis import without_blame
from fuzzvm.compare import Care, Comparison, Side, chance
from fuzzvm.compare.bisection import State, as_known_from, try_release
from fuzzvm.compare.fingerprints import Fingerprint
from fuzzvm.compare.scripts import Effort, ScriptJudge
from fuzzvm.inputs import header
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce import Reduction, Stage
from fuzzvm.reduce.same_crash import SameCrash
from fuzzvm.reduce.steadying import steady_reproducer
from fuzzvm.report import verdicts
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Program

# A bug of the specializer: this gives False once it is warm.
IS_RIGHT = """
import os
class Account:
    @property
    def owner(self): raise AttributeError("no")
def names():
    try: Account().owner
    except AttributeError as error: return error.name == "owner"
is_right = [names() for _ in range(50)][-1]
"""
READS_NULL, WRITES_NULL = "ctypes.string_at(8)", "ctypes.c_int.from_address(8).value = 1"


@pytest.fixture
def verdict(runner, write):
    """The seeds that are tried are fixed, and so is their number."""

    def verdict(source, engines=("cold", "warm"), courses=2):
        judge = ScriptJudge(runner, engines, Limits(), Effort(courses, courses, 600), type_cache=0)
        return judge.verdict(Input.of_file(write(source)).script)

    return verdict


def holding_to(runner, source):
    side, crash = Side(runner, "warm"), Outcome(Ending.CRASH, -11)
    stage = Stage(Comparison(side, side, Limits()), replace(runner.alone("it.py"), fresh=False))
    holds = SameCrash(stage, without_blame(crash, "warm"))
    assert holds.calibrate(source)
    holds.relax(source)
    return holds


@pytest.mark.parametrize(
    ("original", "alike", "other"),
    [
        (
            "python: ceval.c:10: f: Assertion `tp != NULL' failed.",
            "python: ceval.c:20: f: Assertion `tp != NULL' failed.\nFatal Python error: Aborted",
            "python: ceval.c:10: f: Assertion `oparg < 2' failed.",
        ),
        (
            "==1==ERROR: AddressSanitizer: heap-use-after-free on 0x1\n    #0 0x2 in f a.c:1",
            "==2==ERROR: AddressSanitizer: heap-use-after-free on 0x3\n    #0 0x4 in f a.c:2",
            "==1==ERROR: AddressSanitizer: heap-buffer-overflow on 0x1\n    #0 0x2 in f a.c:1",
        ),
        (
            "Fatal Python error: f: at 0x1",
            "Fatal Python error: f: at 0x2",
            "Fatal Python error: g:",
        ),
    ],
    ids=["assertion", "sanitizer", "fatal error"],
)
def test_one_complaint_does_not_pass_for_another(original, alike, other):
    original, alike, other = (
        Fingerprint.of(Outcome(Ending.CRASH, -6, stderr=f"{each}\n".encode()), Program("", 0))
        for each in (original, alike, other)
    )
    assert original.admits(alike) and not original.admits(other)


def test_a_segfault_in_other_c_frames_is_refused(runner):
    holds = holding_to(runner, f"import ctypes\nunused = 1\n{READS_NULL}\n")
    assert holds("import ctypes\nctypes.string_at(16)\n")
    assert not holds(f"import ctypes\n{WRITES_NULL}\n")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_where_python_prints_no_c_frames_gdb_tells_them_apart(runner_for):
    holds = holding_to(runner_for("3.13.16"), f"import ctypes\n{READS_NULL}\n")
    assert holds.is_genuine("import ctypes\nctypes.string_at(16)\n")
    assert not holds.is_genuine(f"import ctypes\n{WRITES_NULL}\n")


def test_a_crash_counts_before_a_wrong_value_of_a_lower_tier(verdict):
    source = IS_RIGHT + "import sys\nprint(is_right)\nif sys._jit.is_enabled(): os.abort()"
    result = verdict(source, ["cold", "warm", "jit", "vm-plain"])
    assert (result.kind, result.blame) == ("crash", "jit")
    assert "vm-plain" in result.left_out


@pytest.mark.parametrize(
    "luck",
    [
        "random.random() < 0.2",
        "random.Random().random() < 0.4",
        "secrets.randbelow(4) == 1",
        "hash('word') % 2 == 0",
    ],
)
def test_what_a_script_draws_by_chance_can_be_pinned(runner, write, luck):
    script = Input.of_file(write(f"import random, secrets\nprint({luck})")).script
    side = Side(runner, "warm")
    sources = chance.sources_of_chance(side, script, Limits())

    def draws(seed):
        course = replace(chance.pinned(side, script, sources, seed), fresh="hash" in luck)
        course = course if course.fresh else replace(course, env=())
        return {side.run(course, Limits(), heap_seed).stdout for heap_seed in range(3)}

    seen = [draws(seed) for seed in range(1, 6)]
    assert sources and all(len(each) == 1 for each in seen)
    assert set().union(*seen) == {b"True\n", b"False\n"}


def test_a_rare_crash_is_found_and_blamed_with_its_seed(verdict, runner):
    source = IS_RIGHT + "import random\nif random.random() == 0.9560342718892494:\n"
    result = verdict(source + "    is_right or os.abort()")
    assert (result.kind, result.blame) == ("crash", "specializer")
    assert "random.seed(2)" in verdicts.as_text("it.py", runner.target, result)
    assert verdict(source + "    os.abort()").crashes_everywhere


def test_a_rare_wrong_value_is_found(verdict):
    result = verdict(
        IS_RIGHT + "import random\nprint(is_right or random.random() != 0.9560342718892494)"
    )
    assert (result.kind, result.blame) == ("result", "specializer")


def test_agreement_says_what_was_tried(verdict, runner):
    result = verdict("import random\nrandom.random()\nraise KeyError")
    text = verdicts.as_text("it.py", runner.target, result)
    assert result.verdict == "agree"
    assert "uses random numbers" in text and "3 more runs" in text
    assert "plain python does as warm" in text


def test_engines_that_do_otherwise_than_plain_python_do_not_agree(verdict):
    result = verdict("import sys\nprint('begins')\nprint('fuzzvm' in sys.modules)", courses=0)
    assert result.verdict == "inconclusive"
    assert "stdout line 2 is False, and not True" in result.reason


def test_plain_python_may_show_the_switch_of_its_jit(verdict):
    result = verdict("import os\nprint(os.getenv('PYTHON_JIT'))", ["warm", "jit"], courses=0)
    assert (result.verdict, result.unlike_stock, [*result.stock]) == ("agree", (), ["warm", "jit"])


@pytest.mark.slow
def test_a_reproducer_keeps_just_the_pins_that_it_needs(runner):
    env = ("PYTHONHASHSEED", "7"), chance.DEBUG_ALLOCATOR
    script = replace(runner.alone("it.py"), env=env, prelude="import random; random.seed(7)\n")
    lucky = runner.run("warm", replace(script, source=b"print(hash('a'))"), Limits()).stdout
    source = f"import os\nif hash('a') == {int(lucky)}: os.abort()\n"
    side, divergence = Side(runner, "warm"), without_blame(Outcome(Ending.CRASH, -6), "warm")
    holds = SameCrash(Stage(Comparison(side, side, Limits()), script), divergence)
    with Parser(runner.target) as parser:
        made = steady_reproducer(Reduction(parser, holds, source), math.inf)
    assert header.parse(made.text, "").env == {"PYTHONHASHSEED": "7"}
    assert made.failures == 20 and "random" not in made.text


def test_a_release_that_raises_in_the_place_of_a_crash_is_unaffected(write):
    source = "import os, sys\nif sys.version_info >= (3, 15): os.abort()\nraise ValueError"
    given = Input.of_file(write(source))
    crashed = try_release("3.15.1", given, Choices())
    assert (crashed.state, crashed.kind, crashed.blame) == (State.AFFECTED, "crash", None)
    mended = try_release("3.12.15", as_known_from(given, [crashed]), Choices())
    assert mended.state is State.UNAFFECTED


@pytest.mark.slow
@pytest.mark.usefixtures("newest_only")
class TestMinimize:
    def test_a_tiers_crash_before_one_on_every_tier(self):
        source = IS_RIGHT + f"if not is_right: os.abort()\nimport ctypes\n{READS_NULL}\n"
        result = fuzzvm.minimize(source, target="3.15.1", engines="cold,warm")
        assert (result.kind, result.blame, result.failures) == ("crash", "specializer", 20)
        assert "abort" in result.source and "ctypes" not in result.source

    @pytest.mark.skipif(not shutil.which("python3.11-dbg"), reason="needs python3.11-dbg")
    def test_the_first_of_two_failed_assertions(self, monkeypatch):
        monkeypatch.setattr("fuzzvm.causes.crashes.backtrace", lambda *_, **__: [])  # gdb is slow
        call = "pythonapi.PyObject_Call(*map(py_object, (len, {})))\n"
        source = "from ctypes import *\n" + call.format("(), 5") + call.format("1, {}")
        result = fuzzvm.minimize(source, target="python3.11-dbg")
        assert (result.kind, result.blame) == ("crash", None)
        assert "PyDict_Check(kwargs)" in result.evidence.crash.assertion
        assert "No tier is to blame" in result.report

    def test_a_crash_on_every_tier_in_a_neighbour_stands_alone(self, cli, write):
        write("import os\ndef idle(): pass\ndef fall(): os.abort()", "helper.py")
        [found] = cli("minimize", write("import helper\nhelper.fall()"), "--json").records
        assert found["standalone"] and found["source"].endswith("import os\nos.abort()\n")

    def test_a_crash_that_came_once_is_not_given_up(self, tmp_path, cli, write, monkeypatch):
        # Hundreds of runs would look for it again, each time in vain.
        monkeypatch.setattr("fuzzvm.causes.diagnosis.USUAL", Effort(1, 1, 600))
        monkeypatch.setattr("fuzzvm.compare.crashes._CRASHES_TO_CLEAR", 0)
        monkeypatch.setattr("fuzzvm.reduce.same_crash._RATE_SAMPLES", 1)
        monkeypatch.setattr("fuzzvm.reduce.reproducer._PROOF", Care(layouts=1))
        seen = str(tmp_path / "seen")
        source = (
            f"import os\nif not os.path.exists({seen!r}):\n    os.mkdir({seen!r}); os.abort()\n"
        )
        ran = cli("minimize", write(source), "--unconfined", "--engines", "cold,warm")
        assert ran.status == 3 and "os.abort()" in ran.out
        assert "it has crashed" in ran.err

    def test_a_fault_in_the_standard_library_is_followed_there(self):
        source = IS_RIGHT.replace("owner", "read").replace("Account().read", "copy(Account(), 0)")
        source = f"from shutil import copyfileobj as copy{source}print(is_right)"
        result = fuzzvm.minimize(source, target="3.15.1", engines="cold,warm")
        assert result.signature == "specializer LOAD_ATTR_PROPERTY raising:AttributeError"
        assert result.evidence.library == ("shutil",) and "import" not in result.source
