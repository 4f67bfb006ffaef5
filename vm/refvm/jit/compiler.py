"""What the traces and executors of one machine share. `tier` adds the ways into them."""

import _thread
from collections import deque
from dataclasses import dataclass

from ..host.frames import CURRENT
from ..host.watchers import is_collecting
from ..interpreter.code import NUMBERS, Code
from ..interpreter.runtime import Runtime
from ..interpreter.tier import Tier
from ..quickening.families import FAMILIES
from ..quickening.tier import QuickTier
from .flow import Flow
from .pool import Pool
from .settings import Settings
from .statistics import Statistics


@dataclass(slots=True)
class Meter:
    """The instructions that traces have run. A float, since the host adds large ints slowly."""

    budget: float
    limited: bool
    count: float = 0.0


class CompilingTier(QuickTier):
    compiles = True

    def __init__(self, machine: Runtime) -> None:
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
        # What invalidation had to leave alive, until it is safe to let go.
        self._doomed: list[object] = []

    @property
    def compiled_instructions(self) -> int:  # type: ignore[override]
        return int(self.meter.count)

    def flow_of(self, code: Code) -> Flow:
        if code not in self._flows:
            self._flows[code] = Flow(code, in_view=not self.inlines)
        return self._flows[code]

    def on_exit(self, uncounted: int) -> None:
        self.statistics.exits += 1
        self.meter.count += uncounted
        if self.meter.limited and self.meter.count >= self.meter.budget:
            deque(self.machine.fuel, 0)

    def release(self, executor: object, pool: Pool) -> None:
        """Release the pool of a retired executor, without freeing anything of the program's."""
        self._doomed.append(executor)
        # The collector or another thread can get in between a trace's check and its borrowed load.
        if not is_collecting() and not _thread._count():
            pool.release(self._doomed)
