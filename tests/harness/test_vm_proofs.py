"""The VM keeps to what is proved on a build, whatever its version, and no program can crash it."""

import pytest

from fuzzvm import deopts
from fuzzvm.campaign import Plan, Store
from fuzzvm.campaign.focus import Focus
from fuzzvm.causes import Suspect, confirm
from fuzzvm.cli.fuzz import recorder_for
from fuzzvm.compare import Verdict, same
from fuzzvm.targets import Runner, prove, resolve
from fuzzvm.targets.baseline import with_baseline
from fuzzvm.targets.vm import Limitations
from fuzzvm.worker.protocol import Ending, Limits, Program

VIRTUAL = "vm-plain", "vm-quick", "vm-jit"
RENAMED = """
import opcode
renamed = {"LOAD_ATTR_SLOT": "LOAD_ATTR_MEMBER"}
opcode._specialized_opmap = {renamed.get(k, k): v for k, v in opcode._specialized_opmap.items()}
opcode._specializations = {
    family: [renamed.get(each, each) for each in members]
    for family, members in opcode._specializations.items()
}
"""
# A build that calls itself 3.17, and lacks a function of lazy imports.
LATER = """
import collections, ctypes, sys
Version = collections.namedtuple("version_info", "major minor micro releaselevel serial")
sys.version_info = Version(3, 17, 0, "alpha", 0)

def find(library, name, find=ctypes.PyDLL.__getattr__):
    return find(library, name.replace("_PyLazyImport_Reify", "_PyLazyImport_Gone"))
ctypes.PyDLL.__getattr__ = find
"""
SLOTS = """
class Slotted:
    __slots__ = ("x",)
thing, total = Slotted(), 0
for thing.x in range(80):
    total += thing.x
print(total)
"""


def test_nothing_is_left_out_on_a_release(runner_for, dialect):
    vm = runner_for(dialect).abilities.vm
    assert vm.proof == Limitations(vm.proof.rules)
    assert (vm.missing, vm.unsound, vm.fatal, {*vm.tiers.values()}) == ((), {}, {}, {""})
    assert len(vm.proved_opcodes) > 100 and "LOAD_ATTR" in vm.predicted_families


def test_a_later_build_loses_only_what_has_changed(cli, altered_build, write):
    python = altered_build("3.15.1", RENAMED + LATER)
    [listed] = cli("targets", "list", python, "--json").records
    assert listed["engines"][-3:] == [*VIRTUAL]
    assert listed["vm"]["opcodes"]["left_out"] == {}
    assert listed["vm"]["missing_functions"] == ["_PyLazyImport_Reify"]
    assert listed["vm"]["families"]["left_out"] == {
        "LOAD_ATTR": "the VM does not know LOAD_ATTR_MEMBER"
    }

    scripts = write(SLOTS), write("lazy import colorsys\nprint(colorsys.ONE_THIRD)", "lazy.py")
    options = "--target", python, "--engines", "warm,vm-quick,vm-jit", "--fail-on", "deopt"
    renamed, lazy = cli("check", *scripts, *options, "--json").records[:2]
    assert (renamed["verdict"], renamed["signals"]) == ("agree", [])
    assert renamed["deopts"]["agreed"] == renamed["deopts"]["sites"] > 0
    assert lazy["verdict"] != "diverge" and "_PyLazyImport_Reify" in str(lazy)


@pytest.mark.slow
def test_a_review_says_what_the_proofs_show_to_be_changed_and_starts_there(cli, altered_build):
    python = altered_build("3.15.1", RENAMED)
    options = "--baseline=3.15.1", "--count=1", "--jobs=1", "--no-corpus", "--unguided"
    summary = cli("fuzz", "--target", python, *options, "--json").records[-1]
    assert summary["vm_differences"] == ["LOAD_ATTR: the VM does not know LOAD_ATTR_MEMBER"]
    assert [summary["engines"][each] for each in VIRTUAL] == [1, 1, 1]
    with Runner(with_baseline(prove(resolve(str(python))), resolve("3.15.1"))) as runner:
        assert [*Focus.on(runner, []).features] == ["LOAD_ATTR_MEMBER"]


# On 3.14 the load hits in the module's dict, although the property comes first.
UNSOUND = """
import sys, types
class Settings(types.ModuleType):
    level = property(lambda self: "same")
conf = Settings("conf")
vars(conf).update({"level": "same"} if %s else {})
for _ in range(60):
    conf.level
"""


@pytest.mark.slow
@pytest.mark.parametrize(("condition", "is_new"), [("True", False), ("sys.version_info[2]", True)])
def test_an_unsound_hit_is_red_only_if_the_baseline_lacks_it(tmp_path, condition, is_new):
    abilities = with_baseline(prove(resolve("3.14.8")), resolve("3.14.0"))
    plan, source = Plan(abilities, abilities.names, 1, Limits()), UNSOUND % condition
    with Runner(abilities) as runner, Store(tmp_path / "out", print) as store:
        [signal] = deopts.examine(runner, Program(source, 0), plan.limits).signals
        assert (signal.kind, signal.introduced) == ("unsound", is_new)
        suspect = Suspect(1, 0, source, (), signal.blame, signal.signature)
        recorder = recorder_for(plan, store, {}, as_json=False)
        recorder.add_finding(confirm(runner, suspect, plan.engines, plan.limits, minimize=False))
        assert recorder.is_red() == is_new


@pytest.mark.slow
def test_a_crash_of_cpython_on_one_input_costs_no_family(runner_for):
    vm = runner_for("3.13.8").abilities.vm
    assert (len(vm.fatal), vm.proof.unpredicted) == (1, {})


WORK = """
import builtins, operator, sys
def numbers(left):
    while left:
        yield (left := left - 1)
def work():
    total = 0
    for number in numbers(60):
        try:
            total += [number][0] + (number % 7 or number.missing)
        except:
            total += 1
    return total
"""
EVERY_EVENT = """
monitoring = sys.monitoring
monitoring.use_tool_id(2, "probe")
def locally(tool, events):
    monitoring.set_local_events(tool, work.__code__, events)
for callback in (None, lambda *arguments: None):
    for event in (1 << bit for bit in range(20)):
        for listen in (monitoring.set_events, locally):
            try:
                monitoring.register_callback(2, event, callback)
                listen(2, event)
            except ValueError:
                continue
            work()
            listen(2, 0)
"""
HOSTILE = {
    "every monitoring event": EVERY_EVENT,
    "no builtins": "show = print\nvars(builtins).clear()\nshow(work())",
    "patched modules": "operator.getitem = operator.truth = None\nprint(work())",
    "a finalizer that is no function": "type('C', (), {'__del__': None})()\nprint(work())",
    "a limit of 1": "sys.setrecursionlimit(1)\nprint(work())",
    "a limit of 2": "sys.setrecursionlimit(2)\nprint(work())",
    "a limit of 5": "sys.setrecursionlimit(5)\nprint(work())",
    "the lowest limit": """
def lowest(limit=1):
    while True:
        try:
            return sys.setrecursionlimit(limit) or limit
        except RecursionError:
            limit += 1
def twice():
    try:
        twice()
    except RecursionError:
        twice()
sys.setrecursionlimit(lowest() + 6)
twice()
""",
    "a deep chain of generators": """
sys.setrecursionlimit(10**6)
def chain(depth):
    yield from chain(depth - 1) if depth else "end"
print(*chain(12_000))
""",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_the_vm_follows_or_abstains(runner, name):
    script = runner.alone("hostile.py", (WORK + HOSTILE[name]).encode())
    expected = runner.run("cold", script, Limits())
    for engine in VIRTUAL:
        outcome = runner.run(engine, script, Limits())
        assert outcome.ending is Ending.FINISHED, engine
        assert outcome.abstention or same(expected, outcome), engine


def test_a_handled_event_without_a_callback_agrees(check):
    source = "import sys\nsys.monitoring.use_tool_id(2, 'probe')\n"
    source += "sys.monitoring.set_events(2, sys.monitoring.events.EXCEPTION_HANDLED)\n"
    source += "try:\n    (0).missing()\nexcept AttributeError:\n    print('handled')\n"
    result = check(source)
    assert result.verdict is Verdict.AGREE
    assert [(e.stdout, e.abstention) for e in result.outcomes.values()] == [
        (b"handled\n", None)
    ] * 6
