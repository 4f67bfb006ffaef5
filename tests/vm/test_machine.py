"""What the worker relies on: counting, the budget, abstention, includes, threads and refusals."""

import builtins
import dis
import opcode
import sys
from dataclasses import replace

import pytest
from support import needs_hiding, run

import refvm
from refvm.proof import Proof


def instructions_of(snippet, tier):
    return run(snippet, tier)[1].instructions


def test_straight_line_code_costs_one_instruction_each():
    code = compile("a = 1; b = [a, a]; c = len(b)", "<test>", "exec")
    with refvm.Machine() as machine:
        machine.execute(code, {})
    assert machine.instructions == len(list(dis.get_instructions(code)))


SPIN = "[n for n in range({rounds})]"
WAYS_INTO_CODE = {
    "function": "def f(): SPIN\nf()",
    "class body": "class C: SPIN",
    "generator": "def g(): yield SPIN\nlist(g())",
    "coroutine": "async def c(): SPIN\nlist(c().__await__())",
    "callback from C": "sorted([1], key=lambda x: SPIN)",
    "special method": "class C:\n  def __len__(self): return len(SPIN)\nlen(C())",
    "finalizer": "class C:\n  def __del__(self): SPIN\nC()",
    "type alias": "type A = SPIN\nA.__value__",
    "exec": "exec('SPIN')",
    "eval of code": "eval(compile('SPIN', 's', 'eval'))",
    "exec by unpacking": "exec(*['SPIN'])",
    "FunctionType": "type(lambda: 0)(compile('SPIN', 's', 'eval'), {{}})()",
    "__code__": "def f(): pass\nf.__code__ = compile('SPIN', 's', 'eval')\nf()",
    "setattr": "def f(): pass\nsetattr(f, '__code__', compile('SPIN', 's', 'eval'))\nf()",
    "thread": "import threading\nt = threading.Thread(target=lambda: SPIN)\nt.start(); t.join()",
}


@pytest.mark.parametrize("way", WAYS_INTO_CODE)
def test_no_code_of_the_program_runs_natively(tier, way):
    snippet = WAYS_INTO_CODE[way].replace("SPIN", SPIN)
    short, long = (instructions_of(snippet.format(rounds=n), tier) for n in (0, 500))
    assert long - short >= 500 * 3


def test_the_vm_and_not_the_host_decides_what_an_instruction_does():
    def negate_twice(frame, stack, oparg):
        pass

    namespace = {"x": 5}
    with refvm.Machine() as machine:
        machine.table[opcode.opmap["UNARY_NEGATIVE"]] = negate_twice
        machine.execute(compile("y = (lambda: -x)()", "<test>", "exec"), namespace)
    assert namespace["y"] == 5


@pytest.mark.parametrize(
    "source",
    [
        "while True: pass",
        "while True:\n  try:\n    while True: pass\n  except BaseException: pass",
        "def g():\n  while True: yield\nsum(1 for _ in g())",
    ],
)
def test_the_budget_ends_any_loop(tier, source):
    machine = refvm.Machine(tier, budget=5000)
    with machine, pytest.raises(refvm.BudgetExceeded):
        machine.execute(compile(source, "<test>", "exec"), {})
    assert "budget" in machine.abstention
    assert 4000 < machine.instructions <= 5000


def test_a_budget_that_just_suffices_is_no_reason_to_abstain():
    needed = instructions_of("x = [1, 2]", "plain")
    assert run("x = [1, 2]", budget=needed)[1].abstention is None
    with pytest.raises(refvm.BudgetExceeded):
        run("x = [1, 2]", budget=needed - 1)


def test_functions_outlive_their_machine(tier):
    namespace = {}
    with refvm.Machine(tier, budget=50) as machine:
        machine.execute(compile("f = lambda: sum(n for n in range(99))", "s", "exec"), namespace)
    assert namespace["f"]() == 4851


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import sys; sys.getrefcount(1)", "reference counts"),
        ("from sys import getrefcount; list(map(getrefcount, [1]))", "reference counts"),
        ("import gc; gc.get_referents([])", "referrers"),
        ("import sys; sys.getallocatedblocks()", "allocations"),
        ("import sys; sys.setprofile(lambda *a: None); sys.setprofile(None)", "profiler"),
        ("import dis; list(dis.get_instructions(lambda: 0))", "bytecode"),
        ("import gc; gc.get_count()", "allocations"),
        ("import sys\n>>> sys.addaudithook(1, 2)", "audit"),
        ("g = (x for x in ()); f = g.gi_frame; list(g); f.f_lasti", "bytecode"),
        ("import sys; [sys._getframe().f_locals for c in [1] if (lambda: c)]", "comprehension"),
        ("import dis; list(dis.Bytecode(lambda: 0))", "bytecode"),
        ("import signal; signal.alarm(0)", "signals"),
    ],
)
def test_abstains_from_what_no_vm_can_match(tier, source, reason):
    assert reason in run(source, tier)[1].abstention


@pytest.mark.parametrize(
    "source",
    ["import sys, gc, dis; gc.collect(0); sys.getrefcount", "import sys; sys.setprofile(None)"],
)
def test_does_not_abstain_without_cause(tier, source):
    assert run(source, tier)[1].abstention is None


def test_an_exception_from_a_hot_call_is_no_reason_to_abstain(tier):
    source = "def f(n): return 1 / n\ndef g():\n  for n in range(-80, 1): f(n)\n>>> g()"
    text, machine = run(source, tier)
    assert ("ZeroDivisionError" in text, machine.abstention) == (True, None)


def test_abstains_from_allocation_failure_and_injects_none(tier):
    pytest.importorskip("_testcapi")
    source = "import _testcapi as t; t.set_nomemory(0, 50); print([[1]]); t.remove_mem_hooks()"
    text, machine = run(source, tier)
    assert (text, "allocations" in machine.abstention) == ("[[1]]\n", True)


@needs_hiding
def test_leaves_the_process_as_it_found_it(tier):
    def state():
        return dict(vars(sys)), dict(vars(builtins)), list(sys.meta_path), sys.getrecursionlimit()

    before = state()
    run("def f(): f()\n>>> f()", tier, include=["nothing_at_all"])
    assert state() == before


@needs_hiding
def test_the_program_may_replace_builtins(same):
    same("""
        import builtins
        names = "len", "type", "getattr", "iter", "next", "tuple", "id", "isinstance"
        saved = {name: vars(builtins)[name] for name in names}
        vars(builtins).update(dict.fromkeys(names))
        try:
            a, *b = (x.real for x in (1, 2, 3))
        finally:
            vars(builtins).update(saved)
        >>> a, b
    """)


def test_threads_have_their_own_depth_and_exception(same):
    same("""
        import sys, threading
        barrier, results = threading.Barrier(4), {}
        def descend(n): return descend(n - 1) if n else barrier.wait(30)
        def work(key):
            try: raise KeyError(key)
            except KeyError:
                descend(600)
                results[key] = sys.exception().args, sum(i for i in range(3000))
        threads = [threading.Thread(target=work, args=(key,)) for key in range(4)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        >>> sorted(results.items())
    """)


def test_a_generator_may_move_between_threads(same):
    same("""
        import threading
        g, seen = (n * n for n in range(3)), []
        for _ in range(3):
            thread = threading.Thread(target=lambda: seen.append(next(g)))
            thread.start(); thread.join()
        >>> seen, list(g)
    """)


class TestInclude:
    @pytest.fixture(autouse=True)
    def packages(self, tmp_path, monkeypatch):
        (tmp_path / "shapes").mkdir()
        (tmp_path / "shapes" / "__init__.py").write_text("from .inner import values")
        for name in ("shapes/inner.py", "shapes_extra.py"):
            (tmp_path / name).write_text("values = [n for n in range(1000)]")
        monkeypatch.syspath_prepend(tmp_path)
        yield
        for name in ("shapes", "shapes.inner", "shapes_extra"):
            sys.modules.pop(name, None)

    @pytest.mark.parametrize(
        ("module", "include", "in_vm"),
        [
            ("shapes", ["shapes"], True),
            ("shapes", ["shapes.inner"], True),
            ("shapes", [], False),
            ("shapes_extra", ["shapes"], False),
        ],
    )
    def test_just_the_named_packages_run_in_the_vm(self, tier, module, include, in_vm):
        text, machine = run(f"import {module} as m; print(len(m.values))", tier, include=include)
        assert (text, machine.instructions > 3000) == ("1000\n", in_vm)

    @pytest.mark.parametrize("name", ["shapes", "posixpath"])
    def test_a_loaded_or_frozen_module_runs_again_and_is_put_back(self, tier, name):
        loaded = __import__(name)
        assert run(f"import {name}", tier, include=[name])[1].instructions > 100
        assert sys.modules[name] is loaded

    def test_a_missing_or_builtin_module_behaves_as_usual(self, same):
        same(">>> import absent\n>>> __import__('errno').ENOENT", include=["absent", "errno"])


class TestRefusal:
    def test_an_unknown_tier(self):
        assert "'turbo'" in refvm.refusal("turbo")

    def test_an_unknown_attribute(self):
        assert not hasattr(refvm, "Engine")

    def test_an_opcode_that_no_compiler_emits(self):
        code = compile("pass", "<test>", "exec")
        code = code.replace(co_code=bytes([opcode.opmap["RESERVED"], 0]) + code.co_code)
        with refvm.Machine() as machine, pytest.raises(refvm.UnsupportedError):
            machine.execute(code, {})
        assert "RESERVED" in machine.abstention

    def test_an_opcode_that_the_dialect_lacks(self, tier, monkeypatch):
        dialect = refvm.Machine.dialect
        rest = {k: v for k, v in dialect.instructions.items() if k != "UNARY_INVERT"}
        monkeypatch.setattr(refvm.Machine, "dialect", replace(dialect, instructions=rest))
        assert run(RARELY.format("x > 99 and ~x"), tier)[1].abstention is None
        assert "UNARY_INVERT" in run(RARELY.format("x > 98 and ~x"), tier)[1].abstention


RARELY = """
def loop():
    for x in range(100):
        try:
            {}
        except BaseException:
            print("handled")
    print("ended")
>>> loop()
"""


@pytest.mark.parametrize(
    ("use", "other", "this"),
    [
        ("UNARY_NEGATIVE", "x > 99 and -x", "x > 98 and -x"),
        ("BINARY_OP %", "x + x", "x + x < 190 or x % 2"),
        ("CONTAINS_OP with oparg 1", "y = x in [x]", "y = x > 98 and x not in [x]"),
    ],
)
def test_an_unproved_use_stops_only_the_programs_that_run_it(tier, use, other, this):
    proof = Proof(unproved={use: "it differs"})
    text, machine = run(RARELY.format(other), tier, proof=proof)
    assert ("ended" in text, machine.abstention) == (True, None)
    text, machine = run(RARELY.format(this), tier, proof=proof)
    assert use in machine.abstention
    assert "handled" not in text and "ended" not in text


def test_an_unproved_error_costs_only_the_programs_that_have_it(tier):
    proof = Proof(unproved={"UNPACK_SEQUENCE raising ValueError": "it is worded otherwise"})
    assert run(RARELY.format("[y] = x < 99 and [x]"), tier, proof=proof)[1].abstention is None
    longer = RARELY.format("[y] = [x] * (1 + x // 99)")
    assert "raising ValueError" in run(longer, tier, proof=proof)[1].abstention
