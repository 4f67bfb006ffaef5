"""Has the collector run and threads switch far more often, or hardly ever."""

import gc
import sys
from collections import Counter
from types import CodeType

from fuzzvm.worker.experiments import TOOL, ProgramRun

_COLD_CALLS = 3


def start(run: ProgramRun, up: bool, at_once: bool = False) -> None:
    """`at_once` collects at every allocation, and in full at the first calls of each function."""
    gc.set_threshold(1 if at_once else 50 if up else 1_000_000)
    _pin_switch_interval(1e-5 if up else 0.5)
    calls: Counter[int] = Counter()
    monitoring, collect, own = vars(sys).get("monitoring"), gc.collect, run.code.co_filename

    def entered(code: CodeType, offset: int) -> object:
        calls[id(code)] += 1
        if code.co_filename != own or calls[id(code)] > _COLD_CALLS:
            return monitoring and monitoring.DISABLE
        collect()
        return None

    if at_once and monitoring and not monitoring.get_tool(TOOL):
        gc.freeze()  # which makes that cheap
        monitoring.use_tool_id(TOOL, "fuzzvm")
        monitoring.register_callback(TOOL, monitoring.events.PY_START, entered)
        monitoring.set_events(TOOL, monitoring.events.PY_START)


def _pin_switch_interval(seconds: float) -> None:
    """An interval that the program sets would undo the experiment, so it only seems to be set."""
    set_interval, get_interval = sys.setswitchinterval, sys.getswitchinterval
    seen = get_interval()

    def pin(interval: float) -> None:
        nonlocal seen
        set_interval(interval)  # which raises for a bad argument, as the program expects
        seen = get_interval()
        set_interval(seconds)

    set_interval(seconds)
    vars(sys).update(setswitchinterval=pin, getswitchinterval=lambda: seen)
