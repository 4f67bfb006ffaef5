"""The traces of one code object in one namespace, as recorded.

They assume nothing that a guard does not test, so they outlast the executors compiled from them.
"""

from collections import defaultdict
from typing import TYPE_CHECKING

from ..interpreter.frame import Frame, Signal
from .exits import ROOT, FrameMap, FrameShape
from .ir import Graph, Writer
from .pausing import CollectorPaused
from .pool import STAND_IN, Pool
from .recorder import Recording, record
from .tally import tally

if TYPE_CHECKING:
    from .tier import JitTier

# No more is recorded beyond this many micro-ops. It keeps indices within their 16 bits.
_LARGEST = 6000


class Traces:
    def __init__(self, tier: "JitTier", stand_in: Frame) -> None:
        self.tier = tier
        self.settings = tier.settings
        self.code = stand_in.code
        self.flow = tier.flow_of(self.code)
        # What the recorder has pinned. Each executor's pool starts as a copy.
        self.pool = Pool(stand_in)
        # Where variables stay in cells, the one "variable" is the frame.
        self.graph = Graph(len(self.code.variables) if self.flow.in_registers else 1)
        # The registers just above the variables are kept for the stack at merges.
        self.first_temporary = self.graph.variables + self.code.original.co_stacksize
        self.maps: list[FrameMap] = []
        self.blocks = 0
        # By offset in the bytecode: the frame map of each place where traces meet or start.
        self.merges: dict[int, int] = {}
        # Those of them at which the interpreter may enter.
        self.starts: set[int] = set()
        # By frame map: how often each exit was taken, and where the optimizer's guards fail.
        self.taken: defaultdict[int, int] = tally()
        self.distrusted: set[int] = set()

    def new_block(self) -> int:
        self.blocks += 1
        return self.blocks - 1

    def add_map(self, layout: FrameMap) -> int:
        self.maps.append(layout)
        return len(self.maps) - 1

    def merge_at(self, pc: int, depth: int) -> FrameMap:
        if pc not in self.merges:
            stack = tuple(range(self.graph.variables, self.graph.variables + depth))
            shape = FrameShape(ROOT, STAND_IN, pc, 0, depth)
            self.merges[pc] = self.add_map(FrameMap((shape,), 0, self.new_block(), stack, stack))
        return self.maps[self.merges[pc]]

    def start_at(self, frame: Frame) -> Signal:
        """Make `frame.pc` a place where the interpreter can enter, recording from it if need be."""
        pc, origin = frame.pc, self.merge_at(frame.pc, len(frame.stack))
        signal = self.grow(origin, frame)
        if origin.block in self.graph.blocks:
            self.starts.add(pc)
        return signal

    def grow(self, origin: FrameMap | None, frame: Frame) -> Signal:
        """Record from `origin`, and on from each merge that is new."""
        signal: Signal = frame
        while origin and origin.block not in self.graph.blocks:
            if self.graph.ops > _LARGEST or len(self.maps) > 4 * _LARGEST:
                break
            with self.tier.statistics.timing("recording"):
                trace = Recording(self, origin, frame)
                signal = record(trace)
            # A call that it made may have recorded the same trace.
            with CollectorPaused():
                if origin.block not in self.graph.blocks and not trace.is_empty:
                    self._append(trace.graph)
            origin, frame = trace.reached, trace.frame
        return signal

    def _append(self, trace: Graph) -> None:
        writer = Writer(self.graph, narrow=self.settings.narrow)
        for block, ops in trace:
            writer.write(block, ops)
        self.tier.statistics.traces += 1
