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
    grown: dict[int, Grown] = {}
    for needs_target in {each.needs_target for each in requests}:
        chosen = {at: each for at, each in enumerate(requests) if each.needs_target is needs_target}
        grown.update(zip(chosen, _grow_alike(runner, [*chosen.values()], avoided), strict=True))
    return [grown[at] for at in range(len(requests))]


def _grow_alike(runner: Runner, requests: list[Request], avoided: Avoided | None) -> list[Grown]:
    first = requests[0]
    on_baseline = runner.abilities.compares_builds and not first.needs_target

    def call(work: Sequence[Request], limits: Limits) -> list[Grown]:
        arguments = tuple((request, avoided or {}) for request in work)
        calls = Calls(arguments, limits, "fuzzvm.generate.in_target", "grow")
        return [*runner.call(calls, on_baseline=on_baseline)]

    try:
        return call(requests, _LIMITS[0])
    except WorkerDied:
        if first.needs_target:  # whatever kills it there is worth running
            return grow(runner, [each._replace(needs_target=False) for each in requests], avoided)
        if len(requests) == 1:
            with suppress(WorkerDied):
                return call([first.instead()], _LIMITS[1])
            return call([first.instead().instead()], _LIMITS[1])
    return [grown for request in requests for grown in _grow_alike(runner, [request], avoided)]
