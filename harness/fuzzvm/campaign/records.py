"""What a campaign folder holds. Dates are in ISO 8601 and UTC, or empty if unknown."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Self

from fuzzvm.campaign.guide import Coverage
from fuzzvm.campaign.numbers import Numbers, Shard
from fuzzvm.compare.deopts import Totals
from fuzzvm.inputs.header import lineage

FINDING_FORMAT = 1
RUN_FORMAT = 1

_SCALARS: dict[object, Any] = {str: str, int: int, bool: bool, float: (int, float)}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class Sighting:
    """When a finding was first confirmed on one target."""

    target: str
    known: bool
    run: str = ""
    date: str = ""
    programs: int = 0
    """How far that run had come."""
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class StoredFinding:
    """The content of finding.json."""

    id: str
    kind: str
    blame: str
    signature: str
    target: str
    build: str
    seed: int
    index: int
    tags: tuple[str, ...]
    reference: str
    engine: str
    expected: str
    actual: str
    hits: int
    known: bool
    """On each of its targets."""
    minimized: bool = False
    variants: int = 0
    aliases: tuple[str, ...] = ()
    """The provisional signatures of the suspects that turned out to have this cause."""
    sightings: tuple[Sighting, ...] = ()
    """One for each target, oldest first."""
    hits_by_run: Mapping[str, int] = field(default_factory=dict)

    @property
    def found(self) -> Sighting:
        return self.sightings[0] if self.sightings else Sighting(self.target, self.known)

    def sighting_on(self, release: str) -> Sighting | None:
        wanted = lineage(release)
        return next((each for each in self.sightings if lineage(each.target) == wanted), None)

    def as_json(self) -> dict[str, Any]:
        return {"format": FINDING_FORMAT, **asdict(self)}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        values = _own(cls, record)
        values["tags"] = _texts(record["tags"])
        values["aliases"] = _texts(record.get("aliases", []))
        values["hits_by_run"] = _counts(record.get("hits_by_run", {}))
        sightings = record.get("sightings", ())
        values["sightings"] = tuple(Sighting(**_own(Sighting, each)) for each in sightings)
        _require_name(record["id"])
        return cls(**values)


@dataclass(frozen=True)
class Point:
    """The totals at one moment."""

    date: str
    elapsed: float
    programs: int
    cpu_seconds: float
    findings: int
    """In the folder."""
    reached: Mapping[str, int]
    """Features by kind, with those of the folder's earlier runs on this target."""
    memory: int
    """Resident bytes of the campaign's processes on the coordinator's machine."""
    confirming_cpu_seconds: float = 0.0


class Ending(StrEnum):
    UNFINISHED = "unfinished"
    """It is running still, or was killed."""
    FINISHED = "finished"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


@dataclass(frozen=True)
class Run:
    """One `fuzzvm fuzz`. Totals are kept by run, so that no merge can count one twice."""

    id: str
    seed: int
    target: str
    build: str = ""
    started: str = ""
    shard: Shard = field(default_factory=Shard)
    guided: bool = False
    engines: Mapping[str, int] = field(default_factory=dict)
    """How many programs each ran without abstaining."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    searched: Numbers = field(default_factory=Numbers)
    programs: int = 0
    elapsed: float = 0.0
    cpu_seconds: float = 0.0
    confirming_cpu_seconds: float = 0.0
    unconfirmed: Mapping[str, int] = field(default_factory=dict)
    coverage: Coverage = field(default_factory=Coverage)
    deopts: Totals = field(default_factory=Totals)
    history: tuple[Point, ...] = ()
    ending: Ending = Ending.UNFINISHED
    error: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            "format": RUN_FORMAT,
            **vars(self),
            "shard": str(self.shard),
            "searched": [[each.start, each.stop] for each in self.searched.ranges],
            "coverage": self.coverage.as_json(),
            "deopts": asdict(self.deopts),
            "history": [vars(point) for point in self.history],
        }

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        _require_name(record["id"])
        converted = {
            "shard": Shard.parse(record["shard"]),
            "engines": _counts(record["engines"]),
            "unconfirmed": _counts(record["unconfirmed"]),
            "left_out": {name: str(why) for name, why in record["left_out"].items()},
            "searched": Numbers.of(range(start, stop) for start, stop in record["searched"]),
            "coverage": Coverage.from_json(record["coverage"]),
            "deopts": Totals(**_own(Totals, record["deopts"])),
            "history": tuple(map(_point, record["history"])),
            "ending": Ending(record["ending"]),
        }
        return cls(**{**_own(cls, record), **converted})


def _own(kind: type[Any], record: Mapping[str, Any]) -> dict[str, Any]:
    """The values of `kind`'s fields, without the keys that a later version has added."""
    values = {}
    for each in fields(kind):
        if each.name in record:
            value = values[each.name] = record[each.name]
            if each.type in _SCALARS and not isinstance(value, _SCALARS[each.type]):
                raise TypeError(f"its {each.name} has the wrong type")
    return values


def _texts(items: list[Any]) -> tuple[str, ...]:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise TypeError("it lacks a list of strings")
    return tuple(items)


def _point(record: Mapping[str, Any]) -> Point:
    datetime.fromisoformat(record["date"])
    return Point(**{**_own(Point, record), "reached": _counts(record["reached"])})


def _counts(record: Mapping[str, Any]) -> dict[str, int]:
    return {name: int(count) for name, count in record.items()}


def _require_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"the id {name!r} cannot name a file")
