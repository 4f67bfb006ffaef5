"""Runs a program with notes taken, and writes each fact to stdout at once, in case it crashes.

    site     there is an adaptive instruction at this place
    special  a site, by place, has become this specialization
    change   once some code was warm, the program altered this kind of thing
    within   it did so in a finalizer
    raise    the instruction at this place raised this type of exception
    deep     its stack grew far enough for the recursion limit to matter
    identity the program asked whether equal immutable values are one object

Calls are added to the syntax tree, which leaves the positions of the program's own instructions.
"""

import ast
import dis
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType, ModuleType
from typing import Any

_WARM = 3  # runs of one statement
_DEEP = 500  # frames
_STRUCTURAL = "__class__", "__code__", "__dict__", "__defaults__", "__kwdefaults__"
_SETTERS = "setattr", "delattr", "__setattr__", "__delattr__"
_MUTATORS = "clear", "update", "pop", "popitem", "setdefault", "__setitem__", "__delitem__"
_IMMUTABLE = int, float, complex, str, bytes, tuple, frozenset


class Notes:
    def __init__(self) -> None:
        self.code = compile("", "", "exec")
        self._facts: set[tuple[Any, ...]] = set()
        self._runs: dict[int, int] = {}
        self._warm = False
        self._sites: list[tuple[Any, int, tuple[Any, ...]]] = []
        self._left: object = None
        self._homes: dict[int, object] = {}

    def watch(self, code: CodeType) -> None:
        for each in dis.get_instructions(code):
            if each.positions and each.positions.lineno != 0:  # where the added calls are put
                self._sites.append((code, each.offset, (each.opname, *each.positions)))
                if _is_adaptive(each.opname):
                    self.note("site", self._sites[-1][2])
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self.watch(constant)

    def note(self, *fact: object) -> None:
        if fact not in self._facts:
            self._facts.add(fact)
            os.write(1, f"\nfact {fact!a}\n".encode())

    def step(self, number: int) -> bool:
        runs = self._runs[number] = self._runs.get(number, 0) + 1
        self._warm |= runs >= _WARM
        with suppress(ValueError):
            self.note("deep", bool(sys._getframe(_DEEP)))
        frame = sys._getframe(1)
        if self._homes.setdefault(number, frame.f_globals) is not frame.f_globals:
            self.change("globals")  # one code object in several namespaces
        if self._warm and (runs <= _WARM or runs in (8, 64, 1024)):
            self.sample()
        return True

    def sample(self) -> None:
        names = vars(dis)["_all_opname"]
        for code, offset, place in self._sites:
            name = names[code._co_code_adaptive[offset]]
            if name != place[0] and _is_adaptive(place[0]) and not name.endswith("_ADAPTIVE"):
                self.note("special", place, name)

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        frame.f_trace_lines = False
        if event == "exception":
            for code, offset, place in self._sites:
                if code is frame.f_code and offset == frame.f_lasti:
                    self.note("raise", place, argument[0].__name__)
        return self.trace if frame.f_code.co_filename == self.code.co_filename else None

    def change(self, what: str) -> None:
        if self._warm:
            self.note("change", what)
            frame: FrameType | None = sys._getframe(1)
            while frame and frame.f_code.co_name != "__del__":
                frame = frame.f_back
            if frame:
                self.note("within", "finalizer")

    def store(self, owner: object, name: str) -> object:
        if name in _STRUCTURAL:
            self.change(name)
        elif issubclass(type(owner), type):
            self.change("class")
        else:
            self.change("namespace" if issubclass(type(owner), ModuleType) else "instance")
        return owner

    def mutate(self, container: object) -> object:
        if issubclass(type(container), dict):
            self.change("namespace")
        return container

    def reinitialize(self, owner: object) -> object:
        if type(owner) is not super:
            self.change("__init__")
        return owner

    def left(self, value: object) -> object:
        self._left = value
        return value

    def right(self, value: object) -> object:
        left, self._left = self._left, None
        if type(value) is type(left) in _IMMUTABLE and value == left:
            self.note("identity")
        return value

    def identify(self, value: object) -> object:
        return self.right(self.left(value))


class _Instrument(ast.NodeTransformer):
    def __init__(self) -> None:
        self._steps = 0

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        match node:
            case ast.ImportFrom(module="__future__") | ast.Expr(ast.Constant()):
                pass
            case ast.Global():
                return [node, ast.Expr(_call("change", ast.Constant("namespace")))]
            case ast.stmt():
                return [ast.Expr(self._step()), node]
            case ast.comprehension():
                node.ifs.insert(0, self._step())
            case ast.Attribute(value, name, ast.Store() | ast.Del()):
                node.value = _call("store", value, ast.Constant(name))
            case ast.Subscript(value, _, ast.Store() | ast.Del()):
                node.value = _call("mutate", value)
            case ast.Call(ast.Name(name) | ast.Attribute(_, name), [owner, key, *_]) if (
                name in _SETTERS and not isinstance(owner, ast.Starred)
            ):
                literal = key.value if isinstance(key, ast.Constant) else ""
                node.args[0] = _call("store", owner, ast.Constant(literal))
            case ast.Call(ast.Attribute(value, name) as method) if name in (*_MUTATORS, "__init__"):
                method.value = _call("mutate" if name in _MUTATORS else "reinitialize", value)
            case ast.Call(ast.Name("id"), [value]):
                node.args = [_call("identify", value)]
            case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]):
                node.left, node.comparators = _call("left", left), [_call("right", right)]
        return node

    def _step(self) -> ast.expr:
        self._steps += 1
        return _call("step", ast.Constant(self._steps))


def _is_adaptive(name: str) -> bool:
    """Jumps and RESUME have counters too, which are the JIT's."""
    counted = "counter" in vars(dis)["_cache_format"].get(name, ())
    return counted and "JUMP" not in name and name != "RESUME"


def _call(method: str, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name("__notes__", ast.Load()), method, ast.Load())
    return ast.Call(function, list(arguments), [])


def _unplaced(tree: ast.AST) -> Iterator[ast.AST]:
    return (n for n in ast.walk(tree) if "lineno" in n._attributes and not hasattr(n, "lineno"))


def survey(source: str, exceptions: bool, warmup: int) -> None:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(20_000)
    tree = _Instrument().visit(ast.parse(source))
    for node in _unplaced(tree):
        vars(node).update(lineno=0, end_lineno=0, col_offset=0, end_col_offset=0)
    notes = Notes()
    notes.code = compile(tree, "<surveyed>", "exec", dont_inherit=True)
    notes.watch(notes.code)
    sys.setrecursionlimit(limit)
    vars(sys.modules["builtins"])["__notes__"] = notes
    sys.settrace(notes.trace if exceptions else None)
    try:
        exec(notes.code, {"__name__": "__main__", "observe": id, "WARMUP": warmup})
    finally:
        sys.settrace(None)
        notes.sample()
