"""The traces of one code object in one namespace, as recorded.

They assume nothing that a guard does not test, so they outlast the executors compiled from them.
"""

from collections import defaultdict

from ..interpreter.frame import Frame
from .compiler import CompilingTier
from .exits import ROOT, FrameMap, FrameShape
from .ir import Graph, Writer
from .pool import STAND_IN, Pool
from .tally import tally


class Traces:
    def __init__(self, tier: CompilingTier, stand_in: Frame) -> None:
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

    def append(self, trace: Graph) -> None:
        writer = Writer(self.graph, narrow=self.settings.narrow)
        for block, ops in trace:
            writer.write(block, ops)
        self.tier.statistics.traces += 1
