"""Every case in snippets/, on every tier."""

import pytest
from support import cases, needs_hiding, run

import refvm

CASES = [
    pytest.param(case.snippet, id=case.name, marks=[needs_hiding] * case.needs_hiding)
    for case in cases()
]


@pytest.mark.parametrize("snippet", CASES)
def test_the_vm_does_what_cpython_does(same, snippet):
    same(snippet)


@pytest.mark.parametrize("tier", refvm.TIERS[1:], indirect=True)
@pytest.mark.parametrize("snippet", CASES)
def test_the_upper_tiers_agree_with_the_plain_one_once_they_are_warm(tier, snippet):
    # Not with CPython, which would be warm as well, and so no fixed reference.
    module, marker, probes = snippet.rstrip().partition("\n>>> ")
    repeated = module + (marker + probes) * 4
    assert run(repeated, tier)[0] == run(repeated, "plain")[0]
