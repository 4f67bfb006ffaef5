"""The VM's tracing events against those of `sys.monitoring`."""

import io
import opcode
import sys
from itertools import zip_longest

import pytest
from support import cases, needs_hiding, run, transcript

import refvm

refvm.prepare()

from refvm.interpreter.tracing import Hooks  # noqa: E402
from refvm.proving.transcripts import FILENAME  # noqa: E402

TOOL = 4
# What each event of sys.monitoring is called in the VM. A throw resumes the generator.
KINDS = {
    "PY_START": "start",
    "PY_RESUME": "resume",
    "PY_THROW": "resume",
    "LINE": "line",
    "PY_YIELD": "yield",
    "PY_RETURN": "return",
    "RAISE": "raise",
    "PY_UNWIND": "unwind",
}
# How deep these go, and so how many events they have, is not the same in any two engines.
OVERFLOWING = ("functions-recursion", "functions-deep_recursion", "introspection-a_lowered")
# CPython lets go of a failed instruction's operands now before the raise event, now after it.
RELEASING = ("lifetimes-finalizers_and_exceptions",)
# The host ends such a generator without entering the VM.
UNSTARTED = ("generators-throw_before_the_start",)
CASES = [case for case in cases() if not case.name.startswith(OVERFLOWING + RELEASING + UNSTARTED)]


def ends_iteration(code, offset, error):
    """Whether this is the StopIteration that ends a loop or an await. The VM has no such event."""
    if not isinstance(error, StopIteration):
        return False
    return opcode.opname[code.co_code[offset]] in ("FOR_ITER", "SEND")


def monitored(snippet):
    events = []

    def listener(kind):
        def listen(code, place, detail=None):
            if code.co_filename == FILENAME and not ends_iteration(code, place, detail):
                events.append((kind, code.co_name, sys._getframe(1).f_lineno or 0))

        return listen

    def execute(code, namespace):
        sys.monitoring.set_events(TOOL, sum(getattr(sys.monitoring.events, n) for n in KINDS))
        exec(code, namespace)

    sys.monitoring.use_tool_id(TOOL, "test")
    try:
        for name, kind in KINDS.items():
            event = getattr(sys.monitoring.events, name)
            sys.monitoring.register_callback(TOOL, event, listener(kind))
        transcript(snippet, execute)
    finally:
        sys.monitoring.set_events(TOOL, 0)
        sys.monitoring.free_tool_id(TOOL)
    return events


class Recorder(Hooks):
    def __init__(self):
        self.events = []

    def event(self, kind, frame, detail=None):
        code = frame.code.original
        if code.co_filename == FILENAME:
            self.events.append((kind, code.co_name, frame.code.lines[frame.pc]))


@needs_hiding
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_events_come_in_the_order_of_sys_monitoring(tier, case):
    recorder = Recorder()
    run(case.snippet, tier, hooks=recorder)
    expected = monitored(case.snippet)
    for at, (got, wanted) in enumerate(zip_longest(recorder.events, expected)):
        assert got == wanted, f"after {expected[max(at - 3, 0) : at]}"


def test_the_printed_trace(tier):
    stream = io.StringIO()
    source = "def g():\n    yield\n    1 / 0\ntry: list(g())\nexcept Exception: pass"
    run(source, tier, trace=stream)
    assert stream.getvalue().replace(FILENAME, "").splitlines() == [
        "start  <module> :0",
        "line   <module> :1",
        "line   <module> :4",
        "start  g :1",
        "line   g :2",
        "yield  g :2",
        "resume g :2",
        "line   g :3",
        "raise  g :3 ZeroDivisionError",
        "unwind g :3 ZeroDivisionError",
        "raise  <module> :4 ZeroDivisionError",
        "line   <module> :5",
        "return <module> :5",
    ]


def test_without_hooks_the_handlers_are_the_bare_instructions():
    machine = refvm.Machine()
    bare = {instruction.handler for instruction in machine.dialect.instructions.values()}
    assert len(set(machine.table) - bare) == 1  # The one that refuses unknown opcodes.


def test_a_tracer_of_the_program_gets_its_lines_and_the_vm_abstains():
    text, machine = run("""
        import sys
        def traced():
            x = 1
            return x
        def tracer(frame, event, argument):
            if event == "line" and frame.f_code.co_name == "traced": lines.append(frame.f_lineno)
            return tracer
        lines, previous = [], sys.gettrace()
        sys.settrace(tracer); traced(); sys.settrace(previous)
        print(lines)
    """)
    assert text == "[4, 5]\n"
    assert "tracer" in machine.abstention


@needs_hiding
@pytest.mark.parametrize("install", ["settrace", "setprofile"])
def test_the_vm_stays_out_of_sight_of_a_tracer_while_exceptions_pass(tier, install):
    text, _ = run(
        f"""
        import sys
        files = set()
        def tracer(frame, event, argument):
            files.add(frame.f_code.co_filename)
            return tracer
        def attempt(action):
            try: action()
            except (AttributeError, TypeError): print("caught")
        sys.{install}(tracer)
        try:
            attempt(lambda: sys.absent)
            attempt(lambda: dict(**{{"a": 1}}, a=2))
            attempt(lambda: list(x for x in 1))
        finally:
            sys.{install}(None)
        print([file for file in files if "refvm" in file])
        """,
        tier,
    )
    assert text == "caught\n" * 3 + "[]\n"
