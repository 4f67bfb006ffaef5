"""Every case in snippets/, on every tier."""

import pytest
from support import cases, needs_hiding

CASES = [
    pytest.param(case.snippet, id=case.name, marks=[needs_hiding] * case.needs_hiding)
    for case in cases()
]


@pytest.mark.parametrize("snippet", CASES)
def test_the_vm_does_what_cpython_does(same, snippet):
    same(snippet)
