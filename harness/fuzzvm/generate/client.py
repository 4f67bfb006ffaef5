"""How the harness has programs grown. The only module here that does not run in the target."""

from collections.abc import Sequence
from contextlib import suppress

from fuzzvm.generate.requests import Avoided, Grown, Request
from fuzzvm.targets import Runner
from fuzzvm.targets.connection import WorkerDied
from fuzzvm.worker.protocol import Calls, Limits

# Only a loop in C that never lets the watchdog in comes near this, or reflection on a slow build.
_LIMITS = Limits(seconds=3, confined=True), Limits(seconds=60, confined=True)


def grow(
    runner: Runner, requests: Sequence[Request], avoided: Avoided | None = None
) -> list[Grown]:
    """A program for each request. One that kills the generator's process is given up."""
    try:
        return _call(runner, requests, avoided or {}, _LIMITS[0])
    except WorkerDied:
        if len(requests) == 1:
            with suppress(WorkerDied):
                return _call(runner, [requests[0].instead()], avoided or {}, _LIMITS[1])
            return _call(runner, [requests[0].instead().instead()], avoided or {}, _LIMITS[1])
    return [grown for request in requests for grown in grow(runner, [request], avoided)]


def _call(
    runner: Runner, requests: Sequence[Request], avoided: Avoided, limits: Limits
) -> list[Grown]:
    work = tuple((request, avoided) for request in requests)
    return [*runner.call(Calls(work, limits, "fuzzvm.generate.in_target", "grow"))]
