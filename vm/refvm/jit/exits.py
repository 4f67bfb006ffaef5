"""Frame maps: how the values in a trace's registers become the interpreter's frames again."""

from collections.abc import Callable
from types import CellType
from typing import Any, NamedTuple

from ..host.generators import SUSPENDED
from ..interpreter.frame import NULL, Frame, Signal
from ..interpreter.instructions.variables import contents
from ..quickening import inlining
from .pool import Pool

ROOT, GENERATOR = "root", "generator"
LINKAGES = {linkage.name: linkage for linkage in (inlining.CALL, inlining.INITIALIZER)}


class FrameShape(NamedTuple):
    """One frame of an exit. Its values are, in order: its owners, its variables, its stack.

    The root has only a stack, as its variables are the first registers. A called frame is owned by
    its function. A generator's frame is owned by the generator and by itself, and keeps its own
    variables.
    """

    linkage: str
    # The constant for a stand-in frame of its code.
    stand_in: int
    pc: int
    variables: int
    depth: int
    # For a generator: where its caller goes on if it returns.
    exhausted: int = 0

    @property
    def owners(self) -> int:
        return {ROOT: 0, GENERATOR: 2}.get(self.linkage, 1)


class FrameMap(NamedTuple):
    # Outermost first.
    frames: tuple[FrameShape, ...]
    # The instructions that have run since the trace last counted them.
    uncounted: int
    # For an exit that can grow a side trace: its block, the recorder's operands for the values,
    # the temporaries that are owned there, and how many side traces at this instruction led to it.
    block: int | None = None
    values: tuple[int, ...] = ()
    owned: tuple[int, ...] = ()
    attempts: int = 0
    # The name of the recorder's guard that leaves here; see `faults`.
    guard: str = ""


class Exit(NamedTuple):
    """One way out of a compiled function. It is taken with `at == ~index`."""

    map: int
    state: tuple[int, ...]
    # Whether an exception that led here is the program's. If not, the instruction runs again.
    raises: bool
    # The micro-op that failed, unless this is an EXIT.
    failed: str


class Resume:
    """What a compiled function that was given a frame returns when it leaves by an exit."""

    __slots__ = ("take",)

    def __init__(self, signal: Signal) -> None:
        # Gives the signal once, so that an exception in it dies when the program is done with it.
        self.take: Callable[[], Signal] = [signal].pop


def cells_for(values: list[Any]) -> list[CellType]:
    return [CellType() if value is NULL else CellType(value) for value in values]


def take_variables(frame: Frame) -> list[Any]:
    """Move a frame's variables out of their cells, for a trace to own."""
    values = list(map(contents, frame.fast))
    for cell in frame.fast:
        del cell.cell_contents
    return values


def restore_variables(frame: Frame, values: list[Any]) -> None:
    for cell, value in zip(frame.fast, values, strict=False):
        if value is not NULL:
            cell.cell_contents = value


def rebuild(root: Frame, layout: FrameMap, values: list[Any], pool: Pool) -> Frame:
    """Put `values` back into `root` and new frames above it, and return the innermost."""
    frame = root
    for shape in layout.frames:
        owners, values = values[: shape.owners], values[shape.owners :]
        variables, values = values[: shape.variables], values[shape.variables :]
        if shape.linkage == GENERATOR:
            frame = inlining.resume(frame, *owners, None, shape.exhausted)  # type: ignore[call-arg]
            frame.on_return = inlining.Resumption(SUSPENDED, shape.exhausted)
        elif shape.linkage != ROOT:
            callee = Frame(pool[shape.stand_in].code, cells_for(variables))
            frame = inlining.link(callee, frame, owners[0], LINKAGES[shape.linkage])
        frame.stack[:], values = values[: shape.depth], values[shape.depth :]
        frame.pc = shape.pc
    return frame
