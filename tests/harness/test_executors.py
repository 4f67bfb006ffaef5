"""What `explain` says of CPython's executors."""

import pytest

from fuzzvm.deopts.executors import executors_of
from fuzzvm.inputs.script import Input
from fuzzvm.worker.protocol import Limits

SCRIPT = """\
def label(value):
    if value is None:
        return 0
    return 1
def count(values):
    total = 0
    for value in values:
        total += label(value)
        total -= 1
def step(rounds):
    total = 0
    for _ in range(rounds):
        total += STEP
for STEP in range(3):
    step(20_000)
count([1] * 10_000)
count([1, 1, None, 1] * 17)
"""


@pytest.mark.parametrize("release", ["3.13.16", "3.14.8", "3.15.1"])
def test_exits_and_invalidations_are_counted_exactly(runner_for, write, release):
    found = executors_of(runner_for(release), Input.of_file(write(SCRIPT)).script, Limits())
    assert [(each.function, each.line, each.invalidated) for each in found] == [
        ("count", 7, False),
        *[("step", 12, True)] * 2,
        ("step", 12, False),
    ]
    assert {each.function: each.taken for each in found[0].exits if each.taken} == {
        "count": 2,
        "label": 17,
    }
    assert {each.taken for each in found[1].exits} == {None}


def test_explain_names_the_assumption_that_the_vm_lost(cli, write):
    script = write("def step():\n    for _ in range(6000):\n        STEP\nfor STEP in 1, 2: step()")
    [record] = cli("explain", "--target", "3.14.8", "--json", script).records
    lost = [(each["line"], each["lost"]) for each in record["vm_traces"]]
    assert lost == [(2, "the value of STEP"), (2, None)]


def test_compare_shows_where_executors_differ(cli, write):
    script = write("for _ in range(100):\n    pass")  # hot enough for 3.13 alone
    targets = "--target", "3.13.16", "--target", "3.14.8"
    [record] = cli("compare", "--json", *targets, script).records
    [change] = record["executors"]
    assert (change["line"], [each["executors"] for each in change["builds"]]) == (1, [1, 0])
