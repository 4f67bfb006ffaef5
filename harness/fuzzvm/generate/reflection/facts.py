"""What has been found out about a build. The same build always gives the same facts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fuzzvm.generate.catalogue.objects import Feature, Instance
from fuzzvm.generate.catalogue.operations import Operation
from fuzzvm.generate.catalogue.values import Value


class Operand(NamedTuple):
    value: Value | None
    """None for the usage's object."""
    is_used_up: bool = False
    takes_large: bool = True


class Usage(NamedTuple):
    """An operation with operands that it accepts."""

    operation: Operation
    operands: tuple[Operand, ...]
    result: str
    """The kind of the result, or nothing if the operation raises."""
    instance: Instance | None = None
    instructions: tuple[str, ...] = ()
    """What its instructions specialize to."""

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(each.value.kind if each.value else "object" for each in self.operands)


@dataclass(frozen=True)
class Facts:
    samples: Mapping[str, tuple[str, ...]]
    """Expressions for values, by kind."""
    iterators: frozenset[str]
    """The kinds that are iterators."""
    subclassable: frozenset[str]
    frozen: frozenset[str]
    """The kinds that are immutable containers."""
    bases: tuple[Feature, ...]
    usages: tuple[Usage, ...]
    hooks: Mapping[str, tuple[str, ...]]
    """By form, the members that an operation looks for on its operands."""
    writes: Mapping[str, tuple[str, ...]]
    """By sort of place, the changes that its type makes possible."""
    is_free_threaded: bool

    def instructions_of(self, operation: Operation, kinds: tuple[str, ...]) -> tuple[str, ...]:
        """Return what it is known to specialize to on builtin values of these kinds."""
        return self._instructions.get((operation.form, kinds), ())

    @cached_property
    def _instructions(self) -> dict[tuple[str, tuple[str, ...]], tuple[str, ...]]:
        plainest_last = (each for each in reversed(self.usages) if not each.instance)
        return {(each.operation.form, each.kinds): each.instructions for each in plainest_last}
