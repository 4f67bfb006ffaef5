"""How many programs a campaign runs per CPU-second, and what a second job adds.

The figures are those of real `fuzzvm fuzz` runs, start-up included. Confirming and minimizing
depend on the target's bugs, so their share of the CPU time, and of the wall time, is left out.
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

from fuzzvm.errors import InputError
from fuzzvm.targets import Target

from . import Options

SECONDS = 120
NATIVE = "cold,warm,jit"
GOALS = {f"{NATIVE},vm-plain,vm-quick,vm-jit": 60, NATIVE: 400}
SCALING_GOAL = 1.7


@dataclass(frozen=True)
class Pace:
    per_cpu_second: float
    per_second: float


def measure(target: Target, engines: str, jobs: int) -> Pace:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "fuzzvm", "fuzz", "--json", "--no-corpus", "--seed=1"]
        command += [f"--target={target.path}", f"--engines={engines}", f"--out={folder}"]
        started = time.monotonic()
        done = subprocess.run(
            [*command, f"--jobs={jobs}", f"--time={SECONDS}"], capture_output=True, text=True
        )
        seconds = time.monotonic() - started
    if done.returncode not in (0, 1):
        raise InputError(f"the campaign on {engines} failed: {done.stderr.strip()}")
    summary = json.loads(done.stdout.splitlines()[-1])
    if summary["left_out"]:
        raise InputError(f"{target.release} cannot run {', '.join(summary['left_out'])}")
    searching = summary["cpu_seconds"] - summary["confirming_cpu_seconds"]
    share = searching / summary["cpu_seconds"]
    return Pace(summary["programs"] / searching, summary["programs"] / (share * seconds))


def run(options: Options) -> bool:
    paces = {engines: measure(options.target, engines, jobs=1) for engines in GOALS}
    for engines, pace in paces.items():
        print(f"{engines}: {pace.per_cpu_second:.0f} programs a CPU-second (goal {GOALS[engines]})")
    scaling = measure(options.target, NATIVE, jobs=2).per_second / paces[NATIVE].per_second
    print(f"two jobs against one, in programs a second: {scaling:.2f}x (goal {SCALING_GOAL}x)")
    met = all(paces[engines].per_cpu_second >= goal for engines, goal in GOALS.items())
    return met and scaling >= SCALING_GOAL
