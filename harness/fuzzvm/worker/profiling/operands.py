"""Describes the operands of a site that is about to run, and asks the VM what is wrong with them.

None of the script's own code runs for this.
"""

import dis
import sys
from collections import defaultdict
from collections.abc import Callable
from types import (
    BuiltinFunctionType,
    FrameType,
    FunctionType,
    GeneratorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from fuzzvm.worker.profiling.listing import Listing
from fuzzvm.worker.profiling.memory import values_of
from fuzzvm.worker.protocol.costs import Obstacle, Operands

_MOST_KINDS = 50  # of operands at one site
_ASKED_ONE_IN = 8  # once the VM has seen a kind that often
_DEEPEST = 4  # of the inputs of an instruction, apart from a call's arguments
_DIGIT = 1 << 30
_name_of: Callable[[type], str] = vars(type)["__qualname__"].__get__
_dict_of_module = vars(ModuleType)["__dict__"].__get__
# From 3.15 on, an index stands above an iterator.
_INDEX = dis.stack_effect(dis.opmap["GET_ITER"], 0 if sys.version_info >= (3, 13) else None)
_NULL = object()


def _kind(value: Any) -> str:
    cls = type(value)
    if cls is int:
        return "int" if -_DIGIT < value < _DIGIT else "big int"
    if issubclass(cls, type):
        return f"class {_name_of(value)}"
    if cls is ModuleType and type(name := dict.get(_dict_of_module(value), "__name__")) is str:
        return f"module {name}"
    return "None" if value is None else _name_of(cls)


def _index(value: Any) -> str:
    return "negative int" if type(value) is int and value < 0 else _kind(value)


def _callee(value: Any) -> str:
    cls = type(value)
    if cls is MethodType:
        return f"bound {_callee(value.__func__)}"
    if cls is BuiltinFunctionType:
        return f"{value.__name__}()"
    if cls is FunctionType or cls is MethodDescriptorType or cls is GeneratorType:
        return f"{str.__str__(value.__qualname__)}()"
    return _kind(value)


def _described(instruction: dis.Instruction, stack: list[Any], null: object) -> Operands:
    match instruction.opname, instruction.argrepr:
        case ("BINARY_SUBSCR" | "STORE_SUBSCR", _) | ("BINARY_OP", "[]"):
            return _kind(stack[-2]), _index(stack[-1])
        case "BINARY_OP" | "COMPARE_OP", _:
            return _kind(stack[-2]), _kind(stack[-1])
        case "CALL" | "CALL_KW" | "CALL_FUNCTION_EX", _:
            return (_callee(stack[1] if stack[0] is null else stack[0]),)  # as on 3.12
        case "FOR_ITER", _:
            return (_kind(stack[-1 - _INDEX]),)
        case "SEND", _:
            return (_kind(stack[-2 - _INDEX]),)
        case "LOAD_GLOBAL", _:
            return ()
    return (_kind(stack[-1]),) if stack else ()


def _inputs(instruction: dis.Instruction) -> int:
    """Return how much of the stack to read. For a call, that starts with the callee."""
    around = {"CALL": 2, "CALL_KW": 3}.get(instruction.opname)
    return around + (instruction.arg or 0) if around else _DEEPEST


class OperandTally:
    """The operands of one code object's sites, weighted."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._seen = defaultdict[tuple[int, Operands], int](int)
        self._onlooker: Any = None
        self.kinds = defaultdict[int, dict[Operands, float]](dict)
        self.obstacles = defaultdict[int, dict[Obstacle, float]](dict)

    def add(self, frame: FrameType, at: int, weight: float) -> None:
        listing, vm = self._listing, sys.modules.get("refvm.quickening.onlooker")
        if at not in listing.depths:
            return
        instruction, null = listing.instructions[at], vm.NULL if vm else _NULL
        top = listing.variables + listing.depths[at]
        slots = range(max(top - _inputs(instruction), listing.variables), top)
        stack = values_of(frame, slots, null)
        operands, kinds = _described(instruction, stack, null), self.kinds[at]
        if operands not in kinds and len(kinds) >= _MOST_KINDS:
            operands = ("others",) * len(operands)
        kinds[operands] = kinds.get(operands, 0) + weight

        self._seen[at, operands] += 1
        stands_for = 1 if self._seen[at, operands] <= _ASKED_ONE_IN else _ASKED_ONE_IN
        if vm and not self._seen[at, operands] % stands_for:
            self._onlooker = self._onlooker or vm.Onlooker(frame.f_code)
            variables = values_of(frame, range(listing.variables), null)
            guard, decline = self._onlooker.look(frame, at, variables, stack)
            if guard or decline:
                why = (decline.reason, decline.inherent) if decline else (None, False)
                obstacle, found = Obstacle(operands, guard, *why), self.obstacles[at]
                found[obstacle] = found.get(obstacle, 0) + weight * stands_for
