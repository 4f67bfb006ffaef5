"""Times a workload inside the target, natively or in the VM. Reads and writes one JSON object."""

import contextlib
import hashlib
import io
import json
import re
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "vm"))

import refvm


def jit_figures(tier: Any) -> dict[str, float]:
    graphs = [executor.traces.graph for executor in tier.executors()]
    return {
        "making_seconds": sum(tier.statistics.seconds.values()),
        "ir_bytes": sum(len(graph.buffer) for graph in graphs),
        "ir_ops": sum(graph.ops for graph in graphs),
    }


def main() -> None:
    job = json.load(sys.stdin)
    # Outside their main blocks, this is all that the programs want of pyperf.
    vars(sys.modules.setdefault("pyperf", ModuleType("pyperf")))["perf_counter"] = time.perf_counter
    module, workload = (compile(job[part], part, "exec") for part in ("module", "workload"))
    namespace: dict[str, Any] = {"__name__": "benchmark"}
    machine = None if job["tier"] == "native" else refvm.Machine(job["tier"])
    execute = machine.execute if machine else exec
    seconds, results = [], []
    with machine or contextlib.nullcontext():
        execute(module, namespace)
        for _ in range(job["runs"]):
            with contextlib.redirect_stdout(io.StringIO()) as out:
                start = time.process_time()
                execute(workload, namespace)
                seconds.append(time.process_time() - start)
                print(repr(namespace["result"]))
            results.append(hashlib.sha256(out.getvalue().encode()).hexdigest())
        jit = jit_figures(machine.tier) if machine and machine.tier.compiles else {}
    # Not getrusage(), whose peak starts at that of the parent.
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    figures = {"seconds": seconds, "results": results, "peak_kib": peak and int(peak[1]), **jit}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
