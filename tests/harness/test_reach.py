"""What the engines say that a program has reached."""

import pytest

from fuzzvm.worker.protocol import Inquiry, Limits, Program

HOT = """\
import math
class Base:
    def method(self):
        return 1
class Leaf(Base):
    pass
LEAF = Leaf()
def hot(n, x):
    for i in range(n):
        r = LEAF.method() + math.floor(x * x)
    return r
observe(hot(WARMUP, 2))
"""


def reached(runner, engine, source, inquiry=Inquiry.REACH):
    return set(runner.run(engine, Program(source, 64, inquiry=inquiry), Limits()).reached.split())


@pytest.mark.parametrize("release", ["3.13.16", "3.14.8", "3.15.1"])
def test_engines_tell_what_a_program_reached(runner_for, release):
    runner, changed = runner_for(release), HOT + "hot(2, 2.0)"
    assert "hit:BINARY_OP_MULTIPLY_INT" in reached(runner, "warm", HOT)
    assert "miss:BINARY_OP_MULTIPLY_INT" not in reached(runner, "warm", HOT)
    assert "miss:BINARY_OP_MULTIPLY_INT" in reached(runner, "warm", changed)
    guards = reached(runner, "vm-quick", changed) - reached(runner, "vm-quick", HOT)
    assert any(name.startswith("guard:BINARY_OP_MULTIPLY_INT.") for name in guards)

    features = reached(runner, "eager-jit", HOT)
    uops = {name for name in features if name.startswith("uop:")}
    assert {"program:compiled", "uop:_BINARY_OP_MULTIPLY_INT"} <= features
    assert uops < reached(runner, "eager-jit", "", Inquiry.CATALOGUE)
    assert reached(runner, "eager-jit", "observe(1)") == set()
