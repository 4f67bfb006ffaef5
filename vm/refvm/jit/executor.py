"""An executor: a host function compiled from some traces, with its constant pool and its exits."""

from collections.abc import Callable
from types import CellType, CodeType, FunctionType
from typing import Any, Protocol

from ..host.hiding import hide
from ..interpreter.frame import Frame, Signal
from ..interpreter.unwinding import raised
from . import checks
from .emitter import Layout, emit
from .exits import Exit, FrameMap, Resume, rebuild, restore_variables, take_variables
from .ir import Graph, Writer
from .passes import Context, optimize
from .recorder import grow
from .statements import Statements
from .stitching import stitch
from .traces import Traces

# A guard that the optimizer added is left out of the next executor after failing this often.
_DISTRUST_AFTER = 16


class Owner(Protocol):
    """What an executor needs of its `Home`."""

    stand_in: Frame
    parameters: int
    patience: int
    executor: "Executor | None"

    def adopt(self, executor: "Executor | None") -> None: ...
    def may_compile(self) -> bool: ...
    def compile(self) -> None: ...
    def finish_call(self, room: int, prepare: Callable[[Frame], Signal]) -> Any: ...


class Executor:
    # Takes the code's parameters, its closure, the room left for recursion, and a frame or None.
    function: Callable[..., Any]

    def __init__(self, home: Owner, traces: Traces) -> None:
        self.home = home
        self.tier = traces.tier
        self.traces = traces
        self.valid = True
        self.pool = traces.pool.copy_for(self)
        self.pool.namespace.update(
            leave=self._leave,
            meter=self.tier.meter,
            take_variables=take_variables,
            CellType=CellType,
        )
        # The offsets in the bytecode at which the function can be entered.
        self.entries = frozenset(traces.starts)
        self.exits: list[Exit] = []
        # For people and tests. An executor from the cache has neither.
        self.graph: Graph | None = None
        self.source = ""
        # The traces' size when they were compiled, and the exits since they have changed.
        self.built_from = traces.graph.ops, len(traces.distrusted)
        self._exits_while_stale = 0

    def compile(self) -> None:
        self.graph, layout = self._optimize()
        statements = Statements(self.pool, self.traces.maps, self.exits, self.graph.variables)
        self.source = emit(self.graph, layout, statements)
        name = f"<trace of {self.traces.code.original.co_qualname}>"
        module = hide(compile(self.source, name, "exec", dont_inherit=True))
        self.install(*[each for each in module.co_consts if type(each) is CodeType])

    def install(self, compiled: CodeType) -> None:
        self.function = FunctionType(compiled, self.pool.namespace)

    def _optimize(self) -> tuple[Graph, Layout]:
        traces, code = self.traces, self.traces.code
        starts = dict(enumerate(sorted(traces.starts), traces.blocks))
        entries = {block: traces.merges[pc] for block, pc in starts.items()}
        writer = Writer(Graph(traces.graph.variables), narrow=traces.settings.narrow)
        graph = stitch(traces.graph, traces.maps, traces.merges.values(), entries, writer)
        places: dict[Any, int] = {traces.maps[at].block: pc for pc, at in traces.merges.items()}

        parameters, call_block, unbound = None, None, set[int]()
        if traces.flow.in_registers:
            parameters = self.home.parameters
            call_block = {pc: block for block, pc in starts.items()}.get(code.first_resume)
            unbound = set(range(parameters, code.first_free)) - set(code.cell_slots)
        context = Context(self.pool, traces.settings, traces.distrusted, unbound, call_block)
        return optimize(graph, context), Layout(code, places | starts, parameters, call_block)

    def invalidate(self, lost: str) -> None:
        """An assumption is about to break. This runs inside a watcher: see `host.watchers`."""
        if self.valid:
            self.tier.statistics.invalidations += 1
            self.tier.statistics.lost[self.traces.code, self.entries, lost] += 1
            self.home.patience *= 2
            self.retire()

    def retire(self) -> None:
        """Take this out of use, and make it leave if it is running."""
        self.valid = self.pool.namespace["valid"] = False
        if self.home.executor is self:
            self.home.adopt(None)
        self.tier.release(self, self.pool)

    def _leave(self, index: int, registers: list[Any], room: int, frame: Frame | None) -> Any:
        """Carry on after the compiled function has taken an exit."""
        exit = self.exits[index]
        if frame is not None:
            return Resume(self._resume(exit, registers, frame))
        return self.home.finish_call(room, lambda frame: self._resume(exit, registers, frame))

    def _resume(self, exit: Exit, registers: list[Any], root: Frame) -> Signal:
        layout = self.traces.maps[exit.map]
        checks.note_exit(exit.failed, layout)
        if self.traces.flow.in_registers:
            restore_variables(root, registers)
        values = [registers[each] if each >= 0 else self.pool[each] for each in exit.state]
        frame = rebuild(root, layout, values, self.pool)
        error = registers.pop()
        del values
        registers.clear()
        self.tier.on_exit(layout.uncounted)
        if error is not None and (exit.raises or not isinstance(error, Exception)):
            frame.pc = self.tier.flow_of(frame.code).steps[frame.pc].pc
            self.tier.meter.count += 1  # The instruction that raised.
            return raised(frame, error)
        del error
        return self._heat(exit, layout, frame) if self.valid and self.home.may_compile() else frame

    def _heat(self, exit: Exit, layout: FrameMap, frame: Frame) -> Signal:
        traces, settings = self.traces, self.traces.settings
        signal: Signal = frame
        traces.taken[exit.map] += 1
        if layout.block is not None and not (exit.failed and exit.map in traces.merges.values()):
            if is_due(traces.taken[exit.map], settings.side_exit):
                signal = grow(traces, layout, frame)
        elif exit.failed and traces.taken[exit.map] >= _DISTRUST_AFTER:
            traces.distrusted.add(exit.map)
        self._exits_while_stale += self.built_from != (traces.graph.ops, len(traces.distrusted))
        due = self._exits_while_stale * settings.batch > traces.graph.ops
        if due and self.valid:
            self.home.compile()
        return signal


def is_due(count: int, threshold: int) -> bool:
    """Whether to try now: at the threshold, and after that at each doubling of it."""
    rounds, rest = divmod(count, max(threshold, 1))
    return not rest and rounds.bit_count() == 1
