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
    """A program for each request. One that kills the generator's process is given up.

    A review grows them on the baseline: the target would refuse just what the patch has broken.
    """

    def call(work: Sequence[Request], limits: Limits) -> list[Grown]:
        return _call(runner, work, avoided, limits, on_baseline=runner.abilities.compares_builds)

    try:
        return call(requests, _LIMITS[0])
    except WorkerDied:
        if len(requests) == 1:
            with suppress(WorkerDied):
                return call([requests[0].instead()], _LIMITS[1])
            return call([requests[0].instead().instead()], _LIMITS[1])
    return [grown for request in requests for grown in grow(runner, [request], avoided)]


def grow_on_target(runner: Runner, requests: Sequence[Request], avoided: Avoided) -> list[Grown]:
    """In a review, for what only the target has. Whatever kills it there is worth running."""
    try:
        return _call(runner, requests, avoided, _LIMITS[0], on_baseline=False) if requests else []
    except WorkerDied:
        return grow(runner, requests, avoided)


def _call(
    runner: Runner,
    requests: Sequence[Request],
    avoided: Avoided | None,
    limits: Limits,
    *,
    on_baseline: bool,
) -> list[Grown]:
    work = tuple((request, avoided or {}) for request in requests)
    calls = Calls(work, limits, "fuzzvm.generate.in_target", "grow")
    return [*runner.call(calls, on_baseline=on_baseline)]
