"""Takes notes on a running program, through a call that is put before each statement.

    site     this function has an instruction at this place, which may be adaptive
    special  the site at this place has become this specialization
    runs     the statement on this line of this function has run at least this often
    change   once some code was warm, the program altered this kind of thing
    seen     the program runs under this circumstance
    raise    the instruction at this place raised this type of exception

The added calls are on line 0, so the program's own instructions keep their positions.
"""

import ast
import builtins
import dis
import gc
import os
import sys
from contextlib import suppress
from types import FrameType
from typing import Any

from fuzzvm.worker.adaptive import counted_families, nested, opcode_numbers
from fuzzvm.worker.experiments import Trial, call, note, wrap
from fuzzvm.worker.heap import Heap

globals()["__builtins__"] = dict(vars(builtins))  # programs may replace any of them

_WORKER = os.path.dirname(os.path.dirname(__file__))
_WARM = 3  # runs of one statement
# Counts that are only there for a stock JIT. Neither surveyed engine has one.
_STOCK_ROUNDS, _ROUNDS = (10_000, 20_000), 200
_DEEP = 500  # frames
_NAMES = {number: name for name, number in opcode_numbers().items()}
_ADAPTIVE = {name.removesuffix("_ADAPTIVE") for name in counted_families()}
_TRACING = "sys.settrace", "sys.setprofile", "sys.monitoring.register_callback"


def start(trial: Trial, exceptions: bool, shorten: bool) -> None:
    """Following exceptions takes tracing, under which nothing specializes."""
    survey = _Survey()
    trial.rewrite(_AddSteps(shorten), __step__=survey.step)
    for code in nested(trial.code):
        for each in dis.get_instructions(code):
            if each.positions and each.positions.lineno:
                place = each.opname, *each.positions
                survey.sites[code, each.offset] = place
                survey.note("site", place, code.co_qualname, each.opname in _ADAPTIVE)
    with suppress(ImportError):
        wrap(__import__("_testcapi"), "set_nomemory", lambda *_: survey.note("seen", "no-memory"))
    trial.afterwards += [survey.look, survey.sample]
    sys.settrace(survey.trace if exceptions else None)
    sys.addaudithook(survey.audit)


class _Survey:
    def __init__(self) -> None:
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
            self._facts.add(fact)
            note(*fact)

    def step(self, number: int, line: int) -> bool:
        runs = self._runs[number] = self._runs.get(number, 0) + 1
        frame = sys._getframe(1)
        if self._homes.setdefault(number, frame.f_globals) is not frame.f_globals:
            self.note("change", "globals")  # one code object in several namespaces
        if runs <= _WARM or not runs & (runs - 1):
            self.look(frame)
            self.sample()
            self.note("runs", frame.f_code.co_qualname, line, runs)
        if runs == _WARM:
            self._is_warm = True
            self._heap.heed(frame)
        return True

    def look(self, frame: FrameType | None = None) -> None:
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
        with suppress(ValueError):
            self.note("seen", sys._getframe(_DEEP) and "deep")

    def sample(self) -> None:
        for (code, offset), place in self.sites.items():
            name = (
                _NAMES.get(code._co_code_adaptive[offset], place[0])
                if place[0] in _ADAPTIVE
                else place[0]
            )
            if name != place[0] and not name.endswith("_ADAPTIVE") and "INSTRUMENTED" not in name:
                self.note("special", place, name)

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        frame.f_trace_lines = False
        if event == "exception" and (place := self.sites.get((frame.f_code, frame.f_lasti))):
            self.note("raise", place, _builtin_name(argument[0]))
        return self.trace if frame.f_code.co_filename != __file__ else None

    def audit(self, event: str, arguments: Any) -> None:
        """For what no step would see: short-lived instances, and code made by `compile`."""
        if event in _TRACING and not sys._getframe(1).f_code.co_filename.startswith(_WORKER):
            self.note("seen", "tracing")
        elif event == "object.__setattr__" and arguments[1] == "__class__" and self._is_warm:
            self.note("change", "__class__")
        elif event == "object.__setattr__" and arguments[1] == "__code__" and not self._is_warm:
            self.note("seen", "replaced-code")
        elif event == "exec" and any(arguments[0] is each for each in self._executed):
            self.note("change", "globals")
        elif event == "exec":
            self._executed.append(arguments[0])


def _builtin_name(cls: type) -> str:
    """What a program calls its own exception is no evidence."""
    return next(each.__name__ for each in cls.__mro__ if each.__module__ == "builtins")


class _AddSteps(ast.NodeTransformer):
    def __init__(self, shorten: bool) -> None:
        self._steps, self._shorten = 0, shorten

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        match node:
            case ast.ImportFrom(module="__future__") | ast.Expr(ast.Constant()):
                pass
            case ast.stmt():
                return [_unplaced(ast.Expr(self._step(node.lineno))), node]
            case ast.Constant(int(count)) if self._shorten and count in _STOCK_ROUNDS:
                node.value = _ROUNDS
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
