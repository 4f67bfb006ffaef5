"""Causes are told apart, and together, by experiment."""

from dataclasses import replace

import pytest

from fuzzvm.causes import Cause
from fuzzvm.causes.conclusion import cause_of
from fuzzvm.causes.evidence import PROMOTED, Evidence
from fuzzvm.causes.known import matching_entry
from fuzzvm.causes.naming import signature_of
from fuzzvm.compare import Blame, Difference, Divergence, Kind, comparison_for, judge
from fuzzvm.inputs.corpus import entries
from fuzzvm.inputs.header import Header
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce import Reduction, Stage
from fuzzvm.worker.protocol import Limits

LOOP = "def hot(x, n):\n    for i in range(n):\n        {}\n    return r\n"
PROBE = "hot({0}, 6000)\n{1}\nprint(hot({0}, 9))\n"
SLOTS = "class A:\n    __slots__ = ('a',)\nX = A()\nX.a = 1\n"


@pytest.fixture
def cause(runner):
    """Of a program that is short already."""

    def cause(source):
        script, limits = (
            replace(runner.alone("a.py", source.encode()), fresh=False),
            Limits(confined=True),
        )
        divergence = judge(
            runner, script, ["cold", "warm", "jit"], limits, type_cache=0, final=False
        ).divergence
        stage = Stage(comparison_for(runner, divergence, limits), script)
        with Parser(runner.target) as parser:
            return cause_of(Reduction.start(parser, divergence, [(source, stage)]))

    return cause


@pytest.mark.parametrize(
    "change", ["A.a = 2", "type.__setattr__(A, 'a', 2)", "[*map(setattr, [A], 'a', [2])]"]
)
def test_a_change_is_seen_however_it_is_made(cause, change):
    found = cause(SLOTS + LOOP.format("r = X.a") + PROBE.format(0, change))
    assert found.signature == "jit promoted-global _GUARD_TYPE_VERSION after:class"
    assert found.evidence.needs_optimizer and [site.text for site in found.evidence.hidden] == ["X"]
    assert "_GUARD_TYPE_VERSION" in set(found.evidence.traces.cured) - set(
        found.evidence.traces.failing
    )


@pytest.mark.parametrize("teacher", ["x.__class__", "x.__doc__"])
@pytest.mark.parametrize("question", ["1 if x is None else 2", "1 if x is not None else 2"])
def test_an_operation_that_another_can_stand_in_for_is_not_at_fault(cause, teacher, question):
    found = cause(LOOP.format(f"{teacher}\n        r = {question}") + "print(hot(None, 6000))")
    assert found.signature == "jit POP_JUMP_IF_NONE"
    assert found.evidence.also_shown_by


def test_code_in_a_string_gives_the_same_cause_as_code_in_the_file():
    divergence = Divergence(Blame.JIT, Difference(Kind.RESULT, "", "", "", ""), "cold", "jit")
    in_string = Evidence(circumstances=("private-builtins",))
    in_file = replace(in_string, fault=(PROMOTED,), changes=("namespace",))
    assert len({signature_of(divergence, each, ("", "")) for each in (in_string, in_file)}) == 1


def test_words_in_the_source_decide_nothing(cause):
    source = SLOTS + LOOP.format("r = X.a") + PROBE.format(0, "A.a = 2")
    words = "'def mro( __del__ weakref gc.callbacks settrace __builtins__ = set_nomemory'\n"
    assert cause(words + source).signature == cause(source).signature


@pytest.mark.parametrize("name", ["self-iterator-patched", "comprehension-cell-leak"])
@pytest.mark.slow
def test_a_bug_is_known_by_its_own_entry_alone(cli, runner, corpus_folder, name):
    [record] = cli(
        "minimize", corpus_folder / f"{name}.py", "--engines", "cold,warm,jit", "--json"
    ).records
    assert record["known"] == f"{name}.py" and record["evidence"]["needs_optimizer"]
    others = [entry for entry in entries(corpus_folder) if entry.path.stem != name]
    assert matching_entry(others, runner.target, Cause(record["signature"])) is None


@pytest.mark.slow
def test_an_entry_with_an_outdated_signature_is_recognised_by_experiment(
    runner, write, monkeypatch, tmp_path
):
    monkeypatch.setenv("FUZZVM_CACHE", str(tmp_path / "cache"))
    entry = Input.of_file(write(SLOTS + LOOP.format("r = X.a") + PROBE.format(0, "A.a = 2")))
    entry = replace(
        entry, header=Header(affected=("3.15.1",), signatures=("jit promoted-global after:class",))
    )
    today = Cause("jit promoted-global _GUARD_TYPE_VERSION after:class")
    assert matching_entry([entry], runner.target, today) is entry
    assert matching_entry([entry], runner.target, Cause("jit GET_ITER_SELF after:class")) is None


@pytest.mark.parametrize(("passing", "known"), [("3.14.8", True), ("3.15.0", False)])
def test_a_bug_that_the_series_lacks_where_it_has_the_entrys_is_new(runner, write, passing, known):
    name = "jit CALL_STR_1"
    header = Header(affected=("3.14.8", "3.15.0..3.15.1"), signatures=(name,))
    entry = replace(Input.of_file(write("pass")), header=header)
    cause = Cause(name, evidence=Evidence(releases={passing: False, "3.15.1": True}))
    assert (matching_entry([entry], runner.target, cause) is entry) == known


def test_a_guess_and_a_cure_at_one_instruction_have_different_names():
    divergence = Divergence(Blame.JIT, Difference(Kind.RESULT, "", "", "", ""), "cold", "jit")
    found = Evidence(fault=("LOAD_ATTR_MODULE",)), Evidence(suspects=("LOAD_ATTR_MODULE",))
    assert len({signature_of(divergence, each, ("", "")) for each in found}) == 2


LOOKS = """
import sys
lines = []
class A:
    def __repr__(self):
        lines.append({}.f_lineno)
        return ""
def hot(items):
    for x in items:
        len(items)
        f"{{x!r}}"
hot([A()] * 200)
print(lines[-2])
"""


@pytest.mark.parametrize("look", ["sys._getframe(1)", "sys._getframe().f_back"])
@pytest.mark.slow
def test_a_stale_position_is_named_by_the_instruction_that_was_running(cli, write, look):
    script = write(LOOKS.format(look))
    flags = "--target", "3.13.16", "--engines", "cold,warm,jit", "--json"
    [record] = cli("minimize", script, *flags).records
    assert record["signature"] == "jit CONVERT_VALUE stale-position"
    assert record["known"] == "conversion-caller-line.py"
