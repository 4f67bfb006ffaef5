"""Jumps and loops. A jump counts code units from the end of its instruction."""

from typing import Any

from ...host.assembler import size_of
from ..definitions import handler, operation
from ..frame import NULL, Frame
from .stack import NOP, POP_TOP

BRANCH_SIZE = size_of("POP_JUMP_IF_TRUE")
FOR_ITER_SIZE = size_of("FOR_ITER")
_JUMP_BACKWARD_SIZE = size_of("JUMP_BACKWARD")

# The host checks for signals and runs the collector in the dispatch loop, so this has no work.
RESUME = NOP.renamed("RESUME")
END_FOR = POP_TOP.renamed("END_FOR")


@handler
def JUMP_FORWARD(frame: Frame, stack: list[Any], oparg: int) -> int:
    return frame.pc + 2 + 2 * oparg


@handler
def JUMP_BACKWARD(frame: Frame, stack: list[Any], oparg: int) -> int:
    return frame.pc + _JUMP_BACKWARD_SIZE - 2 * oparg


@handler
def JUMP_BACKWARD_NO_INTERRUPT(frame: Frame, stack: list[Any], oparg: int) -> int:
    return frame.pc + 2 - 2 * oparg


@handler
def POP_JUMP_IF_TRUE(frame: Frame, stack: list[Any], oparg: int) -> int | None:
    return frame.pc + BRANCH_SIZE + 2 * oparg if stack.pop() is True else None


@handler
def POP_JUMP_IF_FALSE(frame: Frame, stack: list[Any], oparg: int) -> int | None:
    return frame.pc + BRANCH_SIZE + 2 * oparg if stack.pop() is False else None


@handler
def POP_JUMP_IF_NONE(frame: Frame, stack: list[Any], oparg: int) -> int | None:
    return frame.pc + BRANCH_SIZE + 2 * oparg if stack.pop() is None else None


@handler
def POP_JUMP_IF_NOT_NONE(frame: Frame, stack: list[Any], oparg: int) -> int | None:
    return frame.pc + BRANCH_SIZE + 2 * oparg if stack.pop() is not None else None


@operation()
def GET_ITER(iterable: Any, /) -> Any:
    return iter(iterable)


def loop_with(frame: Frame, stack: list[Any], oparg: int, item: Any) -> int | None:
    """Finish a FOR_ITER: enter the body with `item`, or go to END_FOR if it is NULL."""
    if item is NULL:
        stack.append(None)
        return frame.pc + FOR_ITER_SIZE + 2 * oparg
    stack.append(item)
    return None


@handler
def FOR_ITER(frame: Frame, stack: list[Any], oparg: int) -> int | None:
    return loop_with(frame, stack, oparg, next(stack[-1], NULL))
