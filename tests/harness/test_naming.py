"""Names are drawn from recorded evidence, so nothing here runs a program.

`scripts/corpus-signatures --record` writes the records.
"""

import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import msgspec
import pytest

from fuzzvm.causes import Cause
from fuzzvm.causes.evidence import Evidence, Site
from fuzzvm.causes.likeness import difference_from, is_same_cause, likeness
from fuzzvm.causes.naming import name_of
from fuzzvm.compare import Blame
from fuzzvm.inputs.corpus import entries

RECORDS = Path(__file__).parent.parent / "fixtures" / "evidence.jsonl"


@pytest.fixture(scope="module")
def recorded():
    """The release, entry and cause of each record."""
    found = []
    for record in map(json.loads, RECORDS.read_text().splitlines()):
        evidence = msgspec.convert(record["evidence"], Evidence)
        name = name_of(Blame(record["blame"]), evidence)
        cause = Cause(name.signature, evidence=replace(evidence, fault=name.fault))
        found.append((record["release"], record["entry"], cause))
    assert len(found) > 100
    return found


def test_each_record_gets_the_name_in_its_entrys_header(recorded, corpus_folder):
    headers = {each.path.name: each.header for each in entries(corpus_folder)}
    lacking = [
        (release, entry, cause.signature)
        for release, entry, cause in recorded
        if cause.signature not in headers[entry].signatures
    ]
    assert lacking == []


def test_no_two_bugs_of_a_release_look_the_same(recorded):
    twins = [
        (release, one, other)
        for (release, one, ours), (its_release, other, theirs) in combinations(recorded, 2)
        if release == its_release and is_same_cause(ours, theirs)
    ]
    assert twins == []


@pytest.mark.parametrize(
    "evidence",
    [
        Evidence(suspects=("MAP_ADD",), raises=("TypeError",)),
        Evidence(circumstances=("tracing",)),
        Evidence(circumstances=("replaced-code",), needs_optimizer=True),
        Evidence(changes=("namespace",), needs_optimizer=True, symptom="leak"),
        Evidence(sites=(Site("FOR_ITER_RANGE", "range(9)"),)),
    ],
)
def test_two_programs_that_no_experiment_explains_have_two_names(evidence):
    one, other = (name_of(Blame.JIT, replace(evidence, program=each)) for each in "ab")
    assert one.signature != other.signature and not one.fault


def test_a_change_that_every_reader_misses_is_one_cause():
    found = [
        Evidence(sites=(Site(each, ""),), changes=("__code__",), program=each)
        for each in ("CALL_PY_GENERAL", "LOAD_ATTR_PROPERTY")
    ]
    assert len({name_of(Blame.SPECIALIZER, each) for each in found}) == 2
    missed = [replace(each, missed_everywhere="__code__") for each in found]
    names = {name_of(Blame.SPECIALIZER, each).signature for each in missed}
    assert names == {"specializer misses:__code__"}


@pytest.mark.parametrize(
    ("signature", "others", "is_same"),
    [
        ("jit CALL_LEN", ("MAP_ADD", "SET_ADD"), True),
        ("jit CALL_LEN", ("SET_ADD",), False),
        ("jit CALL_LEN", (), False),
        ("jit CALL_LEN after:class", ("SET_ADD",), True),
    ],
)
def test_one_instruction_alone_does_not_make_two_causes_one(signature, others, is_same):
    one, other = (
        Cause(signature, evidence=Evidence(fault=("CALL_LEN",), suspects=("CALL_LEN", *each)))
        for each in (("MAP_ADD",), others)
    )
    assert is_same_cause(one, one) and is_same_cause(one, other) == is_same


def test_the_vm_has_no_say_in_a_name():
    evidence = Evidence(sites=(Site("LOAD_ATTR_SLOT", "x.a"),))
    with_vm = replace(evidence, guard="same_type_version")
    assert name_of(Blame.SPECIALIZER, evidence) == name_of(Blame.SPECIALIZER, with_vm)


def test_the_nearest_signature_is_the_one_that_is_described():
    cause = Cause("jit CALL_LEN after:class", evidence=Evidence(fault=("CALL_LEN",)))
    near, far = "jit CALL_LEN after:__class__", "jit CALL_STR_1"
    assert likeness(cause, (), [near], ()) > likeness(cause, (), [far], ()) == 0
    said = "only this one has after:class, and only that one has after:__class__"
    assert difference_from(cause, [far, near]) == said
