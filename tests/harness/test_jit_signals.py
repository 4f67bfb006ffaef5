"""The deopt signals that CPython's JIT gives by itself."""

import os
import subprocess

import pytest

from fuzzvm.compare.deopts.steady import steady_signals
from fuzzvm.inputs.script import Input
from fuzzvm.worker.protocol import Limits

# 3.15 guards the type of the key where it means that of the dict.
NEEDLESS = """\
def total(table):
    result = 0
    for _ in range(20_000):
        result += table[1]
    return result
print(total({1: 2}))
"""
CHURN = """\
import sys
def spin():
    for _ in range(10_000):
        pass
for _ in range(12):
    spin()
    sys._clear_internal_caches()
"""
LEAK = """\
for _ in range(12):
    exec("def f():\\n for i in range(20_000):\\n  if i & 1: i += 1\\nf()", {})
"""
HEALTHY = """\
def total(values):
    result = 0
    for value in values:
        result += value if value & 1 else len(values)
    return result
print(total([*range(40_000)]))
"""
UNSETTLED = """\
def spin():
    for _ in range(10_000):
        STEP
for STEP in range(6):
    spin()
"""


@pytest.fixture
def signals(runner_for, write):
    def signals(source, release):
        script = Input.of_file(write(source)).script
        return [each.signature for each in steady_signals(runner_for(release), script, Limits())]

    return signals


@pytest.mark.parametrize(
    ("source", "release", "signature"),
    [
        (NEEDLESS, "3.15.1", "jit deopt needless _GUARD_TYPE"),
        (CHURN, "3.13.16", "jit deopt churn"),
        (CHURN, "3.15.1", "jit deopt churn"),
        (LEAK, "3.14.8", "jit deopt leak"),
    ],
    ids=["needless", "churn-3.13", "churn-3.15", "leak"],
)
def test_a_fault_gives_its_signal(signals, source, release, signature):
    assert signals(source, release) == [signature]


@pytest.mark.parametrize(
    ("source", "release"),
    [
        (HEALTHY, "3.13.16"),
        (HEALTHY, "3.15.1"),
        (UNSETTLED, "3.14.8"),
        (NEEDLESS, "3.14.8"),
        (LEAK, "3.15.1"),
    ],
    ids=["healthy-3.13", "healthy-3.15", "unsettled", "right-guard", "no-leak"],
)
def test_a_sound_jit_gives_none(signals, source, release):
    assert signals(source, release) == []


def test_a_signal_becomes_a_reproducer_for_a_stock_build(cli, write, runner, tmp_path):
    ran = cli("minimize", write(NEEDLESS), "-o", "repro.py")
    assert ran.status == 1, ran.err
    command = [runner.target.executable, tmp_path / "repro.py"]
    env = os.environ | {"PYTHON_JIT": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert "rounds leave the trace" in done.stderr.splitlines()[-1]
