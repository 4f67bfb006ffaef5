"""Recording calls and returns.

A small function is inlined. Any other function of the same namespace is called through its
executor, with no frame at all. The rest go through the host.
"""

import dis
from dataclasses import dataclass
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from ...host.stubs import CO_VARARGS, CO_VARKEYWORDS
from ...interpreter.code import NUMBERS, Code
from ...interpreter.frame import NULL, Frame, Signal
from ...interpreter.intercepts import INTERCEPTS
from ...interpreter.lookup import find_in_mro
from ...quickening import inlining
from ...quickening.arguments import bind_stacked
from ...quickening.families.call import constructs_plainly, enter_class, enter_function
from ..exits import GENERATOR, ROOT
from ..flow import run_prologue
from ..ir import Opcode
from ..pool import NONE, NOTHING
from ..uops.calls import has_last_word, special_method_name
from .operations import MEGAMORPHIC, translate_binary
from .recording import Finish, Level, Recording, Translator, UntraceableError, translates
from .variables import constant, namespaces

TRANSLATORS: dict[str, Translator] = {}
_DEEPEST = 4


@dataclass(frozen=True, slots=True)
class _Passed:
    """Stands for an argument while it is bound to a parameter."""

    operand: int


@dataclass(frozen=True, slots=True)
class _Callee:
    """A function whose code the trace has guarded, and its arguments in parameter order."""

    function: int
    code: Code
    home: int
    arguments: list[int]


def _bind(
    trace: Recording, real: Any, function: int, arguments: list[int], names: tuple[str, ...] = ()
) -> _Callee | None:
    """Guard a call to `real`, which operand `function` holds. None if it must go to the host."""
    code = inlining.inlinable(trace.frame, real)
    if not code or code.original.co_flags & (CO_VARARGS | CO_VARKEYWORDS):
        return None
    passed = list(map(_Passed, arguments))
    values = bind_stacked(real, passed, names)
    positional = code.original.co_argcount
    if values is None or set(map(type, values[positional:])) - {_Passed}:
        return None
    if real.__defaults__ is not None and type(real.__defaults__) is not tuple:
        return None

    pool = trace.pool
    stub = pool.observe(real.__code__)
    trace.guard_type("trace.callee_is_function", function, FunctionType)
    trace.guard("trace.callee_code", "has_code", function, stub)
    trace.guard("trace.callee_namespaces", "has_namespaces", function, *namespaces(trace))
    if set(map(type, values)) - {_Passed}:
        count = pool.literal(len(real.__defaults__ or ()))
        trace.guard("trace.callee_defaults", "has_defaults", function, count)
    operands = [
        value.operand
        if type(value) is _Passed
        else trace.value("default_value", function, pool.literal(index - positional))
        for index, value in enumerate(values)
    ]
    home = pool.evaluate("home_of", pool.evaluate("code_of", stub), trace.level.stand_in)
    return _Callee(function, code, home, operands)


def _call_executor(trace: Recording, callee: _Callee) -> int:
    closure = (
        trace.value("closure_of", callee.function) if callee.code.original.co_freevars else NONE
    )
    depth = trace.pool.literal(len(trace.levels))
    return trace.value("call_executor", callee.home, depth, *callee.arguments, closure)


def _check_depth(trace: Recording) -> None:
    trace.guard("trace.room_for_call", "has_room", trace.pool.literal(len(trace.levels)))


def _should_inline(trace: Recording, code: Code) -> bool:
    return (
        trace.traces.settings.inline
        and len(trace.levels) < _DEEPEST
        and trace.traces.tier.flow_of(code).inlinable
        and code not in [level.frame.code for level in trace.levels]
    )


def _inline(trace: Recording, callee: _Callee, linkage: inlining.Linkage) -> Finish:
    """Follow the call, whose operands have been popped, into the callee's frame."""
    code = callee.code
    variables = callee.arguments + [NOTHING] * (code.first_free - len(callee.arguments))
    if free := len(code.original.co_freevars):
        variables += trace.apply("items", trace.value("closure_of", callee.function), results=free)
    action = enter_class if linkage is inlining.INITIALIZER else enter_function
    is_named, entered = trace.step.name == "CALL_KW", list[Frame]()

    def enter(frame: Frame, stack: list[Any], oparg: int) -> Signal:
        inner = action(frame, stack, oparg, stack.pop() if is_named else ())
        assert inner is not None
        entered.append(inner)
        trace.traces.tier.meter.count += run_prologue(inner, code.first_resume)
        return inner

    def finish() -> None:
        stand_in = trace.pool.evaluate("field_of", callee.home, trace.pool.literal("stand_in"))
        trace.levels.append(
            Level(entered.pop(), linkage.name, stand_in, [callee.function], variables)
        )
        trace.uncounted += code.first_resume // 2

    trace.handler = enter
    return finish


@translates(TRANSLATORS, "CALL", "CALL_KW")
def _call(trace: Recording) -> Finish:
    named = trace.step.name == "CALL_KW"
    size = trace.step.oparg + 2 + named
    real, real_self = trace.frame.stack[-size], trace.frame.stack[-size + 1]
    names = trace.frame.stack[-1] if named else ()
    function, self, *arguments = trace.pop(size)
    names_operand = arguments.pop() if named else NONE
    if id(real) in INTERCEPTS or (named and names_operand >= 0):
        raise UntraceableError
    if self != NOTHING:
        test = "same" if real_self is NULL else "different"
        trace.guard("trace.call_has_self", test, self, NOTHING)
    if real_self is not NULL:
        arguments.insert(0, self)

    if trace.attempts < MEGAMORPHIC:
        if type(real) is type and real_self is NULL and constructs_plainly(real):
            if callee := _bind_initializer(trace, real, function, arguments, names):
                return _construct(trace, callee, function)
        elif type(real) is MethodType and real_self is NULL and type(real.__func__) is FunctionType:
            trace.guard_type("trace.callee_is_method", function, MethodType)
            function, self = trace.apply("method_parts", function, results=2)
            real, arguments = real.__func__, [self, *arguments]
        if callee := _bind(trace, real, function, arguments, names):
            _check_depth(trace)
            if _should_inline(trace, callee.code):
                return _inline(trace, callee, inlining.CALL)
            trace.stack.append(_call_executor(trace, callee))
            return None

    if type(real) is BuiltinFunctionType and trace.attempts < MEGAMORPHIC:
        trace.guard_type("trace.callee_is_builtin", function, BuiltinFunctionType)
    trace.guard("trace.callee_not_intercepted", "is_not_intercepted", function)
    if named:
        trace.stack.append(trace.value("call_with_keywords", function, names_operand, *arguments))
    else:
        trace.stack.append(trace.value("call_any", function, *arguments))
    return None


def _bind_initializer(
    trace: Recording, real: type, cls: int, arguments: list[int], names: tuple[str, ...]
) -> _Callee | None:
    initializer = find_in_mro(real, "__init__")
    code = inlining.inlinable(trace.frame, initializer)
    if not code or not code.original.co_argcount:
        return None
    trace.guard("trace.same_class_called", "same", cls, trace.pool.observe(real))
    trace.guard("trace.constructs_plainly", "constructs_plainly", trace.pool.observe(real))
    function = trace.value(
        "class_attribute", trace.pool.observe(real), trace.pool.literal("__init__")
    )
    return _bind(trace, initializer, function, [NOTHING, *arguments], names)


def _construct(trace: Recording, callee: _Callee, cls: int) -> Finish:
    """Record `cls(...)` as an allocation and a call."""
    _check_depth(trace)
    callee.arguments[0] = trace.value("allocate", cls)
    trace.stack.append(callee.arguments[0])
    if _should_inline(trace, callee.code):
        return _inline(trace, callee, inlining.INITIALIZER)
    trace.apply("check_initializer", _call_executor(trace, callee), results=0)
    return None


@translates(TRANSLATORS, "BINARY_OP", "BINARY_SUBSCR")
def _binary(trace: Recording) -> Finish:
    return None if _call_special_method(trace) else translate_binary(trace)


def _call_special_method(trace: Recording) -> bool:
    """Record a subscript or an operator that comes down to one method written in Python."""
    left, right = map(type, trace.frame.stack[-2:])
    name = special_method_name(trace.step.name, trace.step.oparg)
    real = name and find_in_mro(left, name)
    if trace.attempts >= MEGAMORPHIC or not name or not inlining.inlinable(trace.frame, real):
        return False
    pool, operands = trace.pool, trace.stack[-2:]
    if name != "__getitem__":
        if not has_last_word(left, right, name):
            return False
        trace.guard_type("trace.special_method_right", operands[1], right)
    trace.guard_type("trace.special_method_left", operands[0], left)
    if name != "__getitem__":
        classes = pool.observe(left), pool.observe(right)
        trace.guard("trace.has_last_word", "has_last_word", *classes, pool.literal(name))
    function = trace.value("class_attribute", pool.observe(left), pool.literal(name))
    if not (callee := _bind(trace, real, function, operands)):
        return False
    _check_depth(trace)
    trace.pop(2)
    result = _call_executor(trace, callee)
    if name != "__getitem__":
        trace.apply(
            "check_implemented", result, *operands, pool.literal(trace.step.oparg), results=0
        )
    trace.stack.append(result)
    return True


@translates(TRANSLATORS, "CALL_FUNCTION_EX")
def _call_starred(trace: Recording) -> None:
    size = 1 - dis.stack_effect(NUMBERS["CALL_FUNCTION_EX"], trace.step.oparg)
    if id(trace.frame.stack[-size]) in INTERCEPTS:
        raise UntraceableError
    function, _, arguments, keywords = [*trace.pop(size), NOTHING][:4]
    trace.guard("trace.starred_not_intercepted", "is_not_intercepted", function)
    trace.stack.append(trace.value("call_starred", function, arguments, keywords))


@translates(TRANSLATORS, "RETURN_VALUE", "RETURN_CONST")
def _return(trace: Recording) -> Finish:
    level = trace.level
    has_constant = trace.step.name == "RETURN_CONST"
    value = constant(trace, trace.step.oparg) if has_constant else level.stack[-1]
    if level.linkage == ROOT and trace.traces.flow.in_registers:
        trace.stop(Opcode.RETURN, value)
        return None
    if level.linkage == ROOT:
        # RETURN_CONST would push it a second time, which does no harm.
        level.stack[:] = [value]
        trace.stop(Opcode.STOP)
        return None
    if level.linkage == inlining.INITIALIZER.name and value != NONE:
        raise UntraceableError
    if level.linkage == GENERATOR:
        trace.apply("finish_generator", *level.owners, results=0)

    def finish() -> None:
        trace.levels.pop()
        if level.linkage != inlining.INITIALIZER.name:
            trace.stack.append(value)
        in_order = level.frame.code.dialect.releases_locals_in_order
        for operand in level.variables if in_order else level.variables[::-1]:
            trace.release(operand)

    return finish
