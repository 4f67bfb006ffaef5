"""Times a workload inside the target, natively or in the VM. Reads and writes one JSON object."""

import contextlib
import hashlib
import io
import json
import sys
import time
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "vm"))

import refvm


def time_once(module: CodeType, workload: CodeType, tier: str) -> tuple[float, str]:
    namespace: dict[str, Any] = {"__name__": "benchmark"}
    machine = None if tier == "native" else refvm.Machine(tier)
    execute = machine.execute if machine else exec
    with machine or contextlib.nullcontext(), contextlib.redirect_stdout(io.StringIO()) as out:
        execute(module, namespace)
        start = time.process_time()
        execute(workload, namespace)
        seconds = time.process_time() - start
        print(repr(namespace["result"]))
    return seconds, hashlib.sha256(out.getvalue().encode()).hexdigest()


def main() -> None:
    job = json.load(sys.stdin)
    # Outside their main blocks, this is all that the programs want of pyperf.
    vars(sys.modules.setdefault("pyperf", ModuleType("pyperf")))["perf_counter"] = time.perf_counter
    module, workload = (compile(job[part], part, "exec") for part in ("module", "workload"))
    seconds, result = min(time_once(module, workload, job["tier"]) for _ in range(job["repeats"]))
    print(json.dumps({"cpu_seconds": seconds, "result": result}))


if __name__ == "__main__":
    main()
