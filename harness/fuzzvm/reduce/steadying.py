"""Pins just as much in a script's reproducer as makes it fail every time, and counts that."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fuzzvm.compare import Kind, chance
from fuzzvm.reduce.driver import Reduction
from fuzzvm.reduce.forms import repeated
from fuzzvm.reduce.reproducer import RUNS, Reproducer, count_failures, make_reproducer
from fuzzvm.worker.protocol import Script

_REPEATS = 100, 10_000


def steady_reproducer(reduction: Reduction, deadline: float) -> Reproducer | None:
    """Return the plainest reproducer that fails in all its runs, or else the one that fails most.

    Past `deadline`, the first that can be proved will do.
    """
    script, kind = reduction.predicate.original_stage.template, reduction.predicate.divergence.kind
    assert isinstance(script, Script)
    if kind is not Kind.CRASH and not chance.pins_of(script):
        return reduction.reproducer(deadline)
    steadying = _Steadying(reduction, script, deadline)
    if made := steadying.with_fewer_pins():
        return made
    best = steadying.counted(reduction.reproducer(deadline))
    harsher = steadying.harsher() if kind is Kind.CRASH else iter(())
    while not (best and best.failures == RUNS) and (other := next(harsher, None)):
        best = other if best is None or (other.failures or 0) > (best.failures or 0) else best
    return best


@dataclass(frozen=True)
class _Steadying:
    reduction: Reduction
    script: Script
    """How the reduction has run its candidates, with all pins."""
    deadline: float

    def with_fewer_pins(self) -> Reproducer | None:
        """Drop all pins, or else one at a time, as long as every run still fails."""
        script, best = self.script, self._steady(replace(self.script, env=(), prelude=""))
        for pin in () if best else chance.pins_of(script):
            fewer = chance.without_pin(script, pin)
            if chance.pins_of(fewer) and (made := self._steady(fewer)):
                script, best = fewer, made
        return best

    def harsher(self) -> Iterator[Reproducer]:
        """Yield reproducers that may bring a rare crash more often."""
        script, source = self.script, self.reduction.source
        tested = self.reduction.predicate.original_stage.comparison.tested
        ways = [(chance.with_setting(tested, script, *chance.DEBUG_ALLOCATOR), source)]
        for text in filter(None, (repeated(self.reduction.parser, source, n) for n in _REPEATS)):
            ways += (replace(script, env=()), text), (script, text)
        return filter(None, (self.counted(self._proved(*way)) for way in dict.fromkeys(ways)))

    def counted(
        self, made: Reproducer | None, *, stops_at_a_pass: bool = False
    ) -> Reproducer | None:
        if made is None or time.monotonic() > self.deadline:
            return made
        stage, divergence = (
            self.reduction.predicate.original_stage,
            self.reduction.predicate.divergence,
        )
        failures = count_failures(stage, divergence, made, stops_at_a_pass=stops_at_a_pass)
        return replace(made, failures=failures)

    def _steady(self, script: Script) -> Reproducer | None:
        made = self.counted(self._proved(script, self.reduction.source), stops_at_a_pass=True)
        return made if made and made.failures == RUNS else None

    def _proved(self, script: Script, source: str) -> Reproducer | None:
        """Try only the plainest form."""
        if time.monotonic() > self.deadline:
            return None
        predicate = self.reduction.predicate
        stage = replace(predicate.original_stage, template=script)
        return make_reproducer(stage, self.reduction.parser, predicate.divergence, source, 0)
