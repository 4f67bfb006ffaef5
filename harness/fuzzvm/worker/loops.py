"""Follows one running loop and its executor, round by round (3.13 to 3.15)."""

import dis
import gc
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import compress
from types import CodeType, FunctionType
from typing import NamedTuple

from fuzzvm.worker import executors
from fuzzvm.worker.adaptive import executors_from, nested
from fuzzvm.worker.counting import Site, jumps_around, sites_in
from fuzzvm.worker.executors import BACKOFF_BITS, Executor, Exit, Reading, Uop
from fuzzvm.worker.owners import Owners

_WINDOW = 48  # rounds over which exits are counted; on 3.13 a temperature lasts for 64
_NEARLY_ALL, _HARDLY_ANY = 0.9, 0.1
_FIRST_LOOK = 100  # rounds after twice the warm-up, when side traces have had their time
_NEVER = 1 << 62
_ENDS_LOOP = re.compile("EXHAUSTED|FOR_ITER|ITER_NEXT")
_NOT_OF_A_SITE = re.compile(
    f"VALID|PERIODIC|RESUME|EXECUTOR|_GUARD_(IS|BIT|IP|CODE)|JUMP|{_ENDS_LOOP.pattern}"
)
_ENTER = dis.opmap["ENTER_EXECUTOR"]
_get_executor = vars(__import__("_opcode"))["get_executor"]


class Guard(NamedTuple):
    name: str
    stub: int
    site: Site
    previous: Site | None


class Trace(NamedTuple):
    executor: Executor
    uops: list[Uop]
    guards: list[Guard]
    """The guards of sites in the loop's file, in the order of the trace."""

    def exits(self) -> dict[int, Exit]:
        return {each.stub: each for each in executors.exits(self.executor, self.uops)}


class Fault(NamedTuple):
    kind: str
    site: Site
    guard: str
    times: int
    """The rounds of a window in which the trace left, or the executors that were built."""
    since: int
    """The round at which that window began."""
    detail: str = ""
    """What tells this cause from others of its kind: see `JitSignal`."""


class Loop:
    """Follows one loop. `round` must be called at the start of each of its rounds."""

    def __init__(self, code: CodeType, inside: int, is_innermost: bool) -> None:
        self.code, self.rounds = code, 0
        self._is_innermost = is_innermost
        self._jumps = [(each, each.start) for each in jumps_around(code, inside)]
        self._opcodes = executors.opcodes_of(code)
        self._sites_in, self._trace_of = cache(sites_in), cache(self._read)
        self._executor: Executor = None
        self._births: defaultdict[Site, list[int]] = defaultdict(list)
        self._replaced = 0
        self._faults: dict[str, Fault] = {}
        self._wake, self._steps = 0, self._look()

    def round(self) -> None:
        self.rounds += 1
        for jump, start in self._jumps:
            if self._opcodes[start] == _ENTER:
                if (executor := _get_executor(self.code, start)) is not self._executor:
                    self._replaced += bool(self._executor and self._executor.is_valid())
                    self._executor, self._jumps = executor, [(jump, start)]
                    self._births[jump].append(self.rounds)
                break
        if self.rounds >= self._wake and self._executor:
            self._wake = _NEVER  # for other threads, meanwhile
            self._wake = self.rounds + next(self._steps, _NEVER)

    def faults(self) -> list[Fault]:
        for jump, births in self._births.items():
            if sum(2 * each > self.rounds for each in births) >= 2:
                detail = "replaced" * (2 * self._replaced > len(births))
                return [Fault("churn", jump, "", len(births), 0, detail)]
        return [*self._faults.values()]

    def _look(self) -> Iterator[int]:
        """Inspect the loop at doubling intervals, and yield how many rounds to wait in between."""
        wait, suspected = self.rounds + _FIRST_LOOK, None
        yield from self._look_at_new_trace()
        while self._is_innermost:  # or else an inner loop's odd round would pass for ours
            yield wait - 1
            state = suspected and suspected.is_specialized and suspected.units[:]
            yield 1
            detail = "hitting" * bool(suspected and suspected.units[:] == state)
            trace, wait = self._trace_of(self._executor), self.rounds
            exits = trace.exits()
            sites = {site for each in trace.guards for site in (each.site, each.previous) if site}
            for site in sites:
                site.start_counting()
            yield _WINDOW
            runs = {site: site.stop_counting() for site in sites}
            guard = _way_out(trace, exits, runs)
            self._faults.pop("stuck", None)
            if guard and guard.site == suspected:
                times = runs[guard.site] or 0
                self._faults["stuck"] = Fault("stuck", guard.site, guard.name, times, wait, detail)
            # Until an exit has been hot, it has had no chance of a side trace.
            elif guard and _to_go(exits.get(guard.stub)) < wait:
                suspected = guard.site
            else:
                suspected = None

    def _look_at_new_trace(self) -> Iterator[int]:
        """Inspect a new trace's exits, and yield how many rounds to wait.

        Until an exit is hot, tier 1 runs its instruction, and so shows whether that hits.
        """
        trace, since = self._trace_of(self._executor), self.rounds
        guards, before = trace.guards, trace.exits()
        states = {each.site: each.site.units[:] for each in guards}
        exits = [before[each.stub] for each in guards if each.stub in before]
        window = min([_WINDOW, *(_to_go(each) - 2 for each in exits)])
        yield window
        now = trace.exits()
        for name, stub, site, _ in guards if trace.executor.is_valid() and window > 2 else ():
            taken = _to_go(before.get(stub)) - _to_go(now.get(stub))
            hits = site.is_specialized and site.units[:] == states[site]
            if hits and _NEARLY_ALL * window <= taken <= window:
                self._faults["needless"] = Fault("needless", site, name, taken, since)
                break

    def _read(self, executor: Executor) -> Trace:
        functions = (each for each in gc.get_objects() if type(each) is FunctionType)
        own = [each for each in functions if each.__code__.co_filename == self.code.co_filename]
        known = Owners([*nested(self.code), *(each.__code__ for each in own)], own)
        trace = Trace(executor, executors.uops(executor), [])
        exits, owners = trace.exits(), known.frames(Reading(0, True, trace.uops, []), self.code)
        callees = (code for code in {*owners} if code and _is_straight(code))
        sites = {code: self._sites_in(code) for code in {self.code, *callees}}
        # A long trace may end amid a second call, and tier 1 would then run the first one's sites.
        pushes = (each.name == "_PUSH_FRAME" for each in trace.uops)
        calls = Counter(compress(owners[1:], pushes))
        was_away = False  # in code whose exits are not counted, and would pass for the next site's
        for uop, code in zip(trace.uops, owners, strict=True):
            was_away |= code not in sites
            if code in sites and uop.stub is not None and not _NOT_OF_A_SITE.search(uop.name):
                exit, stub = exits.get(uop.stub), trace.uops[uop.stub]
                target = exit.target if exit else stub.target if stub.name == "_DEOPT" else -1
                if site := sites[code].get(2 * target):
                    is_clear = not was_away and calls[code] < 2
                    previous = sites[code].get(site.previous or -1) if is_clear else None
                    trace.guards.append(Guard(uop.name, uop.stub, site, previous))
                    was_away = False
        return trace


def _is_straight(code: CodeType) -> bool:
    """Return whether a callee has no loop or handler, either of which could also end a trace."""
    return dis.opmap["JUMP_BACKWARD"] not in code.co_code[::2] and not code.co_exceptiontable


def _to_go(exit: Exit | None) -> int:
    """Return how often an exit has yet to be taken before a side trace is tried."""
    return exit.temperature >> BACKOFF_BITS if exit else 0


def _way_out(trace: Trace, before: dict[int, Exit], runs: dict[Site, int | None]) -> Guard | None:
    """Return the guard at which nearly every round left, if nothing else explains tier 1's runs."""
    executor, uops, guards = trace
    guard = next((each for each in guards if not _is_idle(runs[each.site])), None)
    if not (guard and guard.previous and _is_idle(runs[guard.previous]) and executor.is_valid()):
        return None
    if not _NEARLY_ALL * _WINDOW <= (runs[guard.site] or 0) <= _WINDOW:
        return None
    sides = {*map(id, executors_from(executor))}
    place = next(at for at, each in enumerate(uops) if each.stub == guard.stub)
    for stub, exit in trace.exits().items():
        is_earlier = exit.guard < place and not _ENDS_LOOP.search(uops[exit.guard].name)
        if is_earlier and not _is_idle(abs(_to_go(before[stub]) - _to_go(exit))):
            return None
        if exit.attached in sides and (is_earlier or 2 * exit.target == guard.site.start):
            return None
    return guard


def _is_idle(runs: int | None) -> bool:
    return runs is not None and runs <= _HARDLY_ANY * _WINDOW
