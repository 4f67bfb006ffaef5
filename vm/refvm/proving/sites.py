"""Makes functions with fresh sites, calls them, and reads the sites, natively or in the VM."""

import builtins
import functools
import marshal
import opcode
import os
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

SPECIALIZATIONS: dict[str, list[str]] = vars(opcode)["_specializations"]
_NAMES = {n: name for name, n in (opcode.opmap | vars(opcode)["_specialized_opmap"]).items()}
_OF_THE_JIT = {"JUMP_BACKWARD", "RESUME"}  # Their counters lead to traces, and not to other forms.
_PLAIN = (bool, int, float, str, bytes)
_RECURSION_ROOM = 20

with open(os.path.join(os.path.dirname(__file__), "samples.py"), encoding="utf-8") as _file:
    SAMPLES = _file.read()


class State(NamedTuple):
    family: str
    instruction: str
    counter: int


def lines(text: str) -> list[str]:
    return [line.replace(" ;; ", "\n") for line in textwrap.dedent(text).splitlines() if line]


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for const in code.co_consts:
        if type(const) is CodeType:
            yield from nested(const)


def definition(name: str, body: str) -> str:
    return f"def {name}(a=None, b=None):\n{textwrap.indent(body, '    ')}\n"


@functools.cache
def _compiled(source: str) -> bytes:
    with warnings.catch_warnings(action="ignore"):
        return marshal.dumps(compile(source, "<probe>", "exec"))


@functools.cache
def _offsets(units: bytes) -> list[int]:
    """Those of the instructions that have specializations, and a cache for a counter."""
    cached = (at for at in range(0, len(units) - 2, 2) if units[at] and not units[at + 2])
    return [at for at in cached if _NAMES[units[at]] in SPECIALIZATIONS.keys() - _OF_THE_JIT]


def _native_code(code: Any) -> bytes:
    units: bytes = code._co_code_adaptive
    return units


class Bench:
    """The namespace of `samples`, on CPython or on a machine."""

    def __init__(self, machine: Any = None) -> None:
        self._execute: Callable[..., None] = machine.execute if machine else exec
        self._adaptive_code = machine.tier.adaptive_code if machine else _native_code
        self._namespace: dict[str, Any] = {"__name__": "probe", "__builtins__": vars(builtins)}
        self._execute(marshal.loads(_compiled(SAMPLES)), self._namespace)
        frame, depth = sys._getframe(), 0
        while frame.f_back:
            frame, depth = frame.f_back, depth + 1
        self._namespace["recursion_limit"] = depth + _RECURSION_ROOM
        self.helper = functools.cache(self.define)

    def define(self, body: str) -> "Function":
        """Return a function of `a` and `b` that has never run."""
        module = marshal.loads(_compiled(definition("site", body)))
        self._execute(module, self._namespace)
        return Function(self._namespace.pop("site"), [*nested(module)][1:], self._adaptive_code)

    def make(self, input: str) -> tuple[Any, ...]:
        """Return new arguments for such a function."""
        arguments: tuple[Any, ...] = self.helper(f"return {input},").function()
        return arguments


class Function:
    def __init__(
        self,
        function: Callable[..., Any],
        codes: list[CodeType],
        adaptive_code: Callable[[CodeType], bytes | None],
    ) -> None:
        self.function, self._adaptive_code = function, adaptive_code
        self.places = [(code, at) for code in codes for at in _offsets(code.co_code)]

    def call(self, arguments: tuple[Any, ...], times: int = 1) -> object:
        """Return the last result, or the name of its type if it is not plain or is raised."""
        result: object = None
        for _ in range(times):
            try:
                value = self.function(*arguments)
                result = value if type(value) in _PLAIN and value == value else type(value).__name__
            except Exception as error:
                result = type(error).__name__
        return result

    def states(self) -> list[State]:
        """Return the state of each site, in the order of `places`."""
        found, units, current = [], b"", None
        for code, at in self.places:
            if code is not current:  # What the VM has not loaded is as fresh as the original.
                units, current = self._adaptive_code(code) or _native_code(code), code
            counter = int.from_bytes(units[at + 2 : at + 4], sys.byteorder)
            found.append(State(_NAMES[code.co_code[at]], _NAMES[units[at]], counter))
        return found
