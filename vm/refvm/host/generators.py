"""A generator's gi_frame_state, which the VM sets while it runs the generator inline."""

from collections.abc import Callable, Iterator
from types import GeneratorType
from typing import Any

from .memory import WORD, Member, expect, field

# Generators and coroutines share this layout: six pointers, three flags, then the state.
_STATE = field(object, object.__basicsize__ + 6 * WORD + 3, Member.BYTE)
state_of: Callable[[Any], int] = _STATE.__get__
set_state: Callable[[Any, int], None] = _STATE.__set__


def _probe() -> tuple[int, int, int, int]:
    def sample() -> Iterator[int]:
        yield state_of(generator)
        yield from (0,)

    generator = sample()
    assert isinstance(generator, GeneratorType)
    created, executing, suspended = state_of(generator), next(generator), state_of(generator)
    next(generator)
    states = created, executing, suspended, state_of(generator)
    expect(len(set(states)) == 4, "gi_frame_state")
    return states


CREATED, EXECUTING, SUSPENDED, DELEGATING = _probe()
RESUMABLE = frozenset({CREATED, SUSPENDED, DELEGATING})
