"""Makes the machine seem far slower, or far faster, and the date another."""

import datetime
import os
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

from fuzzvm.worker.experiments import ProgramRun, wrap

_CLOCKS = "time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime"
# These read the clock to wait or to time out, and must go on working.
_WAITERS = "asyncio", "concurrent", "multiprocessing", "queue", "socket", "subprocess", "threading"
_LATER = 37_654_321.0  # seconds that change every field of a date
_FACTOR = 1000
_POLLING = 1000  # readings, after which the program is taken to wait for the clock


def start(run: ProgramRun, up: bool) -> None:
    readings = 0
    real = time.perf_counter
    began = real()
    lost = 0.0

    def shift() -> float:
        """Return what to add to a true reading of the clock."""
        nonlocal readings, lost
        readings += 1
        elapsed = real() - began
        if up:
            return _FACTOR * elapsed + 1.234567 * readings
        if readings < (_POLLING if elapsed < 2 else 10):
            lost = elapsed * (1 - 1 / _FACTOR)
        return -lost

    def clock(unit: int, ahead: float) -> Callable[..., Any]:
        def read(original: Callable[..., Any], *arguments: object) -> Any:
            value = original(*arguments)
            if sys._getframe(2).f_globals.get("__name__", "").startswith(_WAITERS):
                return value
            return value + type(value)((shift() + ahead) * unit)

        return read

    def times(original: Callable[..., Any], *arguments: object) -> Any:
        values, more = original(*arguments), shift()
        return type(values)([each + more if type(each) is float else each for each in values])

    def sleep(original: Callable[[float], None], seconds: float) -> None:
        nonlocal began
        original(seconds)
        began += seconds  # time asleep passes as it is

    for name in _CLOCKS:
        ahead = _LATER if up and name == "time" else 0.0
        wrap(time, name, clock(1, ahead))
        wrap(time, f"{name}_ns", clock(10**9, ahead))
    for name in ("ctime", "gmtime", "localtime"):
        wrap(time, name, lambda original, at=None: original(time.time() if at is None else at))
    wrap(time, "asctime", lambda original, at=None: original(at or time.localtime()))
    wrap(time, "strftime", lambda original, form, at=None: original(form, at or time.localtime()))
    wrap(time, "sleep", sleep)
    wrap(os, "times", times)
    wrap(resource, "getrusage", times)
    _follow_in_datetime()


def _follow_in_datetime() -> None:
    """Make `datetime.now` use the shifted clock. `today` already goes through `time.time`."""
    real = datetime.datetime

    class Alike(type):
        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, real)

    def now(cls: Any, tz: object = None) -> Any:
        return cls.fromtimestamp(time.time(), tz)

    members = {"now": classmethod(now), "__module__": "datetime", "__qualname__": "datetime"}
    vars(datetime)["datetime"] = Alike("datetime.datetime", (real,), members)
