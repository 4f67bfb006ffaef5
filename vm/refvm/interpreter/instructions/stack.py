"""Constants, and moving values about on the stack."""

from typing import Any

from ..code import SIZES
from ..definitions import handler
from ..frame import NULL, Frame, Signal


@handler
def NOP(frame: Frame, stack: list[Any], oparg: int) -> None:
    pass


@handler
def EXTENDED_ARG(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    frame.pc = pc = frame.pc + 2
    opcode: int = frame.units[pc]
    signal = frame.code.machine.table[opcode](frame, stack, oparg << 8 | frame.units[pc + 1])
    return pc + SIZES[opcode] if signal is None else signal


@handler
def LOAD_CONST(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.append(frame.consts[oparg])


@handler
def PUSH_NULL(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.append(NULL)


@handler
def POP_TOP(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.pop()


@handler
def COPY(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack.append(stack[-oparg])


@handler
def SWAP(frame: Frame, stack: list[Any], oparg: int) -> None:
    stack[-1], stack[-oparg] = stack[-oparg], stack[-1]
