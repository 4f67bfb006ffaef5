"""Twelve programs of pyperformance, fetched on first use, and how to time one in a target."""

import json
import os
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from fuzzvm.errors import InputError
from fuzzvm.targets import Target

VERSION = "1.14.0"
DRIVER = Path(__file__).parents[1] / "in_target" / "timing.py"

# What to time once a program's module has run. Each sets `result`; what it prints counts too.
# The sizes keep a run of the plain tier to a few seconds.
WORKLOADS = {
    "richards": "result = Richards().run(1), taskWorkArea.holdCount, taskWorkArea.qpktCount",
    "deltablue": "delta_blue(200); result = planner.current_mark",
    "nbody": "bench_nbody(1, 'sun', 2000); result = report_energy()",
    "fannkuch": "result = fannkuch(8)",
    "nqueens": "result = list(n_queens(7))",
    "chaos": """
from types import SimpleNamespace as Bag
result = []
write_ppm = lambda image, name: result.extend(image)
main(
    Bag(metadata={}, bench_func=lambda name, function, *arguments: function(*arguments)),
    Bag(thickness=0.25, width=64, height=64, iterations=1000, filename="-", rng_seed=1234),
)
""",
    "raytrace": """
result = []
Canvas.write_ppm = lambda canvas, name: result.extend(canvas.bytes)
bench_raytrace(1, 20, 20, "-")
""",
    "go": "GAMES = 20; result = versus_cpu(), TIMESTAMP, MOVES",
    "hexiom": """
main(2, 25)
solve_file(LEVELS[25][0].strip(), Done.FIRST_STRATEGY, DESCENDING, stream := io.StringIO())
result = stream.getvalue()
""",
    "spectral_norm": """
result = [1] * 60
for _ in range(10):
    result = eval_AtA_times_u(result)
""",
    "float": "result = benchmark(15000)",
    "generators": "result = list(tree(range(10000)))",
}


@dataclass(frozen=True)
class Timing:
    # For each run: its CPU time, and a digest of the workload's result and output.
    seconds: list[float]
    results: list[str]
    peak_kib: int | None
    # For the JIT: the time spent recording, compiling and loading traces, and their size.
    making_seconds: float = 0
    ir_bytes: int = 0
    ir_ops: int = 0

    @property
    def best(self) -> float:
        return min(self.seconds)

    def agrees_with(self, other: "Timing") -> bool:
        return all(map(str.__eq__, self.results, other.results))


def chosen(names: tuple[str, ...]) -> list[str]:
    if unknown := set(names) - WORKLOADS.keys():
        raise InputError(f"no program {min(unknown)!r}, only {', '.join(WORKLOADS)}")
    return list(names or WORKLOADS)


def source_of(name: str) -> str:
    folder = user_cache_path("fuzzvm") / "pyperformance"
    wheel = folder / f"pyperformance-{VERSION}-py3-none-any.whl"
    if not wheel.exists():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", f"--dest={folder}"]
        done = subprocess.run([*pip, f"pyperformance=={VERSION}"], capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"pip cannot fetch pyperformance {VERSION}:\n{done.stderr}")
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(
            f"pyperformance/data-files/benchmarks/bm_{name}/run_benchmark.py"
        ).decode()


def measure(
    target: Target, name: str, tier: str, runs: int = 1, jit: str = "cache=0", cache: str = ""
) -> Timing:
    """Run a workload `runs` times in one new process. `tier` may be "native"."""
    job = {"module": source_of(name), "workload": WORKLOADS[name], "tier": tier, "runs": runs}
    switches = {"PYTHON_JIT": "0", "PYTHONHASHSEED": "0", "REFVM_JIT": jit, "REFVM_CACHE": cache}
    done = subprocess.run(
        [target.path, DRIVER],
        input=json.dumps(job),
        env={**os.environ, **switches},
        stdout=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{name} failed on {tier} with status {done.returncode}")
    return Timing(**json.loads(done.stdout))
