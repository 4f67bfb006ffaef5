"""What has happened at each adaptive site. None of this steers execution."""

from dataclasses import dataclass, field
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ..host.functions import version_of
from ..host.layout import type_version_of
from ..host.slots import TYPE_SUBCLASS, flags_of

# A storm is this many specializations in a row that miss on the very input they were made for.
STORM_AFTER = 2
_NOT_ABOUT_INPUT = ("below_recursion_limit",)
_HISTORY_LIMIT = 200


def shape(value: Any) -> tuple[int, int]:
    """What must stay the same for an input to count as stable: all that a cache can be tied to."""
    cls = type(value)
    if cls is MethodType:
        return shape(value.__func__)
    if cls is FunctionType:
        return id(value.__code__), version_of(value)
    if cls is ModuleType:
        return id(value), 0
    cls = value if flags_of(cls) & TYPE_SUBCLASS else cls
    return id(cls), type_version_of(cls)


@dataclass(slots=True, eq=False)
class Event:
    """A run of like steps at a site."""

    # "generic", "specialize", "stay", "back off", "hit", "miss" or "unsound".
    kind: str
    instruction: str
    # The guard that missed, or the audit that failed.
    guard: str | None = None
    count: int = 1


_NOTHING = Event("", "")
_HITS = "hit", "unsound"


@dataclass(slots=True, eq=False)
class Site:
    code: CodeType
    offset: int
    line: int
    instruction: str
    misses: int = 0
    # The first events, and how many steps came after those.
    history: list[Event] = field(default_factory=list)
    unrecorded: int = 0
    # The latest miss, the first hit that failed its audit, and the miss that made a storm.
    last_miss: Event | None = None
    unsound: Event | None = None
    storm: Event | None = None
    _futile: int = 0
    _shape: object = None
    latest: Event = _NOTHING
    _earlier_hits: int = 0

    @property
    def hits(self) -> int:
        """Sound or not."""
        return self._earlier_hits + (self.latest.count if self.latest.kind in _HITS else 0)

    def note(self, kind: str, instruction: str, guard: str | None = None) -> Event:
        event = self.latest
        if event.kind == kind and event.instruction == instruction and event.guard == guard:
            event.count += 1
            return event
        self._earlier_hits = self.hits
        event = self.latest = Event(kind, instruction, guard)
        if len(self.history) < _HISTORY_LIMIT:
            self.history.append(event)
        else:
            self.unrecorded += 1
        return event

    def hit(self, instruction: str) -> None:
        self._futile = 0
        self.note("hit", instruction)

    def hit_unsoundly(self, instruction: str, audit: str) -> None:
        self._futile = 0
        event = self.note("unsound", instruction, audit)
        self.unsound = self.unsound or event

    def miss(self, instruction: str, guard: str, shape: object) -> None:
        """`shape` tells one kind of input from another."""
        self.misses += 1
        fresh = self.latest.kind in ("specialize", "stay")
        self.last_miss = self.note("miss", instruction, guard)
        if (shape, guard) != self._shape:
            self._shape, self._futile = (shape, guard), 0
        self._futile += fresh
        if self._futile >= STORM_AFTER and guard not in _NOT_ABOUT_INPUT:
            self.storm = self.storm or self.last_miss

    def back_off(self) -> None:
        self._futile = 0
        self.note("back off", self.instruction)
