"""The recorder: runs a frame one instruction at a time, and writes each down as micro-ops.

A trace starts at a loop, at the start of a function, after a yield, or at a hot exit. It ends where
paths meet in the root frame, so each stretch of code is recorded once and traces join up into a
graph. It goes into small callees and generators; other calls run to their end unrecorded.
"""

from ...interpreter.frame import Frame, Signal
from ...interpreter.unwinding import raised
from . import attributes, calls, control, operations, variables
from .recording import Recording, UntraceableError

__all__ = ["Recording", "record"]

_TRANSLATORS = {
    name: translate
    for module in (attributes, calls, control, operations, variables)
    for name, translate in module.TRANSLATORS.items()
}
_LONGEST = 600


def record(trace: Recording) -> Signal:
    """Record until the trace ends. Returns what the dispatch loop should do next."""
    machine = trace.frame.code.machine
    while True:
        frame = trace.frame
        if trace.is_at_merge():
            trace.jump()
            return frame
        checkpoint = trace.begin_step()
        try:
            if trace.length > _LONGEST:
                raise UntraceableError
            finish = _TRANSLATORS.get(trace.step.name, operations.translate)(trace)
        except UntraceableError:
            trace.abandon_step(checkpoint, may_grow=False)
            return frame
        if trace.ended:
            return frame
        if next(machine.fuel, trace) is trace:
            trace.abandon_step(checkpoint, may_grow=False)
            return frame
        try:
            signal = trace.execute()
        except BaseException as error:
            signal = raised(frame, error)
        if type(signal) is not Frame:
            # The next time may go better, so this exit can grow.
            trace.abandon_step(checkpoint, may_grow=True)
            return signal
        if not machine.tier.inlines and not trace.traces.flow.in_view:
            trace.abandon_step(checkpoint, may_grow=False)
            return signal
        if finish:
            finish()
        trace.end_step()
        assert trace.frame is signal and len(trace.stack) == len(signal.stack)
