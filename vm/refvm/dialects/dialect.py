"""What a dialect says."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True, slots=True)
class Wording:
    """Error messages that the VM has to make itself, and that change between versions."""

    not_awaitable: Callable[[Any], str]
    await_gave_coroutine: Callable[[Any], str]
    await_gave_non_iterator: Callable[[Any, Any], str]
    pattern_needs_class: Callable[[Any], str]


@dataclass(frozen=True, slots=True)
class Change:
    """One change that CPython has made to its bytecode."""

    description: str
    is_present: bool
    # The `Instruction`s that it adds or redefines.
    instructions: Sequence[Any]
    # The fields of `Dialect` that it sets.
    fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class Dialect:
    # Each `Instruction` by name. Those that the build has no opcode for are ignored.
    instructions: Mapping[str, Any]
    wording: Wording
    # The stack slots that a loop's iterator takes, and those of the receiver of `yield from`.
    loop_slots: int
    receiver_slots: int
    # The bits of RESUME's oparg that say where it stands; zero is the start of the code.
    resume_place_mask: int
    # "Too many values to unpack" says how many there were.
    counts_surplus: bool
    # The group that `except*` wraps around a lone exception has a traceback entry.
    wrapped_groups_have_traceback: bool
    # A frame lets go of its first variable first, and not of its last.
    releases_locals_in_order: bool
    # Whether a loop walks this by index, with no iterator object.
    is_virtual: Callable[[Any], bool]
    # Whether this value in a namespace stands for a lazy import.
    is_placeholder: Callable[[Any], bool]
    # Makes a cache of this namespace's entries miss once one of them is such a value.
    watch_for_placeholders: Callable[[Any], None]
    # Takes a value found in a namespace, its name and the namespace; gives what the program sees.
    resolve: Callable[[Any, str, Any], Any]

    def changed_by(self, change: Change) -> "Dialect":
        instructions = {**self.instructions, **{each.name: each for each in change.instructions}}
        return replace(self, instructions=instructions, **change.fields)
