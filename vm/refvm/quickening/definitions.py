"""How a specialization is defined: its guards, then its action, under CPython's name.

    LOAD_ATTR_SLOT = family.add("LOAD_ATTR_SLOT", [same_type_version, slot_is_set], load_slot)

Guards, audits and a family's chooser are plain functions without side effects. Each parameter names
one of the family's inputs or a field of its inline cache. An action is an instruction like those of
the generic interpreter.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..interpreter.code import NUMBERS
from ..interpreter.definitions import Instruction, parameters_of
from .counters import CACHE


@dataclass(frozen=True, slots=True)
class Guard:
    name: str
    test: Callable[..., object]
    parameters: tuple[str, ...]
    # Only CPython's representation needs this guard. The action is right without it.
    mirror: bool = False
    # The guard is that its one parameter has exactly this type.
    exact_type: type | None = None


def guard(test: Callable[..., object]) -> Guard:
    return Guard(test.__name__, test, parameters_of(test))


def mirror(test: Callable[..., object]) -> Guard:
    return Guard(test.__name__, test, parameters_of(test), mirror=True)


def exactly(parameter: str, cls: type) -> Guard:
    name = f"{parameter}_is_{cls.__name__}"
    return Guard(name, lambda value: type(value) is cls, (parameter,), exact_type=cls)


def when(condition: bool, *guards: Guard) -> tuple[Guard, ...]:
    """Guards that only some dialects have."""
    return guards if condition else ()


@dataclass(frozen=True, slots=True, eq=False)
class Specialization:
    name: str
    family: "Family"
    guards: tuple[Guard, ...]
    action: Instruction
    audits: tuple[Guard, ...]

    @property
    def exists(self) -> bool:
        """Whether this dialect has it."""
        return self.name in NUMBERS

    def name_of(self, check: Guard) -> str:
        """What `faults` calls one of its guards."""
        return f"{self.name}.{check.name}"

    def caching(self, **cache: object) -> "Choice":
        return Choice(self, cache)


@dataclass(frozen=True, slots=True)
class Choice:
    """The specialization that a chooser picks, and what it puts in the inline cache."""

    specialization: Specialization
    cache: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Decline:
    """A chooser's answer when no specialization fits. The site becomes generic and backs off."""

    # Completes "does not specialize: ...", for `fuzzvm explain`.
    reason: str
    # The site keeps its form instead, and cools down.
    stays: bool = False
    # No operands would do better, so a program cannot avoid it.
    inherent: bool = False


type Chosen = Choice | Specialization | Decline

_EVERYWHERE = {"frame": "frame", "stack": "stack", "oparg": "oparg"}


@dataclass(slots=True, eq=False)
class Family:
    """A generic instruction and its specializations."""

    name: str
    # Each input's expression in a handler, which has `frame`, `stack` and `oparg`.
    inputs: Mapping[str, str]
    cache: tuple[str, ...] = ()
    # Takes the place of the dialect's generic instruction.
    generic: Instruction | None = None
    # Without a counter, the first run specializes and nothing is compared with CPython.
    counted: bool = True
    # Takes the stack, the oparg, and the specialization and guard that have just missed.
    after_miss: Callable[[list[Any], int, str, str], None] | None = None
    members: list[Specialization] = field(default_factory=list)
    choose: Callable[..., Chosen] | None = None

    def add(
        self, name: str, guards: Iterable[Guard], action: Instruction, audits: Iterable[Guard] = ()
    ) -> Specialization:
        member = Specialization(name, self, tuple(guards), action, tuple(audits))
        if member.exists:
            self.members.append(member)
        return member

    def chooser[F: Callable[..., Any]](self, choose: F) -> F:
        self.choose = choose
        return choose

    def arguments(self, parameters: Iterable[str]) -> str:
        """The source of the arguments for a guard or chooser."""
        cached = {n: f"frame.units[frame.pc + {at}]" for at, n in enumerate(self.cache, CACHE)}
        known = {**_EVERYWHERE, **self.inputs, **cached}
        return ", ".join([known[parameter] for parameter in parameters])
