"""Makes every reading of memory come out higher, or lower, and by more each time.

The step is what a few executors take. So a leak of many times that still shows.
"""

import _tracemalloc
import gc
import sys
from collections.abc import Callable
from itertools import count
from typing import Any

from fuzzvm.worker.experiments import ProgramRun, wrap

_BLOCKS, _BYTES = 250, 200_000
_RESIDENT = 12 << 20
_ballast: list[object] = []


def start(run: ProgramRun, up: bool) -> None:
    def drifting(step: int) -> Callable[..., Any]:
        steps = count(step, step) if up else count(-step, -step)

        def read(original: Callable[..., Any], *arguments: object, **named: object) -> Any:
            value, more = original(*arguments, **named), next(steps)
            return tuple([each + more for each in value]) if type(value) is tuple else value + more

        return read

    def objects(original: Callable[..., Any], *arguments: object, **named: object) -> Any:
        found, more = original(*arguments, **named), next(made)
        return [*found, *[()] * more] if up else found[: len(found) - more]

    def collect(original: Callable[..., int], *arguments: object, **named: object) -> int:
        return original(*arguments, **named) + next(garbage, 0)

    made = count(_BLOCKS, _BLOCKS)
    garbage = iter([7] * 5 * up)  # then the truth, or `while gc.collect()` would never end
    wrap(sys, "getsizeof", drifting(1000 if up else 8))
    for name in ("getallocatedblocks", "gettotalrefcount"):
        wrap(sys, name, drifting(_BLOCKS))
    for name in ("get_traced_memory", "get_tracemalloc_memory"):
        wrap(_tracemalloc, name, drifting(_BYTES))
    wrap(gc, "get_count", drifting(3))
    wrap(gc, "get_objects", objects)
    wrap(gc, "collect", collect)
    if up:
        wrap(_tracemalloc, "_get_traces", _larger_traces)
        _ballast.append(b"x" * _RESIDENT)


def _larger_traces(original: Callable[[], Any]) -> Any:
    return [(domain, size + 1000, *rest) for domain, size, *rest in original()] * 2
