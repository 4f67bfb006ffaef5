"""The recorder: runs a frame one instruction at a time, and writes each down as micro-ops.

A trace starts at a loop, at the start of a function, after a yield, or at a hot exit. It ends where
paths meet in the root frame, so each stretch of code is recorded once and traces join up into a
graph. It goes into small callees and generators; other calls run to their end unrecorded.
"""

from ...faults import written_out
from ...interpreter.frame import Frame, Signal
from ...interpreter.unwinding import raised
from ..exits import FrameMap
from ..pausing import CollectorPaused
from ..traces import Traces
from . import attributes, calls, control, operations, variables
from .recording import Finish, Recording, UntraceableError

__all__ = ["check_names", "grow", "start_at"]

_TRANSLATORS = {
    name: translate
    for module in (attributes, calls, control, operations, variables)
    for name, translate in module.TRANSLATORS.items()
}
_LONGEST = 600
# No more is recorded beyond this many micro-ops. It keeps indices within their 16 bits.
_LARGEST = 6000


def check_names() -> list[str]:
    """The checks that the JIT adds to those of the quick tier."""
    unused = {*control.UNUSED, *variables.UNUSED}
    return [*operations.borrowed_guards(), *[name for name in written_out() if name not in unused]]


def start_at(traces: Traces, frame: Frame) -> Signal:
    """Make `frame.pc` a place where the interpreter can enter, recording from it if need be."""
    pc, origin = frame.pc, traces.merge_at(frame.pc, len(frame.stack))
    signal = grow(traces, origin, frame)
    if origin.block in traces.graph.blocks:
        traces.starts.add(pc)
    return signal


def grow(traces: Traces, origin: FrameMap | None, frame: Frame) -> Signal:
    """Record from `origin`, and on from each merge that is new."""
    signal: Signal = frame
    while origin and origin.block not in traces.graph.blocks:
        if traces.graph.ops > _LARGEST or len(traces.maps) > 4 * _LARGEST:
            break
        with traces.tier.statistics.timing("recording"):
            trace = Recording(traces, origin, frame)
            signal = _record(trace)
        # A call that it made may have recorded the same trace.
        with CollectorPaused():
            if origin.block not in traces.graph.blocks and not trace.is_empty:
                traces.append(trace.graph)
        origin, frame = trace.reached, trace.frame
    return signal


def _record(trace: Recording) -> Signal:
    """Record until the trace ends. Returns what the dispatch loop should do next."""
    while True:
        frame = trace.frame
        with CollectorPaused():
            finish = _translate(trace)
        if trace.ended:
            return frame
        try:
            signal = trace.execute()
        except BaseException as error:
            signal = raised(frame, error)
        with CollectorPaused():
            if type(signal) is not Frame or not trace.went_as_written():
                trace.abandon_step(may_grow=True)  # The next time may go better.
                return signal
            if finish:
                finish()
            trace.end_step()
        assert trace.frame is signal and len(trace.stack) == len(signal.stack)


def _translate(trace: Recording) -> Finish:
    """Write down the next instruction before it runs, or end the trace."""
    if trace.is_at_merge():
        trace.jump()
        return None
    trace.begin_step()
    try:
        if trace.length > _LONGEST or trace.step.pc in trace.frame.code.unproved:
            raise UntraceableError
        finish: Finish = _TRANSLATORS.get(trace.step.name, operations.translate)(trace)
        if not trace.ended and next(trace.frame.code.machine.fuel, trace) is trace:
            raise UntraceableError
    except UntraceableError:
        trace.abandon_step(may_grow=False)
        return None
    return finish
