"""How many programs a campaign runs per CPU-second, and what a second job adds.

A campaign's figures are those of real `fuzzvm fuzz` runs, start-up included. Confirming and
minimizing depend on the target's bugs, so their share of the time is left out. A campaign gives the
VM few of its programs, so the figure for six engines comes from running all of them on each.
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

from fuzzvm.errors import InputError
from fuzzvm.generate.client import grow
from fuzzvm.generate.requests import numbered
from fuzzvm.targets import Runner, Target, prove
from fuzzvm.targets.engines import COLD, EAGER_JIT, QUICK, VM_JIT, WARM
from fuzzvm.targets.proofs import warmup_for
from fuzzvm.worker.protocol import Limits, Program

from . import Options

SECONDS = 60
PROGRAMS, BATCH_SIZE = 600, 200
NATIVE = "cold,warm,jit"
NATIVE_GOAL, SIX_ENGINES_GOAL = 400, 60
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


def on_six_engines(target: Target) -> float:
    """Programs a CPU-second, generation included."""
    engines = COLD, WARM, EAGER_JIT, "vm-plain", QUICK, VM_JIT
    with Runner(prove(target)) as runner:
        started = time.process_time()
        for start in range(0, PROGRAMS, BATCH_SIZE):
            numbers = range(start, start + BATCH_SIZE)
            grown = grow(runner, [numbered(1, index) for index in numbers])
            programs = [Program(each.source, warmup_for(n)) for n, each in enumerate(grown, start)]
            runner.run_batch(engines, programs, Limits(seconds=2))
        return PROGRAMS / (runner.cpu_seconds + time.process_time() - started)


def run(options: Options) -> bool:
    six = on_six_engines(options.target)
    print(f"six engines: {six:.0f} programs a CPU-second (goal {SIX_ENGINES_GOAL})")
    pace = measure(options.target, NATIVE, jobs=1)
    print(f"{NATIVE}: {pace.per_cpu_second:.0f} programs a CPU-second (goal {NATIVE_GOAL})")
    scaling = measure(options.target, NATIVE, jobs=2).per_second / pace.per_second
    print(f"two jobs against one, in programs a second: {scaling:.2f}x (goal {SCALING_GOAL}x)")
    met = six >= SIX_ENGINES_GOAL and pace.per_cpu_second >= NATIVE_GOAL
    return met and scaling >= SCALING_GOAL
