"""Decides whether a candidate still shows the very divergence that its original did."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from fuzzvm.compare import Care, Difference, Divergence, Kind, deopts, first_difference, same
from fuzzvm.compare.comparison import HANG_FACTOR
from fuzzvm.reduce.stage import Stage
from fuzzvm.reduce.symptom import Symptom, common, symptom_of
from fuzzvm.targets.engines import WARM
from fuzzvm.worker.protocol import Ending, Outcome

# The reproducer is compared with full care in the end. Until then, one repeat will do.
_BRIEF = Care(repeats=1, more_seconds=0, varies=False, repeats_tested=False)
_VARIED = replace(_BRIEF, varies=True)
_SAMPLES = {Kind.CRASH: 8, Kind.HANG: 3}
# A crash that comes and goes gets as many runs as should bring this many crashes, at the rate seen
# on the best source. The chance that it hides from them all is below e to the minus that many.
_USUAL_CRASHES, _THOROUGH_CRASHES = 3, 14
_MAX_RUNS_PER_CRASH = 6
_RATE_SAMPLES = 24
_MIN_SECONDS = 0.03
_MIN_HANG_SECONDS = 0.1
_EXPERIMENT_SECONDS = 0.5  # for the imports of an experiment
_SLOWDOWN = 4  # a candidate that takes this many times longer than the best has lost its way out
_SHORT_TEXT = 150


class Predicate(ABC):
    """Starts out exact. `relax` is for when the code of any other bug is gone."""

    def __init__(self, stage: Stage, divergence: Divergence) -> None:
        self.stage = stage
        """Its time limit follows what the best candidate takes."""
        self.original_stage = stage
        self.divergence = divergence
        self.varies = False
        """Whether each candidate must pass `is_genuine`, which takes three more runs."""

    @abstractmethod
    def calibrate(self, source: str) -> bool:
        """Learn the symptom from the original. False if it does not show on this stage."""

    @abstractmethod
    def __call__(self, source: str) -> bool: ...

    def difference(self, source: str) -> Difference | None:
        """The first in one run of each side, whatever the symptom."""
        return first_difference(self.stage.expected(source), self.stage.actual(source))

    def is_genuine(self, source: str) -> bool:
        """Whether it differs in more than what tiers may differ in."""
        return True

    def survives_reformatting(self, source: str) -> bool:
        """`source` is the original in another layout, so its lines may read differently."""
        return self(source)

    def may_have_missed(self, source: str) -> bool:
        """Whether candidates may have been refused by chance. `source` is the best so far."""
        return False

    @contextmanager
    def thoroughly(self) -> Iterator[None]:
        """Leave next to nothing to chance, whatever that costs."""
        yield

    def essentials(self) -> list[str]:
        """Pieces of text that a candidate will hardly do without, if its original has them."""
        return []

    def relax(self, source: str) -> None:
        """Hold on to no more than the gist of the symptom from now on."""
        return

    def rename(self, names: Mapping[str, str]) -> None:
        """Expect these new names in the symptom."""
        return


class SameSignal(Predicate):
    """For a deopt finding."""

    _first: Outcome | None = None

    def calibrate(self, source: str) -> bool:
        return self(source)

    def __call__(self, source: str) -> bool:
        stage = self.stage
        native = stage.run(stage.side(WARM), source)  # weeds out endless loops cheaply
        if native.met_limit or not _ends_like(self._first or native, native):
            return False
        comparison = self.original_stage.comparison
        report = deopts.examine(comparison.tested.runner, stage.subject(source), comparison.limits)
        if all(signal.signature != self.divergence.signal for signal in report.signals):
            return False
        self._first = self._first or native
        self.stage = stage.within(_MIN_SECONDS + _SLOWDOWN * native.cpu_seconds)
        return True


@dataclass(frozen=True)
class _Run:
    expected: Outcome
    actual: Outcome
    symptom: Symptom


class SameDifference(Predicate):
    """For a wrong result or exception, a crash or a hang."""

    def __init__(self, stage: Stage, divergence: Divergence) -> None:
        super().__init__(stage, divergence)
        self._dies = divergence.kind in (Kind.CRASH, Kind.HANG)
        if self._dies:
            self.stage = stage.under(("locate",))
        self._noisy = False  # then a symptom can be read only once the noise is hidden
        self._original = ""
        self._symptom = Symptom(None, None, None, None, None, None)
        self._first: _Run | None = None
        self._vouched: _Run | None = None  # the last that a witness bore out
        self._rate = 1.0  # the share of runs in which the best source shows the symptom
        self._comes_and_goes = False
        self._crashes_wanted = _USUAL_CRASHES
        self._length = _SHORT_TEXT

    def calibrate(self, source: str) -> bool:
        kind = self.divergence.kind
        if not self._dies:
            answer = self.stage.comparison.ask(self.stage.subject(source), _VARIED)
            if answer.difference is None:
                return False
            self._noisy = bool(answer.noise.places) or answer.difference != self.difference(source)
        samples = _SAMPLES.get(kind, 1)
        runs = self._sample(source, samples)
        if len(runs) < samples:
            runs = self._measure_rate(source) if kind is Kind.CRASH else []
        if not runs:
            return False
        self._original, self._first = source, runs[0]
        self._symptom = common([run.symptom for run in runs])
        self._pace(runs[0])
        return True

    def difference(self, source: str) -> Difference | None:
        if self._noisy:
            return self.stage.comparison.ask(self.stage.subject(source), _VARIED).difference
        return super().difference(source)

    def is_genuine(self, source: str) -> bool:
        if self._dies or self._noisy or self.varies:
            return True
        answer = self.original_stage.comparison.ask(self.stage.subject(source), _VARIED)
        return answer.difference is not None and not answer.noise.places

    @property
    def words(self) -> tuple[str, str]:
        """The first in which the reference and the suspect differ."""
        return self._symptom.expected_word or "", self._symptom.actual_word or ""

    def survives_reformatting(self, source: str) -> bool:
        exact = self._symptom
        self._symptom = replace(exact, place=None)
        attempts = _RATE_SAMPLES + self._attempts if self.divergence.kind is Kind.CRASH else 2
        runs = (self._run(self.stage, source, salt) for salt in range(attempts))
        run = next(filter(None, runs), None)
        self._symptom = replace(exact, place=exact.place and run.symptom.place) if run else exact
        return run is not None

    def may_have_missed(self, source: str) -> bool:
        if self.divergence.kind is Kind.CRASH:
            self._measure_rate(source)
        return self._comes_and_goes

    @contextmanager
    def thoroughly(self) -> Iterator[None]:
        self._crashes_wanted = _THOROUGH_CRASHES
        try:
            yield
        finally:
            self._crashes_wanted = _USUAL_CRASHES

    def essentials(self) -> list[str]:
        symptom = self._symptom
        words = [word for word in (symptom.expected_word, symptom.actual_word) if word]
        calls = {"stdout": ["print("], "observations": ["observe("]}.get(symptom.aspect or "", [])
        if re.search(r"stdout|write|logging", self._original):
            calls = []
        return [*calls, *(f"'{word}" for word in words if word.isalpha())]

    def relax(self, source: str) -> None:
        # A reference count means something only as the very number that the script works out.
        self._symptom = self._symptom.relaxed(numbers="refcount" not in source)
        if self._noisy:  # what made the noise may be gone by now
            self._noisy = self.difference(source) != super().difference(source)
            self.varies = True

    def rename(self, names: Mapping[str, str]) -> None:
        self._symptom = self._symptom.renamed(names)

    def __call__(self, source: str) -> bool:
        run = self._search(self.stage, source)
        if run is None or _length(run) > self._length or not self._holds_up(source, run):
            return False
        self._pace(run)
        return True

    def shows(self, stage: Stage, source: str) -> bool:
        """Whether the symptom appears, with no further questions."""
        patient = stage.within(stage.seconds + _EXPERIMENT_SECONDS)
        return self._search(patient, source) is not None

    @property
    def _attempts(self) -> int:
        if self._rate == 1:
            return 1
        return math.ceil(self._crashes_wanted / max(self._rate, 1 / _MAX_RUNS_PER_CRASH))

    def _sample(self, source: str, samples: int) -> list[_Run]:
        runs = [run for salt in range(samples) if (run := self._run(self.stage, source, salt))]
        crash = self.divergence.kind is Kind.CRASH
        return [run for run in runs if not crash or run.actual.ending is Ending.CRASH]

    def _measure_rate(self, source: str) -> list[_Run]:
        runs = self._sample(source, _RATE_SAMPLES)
        self._rate = len(runs) / _RATE_SAMPLES
        self._comes_and_goes |= self._rate < 1
        return runs

    def _search(self, stage: Stage, source: str) -> _Run | None:
        """A crash that comes and goes with the heap's layout gets several layouts."""
        for salt in range(self._attempts):
            if run := self._run(stage, source, salt):
                return run
            if not salt and self._attempts > 1 and self._is_broken(stage, source):
                break
        return None

    def _is_broken(self, stage: Stage, source: str) -> bool:
        """Whether it fails on the reference, in which case no luck can help it."""
        assert self._first is not None
        return not _ends_like(self._first.expected, stage.expected(source))

    def _run(self, stage: Stage, source: str, salt: int) -> _Run | None:
        """Most candidates fail on the first engine, and never reach the second."""
        first = self._first
        if self.divergence.kind is Kind.HANG:
            expected = stage.expected(source, salt)
            if expected.met_limit or (first and not _ends_like(first.expected, expected)):
                return None
            patience = max(_MIN_HANG_SECONDS, HANG_FACTOR * expected.cpu_seconds)
            actual = stage.within(patience).actual(source, salt)
        else:
            actual = stage.actual(source, salt)
            if actual.met_limit or (first and not self._is_promising(first.actual, actual)):
                return None
            expected = stage.expected(source, salt)
            if expected.met_limit or (first and not _ends_like(first.expected, expected)):
                return None
        if expected.abstention or actual.abstention:
            return None
        if self._noisy and not same(expected, actual):
            answer = stage.comparison.ask(stage.subject(source), _VARIED, expected, actual)
            expected, actual = (
                answer.expected,
                answer.actual if answer.difference else answer.expected,
            )
        symptom = symptom_of(source, expected, actual)
        admitted = symptom and self._symptom.admits(symptom)
        return _Run(expected, actual, symptom) if symptom and admitted else None

    def _is_promising(self, original: Outcome, actual: Outcome) -> bool:
        if actual.ending is not original.ending:
            return False
        if actual.ending is Ending.CRASH:
            return True
        texts = *actual.observations, actual.exception, actual.status
        said = f"{texts} {(actual.stdout + actual.stderr).decode(errors='replace')}"
        word = self._symptom.actual_word or ""
        return _ends_like(original, actual) and (word in said or "ADDRESS" in word or self._noisy)

    def _holds_up(self, source: str, run: _Run) -> bool:
        """Whether it repeats, and the witness sides with the reference."""
        if self._noisy or (self._is_vouched_for(run) and not self.varies):
            return True
        comparison = self.stage.comparison
        care = _VARIED if self.varies else _BRIEF
        if self._dies:
            repeats = self._attempts if self._comes_and_goes else int(bool(comparison.witness))
            care = replace(care, repeats=repeats, layouts=self._attempts)
        answer = comparison.ask(self.stage.subject(source), care, run.expected, run.actual)
        if answer.difference != first_difference(run.expected, run.actual):
            return False
        self._vouched = None if self._dies else run
        return True

    def _is_vouched_for(self, run: _Run) -> bool:
        """An edit that changes no outcome needs no witness, if a full trial is still to come."""
        last = self._vouched
        if last is None or not self.stage.comparison.tested.shares_forks:
            return False
        return same(last.expected, run.expected) and same(last.actual, run.actual)

    def _pace(self, run: _Run) -> None:
        """A shorter program is no gain if it takes far longer, or says far more."""
        spent = max(each.cpu_seconds for each in (run.expected, run.actual) if not each.met_limit)
        self._length = max(_SHORT_TEXT, 2 * _length(run))
        ceiling = self.original_stage.seconds
        self.stage = self.stage.within(min(ceiling, _MIN_SECONDS + _SLOWDOWN * spent))


def predicate_for(stage: Stage, divergence: Divergence) -> Predicate:
    return (SameSignal if divergence.kind is Kind.DEOPT else SameDifference)(stage, divergence)


def _length(run: _Run) -> int:
    return len(run.symptom.expected or "")


def _ends_like(original: Outcome, outcome: Outcome) -> bool:
    """A candidate may stop failing as its original did, but must not fail in a new way."""
    raised = [(each.exception or "").partition("(")[0] for each in (original, outcome)]
    return (
        outcome.ending is original.ending
        and raised[1] in ("", raised[0])
        and outcome.status in (0, original.status)
    )
