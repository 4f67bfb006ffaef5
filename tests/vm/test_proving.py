"""The proofs find what a VM gets wrong on its build, and blame no more than they must."""

import os
from dataclasses import replace

import pytest
from support import needs_hiding

import refvm

refvm.prepare()

from refvm.interpreter.definitions import Instruction, compile_handler, operation  # noqa: E402
from refvm.proving import isolation  # noqa: E402
from refvm.proving.opcodes import prove_opcodes  # noqa: E402

pytestmark = needs_hiding
DIALECT = refvm.Machine.dialect


# This takes `not in` for `in`.
CONTAINS_OP = Instruction(
    "CONTAINS_OP",
    compile_handler(
        "contains",
        ["right(frame, stack, 0)"],
        {"right": DIALECT.instructions["CONTAINS_OP"].handler},
    ),
)


@operation()
def GET_LEN(subject, /) -> int:
    os._exit(1)


def test_each_mistake_costs_the_narrowest_use_that_covers_it(monkeypatch):
    instructions = {**DIALECT.instructions, "CONTAINS_OP": CONTAINS_OP}
    del instructions["UNARY_INVERT"]
    wording = replace(DIALECT.wording, not_awaitable=lambda value: "reworded")
    mistaken = replace(DIALECT, instructions=instructions, wording=wording)
    monkeypatch.setattr(refvm.Machine, "dialect", mistaken)
    unproved = prove_opcodes()
    assert unproved.keys() == {
        "CONTAINS_OP with oparg 1",
        "GET_ANEXT raising TypeError",
        "GET_AWAITABLE raising TypeError",
        "UNARY_INVERT",
    }
    assert "`b not in [c]`" in unproved["CONTAINS_OP with oparg 1"]


def test_an_instruction_that_kills_the_vm_is_left_out(monkeypatch):
    mistaken = replace(DIALECT, instructions={**DIALECT.instructions, "GET_LEN": GET_LEN})
    monkeypatch.setattr(refvm.Machine, "dialect", mistaken)
    unproved = prove_opcodes()
    assert isolation.CRASHES in unproved["GET_LEN"]
    assert not unproved.keys() & {"CALL", "LOAD_FAST", "MATCH_CLASS", "STORE_NAME"}


@pytest.mark.parametrize("forks", [1, 3])
def test_a_job_that_fails_keeps_its_items_and_spares_the_others(monkeypatch, forks):
    def dies():
        yield "last words"
        os._exit(1)

    def raises():
        raise ValueError("no good")

    monkeypatch.setattr(os, "process_cpu_count", lambda: forks)
    results = isolation.isolated([lambda: [1, 2], dies, raises, lambda: [3]])
    assert [(each.items, each.failure) for each in results] == [
        ([1, 2], ""),
        (["last words"], isolation.CRASHES),
        ([], "no good"),
        ([3], ""),
    ]
