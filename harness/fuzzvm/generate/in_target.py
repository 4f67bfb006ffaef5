"""The generator's entry point inside a target. Importing this prepares the process for it."""

import gc
import resource
import sys
import warnings
from contextlib import suppress

from fuzzvm.generate import growth
from fuzzvm.generate.requests import Avoided, Grown, Request
from fuzzvm.generate.sandbox import WATCHDOG, Unfit, call

_SPARE_MEMORY = 128 << 20
_GARBAGE = 20_000  # objects


def grow(request: Request, avoided: Avoided) -> Grown:
    """A program's hooks can trip the generator itself, which is no reason to lose this process."""
    try:
        return growth.grow(request, avoided)
    except Exception:
        return growth.grow(request.instead(), avoided)
    finally:
        _collect()


def _collect() -> None:
    """Only between programs: within a statement its time would be held against that statement."""
    if gc.get_count()[0] > _GARBAGE:
        with suppress(Unfit):
            call(gc.collect)
        gc.freeze()


def _limit_memory() -> None:
    """So that `bytes(2**30)` fails at once."""
    with suppress(OSError, ValueError), open("/proc/self/statm") as stream:
        used = int(stream.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + _SPARE_MEMORY,) * 2)


_limit_memory()
warnings.simplefilter("error")
sys.unraisablehook = lambda _: None
gc.freeze()
gc.disable()
WATCHDOG.start()
