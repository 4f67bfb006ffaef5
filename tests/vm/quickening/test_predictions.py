"""The quick tier against CPython's own counters, and the proof that the probes reach everything."""

import opcode

import pytest
from probes import PROBES
from support import needs_hiding
from sweeps import mispredictions, sweep

from refvm.interpreter.code import NUMBERS
from refvm.quickening.families import FAMILIES

MEMBERS = [member for family in FAMILIES if family.counted for member in family.members]
# These depend on the depth of the stack, or on which frame is on top.
_FRAME_BOUND = {"recursion", "await", "lazy_attribute", "lazy_global"}
NAMES = [pytest.param(name, marks=[needs_hiding] * (name in _FRAME_BOUND)) for name in PROBES]


def events(kind):
    sites = (site for probe in PROBES.values() for site in sweep(probe)[2])
    return {(e.instruction, e.guard) for site in sites for e in site.history if e.kind == kind}


@pytest.mark.parametrize("name", NAMES)
def test_every_counter_is_predicted(name):
    assert mispredictions(PROBES[name]) == []


@pytest.mark.parametrize("name", NAMES)
def test_every_result_is_cpythons(name):
    native, ours, _ = sweep(PROBES[name])
    for case, steps in native.items():
        assert [step[2] for step in ours[case]] == [step[2] for step in steps], case


def test_every_specialization_of_this_version_is_defined():
    defined = [member.name for family in FAMILIES for member in family.members]
    assert sorted(defined) == sorted(opcode._specialized_opmap)
    assert all(name in NUMBERS for name in defined)


@needs_hiding
def test_every_specialization_is_hit():
    assert {member.name for member in MEMBERS} == {name for name, _ in events("hit")}


@needs_hiding
def test_every_guard_fails():
    guards = {(member.name, guard.name) for member in MEMBERS for guard in member.guards}
    assert sorted(guards - events("miss")) == []


@needs_hiding
def test_no_hit_is_unsound_where_cpython_is_right():
    assert events("unsound") == set()
