"""Sending to a receiver, and running a generator inside its caller's trace."""

from types import GeneratorType
from typing import Any

from ...host.generators import EXECUTING, SUSPENDED, set_state, state_of
from ...host.slots import is_iterator
from ...host.stubs import RETURNED
from ...interpreter.dispatch import Answer
from ...interpreter.frame import Frame
from ..registry import ESCAPES, PURE, READS, WRITES, uop


class Finished:
    """What a receiver returned, as against what it yields."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value


@uop(ESCAPES)
def send(receiver: Any, value: Any) -> Any:
    try:
        if value is None and (type(receiver) is GeneratorType or is_iterator(receiver)):
            return next(receiver)
        return receiver.send(value)
    except StopIteration as stop:
        return Finished(vars(StopIteration)["value"].__get__(stop))


@uop(PURE, total=True)
def is_unfinished(answer: Any) -> bool:
    return type(answer) is not Finished


@uop(PURE, total=True)
def is_finished(answer: Any) -> bool:
    return type(answer) is Finished


@uop(PURE, total=True)
def final_value(answer: Any) -> Any:
    return answer.value if type(answer) is Finished else answer


@uop(READS, total=True)
def waiting_frame(generator: Any, stand_in: Frame, pc: int) -> Frame | None:
    """The frame of a generator that runs the stand-in's code and is suspended at `pc`."""
    if state_of(generator) != SUSPENDED:
        return None
    reference = stand_in.code.machine.tier.generator_frames.get(id(generator.gi_frame))
    frame: Frame | None = reference and reference()
    if frame and frame.code is stand_in.code and frame.globals is stand_in.globals:
        return frame if frame.pc == pc else None
    return None


@uop(WRITES, total=True, spreads=True)
def take_over(generator: Any, frame: Frame) -> list[Any]:
    """Mark the generator as running, and take what is on its stack."""
    set_state(generator, EXECUTING)
    values = frame.stack[:]
    frame.stack.clear()
    return values


@uop(WRITES, total=True)
def hand_back(generator: Any, frame: Frame, pc: int, *values: Any) -> None:
    frame.stack += values
    frame.pc = pc
    set_state(generator, SUSPENDED)


@uop(ESCAPES)
def finish_generator(generator: Any, frame: Frame) -> None:
    set_state(generator, SUSPENDED)
    frame.fast.clear()
    frame.host = None
    send(generator, Answer((RETURNED, None)))
