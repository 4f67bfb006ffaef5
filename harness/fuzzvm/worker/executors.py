"""Reads CPython's executors from raw memory, where `_opcode` does not show enough.

An executor is followed by its exits. Each says where the interpreter goes on, and has a temperature
and the executor that is attached there. A guard jumps to a stub at the end of the trace, which
names the exit. Each time an exit is taken its temperature falls by one, until at zero a side trace
is tried. Invalidation overwrites all temperatures.

`executor_layout` finds the offsets, and `targets.instruments` proves them before they are used.
"""

import ctypes
import gc
import re
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from fuzzvm.worker.adaptive import counter_constants, opcode_numbers
from fuzzvm.worker.executor_layout import EXITS, layout, start_of_exit

_DEALLOC = 6 * ctypes.sizeof(ctypes.c_void_p)  # in a type
BACKOFF_BITS = counter_constants()[0]
_PROBE = "def loop(n):\n    for i in range(n):\n        if i < 0:\n            n = 0\nloop(20_000)"

Executor = Any


class Uop(NamedTuple):
    name: str
    target: int
    """A place in its code, in units of two bytes, unless it has a `stub`."""
    operand: int
    stub: int | None


class Exit(NamedTuple):
    stub: int
    guard: int
    """The place in the trace of the first micro-op that leaves by it."""
    target: int
    temperature: int
    attached: int
    """The address of the executor that it leads to, if any."""
    temperature_at: int
    attached_at: int
    """The addresses of those two fields."""


class Reading(NamedTuple):
    address: int
    is_valid: bool
    uops: list[Uop]
    exits: list[tuple[Exit, int | None]]
    """Each exit, with how often it was taken."""


def _read(kind: Any, address: int) -> int:
    return int(kind.from_address(address).value or 0)


@cache
def _stem(name: str) -> str:
    """Return a micro-op's name without the suffix for its use of registers (3.15 and later)."""
    return re.sub(r"_r\d\d$", "", name)


def names(executor: Executor) -> list[str]:
    """Return the names of an executor's micro-ops. This reads no raw memory."""
    return [_stem(each[0]) for each in executor]


def uops(executor: Executor) -> list[Uop]:
    found = layout()
    start, size = _read(ctypes.c_void_p, id(executor) + found.trace), found.uop_size
    raw = memoryview(ctypes.string_at(start, len(executor) * size))
    formats = raw.cast("H")[found.format // 2 :: size // 2]
    return [
        Uop(_stem(name), target, operand, target & 0xFFFF if format & found.jumps else None)
        for format, (name, oparg, place, operand) in zip(formats, executor, strict=True)
        for target in [oparg if name == "_DYNAMIC_EXIT" and not operand else place]  # on 3.13
    ]


def exits(executor: Executor, trace: list[Uop]) -> Iterator[Exit]:
    """Yield an executor's exits as they are now. `trace` is its `uops`, which are slow to read."""
    guards = {each.stub: at for at, each in reversed([*enumerate(trace)])}
    found = layout()
    for at, stub in enumerate(trace):
        if stub.name in EXITS:
            data = start_of_exit(executor, found.exit_size, stub.target, stub.operand)
            fields = data + found.temperature, data + found.attached
            values = _read(ctypes.c_uint16, fields[0]), _read(ctypes.c_void_p, fields[1])
            target = _read(ctypes.c_uint32, data + found.target)
            yield Exit(at, guards.get(at, at), target, *values, *fields)


def attached(code: CodeType) -> Iterator[Executor]:
    """Yield the executors that this code's own instructions enter."""
    get_executor, enter = (
        vars(__import__("_opcode"))["get_executor"],
        opcode_numbers()["ENTER_EXECUTOR"],
    )
    now = vars(CodeType)["_co_code_adaptive"].__get__(code)
    for at in range(0, len(now), 2):
        if now[at] == enter and code.co_code[at]:  # and not a cache's low byte
            yield get_executor(code, at)


def opcodes_of(code: CodeType) -> "ctypes.Array[ctypes.c_uint8]":
    """Return a live view of the code's adaptive instructions. It must not outlive the code."""
    return (ctypes.c_uint8 * len(code.co_code)).from_address(id(code) + CodeType.__basicsize__)


def is_entered(executor: Executor) -> bool:
    """Return whether an instruction enters this executor, which then points back at its code."""
    return bool(_read(ctypes.c_void_p, id(executor) + layout().code))


class Watch:
    """Keeps every executor from being freed, so that those that are invalidated can be read too."""

    def __init__(self) -> None:
        space: dict[str, Any] = {}
        exec(_PROBE, space)
        loop: FunctionType = space["loop"]
        self.probe = next(attached(loop.__code__))
        self._untaken = max(each.temperature for each in exits(self.probe, uops(self.probe)))
        self._ended: list[Executor] = []
        # A builtin, so that no Python code runs in the midst of an invalidation.
        self._keep = ctypes.PYFUNCTYPE(None, ctypes.py_object)(self._ended.append)
        slot = ctypes.c_void_p.from_address(id(type(self.probe)) + _DEALLOC)
        slot.value = ctypes.cast(self._keep, ctypes.c_void_p).value
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))  # the type calls it until the very end

    def executors(self) -> list[Executor]:
        """Return all executors: those that have ended, in that order, and then the rest."""
        alive = filter(type(self.probe).__instancecheck__, gc.get_objects())
        return [*{id(each): each for each in [*self._ended, *alive]}.values()]

    def readings(self, found: list[Executor]) -> list[Reading]:
        """Read them in one go, since the caller's own loops can make the JIT drop idle ones."""
        return [
            Reading(
                id(each),
                each.is_valid(),
                trace,
                [(e, self._taken(each, e)) for e in exits(each, trace)],
            )
            for each, trace in zip(found, map(uops, found), strict=True)
        ]

    def _taken(self, executor: Executor, exit: Exit) -> int | None:
        """Return how often an exit was taken, or None if its count ran out or was overwritten."""
        times, rest = divmod(self._untaken - exit.temperature, 1 << BACKOFF_BITS)
        is_counting = not rest and times >= 0 and exit.temperature >> BACKOFF_BITS
        return times if is_counting and executor.is_valid() else None
