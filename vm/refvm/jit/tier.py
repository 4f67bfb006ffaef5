"""The jit tier: the quick tier, with counters at loops and at RESUME that lead into executors."""

import _thread
import sys
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..faults import trips
from ..host.frames import CURRENT
from ..host.hiding import VISIBLE
from ..host.watchers import is_collecting
from ..interpreter.code import NUMBERS, Code
from ..interpreter.definitions import Handler
from ..interpreter.frame import Frame, Signal
from ..interpreter.instructions.control import JUMP_BACKWARD
from ..interpreter.tier import Tier
from ..quickening.families import FAMILIES
from ..quickening.inlining import mentions
from ..quickening.tier import QuickTier
from . import cache
from .assumptions import DEPENDENCIES
from .executor import Executor
from .flow import Flow
from .home import Home
from .pausing import CollectorPaused
from .settings import Settings
from .statistics import Statistics

if TYPE_CHECKING:
    from ..machine import Machine

# Code that runs in more namespaces than this is compiled for the first ones only.
_NAMESPACES = 4
_LINE_READERS = frozenset({"catch_warnings", "f_lasti", "f_lineno"})


@dataclass(slots=True)
class Meter:
    """The instructions that traces have run. A float, since the host adds large ints slowly."""

    budget: float
    limited: bool
    count: float = 0.0


def _has_warned(globals: dict[str, Any]) -> bool:
    return dict.__contains__(globals, "__warningregistry__")


def _first_of(*names: str) -> int:
    return next(NUMBERS[name] for name in names if name in NUMBERS)


class JitTier(QuickTier):
    compiles = True

    def __init__(self, machine: "Machine") -> None:
        QuickTier.__init__(self, machine)
        self.settings = machine.settings or Settings.from_environment()
        self.statistics = Statistics()
        self.meter = Meter(float(machine.budget or 0), machine.budget is not None)
        # Other threads stay in the interpreter.
        self.thread = CURRENT.thread
        # The handlers that the recorder runs instructions with.
        self.generic = Tier.build_table(self)
        for family in FAMILIES:
            if family.generic:
                self.generic[NUMBERS[family.name]] = family.generic.handler
        self._flows: dict[Code, Flow] = {}
        self._homes: dict[Code, list[Home]] = {}
        # What invalidation had to leave alive, until it is safe to let go.
        self._doomed: list[object] = []
        self.folder = cache.Folder()
        self._open = True

    @property
    def compiled_instructions(self) -> int:  # type: ignore[override]
        return int(self.meter.count)

    def adopt(self, code: Code) -> None:
        inlined = self.inlines
        QuickTier.adopt(self, code)
        if inlined and (not self.inlines or mentions(code.original, _LINE_READERS)):
            self._keep_frames_in_view()

    def _keep_frames_in_view(self) -> None:
        """From now on, traces inline nothing and keep each frame's line and variables current."""
        if trips("invalidation.frames_in_view"):
            self.drop_executors()
        self.inlines = False
        self._flows.clear()

    def build_table(self) -> list[Handler]:
        table = QuickTier.build_table(self)
        # Each instruction's first run settles it into the first of these forms that exists.
        table[_first_of("JUMP_BACKWARD_JIT", "JUMP_BACKWARD")] = self._at_loop
        table[_first_of("RESUME_CHECK_JIT", "RESUME_CHECK")] = self._at_resume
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

    def flow_of(self, code: Code) -> Flow:
        if code not in self._flows:
            self._flows[code] = Flow(code, in_view=not self.inlines)
        return self._flows[code]

    def _find_home(self, code: Code, like: Frame) -> Home | None:
        for home in self._homes.get(code, ()):
            if home.globals is like.globals and home.builtins is like.builtins:
                return home
        return None

    def home_of(self, code: Code, like: Frame) -> Home:
        """The home of `code` in the namespaces of `like`."""
        if (home := self._find_home(code, like)) is None:
            home = Home(self, code, like)
            self._homes.setdefault(code, []).append(home)
        return home

    def may_compile(self, home: Home) -> bool:
        """Not if `home` has been dropped, or if a profiler would see the compiler at work."""
        if (sys.getprofile() or sys.gettrace()) and not VISIBLE:
            return False
        return self._find_home(home.stand_in.code, home.stand_in) is home

    def executors(self) -> list[Executor]:
        return [home.executor for homes in self._homes.values() for home in homes if home.executor]

    def on_exit(self, uncounted: int) -> None:
        self.statistics.exits += 1
        self.meter.count += uncounted
        if self.meter.limited and self.meter.count >= self.meter.budget:
            deque(self.machine.fuel, 0)

    def release(self, executor: Executor) -> None:
        """Release the pool of a retired executor, without freeing anything of the program's."""
        self._doomed.append(executor)
        # The collector or another thread can get in between a trace's check and its borrowed load.
        if not is_collecting() and not _thread._count():
            executor.pool.release(self._doomed)

    def drop_executors(self) -> None:
        with CollectorPaused():
            self._retire_all()
        self._doomed.clear()

    def _retire_all(self) -> None:
        for executor in self.executors():
            if not executor.traces.flow.in_view and _has_warned(executor.home.globals):
                self.machine.abstain("a warning may have come from a trace, which has no line")
            cache.save(executor.home)
            executor.retire()
        DEPENDENCIES.clear()
        self._doomed.append(self._homes)
        self._homes = {}

    def close(self) -> None:
        self._open = False
        self.drop_executors()
        self.folder.trim()
        DEPENDENCIES.forget_changes()
        QuickTier.close(self)
