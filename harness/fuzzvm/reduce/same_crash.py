"""Accepts candidates that crash with the original's fingerprint."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial

from fuzzvm.compare import Blame, Divergence
from fuzzvm.compare.comparison import BRIEF
from fuzzvm.compare.debugger import backtrace
from fuzzvm.compare.fingerprints import Fingerprint, located
from fuzzvm.compare.retries import Retries, first_failure
from fuzzvm.compare.stock import as_stock
from fuzzvm.inputs.source import encode
from fuzzvm.reduce.forms import prefixed
from fuzzvm.reduce.predicate import ends_like
from fuzzvm.reduce.same_failure import Run, SameFailure
from fuzzvm.reduce.stage import Stage
from fuzzvm.worker.protocol import Ending, Outcome, Program

_SAMPLES, _RATE_SAMPLES, _SLOW_SAMPLES = 8, 24, 2
_RATE_SECONDS = 3.0
_USUAL_CRASHES, _THOROUGH_CRASHES = 3, 14
"""A candidate gets as many runs as should bring this many crashes, at the best source's rate."""
_LOWEST_RATE_OF_PROGRAMS, _LOWEST_RATE_OF_SCRIPTS = 1 / 6, 1 / 20


class SameCrash(SameFailure):
    """If a tier is to blame, the reference must survive.

    If none is, the reference must go on having the crash, or go on getting past it.
    """

    def __init__(self, stage: Stage, divergence: Divergence) -> None:
        super().__init__(stage, divergence)
        self.stage = stage.testing(located(stage.comparison.tested))
        is_program = isinstance(stage.template, Program)
        lowest_rate = _LOWEST_RATE_OF_PROGRAMS if is_program else _LOWEST_RATE_OF_SCRIPTS
        self._retries = Retries(stage.comparison.tested.runner, lowest_rate)
        self._crashes_wanted = _USUAL_CRASHES
        self._fingerprint = Fingerprint()
        self._original = ""
        self._is_on_reference = False
        self._survivor = Outcome()
        """The original's run on the reference. A candidate may not fail there in another way."""

    def calibrate(self, source: str, seconds: float = math.inf) -> bool:
        self._original, expected = source, self.stage.expected(source)
        if expected.ending is Ending.FINISHED:
            self._survivor = expected
        elif self._has_blame:
            return False
        runner, attempt = self._retries.runner, partial(self._crash, self.stage, source)
        started = runner.cpu_seconds
        crashes = self._retries.measure(attempt, _SAMPLES, seconds)
        self.was_rushed = runner.cpu_seconds - started >= seconds
        if self._retries.comes_and_goes and not self.was_rushed:
            crashes += self._retries.measure(attempt, _RATE_SAMPLES, seconds)
        if not crashes or not self._learn(source, crashes):
            return False
        if not self._has_blame:
            self._is_on_reference = self._reference_has_it(source, _THOROUGH_CRASHES)
        self._pace(Run(expected if self._has_blame else crashes[0], crashes[0]))
        return True

    def _learn(self, source: str, crashes: list[Outcome]) -> bool:
        """Take the fingerprint. Return False if a new interpreter comes to another crash first."""
        seen = [self._fingerprint_of(source, each) for each in crashes]
        if fresh := self._in_new_interpreters():
            runs = filter(None, (self._crash(fresh, source, n) for n in range(_SLOW_SAMPLES)))
            true = [self._fingerprint_of(source, each) for each in runs]
            place = Fingerprint(lines=Fingerprint.common(true).lines[:1] if true[1:] else ())
            if not any(map(place.admits, seen)):
                return False
            seen += true
        self._fingerprint = Fingerprint.common(seen)
        if len(seen) == 1:  # nothing says that it is the same place every time
            self._fingerprint = replace(self._fingerprint, frames=(), lines=())
        return True

    @property
    def attempts(self) -> int:
        return self._retries.runs_for(self._crashes_wanted)

    @contextmanager
    def thoroughly(self) -> Iterator[None]:
        self._crashes_wanted = _THOROUGH_CRASHES
        try:
            yield
        finally:
            self._crashes_wanted = _USUAL_CRASHES

    def may_have_missed(self, source: str) -> bool:
        attempt = partial(self._crash, self.stage, source)
        self._retries.measure(attempt, _RATE_SAMPLES, _RATE_SECONDS)
        return self._retries.comes_and_goes

    def survives_reformatting(self, source: str) -> bool:
        held = self._fingerprint
        self._fingerprint = replace(held, lines=())
        run = self._search(self.stage, source, _RATE_SAMPLES + self.attempts)
        lines = self._fingerprint_of(source, run.actual).lines if run else held.lines
        self._fingerprint = replace(held, lines=lines[: len(held.lines)])
        return run is not None

    def relax(self, source: str) -> None:
        self._fingerprint = replace(self._fingerprint, lines=())
        if self.original_stage.comparison.tested.shares_forks:
            # Locating a crash takes a new process for each candidate, which a campaign saves.
            self._fingerprint = replace(self._fingerprint, frames=())
            self.stage = self.original_stage.within(self.stage.seconds)

    def is_genuine(self, source: str) -> bool:
        # By luck, one that crashes on any tier may have passed.
        if self._has_blame and self._retries.comes_and_goes:
            runs = (self.stage.expected(source, heap_seed) for heap_seed in range(_RATE_SAMPLES))
            if any(each.ending is Ending.CRASH for each in runs):
                return False
        return self._needs_no_fork(source) and self._has_the_backtrace(source)

    @property
    def _has_blame(self) -> bool:
        return self.divergence.blame is not Blame.NONE

    def _fingerprint_of(self, source: str, crash: Outcome) -> Fingerprint:
        return Fingerprint.of(crash, self.stage.subject(source))

    def _crash(self, stage: Stage, source: str, heap_seed: int) -> Outcome | None:
        actual = stage.actual(source, heap_seed)
        is_it = actual.ending is Ending.CRASH and not actual.abstention
        return (
            actual
            if is_it and self._fingerprint.admits(self._fingerprint_of(source, actual))
            else None
        )

    def _reference_has_it(self, source: str, crashes_wanted: int) -> bool:
        """Return whether it crashes on the same lines. Each tier has C frames of its own."""
        reference, place = located(self.stage.comparison.reference), self._fingerprint.lines
        # The time limit follows the tested engine, which may be many times faster.
        stage = (
            self.stage.within(self.original_stage.seconds) if self._is_on_reference else self.stage
        )
        for heap_seed in range(self._retries.runs_for(crashes_wanted) + 1):
            outcome = stage.run(reference, source, heap_seed)
            if outcome.ending is Ending.CRASH:
                return Fingerprint(lines=place).admits(self._fingerprint_of(source, outcome))
        return False

    def _is_sound(self, expected: Outcome) -> bool:
        """Return whether the reference ends as it must for a candidate to be of any use."""
        may_crash = expected.ending is Ending.CRASH and not self._has_blame
        return may_crash or (ends_like(self._survivor, expected) and not expected.abstention)

    def _search(self, stage: Stage, source: str, attempts: int) -> Run | None:
        if (run := super()._search(stage, source, 1)) or attempts == 1:
            return run
        if not self._is_sound(stage.expected(source)):  # so that more attempts are pointless
            return None
        return first_failure(lambda n: self._attempt_in_time(stage, source, n + 1), attempts - 1)

    def _attempt(self, stage: Stage, source: str, heap_seed: int) -> Run | None:
        if (actual := self._crash(stage, source, heap_seed)) is None:
            return None
        expected = stage.expected(source, heap_seed) if self._has_blame else actual
        return Run(expected, actual) if self._is_sound(expected) else None

    def _holds_up(self, source: str, run: Run) -> bool:
        comparison, attempts = self.stage.comparison, self.attempts
        if self.varies and not self._has_the_backtrace(source):
            return False
        if not self._has_blame:
            return self._reference_has_it(source, self._crashes_wanted) == self._is_on_reference
        repeats = attempts if self._retries.comes_and_goes else int(bool(comparison.witness))
        if self._retries.comes_and_goes and self.varies:
            repeats = _RATE_SAMPLES
        care = replace(BRIEF, repeats=repeats, layouts=attempts)
        answer = comparison.ask(self.stage.subject(source), care, run.expected, run.actual)
        return answer.difference is not None

    def _has_the_backtrace(self, source: str) -> bool:
        """Ask gdb for the top frames, on a build that does not print them itself."""
        if not self._original_backtrace.frames:
            return True
        seen = self._backtrace(source)
        return not seen.frames or self._original_backtrace.admits(seen)

    @cached_property
    def _original_backtrace(self) -> Fingerprint:
        prints_them = self.stage.comparison.tested.build.series >= (3, 14)
        if prints_them or self._fingerprint.complaint or isinstance(self.stage.template, Program):
            return Fingerprint()
        return Fingerprint.common([self._backtrace(self._original) for _ in range(_SLOW_SAMPLES)])

    def _backtrace(self, source: str) -> Fingerprint:
        stage = self.original_stage
        stock, text = as_stock(stage.comparison.tested, stage.env), prefixed(stage.prelude, source)
        frames = backtrace(stock, encode(text), stage.comparison.limits, with_places=False)
        return Fingerprint().with_frames([function for function, _ in frames])
