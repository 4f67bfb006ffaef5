import doctest
from pathlib import Path

import pytest

import fuzzvm


@pytest.mark.slow
def test_the_examples_in_the_manual():
    page = Path(__file__).parents[2] / "docs" / "api.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False)
    assert attempted and not failed


@pytest.mark.parametrize("function", ["check", "minimize"])
@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (b"\x7fELF\0", {}, "the source is a binary file"),
        ("#" * (9 << 20), {}, "8 MiB"),
        ("pass", {"timeout": 0}, "positive number"),
        ("pass", {"target": ""}, "target is empty"),
        ("pass", {"target": "/dev"}, "is a folder"),
        ("pass", {"env": {"A=B": "c"}}, "cannot be set"),
    ],
    ids=["binary", "huge", "timeout", "empty target", "folder", "env"],
)
def test_bad_input(function, source, options, message):
    with pytest.raises(fuzzvm.InputError, match=message):
        getattr(fuzzvm, function)(source, **{"target": "3.15.1", **options})
