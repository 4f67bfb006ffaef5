"""Counts the ticks of all code in all threads, and has the busy code sampled.

A tick is a start, a resumption or a jump back. Monitoring those leaves every site as it is. But a
callback takes several times as long as a tight loop does. So after the first ticks, most are only
counted off, and each of the others stands for several.
"""

import ctypes
import os
import sys
from _thread import RLock
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain, count, repeat
from random import Random
from time import monotonic
from types import CodeType, FrameType
from typing import Any

from fuzzvm.worker.experiments import TOOL
from fuzzvm.worker.profiling.listing import name_of
from fuzzvm.worker.profiling.memory import FREE_THREADED
from fuzzvm.worker.profiling.sites import FIRST_TICK, CodeSampler
from fuzzvm.worker.protocol.costs import Callee, CodeName, Samples

_EXACT_TICKS = 2_000_000
_LATER_ONE_IN = 16
_SPAN = range(1000, 3000)  # of the ticks that are heeded in a row
_MOST_CODES = 200
_WORKER_FOLDER = os.path.dirname(os.path.dirname(__file__))

_monitoring = vars(sys)["monitoring"]
_events = _monitoring.events
_TICKS = _events.PY_START, _events.PY_RESUME, _events.JUMP


class _Code:
    """A code object and its copies."""

    def __init__(self) -> None:
        self.ticks, self.due = 0, FIRST_TICK
        self.rounds = defaultdict[int, int](int)
        self.sampler: Any = None


class Profiler:
    def __init__(self, report: Callable[[Samples | str], None]) -> None:
        """`report` gets the samples so far now and then, since the script may never end.

        If sampling fails, it gets the error.
        """
        self._report, self._next_report = report, monotonic()
        self._started = monotonic()
        self._by_name = defaultdict[CodeName, _Code](_Code)
        self._by_id: dict[int, _Code] = {}
        self._alive: list[CodeType] = []  # so that no id is used again
        self._sampling: set[CodeSampler] = set()
        self._weight, self._left = 1, _EXACT_TICKS
        self._random, self._lock = Random(0), RLock()
        self._skipper: object = None
        self._is_running = True

        _monitoring.use_tool_id(TOOL, "fuzzvm")
        _monitoring.register_callback(
            TOOL, _events.INSTRUCTION, self._in_turn(self._on_instruction)
        )
        self._heed()
        _monitoring.set_events(TOOL, sum(_TICKS))
        os.register_at_fork(after_in_child=self._stop)

    def finish(self) -> None:
        if self._is_running:
            self._stop()
            with self._lock:
                self._report(self._samples(is_whole=True))

    def _stop(self) -> None:
        self._is_running = False
        _monitoring.set_events(TOOL, 0)
        _monitoring.register_callback(TOOL, _events.INSTRUCTION, None)

    def _on_tick(self, code: CodeType, at: int, target: int | None = None) -> object:
        if target and target > at:
            return _monitoring.DISABLE
        try:
            each = self._by_id[id(code)]
        except KeyError:
            if code.co_filename.startswith(_WORKER_FOLDER):
                return _monitoring.DISABLE
            self._alive.append(code)
            each = self._by_id[id(code)] = self._by_name[name_of(code)]
        each.ticks += self._weight
        if target:
            each.rounds[at] += self._weight
        if each.ticks >= each.due:
            self._guarded(self._sample, each, _frame_of(code))
        self._left -= 1
        if not self._left:
            self._guarded(self._skip)
        return None

    def _on_instruction(self, code: CodeType, at: int) -> None:
        sampler = self._by_id[id(code)].sampler
        sampler.runs[at] += (weight := sampler.counting.current)
        if at in sampler.slow_sites:
            self._guarded(sampler.operands.add, _frame_of(code), at, weight)

    def _sample(self, each: _Code, frame: FrameType) -> None:
        each.sampler = each.sampler or CodeSampler(frame, _monitor)
        each.due = each.sampler.tick(frame, each.ticks)
        (self._sampling.discard if each.due else self._sampling.add)(each.sampler)
        if each.due and (now := monotonic()) > self._next_report:
            self._report(self._samples(is_whole=False))
            self._next_report = now + max(now - self._started, 20 * (monotonic() - now))

    def _skip(self) -> None:
        while self._sampling:
            self._sampling.pop().stop()
        self._weight, self._left = _LATER_ONE_IN, self._random.choice(_SPAN)
        # It is kept, since it is replaced while it runs.
        self._skipper = _countdown(self._left * (_LATER_ONE_IN - 1), self._heed)
        for event in _TICKS:
            _monitoring.register_callback(TOOL, event, self._skipper)

    def _heed(self) -> None:
        for event in _TICKS:
            _monitoring.register_callback(TOOL, event, self._in_turn(self._on_tick))

    def _guarded(self, action: Callable[..., None], *arguments: object) -> None:
        """Run one thread at a time, and keep any error away from the script."""
        try:
            with self._lock:
                action(*arguments)
        except RecursionError:
            pass  # the script is near its limit, which costs this one sample
        except Exception as error:
            self._stop()
            self._report(repr(error))

    def _in_turn(self, callback: Callable[..., object]) -> Callable[..., object]:
        """Without the GIL, even the counting needs a lock."""

        def locked(*arguments: object) -> object:
            with self._lock:
                return callback(*arguments)

        return locked if FREE_THREADED else callback

    def _samples(self, *, is_whole: bool) -> Samples:
        work = {
            name: each.sampler.instructions(each.ticks)
            for name, each in [*self._by_name.items()]
            if each.sampler
        }
        busiest = {name: self._by_name[name] for name, _ in Counter(work).most_common(_MOST_CODES)}
        callees = defaultdict[CodeName, dict[int, Callee]](dict)
        for name, each in busiest.items():
            starts = max(each.ticks - sum(each.rounds.values()), 1)
            for (caller, at), calls in each.sampler.callers(each.ticks).items():
                callee = Callee(calls, name.function, work[name] / starts)
                callees[caller][at] = max(callee, callees[caller].get(at, callee))
        codes = {
            name: each.sampler.samples(each.ticks, each.rounds, callees[name])
            for name, each in busiest.items()
        }
        return Samples(codes, sum(work.values()), self._weight == 1, is_whole)


def _monitor(code: CodeType, is_on: bool) -> None:
    _monitoring.set_local_events(TOOL, code, _events.INSTRUCTION * is_on)


def _frame_of(code: CodeType) -> FrameType:
    frame: Any = sys._getframe(2)
    return frame if frame.f_code is code else frame.f_back  # type: ignore[no-any-return]


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_METH_FASTCALL = 0x80
_NEXT = _MethodDef(
    b"skip", ctypes.cast(ctypes.pythonapi.PyIter_Next, ctypes.c_void_p), _METH_FASTCALL
)
_new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def _countdown(calls: int, then: Callable[[], None]) -> Callable[..., object]:
    """Return a callback that ignores its arguments, and calls `then` after so many calls.

    `PyIter_Next`, as a method of an iterator, does that three times as fast as a function written
    in Python. But free threads cannot share a `chain`.
    """
    if FREE_THREADED:
        numbers = count()
        return lambda *_: then() if next(numbers) == calls else None
    steps = chain(repeat(None, calls), iter(then, NotImplemented))
    return _new_builtin(ctypes.addressof(_NEXT), steps, None)  # type: ignore[no-any-return]
