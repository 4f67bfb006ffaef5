"""UNPACK_SEQUENCE."""

from typing import Any

from ...interpreter.definitions import operation
from ..definitions import Chosen, Decline, Family, exactly, guard

family = Family("UNPACK_SEQUENCE", {"sequence": "stack[-1]"})


@guard
def length_matches(sequence: Any, oparg: int) -> bool:
    return len(sequence) == oparg


@operation(spreads=lambda oparg: oparg)
def unpack(sequence: Any, /) -> Any:
    return sequence[::-1]


_TUPLE = [exactly("sequence", tuple), length_matches]
UNPACK_SEQUENCE_TWO_TUPLE = family.add("UNPACK_SEQUENCE_TWO_TUPLE", _TUPLE, unpack)
UNPACK_SEQUENCE_TUPLE = family.add("UNPACK_SEQUENCE_TUPLE", _TUPLE, unpack)
UNPACK_SEQUENCE_LIST = family.add(
    "UNPACK_SEQUENCE_LIST", [exactly("sequence", list), length_matches], unpack
)


@family.chooser
def choose(sequence: Any, oparg: int) -> Chosen:
    if type(sequence) is not tuple and type(sequence) is not list:
        return Decline("what is unpacked is not exactly a tuple or a list")
    if len(sequence) != oparg:
        return Decline("the sequence has the wrong length")
    if type(sequence) is list:
        return UNPACK_SEQUENCE_LIST
    return UNPACK_SEQUENCE_TWO_TUPLE if oparg == 2 else UNPACK_SEQUENCE_TUPLE
