"""GET_ITER, FOR_ITER and SEND.

Where a dialect has virtual iterators, `index` is the slot above the iterator: NULL for a real
iterator, or the position in the sequence that stands in for one.
"""

from collections.abc import AsyncIterator
from types import CoroutineType, GeneratorType
from typing import Any

from ...dialects.current import DIALECT
from ...host.generators import CREATED, RESUMABLE, state_of
from ...host.memory import c_address
from ...host.slots import iter_of
from ...interpreter.definitions import Instruction, handler
from ...interpreter.frame import NULL, Frame, Signal
from ...interpreter.instructions.control import FOR_ITER_SIZE
from ...interpreter.instructions.generators import SEND_SIZE
from .. import inlining
from ..definitions import Chosen, Decline, Family, exactly, guard, mirror

_SLOTS, _RECEIVER_SLOTS = DIALECT.loop_slots, DIALECT.receiver_slots
_VIRTUAL = _SLOTS == 2
_GET_ITER: Instruction = DIALECT.instructions["GET_ITER"]
_FOR_ITER: Instruction = DIALECT.instructions["FOR_ITER"]
_SEND: Instruction = DIALECT.instructions["SEND"]
_SELF_ITER = c_address("PyObject_SelfIter")

get_iter = Family("GET_ITER", {"iterable": "stack[-1]"})


@mirror
def is_its_own_iterator(iterable: Any) -> bool:
    return iter_of(type(iterable)) == _SELF_ITER


@mirror
def has_virtual_iterator(iterable: Any) -> bool:
    return DIALECT.is_virtual(iterable)


GET_ITER_SELF = get_iter.add("GET_ITER_SELF", [is_its_own_iterator], _GET_ITER)
GET_ITER_VIRTUAL = get_iter.add("GET_ITER_VIRTUAL", [has_virtual_iterator], _GET_ITER)


@get_iter.chooser
def choose_get_iter(iterable: Any) -> Chosen:
    if DIALECT.is_virtual(iterable):
        return GET_ITER_VIRTUAL
    if is_its_own_iterator.test(iterable):
        return GET_ITER_SELF
    return Decline("an iterator has to be made for this type")


for_iter = Family("FOR_ITER", {"iterator": f"stack[-{_SLOTS}]", "index": "stack[-1]"})


@guard
def can_resume(iterator: Any) -> bool:
    return state_of(iterator) in RESUMABLE


@mirror
def is_virtual(index: Any) -> bool:
    return _VIRTUAL and index is not NULL


@handler
def resume_in_loop(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    if not (callee := inlining.resumable(frame, stack[-_SLOTS])):
        return _FOR_ITER.handler(frame, stack, oparg)
    exhausted = frame.pc + FOR_ITER_SIZE + 2 * oparg
    return inlining.resume(frame, stack[-_SLOTS], callee, None, exhausted)


def _over(sample: Any) -> Any:
    return exactly("iterator", type(sample if _VIRTUAL else iter(sample)))


_BY_TYPE = [
    for_iter.add("FOR_ITER_LIST", [_over([])], _FOR_ITER),
    for_iter.add("FOR_ITER_TUPLE", [_over(())], _FOR_ITER),
    for_iter.add("FOR_ITER_RANGE", [exactly("iterator", type(iter(range(0))))], _FOR_ITER),
    for_iter.add("FOR_ITER_GEN", [exactly("iterator", GeneratorType), can_resume], resume_in_loop),
]
FOR_ITER_VIRTUAL = for_iter.add("FOR_ITER_VIRTUAL", [is_virtual], _FOR_ITER)


@for_iter.chooser
def choose_for_iter(iterator: Any, index: Any) -> Chosen:
    for member in _BY_TYPE:
        if member.guards[0].test(iterator):
            return member
    if is_virtual.test(index):
        return FOR_ITER_VIRTUAL
    return Decline("the loop is not over a list, tuple, range or generator")


send = Family(
    "SEND",
    {"iterator": f"stack[-{_RECEIVER_SLOTS + 1}]", "index": "stack[-2]", "value": "stack[-1]"},
)


async def _sample() -> AsyncIterator[None]:
    yield


_step = _sample().__anext__()
_step.close()  # type: ignore[attr-defined]


@guard
def is_generator_or_coroutine(iterator: Any) -> bool:
    return type(iterator) is GeneratorType or type(iterator) is CoroutineType


@mirror
def value_is_none(value: Any) -> bool:
    return value is None


@handler
def resume_with_value(frame: Frame, stack: list[Any], oparg: int) -> Signal:
    receiver = stack[-1 - _RECEIVER_SLOTS]
    refused = stack[-1] is not None and state_of(receiver) == CREATED
    if refused or not (callee := inlining.resumable(frame, receiver)):
        return _SEND.handler(frame, stack, oparg)
    return inlining.resume(frame, receiver, callee, stack.pop(), frame.pc + SEND_SIZE + 2 * oparg)


SEND_GEN = send.add("SEND_GEN", [is_generator_or_coroutine, can_resume], resume_with_value)
SEND_VIRTUAL = send.add("SEND_VIRTUAL", [value_is_none, is_virtual], _SEND)
SEND_ASYNC_GEN = send.add("SEND_ASYNC_GEN", [exactly("iterator", type(_step))], _SEND)


@send.chooser
def choose_send(iterator: Any, index: Any) -> Chosen:
    if is_generator_or_coroutine.test(iterator):
        return SEND_GEN
    if type(iterator) is type(_step) and SEND_ASYNC_GEN.exists:
        return SEND_ASYNC_GEN
    if is_virtual.test(index):
        return SEND_VIRTUAL
    return Decline("the receiver is not a generator or a coroutine")
