"""Finds where a build keeps the fields of its executors, exits and micro-ops.

A loop is compiled, and two of its exits are taken a known number of times. Each field is then the
one place in memory that holds the known answer. Nothing outside the executor's own block is read.
"""

import ctypes
import gc
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from types import CodeType
from typing import Any, NamedTuple, TypeVar

from fuzzvm.worker.adaptive import counter_constants, opcode_numbers

EXITS = "_EXIT_TRACE", "_DYNAMIC_EXIT"
_WORD = ctypes.sizeof(ctypes.c_void_p)
_HOT = 20_000
_LOOP = """\
def loop(items):
    for item in items:
        if item == 1: items = None
        if item == 2: items = None
"""
_TAKEN = {3: 2, 4: 3}
"""For each line with a branch, how often `_ITEMS` take it. The loop's own exit is taken once."""
_ITEMS = 0, 1, 0, 1, 0, 2, 0, 2, 0, 2, 0  # Each 0 leads back into the trace.

_T = TypeVar("_T")


class Layout(NamedTuple):
    # Offsets in an executor, of two pointers.
    trace: int
    code: int
    # A micro-op's size, and the half-word and bit which say that its target is the place of a stub.
    uop_size: int
    format: int
    jumps: int
    # An exit's size, and the offsets in it.
    exit_size: int
    target: int
    temperature: int
    attached: int


def start_of_exit(executor: Any, exit_size: int, target: int, operand: int) -> int:
    """Return the address of the exit that a stub names: by its operand, or else by its index."""
    return operand or id(executor) + type(executor).__basicsize__ + exit_size * (target & 0xFFFF)


@cache
def layout() -> Layout:
    """Raise `RuntimeError` if a field cannot be found. It takes the JIT, and runs a hot loop."""
    namespace: dict[str, Any] = {}
    exec(_LOOP, namespace)
    loop = namespace.pop("loop")
    loop([0] * _HOT)
    executor = _executor_of(loop.__code__)
    before = _memory_of(executor)
    loop([*_ITEMS])
    after = _memory_of(executor)

    fixed = type(executor).__basicsize__
    words = [*enumerate(after[:fixed].cast("P"))]
    inside = range(id(executor) + fixed, id(executor) + len(after))
    code = _first((at * _WORD for at, word in words if word == id(loop.__code__)), "code")
    trace, start, uops = _first(
        (
            (at * _WORD, word - id(executor), found)
            for at, word in words
            if word in inside and (found := _uop_fields(executor, after[word - id(executor) :]))
        ),
        "micro-ops",
    )

    stubs = [(target, operand) for name, _, target, operand in executor if name.startswith(EXITS)]
    size = (start - fixed) // len(stubs)
    starts = sorted(start_of_exit(executor, size, *each) - id(executor) for each in stubs)
    extent = min(second - first for first, second in pairwise(starts))
    step = 1 << counter_constants()[0]
    falls = [old - new for old, new in zip(before.cast("H"), after.cast("H"), strict=True)]
    temperatures = [
        _first((at for at in range(fixed, start, 2) if falls[at // 2] == step * each), "exits")
        for each in _TAKEN.values()
    ]
    exits = [max(each for each in starts if each <= at) for at in temperatures]
    lines = [line for line, *_ in loop.__code__.co_positions()]
    targets = zip(*(after[at : at + extent].cast("I") for at in exits), strict=True)
    found_lines = ([lines[unit] if unit < len(lines) else 0 for unit in each] for each in targets)
    target = _first((4 * at for at, each in enumerate(found_lines) if each == [*_TAKEN]), "targets")

    loop([1] * _HOT)
    sides = {id(each) for each in gc.get_referents(executor)}
    pointers = enumerate(_memory_of(executor)[exits[0] : exits[0] + extent].cast("P"))
    # A build that attaches no side trace has nothing there to read, wherever that is.
    attached = next((at * _WORD for at, word in pointers if word in sides), extent - _WORD)
    return Layout(trace, code, *uops, size, target, temperatures[0] - exits[0], attached)


def _first(candidates: Iterable[_T], what: str) -> _T:
    for each in candidates:
        return each
    raise RuntimeError(f"an executor's {what} cannot be found in this build")


def _executor_of(code: CodeType) -> Any:
    opcodes = vars(CodeType)["_co_code_adaptive"].__get__(code)[::2]
    enter = opcode_numbers()["ENTER_EXECUTOR"]
    entries = (2 * at for at, each in enumerate(opcodes) if each == enter and code.co_code[2 * at])
    return vars(__import__("_opcode"))["get_executor"](code, _first(entries, "entry"))


def _memory_of(executor: Any) -> memoryview:
    size = object.__sizeof__(executor)
    return memoryview(ctypes.string_at(id(executor), size - size % 4))


def _uop_fields(executor: Any, memory: memoryview) -> tuple[int, int, int] | None:
    """Return those fields of a `Layout`, if `memory` starts with the executor's micro-ops."""
    names, _, targets, _ = zip(*executor, strict=True)
    for size in range(4, len(memory) // len(targets) + 1, 4):
        trace = memory[: size * len(targets)]
        columns = [(*trace.cast("I")[at :: size // 4],) for at in range(size // 4)]
        if targets not in columns:
            continue
        for at in (at for at in range(size // 2) if at // 2 != columns.index(targets)):
            halves = trace.cast("H")[at :: size // 2]
            for bit in (1 << shift for shift in reversed(range(16))):
                if _marks_jumps([bool(each & bit) for each in halves], names, targets):
                    return size, 2 * at, bit
    return None


def _marks_jumps(marks: list[bool], names: tuple[str, ...], targets: tuple[int, ...]) -> bool:
    """Return whether all guards are marked, and all that is marked leads to a stub, at the end."""
    last_guard = max(at for at, name in enumerate(names) if name.startswith("_GUARD"))
    stubs = range(last_guard + 1, len(names))
    return all(
        (target & 0xFFFF in stubs or target >> 16 in stubs) and not name.startswith(EXITS)
        if marked
        else not name.startswith("_GUARD")
        for marked, name, target in zip(marks, names, targets, strict=True)
        if not name.startswith("_JUMP_TO_TOP")
    )
