"""The quick tier, and the views of its instruction arrays."""

import functools
from collections.abc import Callable
from itertools import compress, count
from operator import itemgetter
from types import CodeType
from typing import Any
from weakref import ref

from ..dialects.current import DIALECT
from ..host.frames import CURRENT
from ..interpreter.code import BASES, NUMBERS, SIZES, Code
from ..interpreter.definitions import Handler
from ..interpreter.frame import Frame, Signal
from ..interpreter.runtime import Runtime
from ..interpreter.tier import Tier
from . import inlining
from .adaptive import handlers_of
from .counters import COUNTER, WARMUP
from .families import FAMILIES
from .sites import Site

# The place of a RESUME that precedes RETURN_GENERATOR. CPython raises no event for it.
_BEFORE_GENERATOR = 4
_COUNTED = {NUMBERS[family.name]: family.name for family in FAMILIES if family.counted}
_IS_COUNTED = bytes([number in _COUNTED for number in range(256)])


@functools.cache
def _adaptive_handlers(lacking: tuple[str, ...]) -> dict[int, Handler]:
    handlers: dict[int, Handler] = {}
    for family in FAMILIES:
        generic = family.generic or DIALECT.instructions[family.name]
        handlers |= handlers_of(family, generic.handler, lacking)
    return handlers


class QuickTier(Tier):
    def __init__(self, machine: Runtime) -> None:
        Tier.__init__(self, machine)
        # CPython's cache of `__getitem__` is on the class: (type version, function version) by id.
        self.getitem_cache: dict[int, tuple[int, int, int]] = {}
        # The frame of each started generator, by the id of its host frame. A `WeakValueDictionary`
        # would call builtins that the program can replace.
        self.generator_frames: dict[int, ref[Frame]] = {}
        self.starting: set[int] = set()
        # Whether specialized calls may do without a host frame.
        self.inlines = True
        self._codes: dict[int, Code] = {}

    def build_table(self) -> list[Handler]:
        table = Tier.build_table(self)
        for opcode, handler in _adaptive_handlers((*self.machine.proof.lacking_guards,)).items():
            table[opcode] = handler
        return table

    def adopt(self, code: Code) -> None:
        self._codes[id(code.original)] = code
        self.inlines = self.inlines and not inlining.may_walk_stack(code.original)
        code.profile = {}
        for at in compress(count(0, 2), code.opcodes.translate(_IS_COUNTED)):
            code.units[at + COUNTER] = WARMUP
            code.profile[at] = Site(code.original, at, code.lines[at], _COUNTED[code.units[at]])

    def close(self) -> None:
        CURRENT.thread.inlined = 0

    def started(self, frame: Frame) -> bool:
        frames, key = self.generator_frames, id(frame.host)
        frames[key] = ref(frame, lambda dead: frames.get(key) is dead and frames.pop(key))
        return key in self.starting

    def suspend(self, frame: Frame) -> Signal:
        return inlining.suspend(frame)

    def abandon(self, frame: Frame, error: BaseException) -> Frame:
        return inlining.abandon(frame, error)

    def sites(self) -> list[Site]:
        """Each adaptive site that has run, in the order in which their code was loaded."""
        return [s for code in self._codes.values() for s in code.profile.values() if s.history]

    def sites_of(self, original: CodeType) -> dict[int, Site]:
        """The adaptive sites of `original` by offset; none if it has not been loaded."""
        code = self._codes.get(id(original))
        return code.profile if code else {}

    def reader(self, original: CodeType, offsets: list[int]) -> Callable[[], tuple[int, ...]]:
        """A function that gives the opcode and the counter at each of `offsets`, as they are."""
        pick = itemgetter(*[at + field for at in offsets for field in (0, COUNTER)])
        fresh = tuple([field for at in offsets for field in (original.co_code[at], WARMUP)])
        codes, key = self._codes, id(original)
        return lambda: pick(codes[key].units) if key in codes else fresh

    def call_at_checkpoints(self, callback: Callable[[CodeType], None]) -> None:
        """Call `callback` with the running code whenever that starts, resumes or loops."""

        def announced(handler: Handler, *, resumes: bool) -> Handler:
            def announce(frame: Frame, stack: list[Any], oparg: int) -> Signal:
                if not (resumes and oparg & DIALECT.resume_place_mask == _BEFORE_GENERATOR):
                    callback(frame.code.original)
                return handler(frame, stack, oparg)

            return announce

        table = self.machine.table
        for opcode, base in BASES.items():
            if base in (NUMBERS["RESUME"], NUMBERS["JUMP_BACKWARD"]):
                table[opcode] = announced(table[opcode], resumes=base == NUMBERS["RESUME"])

    def adaptive_code(self, original: CodeType) -> bytes | None:
        """The instructions and counters of `original`, laid out like `_co_code_adaptive`.

        None if it has not been loaded.
        """
        code = self._codes.get(id(original))
        return _as_bytes(code, quickened=True) if code else None

    def dequickened(self, original: CodeType) -> bytes | None:
        """`co_code`, as recovered from the instruction array that runs."""
        code = self._codes.get(id(original))
        return _as_bytes(code, quickened=False) if code else None


def _as_bytes(code: Code, *, quickened: bool) -> bytes:
    units = code.units
    result = bytearray(len(units))
    at = 0
    while at < len(units):
        result[at : at + 2] = units[at] if quickened else BASES[units[at]], units[at + 1]
        if quickened and at in code.profile:
            result[at + COUNTER : at + COUNTER + 2] = units[at + COUNTER].to_bytes(2, "little")
        at += SIZES[units[at]]
    return bytes(result)
