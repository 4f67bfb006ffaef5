"""Runs a reproducer with another program than the target: a debugger, or another release."""

from collections.abc import Sequence
from dataclasses import replace

from fuzzvm.compare.sides import Side
from fuzzvm.inputs.source import encode
from fuzzvm.worker.protocol import Limits, Outcome

# A worker starts only its target. So the target becomes that program, which keeps the confinement,
# the limits and the environment.
_SCRIPT = """
import os
with open("repro.py", "wb") as stream:
    stream.write({source!a})
os.execv({command[0]!a}, {command!a})
"""


def run_with(program: Sequence[str], stock: Side, source: bytes, limits: Limits) -> Outcome:
    """`program` stands in the place of `python`, so the target's `-X` options follow it."""
    command = [*program, *stock.runner.target.flags, "repro.py"]
    script = stock.runner.alone("start.py", encode(_SCRIPT.format(source=source, command=command)))
    return stock.run(script, replace(limits, confined=True))
