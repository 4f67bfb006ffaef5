"""Causes are told apart, and together, by experiment."""

from dataclasses import replace

import pytest

from fuzzvm.causes.conclusion import cause_of
from fuzzvm.compare import comparison_for, judge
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
    assert found.signature == "jit _GUARD_TYPE_VERSION at:LOAD_ATTR_SLOT after:class"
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


MONITORS = """
import builtins, functools, sys
{prelude}
def callee():
    pass
def hot(actions):
    for action in actions:
        len("")
        callee()
        action()
calls, events = [], sys.monitoring
events.use_tool_id(2, "counter")
events.register_callback(2, events.events.PY_START, lambda *_: calls.append(0))
start = functools.partial(events.set_local_events, 2, callee.__code__, events.events.PY_START)
hot([functools.partial(int)] * {rounds} + [start] + [functools.partial(int)] * 50)
print(len(calls))
"""


@pytest.mark.parametrize(
    ("prelude", "rounds", "signature"),
    [
        ("__builtins__ = dict(vars(builtins))", 6000, "jit stale-trace private-builtins tracing"),
        ("", 4001, "jit while-recording tracing"),
    ],
)
def test_lost_events_are_named_by_their_cure(cause, prelude, rounds, signature):
    assert cause(MONITORS.format(prelude=prelude, rounds=rounds)).signature == signature


def test_words_in_the_source_decide_nothing(cause):
    source = SLOTS + LOOP.format("r = X.a") + PROBE.format(0, "A.a = 2")
    words = "'def mro( __del__ weakref gc.callbacks settrace __builtins__ = set_nomemory'\n"
    assert cause(words + source).signature == cause(source).signature


def test_a_library_that_flags_a_function_replaces_no_code(cause):
    flagged = "import types\n@types.coroutine\ndef pause():\n    yield\n"
    found = cause(flagged + SLOTS + LOOP.format("r = X.a") + PROBE.format(0, "A.a = 2"))
    assert found.evidence.circumstances == ()


def test_a_change_that_other_readers_notice_is_named_by_its_instruction(cause):
    setup = "def f(): return 1\ndef g(): return 2\n"
    found = cause(setup + LOOP.format("r = f(*())") + PROBE.format(0, "f.__code__ = g.__code__"))
    assert found.evidence.missed_everywhere is None
    assert found.signature == "jit CALL_EX_PY after:__code__"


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
