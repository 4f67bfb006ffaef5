"""Recording constants, stack shuffles, variables and globals."""

import types
from collections.abc import Callable

from ...interpreter.frame import NULL
from ...interpreter.instructions.variables import contents
from ...quickening.families import load_global
from ..exits import GENERATOR, ROOT
from ..pool import NOTHING
from .operations import specialization_for
from .recording import Finish, Recording, Translator, UntraceableError, frame_operand, translates

TRANSLATORS: dict[str, Translator] = {}
_LAZY_IMPORTS = hasattr(types, "LazyImportType")
# The guards here that this dialect has no use for.
UNUSED = () if _LAZY_IMPORTS else ("trace.global_not_lazy",)


def constant(trace: Recording, index: int) -> int:
    code = trace.pool.evaluate("field_of", trace.level.stand_in, trace.pool.literal("code"))
    return trace.pool.evaluate("constant_of", code, trace.pool.literal(index))


def namespaces(trace: Recording) -> list[int]:
    """The globals and the builtins, which are the same in all of an executor's frames."""
    pool, stand_in = trace.pool, trace.levels[0].stand_in
    return [pool.evaluate("field_of", stand_in, pool.literal(n)) for n in ("globals", "builtins")]


def _shuffle(*names: str) -> Callable[[Callable[[Recording, list[int], int], object]], None]:
    def register(change: Callable[[Recording, list[int], int], object]) -> None:
        def translate(trace: Recording) -> Finish:
            change(trace, trace.stack, trace.step.oparg)
            return None

        translates(TRANSLATORS, *names)(translate)

    return register


def _swap(trace: Recording, stack: list[int], oparg: int) -> None:
    stack[-1], stack[-oparg] = stack[-oparg], stack[-1]


def _end_send(trace: Recording, stack: list[int], oparg: int) -> None:
    del stack[-1 - trace.frame.code.dialect.receiver_slots : -1]


def _common(trace: Recording, stack: list[int], oparg: int) -> None:
    name = "small_int" if trace.step.name == "LOAD_SMALL_INT" else "LOAD_COMMON_CONSTANT"
    stack.append(trace.pool.evaluate(name, trace.pool.literal(oparg)))


_shuffle("NOP", "NOT_TAKEN")(lambda trace, stack, oparg: None)
_shuffle("POP_TOP", "END_FOR")(lambda trace, stack, oparg: stack.pop())
_shuffle("POP_ITER")(lambda trace, stack, _: trace.pop(trace.frame.code.dialect.loop_slots))
_shuffle("PUSH_NULL")(lambda trace, stack, oparg: stack.append(NOTHING))
_shuffle("COPY")(lambda trace, stack, oparg: stack.append(stack[-oparg]))
_shuffle("SWAP")(_swap)
_shuffle("END_SEND")(_end_send)
_shuffle("LOAD_CONST")(lambda trace, stack, oparg: stack.append(constant(trace, oparg)))
_shuffle("LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT")(_common)

# -- Variables are in one of three places: the root's in registers, a called frame's in whatever
# operands were stored to them, and those of a generator or a module in its frame's cells.


def _in_cells(trace: Recording) -> bool:
    linkage = trace.level.linkage
    return linkage == GENERATOR or (linkage == ROOT and not trace.traces.flow.in_registers)


def _load(trace: Recording, slot: int, reader: str = "slot_value") -> int:
    if _in_cells(trace):
        return trace.value(reader, frame_operand(trace), trace.pool.literal(slot))
    return slot if trace.level.linkage == ROOT else trace.level.variables[slot]


def _store(trace: Recording, slot: int, operand: int) -> None:
    if _in_cells(trace):
        # Only DELETE_FAST and a comprehension store NULL.
        may_unbind = operand == NOTHING or trace.frame.code.find("LOAD_FAST_AND_CLEAR") >= 0
        place = frame_operand(trace), trace.pool.literal(slot)
        trace.apply("set_slot" if may_unbind else "store_slot", *place, operand, results=0)
    elif trace.level.linkage != ROOT:
        old, trace.level.variables[slot] = trace.level.variables[slot], operand
        trace.release(old)
    elif operand != slot:
        trace.detach(slot)
        trace.assign(slot, operand)


@translates(TRANSLATORS, "LOAD_FAST", "LOAD_FAST_BORROW")
def _load_fast(trace: Recording) -> None:
    trace.stack.append(_load(trace, trace.step.oparg))


@translates(TRANSLATORS, "LOAD_FAST_LOAD_FAST", "LOAD_FAST_BORROW_LOAD_FAST_BORROW")
def _load_two(trace: Recording) -> None:
    trace.stack.extend([_load(trace, slot) for slot in divmod(trace.step.oparg, 16)])


def _load_bound(trace: Recording) -> int:
    if contents(trace.frame.fast[trace.step.oparg]) is NULL:
        raise UntraceableError
    operand = _load(trace, trace.step.oparg, "slot_or_null")
    trace.guard("trace.variable_is_bound", "different", operand, NOTHING)
    return operand


@translates(TRANSLATORS, "LOAD_FAST_CHECK")
def _load_fast_check(trace: Recording) -> None:
    trace.stack.append(_load_bound(trace))


@translates(TRANSLATORS, "DELETE_FAST")
def _delete_fast(trace: Recording) -> None:
    trace.release(_load_bound(trace))
    _store(trace, trace.step.oparg, NOTHING)


@translates(TRANSLATORS, "LOAD_FAST_AND_CLEAR")
def _load_and_clear(trace: Recording) -> None:
    trace.stack.append(_load(trace, trace.step.oparg, "slot_or_null"))
    _store(trace, trace.step.oparg, NOTHING)


@translates(TRANSLATORS, "STORE_FAST")
def _store_fast(trace: Recording) -> None:
    _store(trace, trace.step.oparg, trace.stack.pop())


@translates(TRANSLATORS, "STORE_FAST_LOAD_FAST")
def _store_then_load(trace: Recording) -> None:
    stored, loaded = divmod(trace.step.oparg, 16)
    _store(trace, stored, trace.stack.pop())
    trace.stack.append(_load(trace, loaded))


@translates(TRANSLATORS, "STORE_FAST_STORE_FAST")
def _store_two(trace: Recording) -> None:
    for slot in divmod(trace.step.oparg, 16):
        _store(trace, slot, trace.stack.pop())


@translates(TRANSLATORS, "MAKE_CELL")
def _make_cell(trace: Recording) -> None:
    _store(trace, trace.step.oparg, trace.value("new_cell"))


@translates(TRANSLATORS, "LOAD_DEREF")
def _load_deref(trace: Recording) -> None:
    trace.stack.append(trace.value("cell_value", _load(trace, trace.step.oparg)))


@translates(TRANSLATORS, "STORE_DEREF")
def _store_deref(trace: Recording) -> None:
    trace.apply("store_cell", _load(trace, trace.step.oparg), trace.stack.pop(), results=0)


@translates(TRANSLATORS, "LOAD_GLOBAL")
def _load_global(trace: Recording) -> None:
    name = trace.pool.literal(trace.frame.names[trace.step.oparg >> 1])
    globals, builtins = namespaces(trace)
    chosen = specialization_for(trace)
    if chosen is None:
        value = trace.value("load_global", frame_operand(trace), name)
    else:
        if chosen is load_global.LOAD_GLOBAL_BUILTIN:
            trace.guard("trace.builtin_not_hidden", "lacks_name", globals, name)
        is_global = chosen is load_global.LOAD_GLOBAL_MODULE
        value = trace.value("named_value", globals if is_global else builtins, name)
        if _LAZY_IMPORTS:
            trace.guard("trace.global_not_lazy", "is_no_placeholder", value)
    trace.stack.extend([value, NOTHING] if trace.step.oparg & 1 else [value])
