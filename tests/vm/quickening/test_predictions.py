"""The quick tier against CPython's own counters, and the proof that the inputs reach everything."""

import functools
import opcode

import pytest
from support import needs_hiding

import refvm
from refvm.interpreter.code import NUMBERS
from refvm.proving.families import Findings, try_inputs
from refvm.proving.inputs import INPUTS
from refvm.proving.isolation import in_one_chunk
from refvm.quickening.families import FAMILIES

MEMBERS = [member for family in FAMILIES if family.counted for member in family.members]
# These depend on the depth of the stack, or on which frame is on top.
_FRAME_BOUND = {"recursion", "await", "lazy_attribute", "lazy_global"}
NAMES = [pytest.param(name, marks=[needs_hiding] * (name in _FRAME_BOUND)) for name in INPUTS]


@functools.cache
def tried(name):
    """What each input shows beside each other one, and the kind, form and guard of each event."""
    machine, found = refvm.Machine("quick"), Findings()
    for item in in_one_chunk(lambda: list(try_inputs(INPUTS[name], machine, thorough=True))):
        found.add(*item)
    sites = machine.tier.sites()
    return found, {(e.kind, e.instruction, e.guard) for site in sites for e in site.history}


def events(kind):
    return {each[1:] for name in INPUTS for each in tried(name)[1] if each[0] == kind}


@pytest.mark.parametrize("name", NAMES)
def test_every_counter_is_predicted(name):
    assert tried(name)[0].differences == {}


@pytest.mark.parametrize("name", NAMES)
def test_every_result_is_cpythons(name):
    assert tried(name)[0].results == {}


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
