"""The checks that stand between a mistake in host/ and a segfault."""

import pytest

import refvm

refvm.prepare()

from refvm.host import memory  # noqa: E402
from refvm.host.assembler import Assembler  # noqa: E402


@pytest.mark.parametrize(
    "lines",
    [
        [("LOAD_CONST", 0)],
        [("POP_TOP", 0), ("LOAD_CONST", 0), ("RETURN_VALUE", 0)],
        [("LOAD_CONST", 0), ("JUMP_BACKWARD_NO_INTERRUPT", "start")],
    ],
    ids=["runs off the end", "pops an empty stack", "grows in a loop"],
)
def test_the_assembler_refuses_code_that(lines):
    assembler = Assembler()
    assembler.label("start")
    for line in lines:
        assembler.emit(*line)
    with pytest.raises(SystemError):
        assembler.finish()


def test_a_missing_function_fails_only_when_it_is_called(monkeypatch):
    monkeypatch.setattr(memory, "MISSING", [])
    function = memory.c_function("PyNo_SuchFunction", None)
    assert memory.MISSING == ["PyNo_SuchFunction"]
    with pytest.raises(refvm.UnsupportedError, match="PyNo_SuchFunction"):
        function()


def test_a_field_that_is_not_found_is_named():
    with pytest.raises(refvm.UnsupportedError, match="some_field"):
        memory.find_field(slice(1), object(), "some_field")
    with pytest.raises(refvm.UnsupportedError, match="some_flag"):
        memory.expect(False, "some_flag")
