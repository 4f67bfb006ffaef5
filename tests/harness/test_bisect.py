import pytest

from fuzzvm.compare.bisection import Release, State, bisect, by_series, try_release
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input

STATES = {"x": State.AFFECTED, ".": State.UNAFFECTED, "?": State.UNKNOWN}


@pytest.mark.parametrize(
    ("truth", "first", "most"),
    [
        ("xxx.............", [], 6),
        (".............xxx", [], 6),
        ("xxxxxxxx", [], 2),
        (".....xx.........", ["3.13.5"], 10),
        ("xxxx?...", [], 6),
        ("??xxx...", [], 7),
        ("????", [], 2),
        ("x", [], 1),
    ],
)
def test_the_bounds_are_found_with_few_tests(truth, first, most):
    names = [f"3.13.{micro}" for micro in range(len(truth))]
    results = bisect(names, first, lambda name: Release(name, STATES[truth[names.index(name)]]))
    assert [(each.name, each.state) for each in results] == [
        (name, STATES[mark]) for name, mark in zip(names, truth, strict=True)
    ]
    assert sum(each.tested for each in results) <= most


def test_releases_are_ordered_by_number():
    found = by_series(["3.13.10", "3.14.0", "3.13.2", "3.13.2"])
    assert found == {"3.13": ["3.13.2", "3.13.10"], "3.14": ["3.14.0"]}


@pytest.mark.parametrize("source", ["type A = int", "import annotationlib"])
def test_a_release_that_cannot_run_the_script_is_not_called_unaffected(write, source):
    release = try_release("3.11.17", Input.of_file(write(source)), Choices())
    assert release.state is State.UNKNOWN


def test_the_command(cli, corpus_folder):
    ran = cli("bisect", corpus_folder / "gh-155823.py", "--series", "3.15", "--json")
    assert ran.status == 1
    assert ran.records[0]["affected"] == ["3.15.0"]
    assert "3.15.1" in ran.records[0]["unaffected"]
