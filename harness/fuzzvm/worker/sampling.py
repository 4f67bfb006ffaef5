"""Samples each adaptive site's instruction and counter, in CPython and in the VM alike.

Looking must not change what is seen. So nothing is added to the program, and the only monitoring
events used are those that instrument no adaptive instruction. The result is `protocol.profiles`,
as plain tuples.
"""

import builtins
import opcode
import sys
from _struct import Struct
from gc import callbacks, get_stats  # the real one: a machine swaps the attribute

from fuzzvm.worker import adaptive
from fuzzvm.worker.shuffling import run_shuffled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

    State = tuple[int, ...]  # each site's opcode and counter, in turn

globals()["__builtins__"] = dict(vars(builtins))  # programs may replace any of them

_TOOL = 3  # a sys.monitoring id with no conventional owner
_BITS, _UNMISSED = adaptive.counter_constants()
_COOLDOWN = _UNMISSED >> _BITS
_MAX_SAMPLES = 1000  # per code object
_MAX_EVENTS = 200  # per site

OPCODE_NAMES = {number: name for name, number in adaptive.opcode_numbers().items()}
_BASES = frozenset(opcode.opmap[name] for name in adaptive.counted_families())
_IS_BASE = bytes(number in _BASES for number in range(256))
_IS_LOOP = bytes(number == opcode.opmap["JUMP_BACKWARD"] for number in range(256))
_PREFIX = bytes([opcode.EXTENDED_ARG])


def state_reader(offsets: list[int]) -> "Callable[..., State]":
    """Return a function that reads these sites from a buffer, and from an offset in that."""
    gaps = [at - before - 4 for before, at in zip([-4, *offsets], offsets, strict=False)]
    return Struct("=" + "".join([f"{gap}xBxH" for gap in gaps])).unpack_from


def _collections() -> int:
    return sum([generation["collections"] for generation in get_stats()])


class _Code:
    """The samples of one code object."""

    def __init__(self, code: "CodeType", offsets: list[int], module: str) -> None:
        self.code, self.offsets, self.module = code, offsets, module
        unpack = state_reader(offsets)
        raw: Any = code
        self.read: Callable[[], State] = lambda: unpack(raw._co_code_adaptive)
        self.latest = self.read()
        self.samples = [(0, self.latest)]
        self.checkpoints = 0
        self.horizon = sys.maxsize

    def count_executors(self, bits: int) -> None:
        """Have a loop with an executor report how many it reaches, in the place of a counter."""
        read, get_executor = self.read, vars(__import__("_opcode"))["get_executor"]
        raw: Any = self.code
        # An executor takes the place of the jump's first prefix, if it has one.
        starts = [2 * len(raw.co_code[:at:2].rstrip(_PREFIX)) for at in self.offsets]

        def with_executors() -> "State":
            state, units = [*read()], raw._co_code_adaptive
            for at, start in enumerate(starts):
                if OPCODE_NAMES.get(units[start]) == "ENTER_EXECUTOR":
                    reached = adaptive.executors_from(get_executor(raw, start))
                    state[2 * at : 2 * at + 2] = units[start], len(reached) << bits
            return tuple(state)

        self.read = with_executors

    def checkpoint(self, state: "State") -> None:
        self.checkpoints += 1
        if state != self.samples[-1][1]:
            if len(self.samples) < _MAX_SAMPLES:
                self.samples.append((self.checkpoints, state))
            elif self.horizon > self.checkpoints:
                self.horizon = self.checkpoints - 1

    def fields(self, ledgers: "dict[int, Any]") -> "tuple[Any, ...]":
        self.checkpoints += 1
        self.samples.append((self.checkpoints, self.read()))
        code, places = self.code, []
        units, ranges, end = code.co_code, code.co_lines(), 0
        for at in self.offsets:
            while at >= end:
                _, end, line = next(ranges)
            places.append((at, line or code.co_firstlineno, OPCODE_NAMES[units[at]]))
        horizon, samples = min(self.horizon, self.checkpoints), tuple(self.samples)
        where = code.co_qualname, self.module
        return *where, tuple(places), self.checkpoints, samples, horizon, ledgers


class Sampler:
    """Follows the code of one program. Make it before the program runs."""

    _unpredicted: tuple[str, ...] = ()

    def __init__(self, module: "CodeType", dense: bool, loops: bool = False) -> None:
        """With `loops`, the sites to sample are the backward jumps, which get executors."""
        self._dense, self._is_site = dense, _IS_LOOP if loops else _IS_BASE
        self._called_back, self._earlier_collections = False, _collections()
        self._codes: dict[int, _Code] = {}
        self._bits = _BITS
        self._add(module, "")

    def _add(self, module: "CodeType", name: str) -> None:
        for code in adaptive.nested(module):
            marks, unit, offsets = code.co_code[::2].translate(self._is_site), -1, []
            while (unit := marks.find(1, unit + 1)) >= 0:
                offsets.append(2 * unit)
            if offsets:
                self._codes[id(code)] = _Code(code, offsets, name)
                if self._is_site is _IS_LOOP:
                    self._codes[id(code)].count_executors(self._bits)
                self._follow(self._codes[id(code)])

    def _follow(self, followed: _Code) -> None:
        raise NotImplementedError

    def follow_imports(self, packages: tuple[str, ...]) -> None:
        """Sample these packages too from now on. Their modules are loaded anew, as in the VM."""
        loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
        get_code, prefixes = loader.get_code, tuple([f"{each}." for each in packages])

        def followed(self_: object, name: str) -> "CodeType":
            code: CodeType = get_code(self_, name)
            if f"{name}.".startswith(prefixes):
                self._add(code, name)
            return code

        loader.get_code = followed
        for name in [name for name in sys.modules if f"{name}.".startswith(prefixes)]:
            del sys.modules[name]

    def observed(self) -> None:
        """Called whenever the program calls `observe`."""
        self._called_back |= bool(callbacks)
        if not self._dense:
            for each in self._codes.values():
                each.checkpoint(each.read())

    def finish(self) -> "tuple[Any, ...]":
        codes = tuple([each.fields(self._ledgers(each)) for each in self._codes.values()])
        used: set[int] = set()
        for each in self._codes.values():
            used.update(*[state[::2] for _, state in each.samples])
        names = {number: OPCODE_NAMES.get(number, f"opcode {number}") for number in used}
        heard = _collections() - self._earlier_collections if self._called_back else 0
        return names, self._bits, codes, heard, _COOLDOWN, self._unpredicted

    def _ledgers(self, followed: _Code) -> "dict[int, Any]":
        raise NotImplementedError


class _Ledger:
    """One of CPython's sites, as its samples tell it. A hit leaves no trace."""

    def __init__(self) -> None:
        self.misses: int | None = 0
        self.history: list[list[Any]] = []
        self.unrecorded = 0
        self._latest: list[Any] = [None, None]

    def note(self, kind: str, instruction: int) -> None:
        if kind == "miss" and self.misses is not None:
            self.misses += 1
        if self._latest[:2] == [kind, OPCODE_NAMES.get(instruction)]:
            self._latest[3] += 1
            return
        self._latest = [kind, OPCODE_NAMES.get(instruction), None, 1]
        if len(self.history) < _MAX_EVENTS:
            self.history.append(self._latest)
        else:
            self.unrecorded += 1

    def step(self, old: int, old_counter: int, new: int, counter: int, bits: int) -> None:
        """Account for one run of the site. Any other change leaves the misses unknown."""
        value, backoff = divmod(counter, 1 << bits)
        if old_counter >> bits:
            if new != old or counter != old_counter - (1 << bits):
                self.misses = None
            self.note("generic" if old in _BASES else "miss", old)
            return
        if old not in _BASES:
            self.note("miss", old)
        # The site has tried to specialize, and then run in its new form.
        if new in _BASES:
            self.note("back off" if backoff else "stay", new)
            self.note("generic", new)
            return
        self.note("specialize", new)
        if value == _COOLDOWN - 1:
            self.note("miss", new)
        elif value != _COOLDOWN:
            self.misses = None

    def fields(self) -> "tuple[Any, ...]":
        history = tuple([tuple(event) for event in self.history])
        return None, self.misses, None, None, None, history, self.unrecorded


class NativeSampler(Sampler):
    def __init__(self, module: "CodeType", dense: bool, loops: bool) -> None:
        self._kept: dict[int, dict[int, _Ledger]] = {}
        self._codes = {}  # for an exception that unwinds before there are any
        if dense:
            self._start_monitoring()
        super().__init__(module, dense, loops)

    def _start_monitoring(self) -> None:
        monitoring = self._monitoring = vars(sys)["monitoring"]
        events = monitoring.events
        monitoring.use_tool_id(_TOOL, "fuzzvm")
        local = {
            events.PY_START: self._at_checkpoint,
            events.PY_RESUME: self._at_checkpoint,
            events.JUMP: self._at_jump,
            # No checkpoints, but on the way out of a recursion one site runs again and again.
            events.PY_RETURN: self._in_passing,
            events.PY_YIELD: self._in_passing,
        }
        for event, callback in {**local, events.PY_UNWIND: self._in_passing}.items():
            monitoring.register_callback(_TOOL, event, callback)
        monitoring.set_events(_TOOL, events.PY_UNWIND)
        self._events = sum(local)

    def _follow(self, followed: _Code) -> None:
        self._kept[id(followed.code)] = {}
        if self._dense:
            self._monitoring.set_local_events(_TOOL, followed.code, self._events)

    def finish(self) -> "tuple[Any, ...]":
        if self._dense:
            self._monitoring.set_events(_TOOL, 0)
            for each in self._codes.values():
                self._account(each)
                self._monitoring.set_local_events(_TOOL, each.code, 0)
            self._monitoring.free_tool_id(_TOOL)
        return super().finish()

    def _at_checkpoint(self, code: "CodeType", _offset: int) -> None:
        followed = self._codes[id(code)]
        followed.checkpoint(self._account(followed))

    def _at_jump(self, code: "CodeType", offset: int, target: int) -> object:
        if target > offset:
            return self._monitoring.DISABLE
        self._at_checkpoint(code, offset)
        return None

    def _in_passing(self, code: "CodeType", _offset: int, _value: object) -> None:
        if followed := self._codes.get(id(code)):
            self._account(followed)

    def _account(self, followed: _Code) -> "State":
        old, new = followed.latest, followed.read()
        if new != old:
            followed.latest, ledgers = new, self._kept[id(followed.code)]
            for at in range(0, len(new), 2):
                if old[at + 1] != new[at + 1] or old[at] != new[at]:
                    if at // 2 not in ledgers:
                        ledgers[at // 2] = _Ledger()
                    ledgers[at // 2].step(old[at], old[at + 1], new[at], new[at + 1], self._bits)
        return new

    def _ledgers(self, followed: _Code) -> "dict[int, Any]":
        return {index: each.fields() for index, each in self._kept[id(followed.code)].items()}


class VirtualSampler(Sampler):
    def __init__(self, module: "CodeType", dense: bool, tier: "Any") -> None:
        self._tier, self._unpredicted = tier, (*tier.machine.proof.unpredicted,)
        super().__init__(module, dense)
        if dense:
            tier.call_at_checkpoints(self._at_checkpoint)

    def _follow(self, followed: _Code) -> None:
        followed.read = self._tier.reader(followed.code, followed.offsets)

    def _at_checkpoint(self, code: "CodeType") -> None:
        if followed := self._codes.get(id(code)):
            followed.checkpoint(followed.read())

    def _ledgers(self, followed: _Code) -> "dict[int, Any]":
        sites = self._tier.sites_of(followed.code)
        found = {}
        for index, at in enumerate(followed.offsets):
            if (site := sites.get(at)) and site.history:
                events = site.history if self._dense else ()
                found[index] = (
                    site.hits,
                    site.misses,
                    site.last_miss and site.last_miss.guard,
                    site.unsound and (site.unsound.instruction, site.unsound.guard),
                    site.storm and (site.storm.instruction, site.storm.guard),
                    tuple([(e.kind, e.instruction, e.guard, e.count) for e in events]),
                    site.unrecorded,
                )
        return found


def run_in_one_chunk(heap_seed: int, action: "Callable[[], None]") -> None:
    """Run `action` in a huge frame, since calls miss where the data stack starts a new chunk."""
    run_shuffled(heap_seed, action)


run_in_one_chunk.__code__ = run_in_one_chunk.__code__.replace(co_stacksize=140_000)
