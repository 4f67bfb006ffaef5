"""How an instruction is defined. Each is a function under CPython's name for it.

Most instructions are *operations*: functions from values to values.

    @operation()
    def STORE_ATTR(value, owner, /, name) -> None: ...

Parameters before the slash come off the stack, deepest first. Those after it are looked up by name
in `OPERANDS`. The result is pushed, unless it is annotated None. The dispatch loop gets a handler
built from this description, and the upper tiers reuse the function itself.

An instruction that moves control, shuffles the stack or must let go of a value at an exact moment
is written as a *handler* directly. It returns a `Signal`.
"""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from ..host.hiding import PRIVATE_BUILTINS, hide
from .frame import NULL, Frame, Signal

type Handler = Callable[[Frame, list[Any], int], Signal]

OPERANDS = {
    "oparg": "oparg",
    "name": "frame.names[oparg]",
    "attribute": "frame.names[oparg >> 1]",
    "frame": "frame",
    "dialect": "frame.code.dialect",
    "globals": "frame.globals",
    # The container that a comprehension or display is filling, which stays on the stack.
    "container": "stack[-oparg]",
}


@dataclass(frozen=True, slots=True)
class Operation:
    function: Callable[..., Any]
    inputs: tuple[str, ...]
    operands: tuple[str, ...]
    returns: bool
    # The inputs stay on the stack, under the result.
    keeps: bool = False
    # The only input is a list of this many values, for the given oparg.
    gathers: Callable[[int], int] | None = None
    # The result is a sequence of this many values to push, for the given oparg.
    spreads: Callable[[int], int] | None = None
    # If the oparg is odd, NULL goes on top of the result: it is about to be called, with no `self`.
    pads: bool = False


@dataclass(frozen=True, slots=True)
class Instruction:
    name: str
    handler: Handler
    operation: Operation | None = None

    @property
    def function(self) -> Callable[..., Any]:
        """An operation as a function of its inputs and operands."""
        assert self.operation is not None
        return self.operation.function

    def renamed(self, name: str) -> "Instruction":
        return Instruction(name, self.handler, self.operation)

    def releasing(self, *order: str) -> "Instruction":
        """This operation, letting go of its inputs in `order` and not as a frame would."""
        assert self.operation is not None
        return Instruction(self.name, _build_handler(self.operation, order), self.operation)


def handler(function: Handler) -> Instruction:
    return Instruction(function.__name__, function)


def operation(
    *,
    keeps: bool = False,
    gathers: Callable[[int], int] | None = None,
    spreads: Callable[[int], int] | None = None,
    pads: bool = False,
) -> Callable[[Callable[..., Any]], Instruction]:
    def define(function: Callable[..., Any]) -> Instruction:
        parameters = parameters_of(function)
        split = function.__code__.co_posonlyargcount
        returns = function.__annotations__["return"] is not None
        described = Operation(
            function, parameters[:split], parameters[split:], returns, keeps, gathers, spreads, pads
        )
        return Instruction(function.__name__, _build_handler(described), described)

    return define


def parameters_of(function: Callable[..., Any]) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]


def _build_handler(described: Operation, order: tuple[str, ...] = ()) -> Handler:
    inputs = described.inputs
    # With the inputs named deepest first, the host releases them as most instructions do.
    body = [f"{name} = stack[{at}]" for at, name in enumerate(inputs, -len(inputs))]
    if described.gathers:
        body = ["at = len(stack) - gathers(oparg)", f"{inputs[0]} = stack[at:]", "del stack[at:]"]
    elif not described.keeps:
        body += ["del stack[-1]"] * len(inputs)
    call = f"function({', '.join([*inputs, *map(OPERANDS.__getitem__, described.operands)])})"
    if described.returns:
        call = f"stack.extend({call})" if described.spreads else f"stack.append({call})"
    names = {"function": described.function, "gathers": described.gathers, "NULL": NULL}
    body += [call, "if oparg & 1: stack.append(NULL)"] if described.pads else [call]
    body += [f"del {name}" for name in order]
    return compile_handler(described.function.__name__, body, names)


def compile_handler(name: str, body: list[str], names: Mapping[str, object]) -> Handler:
    """A hidden handler made of the lines `body`, which may refer to `names`."""
    source = f"def {name}(frame, stack, oparg):\n" + textwrap.indent("\n".join(body), "    ")
    code = hide(compile(source, f"<refvm {name}>", "exec"))
    namespace: dict[str, Any] = {**names, "__builtins__": PRIVATE_BUILTINS}
    exec(code, namespace)
    made: FunctionType = namespace[name]
    return made


def instructions_in(*namespaces: Mapping[str, object]) -> dict[str, Instruction]:
    """The instructions defined in the given module namespaces; later ones win."""
    return {
        value.name: value
        for namespace in namespaces
        for value in namespace.values()
        if isinstance(value, Instruction)
    }
