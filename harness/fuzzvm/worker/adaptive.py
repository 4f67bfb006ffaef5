"""Reads and writes the bytecode that CPython rewrites as it specializes.

A code object ends in its adaptive instructions, so they start `__basicsize__` bytes in. Each unit
is two bytes. `co_code` is the same array with base opcodes and zeroed caches, and an instruction's
first cache entry is its counter.
"""

import builtins
import gc
import os
import sys
from itertools import compress
from operator import attrgetter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType
    from typing import Any
else:
    CodeType = type((lambda: 0).__code__)

# This module's functions run in the midst of programs that may have replaced builtins.
globals()["__builtins__"] = dict(vars(builtins))

_WORKER_FOLDER = os.path.dirname(__file__)
_ADAPTIVE, _ORIGINAL = attrgetter("_co_code_adaptive"), attrgetter("co_code")
_NEVER = b"\xff\xff"  # a backoff counter that does not trigger, from 3.13 on
# 3.11's `short co_warmup` follows the object header, three pointers and `int co_flags`.
_WARMUP_OFFSET = object.__basicsize__ + 4 * tuple.__itemsize__ + 4
_FRESH_WARMUP = -8
_WARM = 200  # runs, for any warm-up of a site that a build may have
_counter_constants: list[tuple[int, int]] = []
_IS_INSTRUCTION = b"\0" + b"\1" * 255  # for `translate`

# Forms of these instructions are chosen without a counter and assume nothing about values.
_COUNTERLESS = {"EXTENDED_ARG", "JUMP_BACKWARD", "LOAD_CONST", "LOAD_FAST", "RESUME", "STORE_FAST"}


def freeze_counters() -> None:
    """Keep all code generic by giving each site a counter that never triggers (3.13+)."""
    apply_to_all_code(_freezer())


def keep_generic(*names: str) -> None:
    """Keep these modules of the worker from being specialized or compiled (3.13+)."""
    if sys.version_info >= (3, 13):
        paths = tuple(os.path.join(_WORKER_FOLDER, name) for name in names)
        _apply_to_existing_code(_freezer(), lambda path: path.startswith(paths))


def apply_to_code_in(files: "tuple[str, ...]", change: "Callable[[CodeType], None]") -> None:
    """Change the code of these files, both what is loaded and what is yet to be."""
    gc.unfreeze()  # or a fork would not find the functions that it has inherited
    _apply_to_existing_code(change, files.__contains__)
    _apply_to_new_code(lambda code: change(code) if code.co_filename in files else None)


def _freezer() -> "Callable[[CodeType], None]":
    import opcode

    write = _writer()
    first_instrumented = min(n for name, n in opcode.opmap.items() if "INSTRUMENTED" in name)
    known: dict[bytes, bytes] = {}  # a campaign runs fresh copies of the same code over and over

    def frozen(code: CodeType) -> bytes:
        base, units = code.co_code, bytearray(_adaptive(code))
        marks, unit = base[::2].translate(_IS_INSTRUCTION), -1
        while (unit := marks.find(b"\1\0", unit + 1)) >= 0:  # an instruction, then a cache
            at = 2 * unit
            if units[at] < first_instrumented:
                units[at] = base[at]
            units[at + 2 : at + 4] = _NEVER
        return bytes(units)

    def freeze(code: CodeType) -> None:
        if (units := _adaptive(code)) not in known:
            known[units] = frozen(code)
        write(code, CodeType.__basicsize__, known[units])

    return freeze


def freeze_warmup() -> None:
    """Keep all code generic on 3.11, which quickens a code object as `co_warmup` rises to 0."""
    import ctypes

    write = _writer()
    fresh = compile("0", "<probe>", "eval")
    if ctypes.c_short.from_address(id(fresh) + _WARMUP_OFFSET).value != _FRESH_WARMUP:
        raise RuntimeError("co_warmup is not where 3.11 keeps it")

    def freeze(code: CodeType) -> None:
        write(code, CodeType.__basicsize__, code.co_code)
        write(code, _WARMUP_OFFSET, bytes(2))

    apply_to_all_code(freeze)


def hasten_loops(backoff_bits: int) -> None:
    """Have the JIT compile new code's loops after 16 rounds.

    A counter holds the rounds to go above its backoff, which has 4 bits up to 3.14, and then 3.
    """
    import opcode

    write = _writer()
    soon = (16 << backoff_bits | 4).to_bytes(2, sys.byteorder)
    jump = opcode.opmap["JUMP_BACKWARD"]

    def hasten(code: CodeType) -> None:
        opcodes, current = code.co_code[::2], _adaptive(code)[::2]
        unit = -1
        while (unit := opcodes.find(jump, unit + 1)) >= 0:
            if current[unit] == jump:  # has not run yet
                write(code, CodeType.__basicsize__ + 2 * unit + 2, soon)

    _apply_to_new_code(hasten)


def counter_constants() -> tuple[int, int]:
    """Return how many bits of backoff a counter has, and its whole value after specializing.

    Each miss lowers that value. They are measured on first use, and are 0 if nothing specializes.
    """

    def unspecializable(pair: tuple[()] = ()) -> object:
        return pair < pair

    def specializable(number: int = 1) -> object:  # three sites, as a patch may make one miss
        return number + number, number < number, not number

    def counters(function: "Callable[[], object]") -> list[int]:
        function()
        code, bases = function.__code__, {*map(opcode_numbers().get, counted_families())}
        sites = [2 * at for at, each in enumerate(code.co_code[::2]) if each in bases]
        return [int.from_bytes(_adaptive(code)[at + 2 : at + 4], sys.byteorder) for at in sites]

    if not _counter_constants:
        falling = [counters(unspecializable)[0] for _ in range(12)]
        step = max(map(int.__sub__, falling, falling[1:]))
        [*map(specializable, [1] * _WARM)]
        unmissed = max(counters(specializable))
        _counter_constants.append((step.bit_length() - 1, unmissed) if step > 0 else (0, 0))
    return _counter_constants[0]


def opcode_numbers() -> dict[str, int]:
    """Return every opcode by name, the specialized ones included."""
    import opcode

    numbers: dict[str, int] | None = vars(opcode).get("_specialized_opmap")
    if numbers is None:  # before 3.13
        import dis

        numbers = vars(dis)["_all_opmap"]
    return {**opcode.opmap, **numbers}


def counted_families() -> dict[str, list[str]]:
    """Return, by base instruction, the specializations that a counter has to trigger."""
    import opcode

    families: dict[str, list[str]] = vars(opcode)["_specializations"]
    return {base: names for base, names in families.items() if base not in _COUNTERLESS}


def specialized_opcodes() -> frozenset[int]:
    numbers = opcode_numbers()
    return frozenset(numbers[name] for names in counted_families().values() for name in names)


def uses_any(code: CodeType, opcodes: frozenset[int]) -> bool:
    """Whether `code`, or code nested in it, now holds one of `opcodes`.

    This runs after each case of a campaign, so its loops over instructions are inside builtins.
    """
    codes = [code]
    for each in codes:
        codes += filter(CodeType.__instancecheck__, each.co_consts)
    current = b"".join(map(_ADAPTIVE, codes))[::2]
    # A cache's low byte may look like any opcode, but in `co_code` it is zero.
    return not opcodes.isdisjoint(compress(current, b"".join(map(_ORIGINAL, codes))[::2]))


def _adaptive(code: "Any") -> bytes:
    units: bytes = code._co_code_adaptive
    return units


def executors_from(executor: "Any") -> "list[Any]":
    """Return an executor and all that its side exits lead to, without the shared cold exits."""
    found = [executor]
    for each in found:
        for held in gc.get_referents(each):
            if type(held) is type(each) and held not in found and "_COLD" not in held[0][0]:
                found.append(held)
    return found


def nested(code: CodeType) -> "Iterator[CodeType]":
    """Yield `code` and all code that is nested in it, in the order of the source."""
    pending = [code]
    while pending:
        code = pending.pop()
        yield code
        pending += [const for const in reversed(code.co_consts) if type(const) is CodeType]


def _writer() -> "Callable[[CodeType, int, bytes], object]":
    """Return `write(code, offset, data)`, having checked where the instructions are."""
    import ctypes

    memmove = ctypes.memmove
    probe = compile("a.b + c", "<probe>", "eval")
    units = _adaptive(probe)
    if ctypes.string_at(id(probe) + CodeType.__basicsize__, len(units)) != units:
        raise RuntimeError("code objects do not end in their instructions")
    return lambda code, offset, data: memmove(id(code) + offset, data, len(data))


def apply_to_all_code(change: "Callable[[CodeType], None]") -> None:
    """Apply it to the functions that exist, apart from the worker's, and to all code to come."""
    _apply_to_existing_code(change)
    _apply_to_new_code(change)


def _is_outside_the_worker(path: str) -> bool:
    return not path.startswith(_WORKER_FOLDER)


def _apply_to_existing_code(
    change: "Callable[[CodeType], None]",
    is_wanted: "Callable[[str], bool]" = _is_outside_the_worker,
) -> None:
    function_type = type(nested)
    for item in gc.get_objects():
        if type(item) is function_type and is_wanted(item.__code__.co_filename):
            for code in nested(item.__code__):
                change(code)


def _apply_to_new_code(change: "Callable[[CodeType], None]") -> None:
    """Change each code object just before it can first run.

    Code gets to run through `exec` (as in imports and `eval`), `FunctionType` or assignment to
    `__code__`, and each raises an audit event. A code watcher would see the same objects, but it
    is also called with an exception pending, which a ctypes callback would swallow.
    """

    def hook(event: str, arguments: "tuple[object, ...]") -> None:
        if event in {"exec", "function.__new__", "object.__setattr__"}:
            subject = arguments[-1]
            if type(subject) is CodeType:
                for code in nested(subject):
                    change(code)

    sys.addaudithook(hook)
