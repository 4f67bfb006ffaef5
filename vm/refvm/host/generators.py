"""A generator's gi_frame_state, which the VM sets while it runs the generator inline."""

from collections.abc import Callable, Iterator
from types import GeneratorType
from typing import Any

from .memory import Member, contents_of, expect, field


def _probe() -> tuple[int, ...]:
    """The offset of the first byte that tells four states of a generator apart, and its values."""

    def sample() -> Iterator[Any]:
        yield contents_of(generator)
        yield from (0,)

    generator = sample()
    assert isinstance(generator, GeneratorType)
    moments = [contents_of(generator), next(generator), contents_of(generator)]
    next(generator)
    states = [*enumerate(zip(*moments, contents_of(generator), strict=True))]
    found = [(at, *each) for at, each in states[object.__basicsize__ :] if len({*each}) == 4]
    expect(bool(found), "gi_frame_state")
    return found[0]


# Generators and coroutines share their layout.
_OFFSET, CREATED, EXECUTING, SUSPENDED, DELEGATING = _probe()
_STATE = field(object, _OFFSET, Member.BYTE)
state_of: Callable[[Any], int] = _STATE.__get__
set_state: Callable[[Any, int], None] = _STATE.__set__
RESUMABLE = frozenset({CREATED, SUSPENDED, DELEGATING})
