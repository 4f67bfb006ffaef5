"""What is said of a build rests on experiments and raw reads that were proved on that build."""

import pytest

from fuzzvm.compare import Verdict
from fuzzvm.deopts.executors import executors_of
from fuzzvm.deopts.left_out import signals_left_out
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner, prove, resolve
from fuzzvm.targets.engines import EAGER_JIT, JIT, NATIVE, WARM
from fuzzvm.targets.instruments import Instrument, why_unproved
from fuzzvm.worker.protocol import Limits

OF_TIER_2 = (
    Instrument.EXECUTORS,
    Instrument.FROZEN_LOOPS,
    Instrument.ENTRY_TRACES,
    Instrument.THRESHOLDS,
    Instrument.OPTIMIZER_SWITCH,
)
LOOP = """
def loop():
    for step in range(9000):
        if step in range(8000, 8014, 2):
            print(step)
loop()
"""
# A build from between two releases has the number of one and the layout of the other.
CLAIMS_VERSION = """
import collections, sys
Version = collections.namedtuple("version_info", "major minor micro releaselevel serial")
sys.version_info = Version(3, {}, 0, "alpha", 1)
"""


@pytest.mark.parametrize("release", ["3.13.16", "3.14.8", "3.15.1"])
def test_a_release_passes_the_proofs_of_all_that_it_has(runner_for, release):
    runner = runner_for(release)
    failed = [e for e in Instrument if why_unproved(runner, e, JIT if e in OF_TIER_2 else WARM)]
    assert failed == [Instrument.ENTRY_TRACES, Instrument.THRESHOLDS] * (release != "3.15.1")
    assert signals_left_out(runner, runner.abilities.engines) == {}


def test_the_thresholds_of_the_engine_that_searches_can_be_set_too(runner):
    assert why_unproved(runner, Instrument.THRESHOLDS, EAGER_JIT) is None


@pytest.mark.parametrize(("release", "claimed"), [("3.14.8", 13), ("3.14.8", 16), ("3.15.1", 14)])
def test_exits_are_read_as_the_build_lays_them_out(altered_build, write, release, claimed):
    python = altered_build(release, CLAIMS_VERSION.format(claimed))
    with Runner(prove(resolve(str(python)), NATIVE)) as runner:
        [executor] = executors_of(runner, Input.of_file(write(LOOP)).script, Limits())
    assert [(each.line, each.taken) for each in executor.exits if each.taken] == [(3, 1), (5, 7)]


def test_exits_that_cannot_be_found_are_unknown(write):
    """Here an exit is hot at once, and so never counts."""
    target = resolve("3.15.1", {"PYTHON_JIT_SIDE_EXIT_INITIAL_VALUE": "1"})
    with Runner(prove(target, NATIVE)) as runner:
        found = executors_of(runner, Input.of_file(write(LOOP)).script, Limits())
    assert found == Instrument.EXECUTORS.value


@pytest.mark.slow
def test_no_bug_needs_an_entry_trace_on_a_build_that_has_none(cli, corpus_folder, runner_for):
    """Lowering the thresholds of 3.14 overwrites the counters that would keep loops untraced."""
    assert why_unproved(runner_for("3.14.8"), Instrument.FROZEN_LOOPS, EAGER_JIT)
    script = corpus_folder / "gh-142276.py"
    options = "--target", "3.14.8", "--engines", ",".join(NATIVE), "--stress", "--json"
    [record] = cli("minimize", script, *options).records
    assert (record["blame"], record["evidence"]["starts_at_entry"]) == ("jit", False)


def test_a_switch_that_changes_nothing_is_not_proved():
    """Here the optimizer is off in any case."""
    with Runner(prove(resolve("3.14.8", {"PYTHON_UOPS_OPTIMIZE": "0"}), NATIVE)) as runner:
        assert why_unproved(runner, Instrument.OPTIMIZER_SWITCH, JIT)


def test_signals_that_the_chosen_engines_cannot_give_are_named(cli, write):
    ran = cli("check", write("print(1)"), "--target", "3.13.16", "--engines", "cold,warm,jit")
    assert "signals left out (mispredicted, unsound, storm): vm-quick is left out" in ran.out
    assert "signals left out (churn, leak, needless, slow, stuck): vm-jit is left out" in ran.out
    assert "and no executor at its end" in ran.out


FINALIZERS = """
import gc
gc.set_threshold({})
class Loud:
    def __del__(self):
        print("finalized")
def step(number):
    loud = Loud()
    loud.cycle = loud
    for item in range(700):
        [[item], (item, number)]
    kept.append([[] for _ in range(number % 3)])
    print("step", number)
kept = []
for number in range(60):
    step(number)
"""


def test_finalizers_that_print_under_a_threshold_of_the_script_s_own_agree(check):
    result = check(FINALIZERS.format(7), engines=NATIVE)
    assert len({each.stdout for each in result.outcomes.values()}) > 1
    assert result.verdict is Verdict.AGREE


def test_a_wrong_value_among_such_finalizers_still_shows(check):
    bug = "def f():\n    for _ in range(9000):\n        y = [].sort()\n"
    bug += "        z = (y.__class__, 1 if y is not None else 0)\n    return z[1]\nprint('z', f())"
    result = check(FINALIZERS.format(7) + bug, engines=NATIVE)
    assert (result.blame, result.difference.actual) == ("jit", "z 1")
