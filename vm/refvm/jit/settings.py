"""The JIT's thresholds and switches."""

import os
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from ..errors import UnsupportedError


@dataclass(frozen=True, slots=True)
class Settings:
    # How often a loop, a function or generator, and a side exit must run before it is recorded.
    loop: int = 16
    function: int = 32
    side_exit: int = 4
    # New side traces wait to be compiled until there has been an exit for this many micro-ops.
    batch: int = 6

    # One switch for each module of `passes`.
    promote: bool = True
    types: bool = True
    fold: bool = True
    borrow: bool = True
    guards: bool = True
    dead: bool = True

    # Whether the recorder follows calls and generators into their frames.
    inline: bool = True
    # Whether registers take one byte where they can.
    narrow: bool = True
    # Whether executors are stored for later programs: see `cache`.
    cache: bool = True
    # Whether to verify the IR after each pass, and not only after the last.
    paranoid: bool = False

    @classmethod
    def from_environment(cls) -> Self:
        """The defaults, changed by REFVM_JIT, as in `loop=2,borrow=0`."""
        known: dict[str, Any] = {field.name: type(field.default) for field in fields(cls)}
        changes: dict[str, Any] = {}
        for item in filter(None, os.environ.get("REFVM_JIT", "").split(",")):
            name, _, value = item.partition("=")
            if name not in known or not value.isdecimal():
                raise UnsupportedError(
                    f"REFVM_JIT has {item!r}; it takes NAME=NUMBER for {', '.join(known)}"
                )
            changes[name] = known[name](int(value))
        return replace(cls(), **changes)
