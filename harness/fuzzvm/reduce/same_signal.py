"""Accepts the candidates that give the same deopt signal as the original."""

import math

from fuzzvm import deopts
from fuzzvm.deopts.kinds import Detector, detector_of
from fuzzvm.reduce.predicate import Predicate, ends_like, seconds_after
from fuzzvm.targets.engines import QUICK
from fuzzvm.worker.protocol import Outcome, Program


class SameSignal(Predicate):
    _first: Outcome | None = None

    def calibrate(self, source: str, seconds: float = math.inf) -> bool:
        return self(source)

    def __call__(self, source: str) -> bool:
        subject = self.stage.subject(source)
        if isinstance(subject, Program) and not self._is_of_the_jit:
            found = self._sample(subject)
        else:
            found = self._follow(source)
        if found is None:
            return False
        native, seconds = found
        self._first = self._first or native
        self.stage = self.stage.within(seconds_after(seconds))
        return True

    def is_genuine(self, source: str) -> bool:
        """Return whether `source` is still in the steady state that a signal of the JIT needs."""
        return not self._is_of_the_jit or self._has_signal(source, assumes_steady=False)

    @property
    def _is_of_the_jit(self) -> bool:
        return detector_of(self.divergence.signal or "") is Detector.JIT

    def _sample(self, program: Program) -> tuple[Outcome, float] | None:
        """Sample sites as cheaply as the search does. The reproducer's proof looks closely."""
        comparison, divergence = self.stage.comparison, self.divergence
        pair = divergence.tested, divergence.reference
        [row] = comparison.tested.runner.run_batch(
            pair, [program], comparison.limits, reuse=True, sampled=True
        )
        native, other = row.values()
        if not self._ends_well(native):
            return None
        by_vm = divergence.reference == QUICK
        signals = deopts.compare(native, other).signals if by_vm else deopts.worse(native, other)
        signals = [each for each in signals if each.signature == divergence.signal]
        if by_vm and divergence.introduced:
            signals = deopts.not_old(comparison.tested.runner, program, comparison.limits, signals)
        return (native, other.cpu_seconds) if signals else None

    def _follow(self, source: str) -> tuple[Outcome, float] | None:
        native = self.stage.actual(source)  # weeds out endless loops cheaply
        shows = self._ends_well(native) and self._has_signal(source, assumes_steady=not self.varies)
        return (native, native.cpu_seconds) if shows else None

    def _has_signal(self, source: str, *, assumes_steady: bool) -> bool:
        comparison, signature = self.original_stage.comparison, self.divergence.signal or ""
        runner, engine = comparison.tested.runner, comparison.tested.engine
        subject, limits = self.stage.subject(source), comparison.limits
        found = deopts.find_signal(
            runner, subject, limits, signature, engine, assumes_steady=assumes_steady
        )
        if found and self.divergence.introduced:  # it must not drift into an old one of that name
            return found.divergence.introduced is not False
        return bool(found)

    def _ends_well(self, native: Outcome) -> bool:
        return not native.met_limit and ends_like(self._first or native, native)
