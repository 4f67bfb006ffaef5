"""Frames that enter and leave inside the dispatch loop, with no host call.

An inlined frame has no host frame, so the builtins that look at one see its caller's. That is why
only code of the caller's own namespace is inlined; other calls go through their stub. A stack
walk or a tracer would miss it, so a machine stops inlining once it loads code that names one.
"""

import sys
from dataclasses import dataclass
from operator import attrgetter
from types import CellType, CodeType, FunctionType, GeneratorType
from typing import Any

from ..host.generators import CREATED, DELEGATING, EXECUTING, set_state, state_of
from ..host.slots import type_name
from ..host.stubs import CO_OPTIMIZED, CO_SUSPENDS, RETURNED, payload_of
from ..interpreter.code import SIZES, Code
from ..interpreter.dispatch import ENTRIES, Answer, suspension, too_deep
from ..interpreter.frame import Frame, Signal
from ..interpreter.instructions.exceptions import matches
from ..interpreter.lookup import name_the_attribute
from ..interpreter.unwinding import raised

_recursion_limit = sys.getrecursionlimit
_builtins_of = attrgetter("__builtins__")


@dataclass(frozen=True, slots=True)
class Linkage:
    """How an inlined call ends. It is the `on_return` of the callee's frame."""

    name: str
    # How many of its operands the caller keeps on its stack until the return.
    held: int = 0

    def __call__(self, frame: Frame) -> Signal:
        value = frame.stack.pop()
        caller = _leave(frame)
        if self is INITIALIZER:
            if value is not None:
                try:  # only an error that is really raised gets its context
                    raise TypeError(f"__init__() should return None, not '{type_name(value)}'")
                except TypeError as error:
                    return raised(caller, error)
        else:
            caller.stack[len(caller.stack) - self.held :] = (value,)
        caller.pc += SIZES[caller.units[caller.pc]]
        return caller


CALL = Linkage("call")
GETTER = Linkage("getter", held=1)
SUBSCRIPT = Linkage("subscript", held=2)
INITIALIZER = Linkage("initializer", held=1)


_STACK_WALKERS = frozenset(
    {
        *("_getframe", "_getframemodulename", "_current_frames", "currentframe", "f_back"),
        *("extract_stack", "format_stack", "print_stack", "walk_stack", "warn"),
        *("settrace", "setprofile", "set_events", "set_local_events"),
    }
)


def mentions(code: CodeType, names: frozenset[str]) -> bool:
    """Whether `code`, or code nested in it, has one of these names."""
    if not names.isdisjoint(code.co_names):
        return True
    return any(mentions(const, names) for const in code.co_consts if type(const) is CodeType)


def may_walk_stack(code: CodeType) -> bool:
    return mentions(code, _STACK_WALKERS)


def inlinable(caller: Frame, function: Any) -> Code | None:
    """The code of `function`, if a call to it from `caller` can be inlined."""
    if type(function) is not FunctionType:
        return None
    stub = function.__code__
    code: Code | None = payload_of(stub, ENTRIES)
    if (
        code is None
        or stub.co_flags & (CO_SUSPENDS | CO_OPTIMIZED) != CO_OPTIMIZED
        or code.machine is not caller.code.machine
        or not code.machine.tier.inlines
        or function.__globals__ is not caller.globals
        or _builtins_of(function) is not caller.builtins
    ):
        return None
    return code


def has_room(frame: Frame) -> bool:
    """Whether CPython would make a specialized call from here: it stops short of the limit."""
    return _recursion_limit() - frame.thread.depth > 1


def enter(
    caller: Frame, function: FunctionType, code: Code, values: list[Any], linkage: Linkage
) -> Frame:
    """A frame for `function`, whose parameters have the given values."""
    if caller.thread.depth >= _recursion_limit():
        raise too_deep()
    cells = [CellType(value) for value in values]
    cells += [CellType() for _ in range(code.first_free - len(values))]
    cells += function.__closure__ or ()
    return link(Frame(code, cells), caller, function, linkage)


def link(frame: Frame, caller: Frame, function: FunctionType, linkage: Linkage) -> Frame:
    frame.globals, frame.builtins = caller.globals, caller.builtins
    # A warning from C code then names the right line, though of the caller's frame.
    frame.line_field = caller.line_field
    _push(frame, caller, function, linkage)
    return frame


def _push(frame: Frame, caller: Frame, owner: object, on_return: object) -> None:
    thread = frame.thread = caller.thread
    thread.depth += 1
    thread.inlined += 1
    frame.caller, frame.owner, frame.on_return = caller, owner, on_return


def _pop(frame: Frame) -> Frame:
    caller = frame.caller
    assert caller is not None
    frame.thread.depth -= 1
    frame.thread.inlined -= 1
    frame.caller = frame.owner = frame.on_return = None
    return caller


def _leave(frame: Frame) -> Frame:
    caller = _pop(frame)
    if frame.code.dialect.releases_locals_in_order:
        frame.fast.reverse()
    frame.fast.clear()  # From the last to the first.
    frame.host = None
    return caller


def abandon(frame: Frame, error: BaseException) -> Frame:
    """Leave an inlined frame because of `error`, and return its caller."""
    linkage = frame.on_return
    if type(linkage) is Resumption:
        return _finish(frame)
    caller = _leave(frame)
    if linkage is GETTER and matches(error, AttributeError):
        name = caller.names[caller.code.oparg_at(caller.pc) >> 1]
        name_the_attribute(error, caller.stack[-1], name)  # type: ignore[arg-type]
    return caller


# -- Generators. While one runs inline its stub stays suspended, and is told only of a change that
# the host must know: that it has finished, or whom `throw` and `close` should go to.


@dataclass(frozen=True, slots=True)
class Resumption:
    """The `on_return` of a generator's frame while it runs inline."""

    # The generator's gi_frame_state before, and where the caller goes on if the generator returns.
    state: int
    exhausted: int

    def __call__(self, frame: Frame) -> Frame:
        value = frame.stack.pop()
        caller = _finish(frame)
        caller.stack.append(value)
        caller.pc = self.exhausted
        return caller


def resumable(caller: Frame, generator: Any) -> Frame | None:
    """The frame of a suspended generator or coroutine, if `caller` can run it inline."""
    host: Any = generator.gi_frame if type(generator) is GeneratorType else generator.cr_frame
    code: Code | None = payload_of(host.f_code, ENTRIES)
    if (
        code is None
        or code.machine is not caller.code.machine
        or not code.machine.tier.inlines
        or host.f_globals is not caller.globals
        # The exception being handled is part of the generator, and only its stub can switch to it.
        or code.handles_exceptions
        or caller.thread.depth >= _recursion_limit()
    ):
        return None
    tier = code.machine.tier
    if state_of(generator) == CREATED:
        tier.starting.add(id(host))
        try:
            generator.send(None)
        finally:
            tier.starting.discard(id(host))
    frame: Frame = tier.generator_frames[id(host)]()
    return frame


def resume(caller: Frame, generator: Any, frame: Frame, value: object, exhausted: int) -> Frame:
    _push(frame, caller, generator, Resumption(state_of(generator), exhausted))
    set_state(generator, EXECUTING)
    frame.stack.append(value)
    frame.pc += 2
    return frame


def _state_before(frame: Frame) -> int:
    resumption = frame.on_return
    assert type(resumption) is Resumption
    return resumption.state


def suspend(frame: Frame) -> Frame:
    """Yield the top of an inlined generator's stack to its caller."""
    generator, state = frame.owner, _state_before(frame)
    caller = _pop(frame)
    set_state(generator, state)
    caller.stack.append(frame.stack.pop())
    caller.pc += SIZES[caller.units[caller.pc]]
    delegating = frame.units[frame.pc + 1]
    if delegating or state == DELEGATING:
        parked = generator.gi_yieldfrom if type(generator) is GeneratorType else generator.cr_await
        if not delegating or parked is not frame.stack[-frame.code.dialect.receiver_slots]:
            generator.send(Answer(suspension(frame, None)))
    return caller


def _finish(frame: Frame) -> Frame:
    generator, state = frame.owner, _state_before(frame)
    caller = _pop(frame)
    set_state(generator, state)
    frame.fast.clear()
    frame.host = None
    try:
        generator.send(Answer((RETURNED, None)))
    except StopIteration:
        return caller
    raise AssertionError("the stub did not return")
