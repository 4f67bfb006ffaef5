"""Switching checks off. That campaigns notice is for `scripts/seeded-faults` to show."""

import contextlib
import io
from dataclasses import replace

import pytest
from jit_support import EAGER

import refvm
from refvm import faults


def run(source, tier="jit", fault="", filename="<program>", **settings):
    machine = refvm.Machine(tier, fault=fault, settings=replace(EAGER, **settings))
    with machine, contextlib.redirect_stdout(io.StringIO()) as out:
        machine.execute(compile(source, filename, "exec"), {"__name__": "program"})
    return out.getvalue().strip(), machine


UNPACKS = """
def first(pair):
    try:
        a, b = pair
    except ValueError:
        return "refused"
    return a
print([first((1, 2)) for _ in range(5)][-1], first((3, 4, 5)))
"""
LOOP = """
def last(f):
    for _ in range(20):
        answer = f()
    return answer
one, two = lambda: 1, lambda: 2
"""
OTHER_CALLEE = LOOP + "print(last(one), last(two))"
REBINDS = """
K = 1
def last():
    for _ in range(20):
        answer = K
    return answer
first = last()
K = 2
print(first, last())
"""
SWAPS_CLASS = """
class A:
    __slots__ = ()
    def f(self): return 1
class B:
    __slots__ = ()
    def f(self): return 2
def last(classes):
    for cls in classes:
        o = A()
        o.f()
        o.__class__ = cls
        answer = o.f()
    return answer
print(last([A] * 20 + [B]))
"""


@pytest.mark.parametrize(
    ("tier", "name", "source", "right", "wrong"),
    [
        ("quick", "UNPACK_SEQUENCE_TWO_TUPLE.length_matches", UNPACKS, "1 refused", "1 3"),
        ("jit", "trace.callee_code", OTHER_CALLEE, "1 2", "1 1"),
        ("jit", "invalidation.entry_changed", REBINDS, "1 2", "1 1"),
        ("jit", "precondition.instance_keeps_class", SWAPS_CLASS, "2", "1"),
    ],
)
def test_a_check_trips_and_its_fault_changes_the_answer(tier, name, source, right, wrong):
    output, machine = run(source, tier)
    assert output == right
    assert name in machine.tripped
    assert machine.tripped <= set(refvm.checks(tier))
    assert run(source, tier, name)[0] == wrong
    assert run(source, tier)[0] == right


def test_every_name_can_be_switched_off_alone():
    names = refvm.checks("jit")
    assert len(set(names)) == len(names)
    assert set(refvm.checks("plain")) < set(refvm.checks("quick")) < set(names)
    for name, other in zip(names, names[1:] + names[:1], strict=True):
        assert name.split() == [name]
        with refvm.Machine("plain", fault=name):
            assert (faults.trips(name), faults.trips(other)) == (False, True)
        assert faults.trips(name)


def test_the_environment_names_the_fault_and_an_unknown_one_is_refused(monkeypatch):
    monkeypatch.setenv("REFVM_FAULT", "invalidation.entry_changed")
    assert run(REBINDS, fault=None)[0] == "1 1"
    monkeypatch.setenv("REFVM_FAULT", "trace.nonsense")
    assert "'trace.nonsense'" in refvm.refusal("quick")
    with pytest.raises(refvm.UnsupportedError, match="no check of that name"):
        refvm.Machine("jit")


def test_the_cache_keeps_faulty_and_sound_traces_apart(monkeypatch, tmp_path):
    monkeypatch.setenv("REFVM_CACHE", str(tmp_path / "cache"))
    turns = [("trace.callee_code", "1 1", False), ("", "1 2", False)]
    for fault, expected, cached in turns + [(*turn[:2], True) for turn in turns]:
        output, machine = run(OTHER_CALLEE, fault=fault, filename="program.py", cache=True)
        assert (output, machine.tier.statistics.cache_hits > 0) == (expected, cached)
