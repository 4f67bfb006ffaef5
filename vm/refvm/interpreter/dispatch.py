"""The dispatch loop, and the entries through which stubs reach it."""

import sys
from dataclasses import dataclass
from types import CellType
from typing import Any

from ..errors import BudgetExceeded, UnsupportedError
from ..host.frames import CURRENT
from ..host.stubs import DELEGATED, RAISED, RETURNED, YIELDED, Entries, Outcome
from .code import SIZES, Code
from .frame import Frame, Stop
from .unwinding import TOO_DEEP, drop_traceback_entry, raised, unwind

# Host frames that the VM may use beyond the program's recursion limit, to raise and unwind.
HEADROOM = 60
# Nested generators use up the C stack, which the host does not check when it comes to close them.
DEEPEST_GENERATOR = 2000

# The most hidden frames that there are between two of the program's.
_HIDDEN_AT_MOST = 20
# And those that lead to its first: `Machine.execute`, the stub's entry, and `run`.
_HIDDEN_AT_FIRST = 3

_getframe = sys._getframe
_recursion_limit = sys.getrecursionlimit


@dataclass(frozen=True, slots=True)
class Answer:
    """Sent to a generator that ran inline: its stub acts on this, and the frame does not run."""

    answer: tuple[Outcome, Any]


def too_deep() -> RecursionError:
    error = RecursionError("maximum recursion depth exceeded")
    error.__context__ = sys.exception()
    return error


def run(frame: Frame, signal: Any = None) -> tuple[Outcome, Any]:
    """Run a hosted frame, and any that it inlines, until it returns, yields or fails."""
    machine = frame.code.machine
    table, fuel = machine.table, machine.fuel

    # The host counts the VM's hidden frames too. Make it count only the program's.
    thread = frame.thread = CURRENT.thread
    outer, remaining, limit = thread.depth, thread.remaining, _recursion_limit()
    depth = limit - remaining[0]
    if outer:  # Traces call each other without telling the thread, but the host counts those too.
        depth = max(outer + 1, depth + HEADROOM - _HIDDEN_AT_MOST)
    else:
        depth -= _HIDDEN_AT_FIRST
    if depth > limit:
        return RAISED, too_deep()
    if depth > DEEPEST_GENERATOR and frame.code.find("RETURN_GENERATOR") >= 0:
        machine.halt(TOO_DEEP)
        return RAISED, UnsupportedError(TOO_DEEP)
    refund = limit - depth + HEADROOM - remaining[0]
    remaining[0] += refund
    thread.depth = depth

    try:
        while True:
            if type(signal) is Frame:
                frame = signal
            elif type(signal) is Stop:
                return _stopped(frame, signal)
            elif signal is not None:
                signal = unwind(signal)
                if type(signal) is not Frame:
                    return RAISED, signal
                frame = signal

            units, pc, stack = frame.load_registers()
            lines, line = frame.code.lines, None
            try:
                for _ in fuel:
                    if lines[pc] is not line:
                        frame.line_field[0] = line = lines[pc]
                    opcode = units[pc]
                    signal = table[opcode](frame, stack, units[pc + 1])
                    if signal is None:
                        frame.pc = pc = pc + SIZES[opcode]
                    elif type(signal) is int:
                        frame.pc = pc = signal
                    else:
                        break
                else:
                    while frame.caller is not None:
                        frame = machine.tier.abandon(frame, BudgetExceeded())
                    break
            except BaseException as error:
                # Unwinding waits until after this block, which changes sys.exception().
                signal = raised(frame, error)
    finally:
        remaining[0] -= refund
        thread.depth = outer
    machine.abstain("the program is too long for the VM's instruction budget")
    raise BudgetExceeded


def _stopped(frame: Frame, why: Stop) -> tuple[Outcome, Any]:
    if why is Stop.RETURN:
        return RETURNED, frame.stack.pop()
    if why is Stop.BEGIN:
        return RETURNED, frame
    return suspension(frame, frame.stack.pop())


def suspension(frame: Frame, value: object) -> tuple[Outcome, Any]:
    """What to tell the stub of `frame`, which is suspended at a YIELD_VALUE, to yield `value`."""
    if frame.units[frame.pc + 1]:
        return DELEGATED, (value, frame.stack[-frame.code.dialect.receiver_slots])
    return YIELDED, value


def _call(code: Code, cells: list[CellType], namespace: Any) -> tuple[Outcome, Any]:
    if code.shortcut and (answer := code.shortcut.call(cells, _getframe(1))):
        return answer  # type: ignore[no-any-return]
    frame = Frame(code, cells, namespace)
    frame.attach(_getframe(1))
    return run(frame)


def _begin(code: Code, cells: list[CellType], namespace: Any) -> tuple[Outcome, Any]:
    # The stub's frame may be about to move into its generator, so attaching has to wait.
    frame = Frame(code, cells, namespace)
    return code.shortcut.begin(frame) if code.shortcut else run(frame)


def _send(frame: Frame, value: object) -> tuple[Outcome, Any]:
    if frame.host is None:
        frame.attach(_getframe(1))
        if frame.code.machine.tier.started(frame):
            return YIELDED, None
    if type(value) is Answer:
        return value.answer
    frame.stack.append(value)
    del value
    frame.pc += 2
    shortcut = frame.code.shortcut
    return shortcut.resume(frame) if shortcut else run(frame)


def _throw(frame: Frame, error: BaseException) -> tuple[Outcome, Any]:
    drop_traceback_entry(error)  # The host's, which points into the stub.
    frame.stack.append(None)
    if hooks := frame.code.machine.hooks:
        hooks.on_resume(frame)
    return run(frame, raised(frame, error))


ENTRIES = Entries(_call, _begin, _send, _throw)
