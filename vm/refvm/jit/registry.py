"""The table of micro-ops: what each computes, and what the optimizer may assume about it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from .templates import RUNTIME, template_of


class Effect(IntEnum):
    """How much a micro-op may do. If one below ESCAPES raises, the interpreter tries it again."""

    PURE = 0  # Depends only on its arguments, so it can be folded.
    READS = 1  # Looks at something that can change.
    WRITES = 2  # Changes something, but runs none of the program.
    ESCAPES = 3  # May run any code at all.


PURE, READS, WRITES, ESCAPES = Effect


@dataclass(frozen=True, slots=True)
class Uop:
    name: str
    function: Callable[..., Any]
    # A format string: `{0}` is an argument, `{1:name}` one as an attribute name, `{all}` all of
    # them, `{rest}` all but the first, `{handed}` an expression that clears those that die here.
    source: str
    effect: Effect
    # It cannot raise. Whatever a guard tests must be total.
    total: bool = False
    # The exact type of its result.
    gives: type | None = None
    # Its result is a sequence, to be unpacked into the op's registers.
    spreads: bool = False


UOPS: dict[str, Uop] = {}


def define(
    name: str, function: Callable[..., Any], effect: Effect, source: str | None = None, **facts: Any
) -> Uop:
    if name in UOPS:
        raise ValueError(f"two micro-ops are called {name}")
    if (source := source or template_of(function)) is None:
        RUNTIME[f"uop_{name}"] = function
        source = f"uop_{name}({{all}})"
    UOPS[name] = Uop(name, function, source, effect, **facts)
    return UOPS[name]


def uop[F: Callable[..., Any]](
    effect: Effect, source: str | None = None, **facts: Any
) -> Callable[[F], F]:
    def register(function: F) -> F:
        define(function.__name__, function, effect, source, **facts)
        return function

    return register


def only_compiled(*arguments: object) -> None:
    """The function of a micro-op that has only a source, and is never folded."""
    raise NotImplementedError
