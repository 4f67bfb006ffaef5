"""Keeps track of the executors of the busiest code, for `tiers`."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import CodeType, FunctionType
from typing import NamedTuple

from fuzzvm.worker import executors
from fuzzvm.worker.executors import Executor, Exit, Reading
from fuzzvm.worker.owners import Owners, distinct, resumption, start_of
from fuzzvm.worker.profiling.listing import name_of
from fuzzvm.worker.profiling.memory import WORD, WORDS
from fuzzvm.worker.protocol.costs import TraceSamples, WayOut


class _Exits(NamedTuple):
    temperatures: list[int]
    fixed: list[Exit]
    """Those that always lead to the same instruction."""


def _exits_of(executor: Executor) -> _Exits:
    uops = executors.uops(executor)
    exits = [*executors.exits(executor, uops)]
    fixed = [each for each in exits if uops[each.stub].name == "_EXIT_TRACE"]
    return _Exits([each.temperature_at for each in exits], fixed)


class Traces:
    def __init__(self) -> None:
        self._watch = watch = executors.Watch()
        self._roots: set[Executor] = set()
        self._exits: dict[Executor, _Exits] = {}
        # An exit without a side trace holds NULL, a shared executor, or on 3.13 one of an array.
        first, second, *_ = _exits_of(watch.probe).fixed
        self._first, self._first_offset = first.attached, first.attached_at - id(watch.probe)
        self._stride = (second.attached - first.attached) / (second.attached_at - first.attached_at)

    def temperatures(self, codes: Iterable[CodeType]) -> list[int]:
        """Find the executors that this code leads to, and return where their exits count."""
        self._roots = {each for code in codes for each in executors.attached(code)}
        known, kind = self._exits, type(self._watch.probe)
        found = self._roots | {*filter(kind.__instancecheck__, gc.get_referents(*known))}
        self._exits = {e: known.get(e) or _exits_of(e) for e in found if e.is_valid()}
        return [at for exits in self._exits.values() for at in exits.temperatures]

    def detach(self) -> Callable[[], None]:
        """Take the side traces off the executors that code enters. The result puts them back."""
        changes = []
        for executor in self._roots & self._exits.keys():
            for each in self._exits[executor].fixed:
                slot = each.attached_at // WORD
                distance = each.attached_at - id(executor) - self._first_offset
                nothing = self._first + round(distance * self._stride)
                if WORDS[slot] != nothing:
                    changes.append((executor, slot, nothing, WORDS[slot]))
                    WORDS[slot] = nothing

        def reattach() -> None:
            for executor, slot, nothing, side in changes:
                if executor.is_valid() and WORDS[slot] == nothing:
                    WORDS[slot] = side

        return reattach

    def samples(
        self, codes: Sequence[CodeType], taken: Mapping[int, float], detached: Mapping[int, float]
    ) -> tuple[TraceSamples, ...]:
        """Read the traces that start in this code. The counts go by `Exit.temperature_at`."""
        found = distinct(self._watch.executors())
        readings = self._watch.readings([*found])
        wanted = {*map(id, codes)}
        functions = filter(FunctionType.__instancecheck__, gc.get_objects())
        owners = Owners(codes, [each for each in functions if id(each.__code__) in wanted])
        return tuple(
            TraceSamples(
                (name_of(root), 2 * start_of(reading.uops)),
                reading.is_valid,
                copies,
                frozenset(name_of(code) for code in {*frames} if code),
                tuple(_ways_out(reading, frames, taken, detached)),
            )
            for reading, frames, copies in zip(
                readings, owners.of_all(readings), found.values(), strict=True
            )
            if (root := frames[0])
        )


def _ways_out(
    reading: Reading,
    frames: Sequence[CodeType | None],
    taken: Mapping[int, float],
    detached: Mapping[int, float],
) -> Iterator[WayOut]:
    trace, exits = reading.uops, {each.stub: each for each, _ in reading.exits}
    guards = {each.stub: at for at, each in reversed([*enumerate(trace)])}
    for at, stub in enumerate(trace):
        exit, guard = exits.get(at), guards.get(at, at)
        if not exit and stub.name != "_DEOPT":
            continue
        if not (place := resumption(trace, frames, guard, (exit or stub).target)):
            continue
        position, name = (name_of(place[0]), place[1]), trace[guard].name if guard != at else None
        if exit:
            to_tier_one = taken.get(exit.temperature_at, 0)
            to_side = max(detached.get(exit.temperature_at, 0) - to_tier_one, 0)
            yield WayOut(position, name, to_tier_one, to_side)
        else:
            yield WayOut(position, name, None)
