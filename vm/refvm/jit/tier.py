"""The jit tier: the quick tier, with counters at loops and at RESUME that lead into executors."""

from itertools import chain
from typing import Any

from ..errors import UnsupportedError
from ..faults import trips
from ..interpreter.code import NUMBERS, Code
from ..interpreter.definitions import Handler
from ..interpreter.frame import Frame, Signal
from ..interpreter.instructions.control import JUMP_BACKWARD
from ..interpreter.runtime import Runtime
from ..quickening.inlining import mentions
from . import cache
from .assumptions import DEPENDENCIES
from .compiler import CompilingTier
from .executor import Executor
from .home import Home
from .pausing import CollectorPaused

# Code that runs in more namespaces than this is compiled for the first ones only.
_NAMESPACES = 4
_LINE_READERS = frozenset({"catch_warnings", "f_lasti", "f_lineno"})


def _has_warned(globals: dict[str, Any]) -> bool:
    return dict.__contains__(globals, "__warningregistry__")


def _first_of(*names: str) -> int:
    return next(NUMBERS[name] for name in names if name in NUMBERS)


class JitTier(CompilingTier):
    def __init__(self, machine: Runtime) -> None:
        CompilingTier.__init__(self, machine)
        self._homes: dict[Code, list[Home]] = {}
        self.store: cache.Store = machine.cache or cache.Folder()
        self._open = True

    def adopt(self, code: Code) -> None:
        inlined = self.inlines
        CompilingTier.adopt(self, code)
        if inlined and (not self.inlines or mentions(code.original, _LINE_READERS)):
            self._keep_frames_in_view()

    def _keep_frames_in_view(self) -> None:
        """From now on, traces inline nothing and keep each frame's line and variables current."""
        if trips("invalidation.frames_in_view"):
            self.drop_executors()
        self.inlines = False
        self._flows.clear()

    def build_table(self) -> list[Handler]:
        table = CompilingTier.build_table(self)
        # Each instruction's first run settles it into the first of these forms that exists.
        table[_first_of("JUMP_BACKWARD_JIT", "JUMP_BACKWARD")] = self._at_loop
        table[_first_of("RESUME_CHECK_JIT", "RESUME_CHECK", "RESUME")] = self._at_resume
        return table

    def _at_loop(self, frame: Frame, stack: list[Any], oparg: int) -> Signal:
        target = JUMP_BACKWARD.handler(frame, stack, oparg)
        assert type(target) is int
        frame.pc = target
        return self._arrive(frame, self.settings.loop) or target

    def _at_resume(self, frame: Frame, stack: list[Any], oparg: int) -> Signal:
        if frame.host is None and frame.caller is None:
            return None  # Its generator does not exist yet.
        signal = self._arrive(frame, self.settings.function)
        self.meter.count -= signal is not None  # The trace has counted this RESUME as well.
        return signal

    def _arrive(self, frame: Frame, threshold: int) -> Signal:
        if self._doomed:
            self._doomed.clear()
        if frame.thread is not self.thread or self.machine.hooks or not self._open:
            return None
        if self.inlines and _has_warned(frame.globals):
            self._keep_frames_in_view()  # The next warning must name the right line too.
        home = self._find_home(frame.code, frame)
        if home is None and len(self._homes.get(frame.code, ())) >= _NAMESPACES:
            return None
        return (home or self.home_of(frame.code, frame)).arrive(frame, threshold)

    def _find_home(self, code: Code, like: Frame) -> Home | None:
        for home in self._homes.get(code, ()):
            if home.globals is like.globals and home.builtins is like.builtins:
                return home
        return None

    def home_of(self, code: Code, like: Frame) -> Home:
        """The home of `code` in the namespaces of `like`."""
        if (home := self._find_home(code, like)) is None:
            home = Home(self, self.store, code, like)
            self._homes.setdefault(code, []).append(home)
        return home

    def executors(self) -> list[Executor]:
        return [home.executor for homes in self._homes.values() for home in homes if home.executor]

    def drop_executors(self) -> None:
        with CollectorPaused():
            self._retire_all()
        self._doomed.clear()

    def _retire_all(self) -> None:
        for executor in self.executors():
            if not executor.traces.flow.in_view and _has_warned(executor.home.stand_in.globals):
                self.machine.abstain("a warning may have come from a trace, which has no line")
            cache.save(self.store, executor)
            executor.retire()
        DEPENDENCIES.clear()
        for home in chain.from_iterable(self._homes.values()):
            home.is_dropped = True
        self._doomed.append(self._homes)
        self._homes = {}

    def close(self) -> None:
        self._open = False
        # The program is over, so a failure to store its executors is no reason to abstain.
        try:
            self.drop_executors()
            with CollectorPaused():
                self.store.trim()
        except UnsupportedError:
            DEPENDENCIES.clear()
        DEPENDENCIES.forget_changes()
        CompilingTier.close(self)
