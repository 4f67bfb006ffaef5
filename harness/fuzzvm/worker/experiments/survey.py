"""Takes notes on a running program, through a call that is put before each statement.

    site     this function has an instruction at this place, which may be adaptive
    special  the site at this place has become this specialization
    missed   and has missed since
    runs     the statement on this line of this function has run at least this often
    change   once some code was warm, the program altered this kind of thing
    seen     the program runs under this circumstance
    finalizes  a finalizer ran inside the instruction at this place
    inspected  a frame was looked at while it was inside the instruction at this place
    raise    the instruction at this place raised this type of exception

The added calls are on line 0, so the program's own instructions keep their positions.
"""

import ast
import dis
import gc
import os
import sys
from contextlib import suppress
from types import FrameType
from typing import Any

from fuzzvm.worker.adaptive import counted_families, counter_constants, nested, opcode_numbers
from fuzzvm.worker.experiments import TOOL, ProgramRun, call, note, wrap
from fuzzvm.worker.heap import Heap

_WORKER = os.path.dirname(os.path.dirname(__file__))
_LIBRARY = os.path.dirname(ast.__file__)
_WARM = 3  # runs of one statement
_LOOP = dis.opmap["JUMP_BACKWARD"]
_UNMISSED = counter_constants()[1]
_NAMES = {number: name for name, number in opcode_numbers().items()}
_ADAPTIVE = {name.removesuffix("_ADAPTIVE") for name in counted_families()}
_TRACING = "sys.settrace", "sys.setprofile", "sys.monitoring.register_callback"


def start(run: ProgramRun, watches: bool) -> None:
    """Start the survey. Without `watches`, only sites and runs are noted, which is far cheaper."""
    survey = _Survey(watches)
    run.rewrite(_AddSteps(), __step__=survey.step)
    for code in nested(run.code):
        for each in dis.get_instructions(code):
            if each.positions and each.positions.lineno:
                place = each.opname, *each.positions
                survey.sites[code, each.offset] = place
                survey.note("site", place, code.co_qualname, each.opname in _ADAPTIVE)
    with suppress(ImportError):
        wrap(__import__("_testcapi"), "set_nomemory", lambda *_: survey.note("seen", "no-memory"))
    run.afterwards += [survey.look, survey.sample]
    if watches:
        survey.follow_exceptions()
        sys.addaudithook(survey.audit)


class _Survey:
    def __init__(self, watches: bool) -> None:
        self._watches = watches
        self.sites: dict[tuple[Any, int], tuple[Any, ...]] = {}
        self._facts: set[tuple[Any, ...]] = set()
        self._runs: dict[int, int] = {}
        self._homes: dict[int, object] = {}
        self._executed: list[object] = []
        self._heap = Heap()
        self._is_warm = False
        self._collector = gc.get_threshold()

    def note(self, *fact: object) -> None:
        if fact not in self._facts:
            note(*fact)  # first, since near the recursion limit it may fail
            self._facts.add(fact)

    def step(self, number: object, line: object) -> bool:
        if type(number) is not int or type(line) is not int:  # the program has replaced constants
            return True
        runs = self._runs[number] = self._runs.get(number, 0) + 1
        frame = sys._getframe(1)
        if self._homes.setdefault(number, frame.f_globals) is not frame.f_globals:
            # One code object runs in several namespaces. A trace starts in it only if it loops.
            self.note(
                "change", "globals" if _LOOP in frame.f_code.co_code[::2] else "callee-globals"
            )
        if frame.f_code.co_name == "__del__" and (place := self._place(frame.f_back)):
            self.note("finalizes", place)
        if runs <= _WARM or not runs & (runs - 1):
            self.look(frame)
            self.sample()
            self.note("runs", frame.f_code.co_qualname, line, runs)
        if runs == _WARM:
            self._is_warm = True
            self._heap.mark_hot(frame)
        return True

    def look(self, frame: FrameType | None = None) -> None:
        if not self._watches:
            return
        changes = self._heap.changes(frame)
        for each in changes if self._is_warm else ():
            self.note("change", each)
        circumstances = {
            "collector": gc.callbacks or gc.get_threshold() != self._collector,
            "custom-mro": self._heap.has_custom_mro,
            "finalizer": frame and frame.f_code.co_name == "__del__",
            "private-builtins": self._heap.has_private_builtins,
        }
        for name in filter(circumstances.get, circumstances):
            self.note("seen", name)

    def sample(self) -> None:
        for (code, offset), place in self.sites.items():
            if place[0] in _ADAPTIVE:
                number, _, low, high = code._co_code_adaptive[offset : offset + 4]
                name = _NAMES.get(number, place[0])
                if name != place[0] and not name.endswith("_ADAPTIVE") and "INSTRUMENT" not in name:
                    self.note("special", place, name)
                    if low | high << 8 < _UNMISSED:
                        self.note("missed", place)

    def follow_exceptions(self) -> None:
        """Note what is raised. Only 3.11 uses a tracer, since that sees the survey's code too."""
        if monitoring := vars(sys).get("monitoring"):
            monitoring.use_tool_id(TOOL, "fuzzvm")
            monitoring.register_callback(
                TOOL,
                monitoring.events.RAISE,
                lambda *event: self._raised(sys._getframe(1), event[2]),
            )
            monitoring.set_events(TOOL, monitoring.events.RAISE)
        else:
            sys.settrace(self._trace)

    def _trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        frame.f_trace_lines = False
        if event == "exception":
            self._raised(frame, argument[1])
        return None if frame.f_code.co_filename.startswith(_WORKER) else self._trace

    def _raised(self, frame: FrameType, error: BaseException) -> None:
        if place := self._place(frame):
            self.note("raise", place, _builtin_name(type(error)))

    def _place(self, frame: FrameType | None) -> tuple[Any, ...] | None:
        return frame and self.sites.get((frame.f_code, frame.f_lasti))

    def audit(self, event: str, arguments: Any) -> None:
        """Note what no step would see, such as short-lived instances and code made by `compile`."""
        if event in _TRACING and not sys._getframe(1).f_code.co_filename.startswith(_WORKER):
            self.note("seen", "tracing")
        elif event == "sys._getframe" and self._place(frame := arguments[0]):
            while frame:
                self.note("inspected", self._place(frame))
                frame = frame.f_back
        elif event == "object.__setattr__" and arguments[1] == "__class__" and self._is_warm:
            self.note("change", "__class__")
        elif event == "object.__setattr__" and arguments[1] == "__code__":
            # Libraries do this to set a flag, as `types.coroutine` does, and change no behaviour.
            is_own = not sys._getframe(1).f_code.co_filename.startswith((_LIBRARY, "<frozen "))
            if is_own and (not self._is_warm or _is_running(arguments[0].__code__)):
                self.note("seen", "replaced-code")
        elif event == "exec" and any(arguments[0] is each for each in self._executed):
            self.note("change", "globals")
        elif event == "exec":
            self._executed.append(arguments[0])


def _is_running(code: object) -> bool:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code is not code:
        frame = frame.f_back
    return frame is not None


def _builtin_name(cls: type) -> str:
    """Return the name of the nearest builtin base. The program's own names are no evidence."""
    return next(each.__name__ for each in cls.__mro__ if each.__module__ == "builtins")


class _AddSteps(ast.NodeTransformer):
    def __init__(self) -> None:
        self._steps = 0

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        match node:
            case ast.ImportFrom(module="__future__") | ast.Expr(ast.Constant()):
                pass
            case ast.stmt():
                return [_unplaced(ast.Expr(self._step(node.lineno))), node]
            case ast.comprehension():
                node.ifs.insert(0, self._step(node.iter.lineno))
            case ast.Lambda():
                node.body = _unplaced(ast.BoolOp(ast.And(), [self._step(node.lineno), node.body]))
        return node

    def _step(self, line: int) -> Any:
        self._steps += 1
        return _unplaced(call("__step__", ast.Constant(self._steps), ast.Constant(line)))


def _unplaced(node: Any) -> Any:
    vars(node).update(lineno=0, end_lineno=0, col_offset=0, end_col_offset=0)
    return node
