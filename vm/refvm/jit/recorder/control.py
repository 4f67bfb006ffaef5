"""Recording branches, loops and generators."""

from types import GeneratorType
from typing import Any

from ...dialects.current import DIALECT
from ...host.generators import SUSPENDED, state_of
from ...interpreter.frame import NULL, Frame, Signal
from ...quickening import inlining
from ..exits import GENERATOR, ROOT
from ..ir import Opcode
from ..pool import NONE, NOTHING
from .operations import MEGAMORPHIC, translate
from .recording import Finish, Level, Recording, Translator, UntraceableError, translates

TRANSLATORS: dict[str, Translator] = {}
_OF_VIRTUAL_ITERATORS = (
    *("trace.iterable_type", "trace.iterator_is_virtual"),
    *("trace.sequence_ended", "trace.sequence_goes_on"),
)
# The guards here that this dialect has no use for.
UNUSED = (
    *(_OF_VIRTUAL_ITERATORS if DIALECT.loop_slots == 1 else ()),
    *(("trace.sends_none",) if DIALECT.receiver_slots == 1 else ()),
)


@translates(TRANSLATORS, "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
def _jump(trace: Recording) -> None:
    pass


@translates(TRANSLATORS, "RESUME")
def _resume(trace: Recording) -> None:
    if trace.level.linkage == ROOT and trace.traces.flow.in_registers:
        trace.check_budget(*trace.here())  # Recursion can run long without any loop.


def _other_way(trace: Recording, *, jumps: bool) -> int:
    assert trace.step.target is not None
    return trace.step.next if jumps else trace.step.target


@translates(TRANSLATORS, "POP_JUMP_IF_TRUE", "POP_JUMP_IF_FALSE")
def _branch_on_truth(trace: Recording) -> None:
    holds = trace.frame.stack[-1] is True
    otherwise = _other_way(trace, jumps=holds == (trace.step.name == "POP_JUMP_IF_TRUE"))
    operand = trace.stack.pop()
    test = "truth" if holds else "falsehood"
    trace.branch("trace.branch_on_truth", test, operand, otherwise=otherwise, stack=trace.stack)


@translates(TRANSLATORS, "POP_JUMP_IF_NONE", "POP_JUMP_IF_NOT_NONE")
def _branch_on_none(trace: Recording) -> None:
    holds = trace.frame.stack[-1] is None
    otherwise = _other_way(trace, jumps=holds == (trace.step.name == "POP_JUMP_IF_NONE"))
    operand = trace.stack.pop()
    test = "same" if holds else "different"
    trace.branch(
        "trace.branch_on_none", test, operand, NONE, otherwise=otherwise, stack=trace.stack
    )


@translates(TRANSLATORS, "GET_ITER")
def _get_iter(trace: Recording) -> Finish:
    dialect, iterable = trace.frame.code.dialect, trace.frame.stack[-1]
    if trace.attempts < MEGAMORPHIC and dialect.is_virtual(iterable):
        trace.guard_type("trace.iterable_type", trace.stack[-1], type(iterable))
        trace.stack.append(trace.pool.evaluate("small_int", trace.pool.literal(0)))
        return None
    return translate(trace)


def _walks_by_index(trace: Recording, depth: int) -> bool:
    """Whether the iterator `depth` slots down is virtual. If so, its index is just above it."""
    virtual = trace.frame.stack[-depth + 1] is not NULL
    test = "different" if virtual else "same"
    trace.guard("trace.iterator_is_virtual", test, trace.stack[-depth + 1], NOTHING)
    return virtual


def _step_by_index(trace: Recording, depth: int) -> int | None:
    """The next item of a virtual iterator, or None at its end."""
    sequence, index = trace.stack[-depth], trace.stack[-depth + 1]
    if trace.frame.stack[-depth + 1] >= len(trace.frame.stack[-depth]):
        trace.guard("trace.sequence_ended", "lacks_index", sequence, index)
        trace.expected = trace.step.target
        return None
    trace.guard("trace.sequence_goes_on", "has_index", sequence, index)
    trace.expected = trace.step.next
    item = trace.value("list_item", sequence, index)
    trace.stack[-depth + 1] = trace.value("int_add", index, trace.pool.literal(1))
    return item


@translates(TRANSLATORS, "FOR_ITER")
def _for_iter(trace: Recording) -> Finish:
    depth = DIALECT.loop_slots
    if depth == 2 and _walks_by_index(trace, depth):
        item = _step_by_index(trace, depth)
        trace.stack.append(NONE if item is None else item)
        return None
    if finish := _enter_generator(trace, depth):
        return finish
    found = trace.value("next_item", trace.stack[-depth])

    def branch() -> None:
        ended = trace.frame.pc == trace.step.target
        otherwise = _other_way(trace, jumps=ended)
        other_stack = [*trace.stack, found if ended else NONE]
        test = "same" if ended else "different"
        trace.branch(
            "trace.loop_ends", test, found, NOTHING, otherwise=otherwise, stack=other_stack
        )
        trace.stack.append(NONE if ended else found)

    return branch


def _enter_generator(trace: Recording, depth: int) -> Finish:
    """Follow a FOR_ITER into a small generator's frame, if that is what it loops over."""
    generator, pool = trace.frame.stack[-depth], trace.pool
    if not trace.traces.settings.inline or trace.attempts >= MEGAMORPHIC or len(trace.levels) > 2:
        return None
    if type(generator) is not GeneratorType or state_of(generator) != SUSPENDED:
        return None
    callee = inlining.resumable(trace.frame, generator)
    if (
        callee is None
        or callee.host is None
        or not trace.traces.tier.flow_of(callee.code).inlinable
    ):
        return None
    if callee.builtins is not trace.frame.builtins:
        return None
    code = pool.evaluate("code_of", pool.observe(callee.host.f_code))
    home = pool.evaluate("home_of", code, trace.level.stand_in)
    stand_in = pool.evaluate("field_of", home, pool.literal("stand_in"))
    operand, exhausted = trace.stack[-depth], _other_way(trace, jumps=False)
    trace.guard_type("trace.iterator_is_generator", operand, GeneratorType)
    frame = trace.value("waiting_frame", operand, stand_in, pool.literal(callee.pc))
    trace.guard("trace.generator_is_waiting", "different", frame, NONE)
    stack = [*trace.apply("take_over", operand, frame, results=len(callee.stack)), NONE]

    def resume(caller: Frame, values: list[Any], oparg: int) -> Signal:
        return inlining.resume(caller, values[-depth], callee, None, exhausted)

    trace.handler = resume
    level = Level(callee, GENERATOR, stand_in, [operand, frame], [], stack, exhausted)
    return lambda: trace.levels.append(level)


@translates(TRANSLATORS, "YIELD_VALUE")
def _yield(trace: Recording) -> Finish:
    level = trace.level
    if level.linkage == ROOT:
        trace.stop(Opcode.STOP)
        return None
    pc = trace.pool.literal(trace.step.pc)
    trace.apply("hand_back", *level.owners, pc, *level.stack[:-1], results=0)

    def finish() -> None:
        trace.levels.pop()
        trace.stack.append(level.stack[-1])

    return finish


@translates(TRANSLATORS, "SEND")
def _send(trace: Recording) -> Finish:
    depth = DIALECT.receiver_slots + 1
    if DIALECT.receiver_slots == 2 and _walks_by_index(trace, depth):
        if trace.frame.stack[-1] is not None:
            raise UntraceableError
        trace.guard("trace.sends_none", "same", trace.stack[-1], NONE)
        item = _step_by_index(trace, depth)
        trace.stack[-1] = NONE if item is None else item
        return None
    answer = trace.value("send", trace.stack[-depth], trace.stack.pop())
    value = trace.value("final_value", answer)

    def branch() -> None:
        ended = trace.frame.pc == trace.step.target
        trace.stack.append(value)
        test = "is_finished" if ended else "is_unfinished"
        otherwise = _other_way(trace, jumps=ended)
        trace.branch(
            "trace.receiver_finishes", test, answer, otherwise=otherwise, stack=trace.stack
        )

    return branch
