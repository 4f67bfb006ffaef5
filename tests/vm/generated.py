"""Runs generated programs on each tier, for `scripts/vm-coverage --generated`. Not in the suite."""

import builtins
import json
import os
from pathlib import Path

import refvm

WARMUP = 64


def test_programs_reach_their_probes(tier):
    for source in json.loads(Path(os.environ["GENERATED_PROGRAMS"]).read_text()):
        seen = []
        namespace = {"__builtins__": vars(builtins), "WARMUP": WARMUP, "observe": seen.append}
        with refvm.Machine(tier) as machine:
            machine.execute(compile(source, "<program>", "exec"), namespace)
        assert seen, source
