"""How a specialization is defined: its guards, then its action, under CPython's name.

    LOAD_ATTR_SLOT = family.add("LOAD_ATTR_SLOT", [same_type_version, slot_is_set], load_slot)

Guards, audits and a family's chooser are plain functions without side effects. Each parameter names
one of the family's inputs or a field of its inline cache. An action is an instruction like those of
the generic interpreter.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..host.slots import IMMUTABLE_TYPE, flags_of, is_subtype, mro_of, namespace_of
from ..interpreter.code import BASES, NUMBERS, SIZES
from ..interpreter.definitions import Instruction, parameters_of
from ..interpreter.frame import Frame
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
    # What a hit needs in order to be sound, on a build that lacks this guard. For a mirror, that is
    # up to the specialization's own audits.
    audit: Callable[..., object] | None = None


def guard(test: Callable[..., object]) -> Guard:
    return Guard(test.__name__, test, parameters_of(test), audit=test)


def mirror(test: Callable[..., object]) -> Guard:
    return Guard(test.__name__, test, parameters_of(test), mirror=True)


def exactly(parameter: str, cls: type) -> Guard:
    name, audit = f"{parameter}_is_{cls.__name__}", partial(_acts_as, cls)
    return Guard(name, lambda value: type(value) is cls, (parameter,), exact_type=cls, audit=audit)


def _acts_as(cls: type, value: object) -> bool:
    """Whether `value` is a `cls` in which no class of the program's overrides a method."""
    added = [each for each in mro_of(type(value)) or () if not flags_of(each) & IMMUTABLE_TYPE]
    names = {name for each in added for name in namespace_of(each)} - {"__doc__"}
    return is_subtype(cls, type(value)) and names.isdisjoint(namespace_of(cls))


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
        """Whether this build has it, and in this family."""
        return self.name in NUMBERS and BASES[NUMBERS[self.name]] == NUMBERS.get(self.family.name)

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
    # CPython does not even try, so the counter goes on down, past zero.
    unasked: bool = False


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
    # Does what the named specialization does ahead of its guards. If that raises, it is no miss.
    before_miss: Callable[[Frame, list[Any], int, str], None] | None = None
    # Takes the stack, the oparg, and the specialization and guard that have just missed.
    after_miss: Callable[[list[Any], int, str, str], None] | None = None
    # Why its guards cannot be evaluated on this build, if they cannot.
    flaw: str = ""
    members: list[Specialization] = field(default_factory=list)
    choose: Callable[..., Chosen] | None = None

    def add(
        self, name: str, guards: Iterable[Guard], action: Instruction, audits: Iterable[Guard] = ()
    ) -> Specialization:
        member = Specialization(name, self, tuple(guards), action, tuple(audits))
        if member.exists:
            self.members.append(member)
        return member

    @property
    def obstacle(self) -> str:
        """Why the VM cannot specialize this instruction on this build, or else nothing."""
        if not self.members:
            return "the VM knows none of its specializations"
        if self.counted and SIZES[NUMBERS[self.name]] < CACHE + len(self.cache):
            return "its inline cache is too small for the VM's"
        return self.flaw

    def chooser[F: Callable[..., Any]](self, choose: F) -> F:
        self.choose = choose
        return choose

    def arguments(self, parameters: Iterable[str]) -> str:
        """The source of the arguments for a guard or chooser."""
        cached = {n: f"frame.units[frame.pc + {at}]" for at, n in enumerate(self.cache, CACHE)}
        known = {**_EVERYWHERE, **self.inputs, **cached}
        return ", ".join([known[parameter] for parameter in parameters])
