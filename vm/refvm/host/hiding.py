"""Keeps the VM's own frames and builtins apart from the program's.

CPython calls a frame incomplete until it has passed its first RESUME, and leaves such frames out of
tracebacks, `f_back`, `globals()` and warnings. Code without a RESUME is therefore never seen. That
hides it from coverage.py and profilers too: set REFVM_VISIBLE=1 to leave the frames in view.

The frames of generators are always complete, so the VM never runs the program from inside one.
And `super()` without arguments needs a complete frame, so the VM names the base class.
"""

import builtins
import functools
import opcode
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType

VISIBLE = os.environ.get("REFVM_VISIBLE") == "1"

# A program may replace `builtins.len`; the VM keeps the real one.
PRIVATE_BUILTINS = globals()["__builtins__"] = dict(vars(builtins))

# The same goes for the functions of these modules, which the VM calls as the program runs.
_COPIED = "dis", "functools", "gc", "operator"

_CO_OPTIMIZED = 0x1
_CO_SUSPENDS = 0x20 | 0x80 | 0x200
# It is RESUME that prepares code for monitoring. Without this flag, an exception in hidden code
# would crash a host that has a tracer or profiler.
CO_NO_MONITORING_EVENTS = 0x2000000


def hide(code: CodeType) -> CodeType:
    """Return `code` with every plain function in it hidden."""
    if VISIBLE:
        return code
    consts = tuple(hide(c) if isinstance(c, CodeType) else c for c in code.co_consts)
    units = bytearray(code.co_code)
    flags = code.co_flags
    if flags & _CO_OPTIMIZED and not flags & _CO_SUSPENDS:
        flags |= CO_NO_MONITORING_EVENTS
        at = 2 * units[::2].index(opcode.opmap["RESUME"])
        while True:
            units[at : at + 2] = opcode.opmap["NOP"], 0
            at += 2
            if units[at] != opcode.opmap["CACHE"]:
                break
    return code.replace(co_code=bytes(units), co_consts=consts, co_flags=flags)


@functools.cache
def _copy_of(module: ModuleType) -> ModuleType:
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module))
    return copy


class _HidingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        code = self.get_code(module.__name__)
        assert code is not None
        vars(module)["__builtins__"] = PRIVATE_BUILTINS
        exec(hide(code), vars(module))
        for name, value in vars(module).items():
            if type(value) is ModuleType and value.__name__ in _COPIED:
                vars(module)[name] = _copy_of(value)


class _HidingFinder:
    def __init__(self, package: str) -> None:
        self.prefix = package + "."

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(self.prefix) else None
        if spec is not None and spec.origin is not None:
            spec.loader = _HidingLoader(name, spec.origin)
        return spec


@contextmanager
def hidden_imports(package: str) -> Iterator[None]:
    """Hide the functions of each submodule of `package` that is imported in this block."""
    finder = _HidingFinder(package)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
