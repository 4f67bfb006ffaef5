"""Recording, exits and side traces: the result, that a trace exists, and what is in it."""

from dataclasses import fields

import pytest
from jit_support import EAGER, execute, traced
from support import cases, needs_hiding, run

import refvm
from refvm.interpreter.code import NAMES
from refvm.jit.settings import Settings

MIXED = """
class Vector:
    def __init__(self, x, y=0): self.x, self.y = x, y
    def __add__(self, other): return Vector(self.x + other.x, y=self.y + other.y)
    def __getitem__(self, at): return self.y if at else self.x
    def size(self): return abs(self.x) + abs(self.y)
STEP = (Vector(1, -1), 2.5)
def evens(n):
    for i in range(n):
        yield 2 * i
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def main():
    v, total = Vector(0), 0
    for i in evens(60):
        v = v + STEP[0]
        total += v.size() * STEP[1] if i % 3 else v[i & 2] - fib(i % 7)
    return total
print(main())
"""


def test_an_int_loop_checks_its_types_only_on_entry():
    run = traced(
        """
        def count(n):
            total = i = 0
            while i < n:
                total += i * i
                i += 1
            return total
        print(count(100))
        """,
        "328350",
    )
    entry, *rest = [list(ops) for _, ops in run.executors["count"].graph]
    assert [op.name for op in entry].count("type_is") == 3
    assert "type_is" not in [op.name for ops in rest for op in ops]
    assert {"int_add", "int_mul", "plain_lt"} <= set(run.names("count"))


def test_small_calls_and_generators_are_inlined_and_others_call_an_executor():
    run = traced(MIXED, "6111.0")
    assert {"take_over", "hand_back", "call_executor"} <= set(run.names("main"))
    assert "allocate" in run.names("__add__")
    assert "call_executor" not in run.names("__add__")
    assert "call_executor" in run.names("fib")
    assert "take_over" not in traced(MIXED, "6111.0", inline=False).names("main")


@pytest.mark.parametrize("switch", [f.name for f in fields(Settings) if f.default is True])
def test_any_switch_can_be_off(switch):
    traced(MIXED, "6111.0", **{switch: False})


def test_every_instruction_is_counted_once():
    assert execute(MIXED).machine.instructions == execute(MIXED, "plain").machine.instructions


def test_a_hot_exit_grows_a_side_trace():
    source = """
        def total(values):
            result = 0
            for value in values:
                result += value + value
            return result
        print(total([1] * 20 + [0.5, 2] * 500))
    """
    run = traced(source, "2540.0")
    assert {"int_add", "float_add"} <= set(run.names("total"))
    assert run.statistics.exits < 40
    assert traced(source, "2540.0", side_exit=10_000).statistics.exits > 900


def test_an_exit_that_cannot_be_recorded_backs_off():
    run = traced(
        """
        def divide(values):
            failures = 0
            for value in values:
                try: 1 / value
                except TypeError: failures += 1
            return failures
        print(divide([1] * 10 + [None] * 1000))
        """,
        "1000",
    )
    assert run.statistics.exits >= 1000
    assert len(run.executors["divide"].traces.maps) < 60


@needs_hiding
def test_an_exit_rebuilds_inlined_frames_with_their_variables_and_handlers():
    run = traced(
        """
        import traceback
        def inner(a, b):
            doubled = 2 * a
            return doubled // b
        def middle(a, b):
            try: return 1 + inner(a, b)
            except TypeError: return -1
        def outer(divisors):
            total = 0
            for b in divisors:
                total += 10 * middle(total % 7, b)
            return total
        print(outer([1] * 20 + ["x", 2.0]))
        try: outer([1] * 20 + [0])
        except ZeroDivisionError as error:
            for frame, line in list(traceback.walk_tb(error.__traceback__))[1:]:
                variables = dict(frame.f_locals)
                variables.pop("divisors", None)
                print(frame.f_code.co_name, line, variables)
        """,
        """
        1340.0
        outer 12 {'total': 1340, 'b': 0}
        middle 7 {'a': 3, 'b': 0}
        inner 5 {'a': 3, 'b': 0, 'doubled': 6}
        """,
    )
    assert "call_executor" not in run.names("outer")


def test_an_exception_in_an_inlined_generator_finishes_it():
    traced(
        """
        def inverses(values):
            for value in values:
                yield 12 // value
        def total(items):
            result = 0
            try:
                for item in items: result += item
            except ZeroDivisionError: return result, items.gi_frame, list(items)
        print(total(inverses([1, 2, 3] * 10 + [0, 1])))
        """,
        "(220, None, [])",
    )


def test_an_inlined_generator_knows_that_it_runs():
    run = traced(
        """
        def states(box):
            while True: yield box[0].gi_running
        def watch():
            box, seen = [], set()
            box.append(states(box))
            for count, running in zip(range(3), box[0]): pass
            for running in box[0]:
                seen.add((running, box[0].gi_running))
                count += 1
                if count > 30: return seen
        print(watch())
        """,
        "{(True, False)}",
    )
    assert "take_over" in run.names("watch")


def test_recursion_through_executors_meets_the_limit_and_runs_its_handlers():
    traced(
        """
        import sys
        open_calls = 0
        def descend(n):
            global open_calls
            open_calls += 1
            try: return descend(n - 1) + 1 if n else 0
            finally: open_calls -= 1
        print(descend(sys.getrecursionlimit() - 200) > 0)
        try: descend(10**6)
        except RecursionError: print("too deep", open_calls)
        """,
        "True\ntoo deep 0",
    )


@needs_hiding
def test_a_program_that_walks_the_stack_sees_every_frame_and_line():
    traced(
        """
        import sys
        def where():
            frame = sys._getframe(1)
            return frame.f_code.co_name, frame.f_lineno, frame.f_locals["i"] % 2
        def loop():
            seen = set()
            for i in range(40):
                seen.add(where())
                seen.add(where())
            return sorted(seen)
        print(loop())
        """,
        "[('loop', 9, 0), ('loop', 9, 1), ('loop', 10, 0), ('loop', 10, 1)]",
    )


@needs_hiding
def test_a_warning_from_a_trace_makes_the_machine_abstain(recwarn):
    run = execute("""
        def flip(values):
            for value in values: ~value
        flip([1] * 30 + [True])
    """)
    assert recwarn.pop(DeprecationWarning)
    assert "warning" in run.machine.abstention


@pytest.mark.parametrize(
    "source", ["while True: pass", "def f(n): n and f(n - 1) or n and f(n - 1)\nf(99)"]
)
def test_the_budget_stops_a_trace(source):
    with pytest.raises(refvm.BudgetExceeded):
        execute(source, budget=50_000)


def test_many_variables_and_branches_need_wide_registers_and_long_jumps():
    names = [f"v{n}" for n in range(150)]
    body = "".join(f"  if i % 3 == {n % 3}: {name} += i\n" for n, name in enumerate(names))
    source = (
        f"def f():\n {'='.join(names)}=0\n for i in range(9):\n{body} return v0, v149\nprint(f())"
    )
    run = traced(source, "(9, 15)", batch=1)
    assert max(r for op in run.ops("f") for r in op.results) > 127


def test_the_hot_instructions_take_their_jit_forms():
    code = traced(MIXED, "6111.0").executors["main"].traces.code
    used = {NAMES[code.units[at]] for at in code.offsets()}
    assert {name for name in NAMES.values() if name.endswith("_JIT") and "NO_" not in name} <= used


def test_settings_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("REFVM_JIT", "loop=2,borrow=0")
    assert Settings.from_environment() == Settings(loop=2, borrow=False)
    monkeypatch.setenv("REFVM_JIT", "lop=2")
    with pytest.raises(refvm.UnsupportedError, match="REFVM_JIT has 'lop=2'"):
        Settings.from_environment()


@pytest.mark.parametrize(
    "snippet",
    [pytest.param(c.snippet, id=c.name, marks=[needs_hiding] * c.needs_hiding) for c in cases()],
)
def test_the_whole_language_with_everything_recorded_at_once(snippet):
    module, marker, probes = snippet.rstrip().partition("\n>>> ")
    repeated = module + (marker + probes) * 3
    at_once = Settings(loop=1, function=2, side_exit=1, batch=EAGER.batch, cache=False)
    assert run(repeated, "jit", settings=at_once)[0] == run(repeated, "plain")[0]


def test_super_without_arguments_checks_its_cell_in_a_trace():
    traced(
        """
        class Base:
            def name(self): return "base"
        class Child(Base):
            def names(self, rounds):
                for _ in range(rounds):
                    try: last = super().name()
                    except Exception as error: last = type(error).__name__
                return last
        Child().names(20)
        Child.names.__closure__[0].cell_contents = 0
        print(Child().names(20))
        """,
        "RuntimeError",
    )


def test_super_of_none_is_unbound_at_a_warm_site():
    traced(
        """
        class Base:
            def name(self): return "base"
        class Child(Base): pass
        def names(selves):
            for self in selves:
                try: last = super(Child, self).name()
                except AttributeError: last = "unbound"
            return last
        print(names([Child()] * 20 + [None]))
        """,
        "unbound",
    )


def test_nothing_is_folded_past_a_type_guard_that_the_constant_fails():
    traced(
        """
        class Spy:
            def __getattr__(self, name): print("asked for", name)
        def callee(): pass
        def rounds():
            for i in range(100):
                try: callee()()
                except TypeError as error: last = str(error)
                yield last
        for callee in callee, Spy():
            print([r for r in rounds()][-1])
        """,
        """
        'NoneType' object is not callable
        'Spy' object is not callable
        """,
        loop=16,
    )
