"""Works out what ran in executors, and how often traces were left at each place."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from fuzzvm.worker.protocol.costs import (
    CodeName,
    CodeSamples,
    Position,
    Samples,
    TierSamples,
    WayOut,
)

_NO_WAY_ON = "RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_"
_OF_A_BRANCH = re.compile("_GUARD_(IS|BIT)_|EXHAUSTED")
# These fail when an executor is invalidated, or for a signal, such as that of our own timer.
_NOT_OF_THE_CODE = re.compile("VALID|PERIODIC|RESUME_CHECK|START_EXECUTOR|_JUMP_TO_TOP")


@dataclass(frozen=True)
class Departure:
    """How often traces were left at one instruction."""

    position: Position
    guard: str | None
    """None if traces end there."""
    to_tier_one: float
    to_side_trace: float


@dataclass(frozen=True)
class Tiers:
    samples: Samples
    """They say how often each instruction runs, on any tier."""
    jit: TierSamples | None
    """None if no code is busy."""
    control: TierSamples | None
    """The same samples without the JIT, which show by how much they fall short.

    None if the JIT has built nothing.
    """

    @property
    def in_executors(self) -> float:
        """The share of all runs of sites that were in an executor."""
        return self.share_of([*self._runs])

    def share_of(self, sites: list[Position]) -> float:
        runs = sum(self._runs[each] for each in sites)
        return 1 - sum(map(self._in_tier_one, sites)) / runs if runs else 0.0

    def is_traced(self, name: CodeName) -> bool:
        return name in self._traced

    @cached_property
    def invalidations(self) -> Mapping[Position, float]:
        """How many executors were lost, by where they started."""
        lost = defaultdict[Position, float](float)
        for trace in self.jit.traces if self.jit else ():
            lost[trace.start] += trace.copies * (not trace.is_valid)
        return lost

    @cached_property
    def departures(self) -> list[Departure]:
        if not (self.jit and self.control):
            return []
        ways = defaultdict[CodeName, list[WayOut]](list)
        for trace in self.jit.traces:
            for way in trace.ways_out:
                name, at = way.position
                if at in self.samples.codes[name].instructions:
                    ways[name].append(way)
        return [each for name in ways for each in self._departures_in(name, ways[name])]

    @cached_property
    def _runs(self) -> dict[Position, float]:
        codes = self.samples.codes.items()
        return {(name, at): c.instructions[at].runs for name, c in codes for at in c.sites}

    @cached_property
    def _traced(self) -> set[CodeName]:
        return {name for trace in (self.jit.traces if self.jit else ()) for name in trace.codes}

    @cached_property
    def _control_share(self) -> float:
        """How much of all runs the samples of `jit` would account for, if all were in tier 1."""
        assert self.jit and self.control
        followed = {name for name, _ in self.control.runs}
        runs = sum(each for (name, _), each in self._runs.items() if name in followed)
        speedup = self.control.python_seconds / self.jit.python_seconds
        return sum(self.control.runs.values()) / runs / speedup if runs else 1

    def _slowdowns_of(
        self, counted: Mapping[Position, float], detours: Mapping[CodeName, float]
    ) -> dict[CodeName, float]:
        """Return by how much each code's counts fall short, as counting slows tier 1 down.

        Executors are not slowed, so that depends on how much of the code is in tier 1. A detour
        around a side trace, out of an executor and into one, takes as long as a generic site.
        """
        slowdowns = {}
        for name, code in self.samples.codes.items():
            expected = self._control_share * sum(self._runs[name, at] for at in code.sites)
            slow = sum(counted.get((name, at), 0) for at in code.sites) + detours.get(name, 0)
            share = min(slow / (expected or 1), 1)
            slowdowns[name] = 1 / (1 - share * (1 - self._control_share))
        return slowdowns

    @cached_property
    def _slowdowns(self) -> tuple[dict[CodeName, float], ...]:
        assert self.jit
        detours = defaultdict[CodeName, float](float)
        for way in (way for trace in self.jit.traces for way in trace.ways_out):
            detours[way.position[0]] += way.to_side_trace
        attached = self._slowdowns_of(self.jit.runs, {})
        return attached, self._slowdowns_of(self.jit.detached_runs, detours)

    def _counted(self, position: Position) -> float:
        assert self.jit
        return self.jit.runs.get(position, 0) * self._slowdowns[0][position[0]]

    def _in_tier_one(self, position: Position) -> float:
        runs = self._runs[position]
        is_counted = self.control and self.is_traced(position[0])
        return min(self._counted(position), runs) if is_counted else runs

    def _departures_in(self, name: CodeName, ways: list[WayOut]) -> Iterator[Departure]:
        flow = _Flow(self.samples.codes[name])
        arrivals = defaultdict[int, float](float)
        to_tier_one, to_side = (defaultdict[int, float](float) for _ in range(2))
        guards = defaultdict[int, Counter[str | None]](Counter)

        def add(way: WayOut, leaving: float, turning: float = 0) -> None:
            at = way.position[1]
            at = flow.branch_before(at) if _OF_A_BRANCH.search(way.guard or "") else at
            to_tier_one[at] += leaving
            to_side[at] += turning
            guards[at][way.guard] += round(leaving + turning)

        deopts: dict[int, WayOut] = {}
        for way in ways:
            if way.to_tier_one is not None:
                leaving = way.to_tier_one * self._slowdowns[0][name]
                arrivals[flow.site_from(way.position[1])] += leaving
                turning = way.to_side_trace * self._slowdowns[1][name] if way.guard else 0
                if not _NOT_OF_THE_CODE.search(way.guard or ""):
                    add(way, leaving, turning)
            elif not _NOT_OF_THE_CODE.search(way.guard or ""):
                deopts.setdefault(flow.site_from(way.position[1]), way)

        # A `_DEOPT` has no counter. It accounts for the runs of tier 1 that come from nowhere else.
        for site, way in deopts.items():
            if (sources := flow.sites_before(site)) is not None:
                here = self._counted((name, site))
                if site not in flow.code.sites:  # which no trace goes past, if traces end there
                    here = flow.code.instructions[site].runs * (way.guard is None)
                before = arrivals[site] + sum(self._counted((name, each)) for each in sources)
                add(way, max(here - before, 0))

        for at, names in guards.items():
            runs = flow.code.instructions[at].runs
            if leaving := to_tier_one[at] + to_side[at]:
                scale = min(runs / leaving, 1)
                [(guard, _)] = names.most_common(1)
                yield Departure((name, at), guard, to_tier_one[at] * scale, to_side[at] * scale)


class _Flow:
    """The paths through one code object. A jump back enters an executor, so it is left out."""

    def __init__(self, code: CodeSamples) -> None:
        self.code = code
        self._next: dict[int, int] = {}
        self._sources = defaultdict[int, list[int]](list)
        offsets = [*code.instructions]
        for at, following in zip(offsets, [*offsets[1:], None], strict=True):
            each = code.instructions[at]
            if following and not each.name.startswith(_NO_WAY_ON):
                self._sources[following].append(at)
                if each.target is None and each.name != "YIELD_VALUE":
                    self._next[at] = following
            if each.target is not None and each.target > at:
                self._sources[each.target].append(at)

    def site_from(self, at: int) -> int:
        """Return the first site on the straight path from here, or else the end of that path."""
        while at not in self.code.sites and at in self._next:
            at = self._next[at]
        return at

    def sites_before(self, at: int) -> set[int] | None:
        """Return the last site on each path to here. None if a path from a RESUME has none."""
        found, seen, pending = set(), set(), [*self._sources[at]]
        while pending:
            if (each := pending.pop()) in self.code.sites:
                found.add(each)
            elif self.code.instructions[each].name == "RESUME":
                return None
            elif each not in seen:
                seen.add(each)
                pending += self._sources[each]
        return found

    def branch_before(self, start: int) -> int:
        """Return the conditional jump whose guard has an exit to this offset."""
        instructions, at = self.code.instructions, start
        branches = [each for each in self._sources[at] if self._is_branch(each)]
        while not branches and not self._is_branch(at) and len(self._sources[at]) == 1:
            [at] = self._sources[at]
            branches = [each for each in self._sources[at] if self._is_branch(each)]
        if self._is_branch(start) or not branches:
            return start
        return max(branches, key=lambda each: instructions[each].runs)

    def _is_branch(self, at: int) -> bool:
        each = self.code.instructions[at]
        return each.target is not None and not each.name.startswith("JUMP_")
