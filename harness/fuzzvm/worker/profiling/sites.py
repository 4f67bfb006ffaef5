"""Samples one code object: how often each instruction runs, and how each site fares.

The code's ticks, at which it starts, resumes or jumps back, are counted. Now and then two samples
of a few ticks each are taken:

1. The sites' counters are read at each tick. Only a miss or a generic run moves one.
2. Every instruction is monitored and counted, and the operands of slow sites are read. Monitoring
   makes the sites generic, so they are put back as they were afterwards.

The gaps depend only on the ticks so far, so a deterministic script always gets the same result.
"""

from _thread import get_ident
from collections import Counter, defaultdict
from collections.abc import Callable
from enum import Enum, auto
from math import isqrt
from random import Random
from types import CodeType, FrameType

from fuzzvm.worker.adaptive import counter_constants
from fuzzvm.worker.profiling.listing import FAMILIES, Listing, name_of
from fuzzvm.worker.profiling.memory import BYTES, FREE_THREADED, bytecode_of
from fuzzvm.worker.profiling.operands import OperandTally
from fuzzvm.worker.protocol.costs import Callee, CodeSamples, Position, SiteSamples
from fuzzvm.worker.sampling import OPCODE_NAMES, state_reader

FIRST_TICK = 8
"""Code that ticks less often is not looked at. By then its sites have had time to specialize."""
_TICKS = 8  # in a sample
_OFTEN = 0.02  # slow runs for each tick, from which a site's operands are read
_random = Random(0)
_BITS, _UNMISSED = counter_constants()


class _Step(Enum):
    WAITING = auto()
    READING_COUNTERS = auto()
    COUNTING = auto()


class _Weights:
    """A sample stands for all the ticks since the one before it."""

    def __init__(self) -> None:
        self.current = 0.0
        self.covered = 0.0
        self._since = 0

    def start(self, ticks: int) -> None:
        self.current, self._since = (ticks - self._since) / _TICKS, ticks


class CodeSampler:
    def __init__(self, frame: FrameType, monitor: Callable[[CodeType, bool], None]) -> None:
        """`monitor` switches a code object's INSTRUCTION events on or off."""
        self._monitor = monitor
        self._listing = listing = Listing(frame.f_code)
        self._read = state_reader(listing.sites)
        self._module, self._file = (dict.get(frame.f_globals, n) for n in ("__name__", "__file__"))
        self._step, self._ticks_left = _Step.WAITING, 0
        self._reading, self.counting = _Weights(), _Weights()
        self._states: dict[int, tuple[int, ...]] = {}  # by the address of the bytecode
        self._monitored: dict[int, tuple[CodeType, int, int, bytes]] = {}

        self.runs = [0.0] * len(frame.f_code.co_code)
        self.slow_sites: set[int] = set()
        self.operands = OperandTally(listing)
        self._misses, self._generic = defaultdict[int, float](float), defaultdict[int, float](float)
        self._callers = defaultdict[Position, float](float)
        self._slow_now: set[int] = set()
        self._slow_samples: Counter[int] = Counter()
        self._forms: Counter[tuple[int, int]] = Counter()

    def tick(self, frame: FrameType, ticks: int) -> int:
        """Take the next step, and return the count of ticks at which to be called again."""
        self._ticks_left -= 1
        if self._step is _Step.WAITING:
            self._step, self._ticks_left = _Step.READING_COUNTERS, _TICKS
            self._reading.start(ticks)
        if self._step is _Step.READING_COUNTERS:
            self._read_counters(bytecode_of(frame))
            if self._ticks_left:
                return 0
            self._close_reading()
            self._step, self._ticks_left = _Step.COUNTING, _TICKS
            self.counting.start(ticks)
        if self._ticks_left:
            self._count(frame)
            return 0
        self.stop()
        # The samples grow with the root of the ticks, and in the end only with their logarithm.
        gap = max(8 * isqrt(ticks), ticks // 64)
        return ticks + _random.randrange(gap // 2, gap + gap // 2)

    def stop(self) -> None:
        """End the sample, if one is being taken."""
        self._close_reading()
        for code, thread, bytecode, original in self._monitored.values():
            self._monitor(code, False)
            if not FREE_THREADED or thread == get_ident():  # or else it may be running right now
                self._restore(bytecode, original)
        self._step, self._monitored = _Step.WAITING, {}

    def _read_counters(self, bytecode: int) -> None:
        old, new = self._states.get(bytecode), self._read(BYTES, bytecode)
        self._states[bytecode] = new
        if old is None:
            return
        self._reading.covered += (weight := self._reading.current)
        for index, at in enumerate(self._listing.sites if new != old else ()):
            form, counter = old[2 * index], old[2 * index + 1]
            if (fall := counter - new[2 * index + 1]) or form != new[2 * index]:
                runs, rest = divmod(fall, 1 << _BITS)
                if rest or runs <= 0 or form != new[2 * index]:  # it has tried to specialize
                    runs = 1
                is_generic = form == self._listing.instructions[at].opcode
                (self._generic if is_generic else self._misses)[at] += runs * weight
                self._slow_now.add(at)

    def _close_reading(self) -> None:
        for state in self._states.values():
            self._forms.update(zip(self._listing.sites, state[::2], strict=True))
        self._slow_samples.update(self._slow_now)
        least = _OFTEN * self._reading.covered
        self.slow_sites |= {a for a in self._slow_now if self._misses[a] + self._generic[a] > least}
        self._states, self._slow_now = {}, set()

    def _count(self, frame: FrameType) -> None:
        self.counting.covered += self.counting.current
        starts = self._listing.instructions[frame.f_lasti].opname == "RESUME"
        if starts and (caller := frame.f_back):
            self._callers[name_of(caller.f_code), caller.f_lasti] += self.counting.current
        if id(code := frame.f_code) not in self._monitored:
            bytecode = bytecode_of(frame)
            original = BYTES[bytecode : bytecode + len(self.runs)].tobytes()
            self._monitored[id(code)] = code, get_ident(), bytecode, original
            self._monitor(code, True)

    def _restore(self, bytecode: int, original: bytes) -> None:
        """Put each site back with its whole cache. To CPython, it has merely been idle."""
        listing = self._listing
        for at in listing.sites:
            family, end = FAMILIES[listing.instructions[at].opname], listing.ends[at]
            if original[at] in family and BYTES[bytecode + at] in family:
                BYTES[bytecode + at : bytecode + end] = original[at:end]

    def instructions(self, ticks: int) -> float:
        """Return how many instructions the code has run in that many ticks."""
        return sum(self.runs) * ticks / (self.counting.covered or 1)

    def callers(self, ticks: int) -> dict[Position, float]:
        """Return how often each instruction has started or resumed the code."""
        scale = ticks / (self.counting.covered or 1)
        return {position: each * scale for position, each in self._callers.items()}

    def samples(
        self, ticks: int, rounds: dict[int, int], callees: dict[int, Callee]
    ) -> CodeSamples:
        """Scale the samples up. `rounds` counts each jump back; both arguments go by offset."""
        listing = self._listing
        scales = dict.fromkeys(listing.instructions, ticks / (self.counting.covered or 1))
        # A loop's own rounds are the best scale for its body, so the innermost loop comes last.
        for body in sorted(listing.loops.values(), key=len, reverse=True):
            jumps = [at for at, other in listing.loops.items() if other.start == body.start]
            if sampled := sum(self.runs[at] for at in jumps):
                exact = sum(rounds.get(at, 0) for at in jumps)
                scales |= {at: exact / sampled for at in body if at in scales}
        runs = {at: self.runs[at] * scale for at, scale in scales.items()}

        forms = {
            at: OPCODE_NAMES.get(form)
            for (at, form), _ in reversed(self._forms.most_common())
            if form != listing.instructions[at].opcode
        }
        sites = {}
        for at in filter(runs.get, listing.sites):
            # One slow sample may be the site's warm-up, or a change that came once.
            scale = ticks / (self._reading.covered or 1) * (self._slow_samples[at] > 1)
            misses, generic = self._misses[at] * scale, self._generic[at] * scale
            excess = max((misses + generic) / runs[at], 1)
            sites[at] = SiteSamples(
                misses / excess,
                generic / excess,
                int(misses / excess) // ((_UNMISSED >> _BITS) + 1),
                forms.get(at),
                dict(self.operands.kinds[at]),
                dict(self.operands.obstacles[at]),
                callees.get(at),
            )
        module, file = (each if type(each) is str else "" for each in (self._module, self._file))
        instructions = {at: listing.record(at, runs[at]) for at in listing.instructions}
        return CodeSamples(module, file, instructions, sites)
