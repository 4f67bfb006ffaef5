"""Samples how often tier 1 runs each site of the busiest code, and how often each exit is taken.

For some microseconds at a time, the sites are made generic with full counters, as in `counting`.
Traces have their own copies of the guards, so they run on as before. The counters of loops and
exits are filled up too: that counts them, and keeps a trace from being recorded of generic code.

An exit with a side trace counts nothing, so every other sample has the side traces detached.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection
from random import Random
from types import CodeType
from typing import NamedTuple

from fuzzvm.worker import adaptive
from fuzzvm.worker.counting import FULL, MOST_RUNS, runs_since_full
from fuzzvm.worker.executors import BACKOFF_BITS
from fuzzvm.worker.experiments.stopwatch import cpu_seconds
from fuzzvm.worker.profiling.listing import FAMILIES, Listing, name_of
from fuzzvm.worker.profiling.memory import BYTES, UNITS
from fuzzvm.worker.profiling.timer import Timer
from fuzzvm.worker.profiling.traces import Traces
from fuzzvm.worker.protocol.costs import CodeName, Position, TierSamples

_SHORTEST, _LONGEST = 20e-6, 200e-6  # seconds of a sample
_SAMPLES = 400
_LEAST_ROUNDS = 4  # for sites to specialize after a sample, before a trace is recorded
_MOST_CODES = 500


class _Site(NamedTuple):
    address: int
    generic: int
    family: Collection[int | None]
    position: Position


class _Tally:
    """The samples of one kind. Each stands for all the time since the one before it."""

    def __init__(self) -> None:
        self.until = 0.0
        self.length = _SHORTEST
        """Of the next one, which must end before a counter runs out."""
        self.runs = defaultdict[Position, float](float)
        self.taken = defaultdict[int, float](float)
        """By the address of the exit's temperature."""


class TierSampler:
    def __init__(self, names: Collection[CodeName], has_jit: bool, seconds: float) -> None:
        """The samples are spread over `seconds`, which the script is expected to take."""
        self._gap = max(seconds / _SAMPLES, 2 * _SHORTEST)
        self._names, self._random = names, Random(0)
        self._traces = Traces() if has_jit else None
        self._codes: dict[int, CodeType] = {}
        self._listings: dict[CodeName, Listing] = {}
        self._sites: list[_Site] = []
        self._hotness: list[int] = []  # the addresses of the counters that start a trace

        self._attached, self._detached = _Tally(), _Tally()
        self._samples, self._wait = 0, _SHORTEST
        self._seconds = self._counted_seconds = 0.0
        self._clock = 0.0  # the seconds again, without long calls of C, in which no site runs
        self._close: Callable[[float], None] | None = None
        self._failure: str | None = None
        adaptive.apply_to_all_code(self._add)
        self._timer = Timer(self._interrupt)
        self._resumed = cpu_seconds()
        self._timer.set(_SHORTEST)

    def finish(self) -> TierSamples | str:
        """Return the samples, or the error that ended them."""
        self._timer.set(0)
        self._pause()
        if self._failure:
            return self._failure
        (runs, taken), (detached_runs, to_sides) = map(
            self._scaled, (self._attached, self._detached)
        )
        codes = [*self._codes.values()]
        traces = self._traces.samples(codes, taken, to_sides) if self._traces else ()
        times = self._seconds, self._counted_seconds, self._clock
        return TierSamples(runs, detached_runs, traces, self._samples, *times)

    def _scaled(self, tally: _Tally) -> tuple[dict[Position, float], dict[int, float]]:
        scale = self._clock / (tally.until or 1)
        runs = {position: each * scale for position, each in tally.runs.items()}
        return runs, {address: each * scale for address, each in tally.taken.items()}

    def _add(self, code: CodeType) -> None:
        name = name_of(code)
        if name not in self._names or id(code) in self._codes or len(self._codes) >= _MOST_CODES:
            return
        self._codes[id(code)] = code
        listing = self._listings[name] = self._listings.get(name) or Listing(code)
        start = id(code) + CodeType.__basicsize__
        for at, each in listing.instructions.items():
            if each.opname in FAMILIES:
                self._sites.append(
                    _Site(start + at, each.opcode, FAMILIES[each.opname], (name, at))
                )
            elif each.opname in ("JUMP_BACKWARD", "RESUME") and listing.ends[at] > at + 2:
                self._hotness.append(start + at + 2)

    def _interrupt(self) -> None:
        try:
            start = cpu_seconds()
            if self._pause():
                # Where there is much to count, a sample costs more, so there are fewer.
                gap = max(self._gap, (cpu_seconds() - start) / 2)
                self._wait = gap * self._random.uniform(0.5, 1.5)
            else:
                self._wait, self._close = self._open()
            self._resumed = cpu_seconds()
            self._timer.set(self._wait)
        except Exception as error:  # which the script must not get
            self._failure = repr(error)

    def _pause(self) -> bool:
        """Stop the script's clock, and end the sample. Return whether there was one."""
        seconds = cpu_seconds() - self._resumed
        counted = min(seconds, self._wait + max(self._gap, _LONGEST))
        self._seconds += seconds
        self._clock += counted
        close, self._close = self._close, None
        if close:
            self._counted_seconds += seconds
            close(counted)
        return close is not None

    def _open(self) -> tuple[float, Callable[[float], None]]:
        """Start a sample, and return its length and the function that ends it."""
        self._samples += 1
        traces, tally, reattach = self._traces, self._attached, None
        temperatures = traces.temperatures(self._codes.values()) if traces else []
        held = {at: UNITS[at // 2] for at in (*self._hotness, *temperatures)}
        if traces and self._samples % 2:
            tally, reattach = self._detached, traces.detach()
        sites = [
            (site, BYTES[site.address], UNITS[site.address // 2 + 1])
            for site in self._sites
            if BYTES[site.address] in site.family
        ]
        for at in held:
            UNITS[at // 2] = FULL
        for site, _, _ in sites:
            BYTES[site.address], UNITS[site.address // 2 + 1] = site.generic, FULL
        # Another thread must give way in time for the end.
        interval = sys.getswitchinterval()
        sys.setswitchinterval(_SHORTEST)

        def close(seconds: float) -> None:
            sys.setswitchinterval(interval)
            weight, most = (self._clock - tally.until) / max(seconds, 1e-6), 1
            for site, form, counter in sites:
                runs = runs_since_full(UNITS[site.address // 2 + 1])
                if runs is None or BYTES[site.address] != site.generic:
                    runs = MOST_RUNS  # at least, and it has a new cache
                else:
                    BYTES[site.address], UNITS[site.address // 2 + 1] = form, counter
                if runs:
                    tally.runs[site.position] += runs * weight
                    most = max(most, runs)
            for at, counter in held.items():
                if (runs := runs_since_full(UNITS[at // 2])) is not None:
                    # It goes on from where it would be, or is due soon if that is past zero.
                    room = max((counter >> BACKOFF_BITS) - _LEAST_ROUNDS, 0)
                    UNITS[at // 2] = counter - (min(runs, room) << BACKOFF_BITS)
                if runs:
                    tally.taken[at] += runs * weight
                    most = max(most, runs)
            if reattach:
                reattach()
            tally.until = self._clock
            length = min(tally.length * MOST_RUNS / 3 / most, self._gap, _LONGEST)
            tally.length = max(length, _SHORTEST)

        return tally.length, close
