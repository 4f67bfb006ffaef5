"""Accepts candidates with the same wrong result, exception, crash or hang as the original."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from fuzzvm.compare import Care, Difference, Divergence, Kind, first_difference, same
from fuzzvm.compare.comparison import HANG_FACTOR
from fuzzvm.reduce.predicate import Predicate, TimeIsUp, ends_like, seconds_after
from fuzzvm.reduce.stage import Stage
from fuzzvm.reduce.symptom import SHIFT, Symptom, common, may_see_lines, symptom_of
from fuzzvm.worker.protocol import Ending, Outcome, Program

# The reproducer is compared with full care in the end. Until then, one repeat will do.
_BRIEF = Care(repeats=1, more_seconds=0, varies=False, repeats_tested=False)
_VARIED = replace(_BRIEF, varies=True)
LAYOUTS = 3
"""A cure must hold in this many layouts of the heap, as a wrong value can depend on an address."""
_CRASH_SAMPLES, _HANG_SAMPLES = 8, 3
# A crash that comes and goes gets as many runs as should bring this many crashes, at the rate seen
# on the best source. The chance that it hides from them all is below e to the minus that many.
_USUAL_CRASHES, _THOROUGH_CRASHES = 3, 14
_MAX_RUNS_PER_CRASH = 6
_RATE_SAMPLES = 24
_RATE_SECONDS = 3.0
_MIN_HANG_SECONDS = 0.1
_EXPERIMENT_SECONDS = 0.5  # for the imports of an experiment
_SHORT_TEXT, _FEW_LINES = 150, 8
_HANG_MARGIN_SECONDS = 0.5


@dataclass(frozen=True)
class _Run:
    expected: Outcome
    actual: Outcome
    symptom: Symptom


class SameDifference(Predicate):
    def __init__(self, stage: Stage, divergence: Divergence) -> None:
        super().__init__(stage, divergence)
        self._dies = divergence.kind in (Kind.CRASH, Kind.HANG)
        if self._dies:
            self.stage = stage.under(("locate",))
        self._noisy = False  # then a symptom can be read only once the noise is hidden
        self._original = ""
        self._symptom = Symptom(None, None, None, None, None, None)
        self._first: _Run | None = None
        self._accepted: _Run | None = None  # that of the last candidate that was accepted
        self._rate = 1.0  # the share of runs in which the best source shows the symptom
        self._comes_and_goes = False
        self._crashes_wanted = _USUAL_CRASHES
        self._length, self._lines = _SHORT_TEXT, _FEW_LINES
        self._any_number = False  # whether one integer in the symptom does for another
        self._is_movable = False  # whether it was seen not to show absolute line numbers

    def calibrate(self, source: str, seconds: float = math.inf) -> bool:
        if self.divergence.kind is Kind.CRASH:
            runs = self._crashes(source, _CRASH_SAMPLES, seconds)
            if len(runs) < _CRASH_SAMPLES and not self.was_rushed:
                runs = self._measure_rate(source, seconds)
        elif self.divergence.kind is Kind.HANG:
            runs = self._hangs(source, seconds)
        else:
            runs = self._differences(source)
        if not runs:
            return False
        self._original, self._first = source, runs[0]
        self._symptom = common([run.symptom for run in runs])
        if self._dies and len(runs) == 1:  # nothing says that it is the same place every time
            self._symptom = replace(self._symptom, place=None)
        self._pace(runs[0])
        if self.stage.comparison.tested.shares_forks and not self._dies:
            return self._run(self.stage, source, 0) is not None  # the first run may have used it up
        return True

    def difference(self, source: str) -> Difference | None:
        if self._noisy:
            return self.stage.comparison.ask(self.stage.subject(source), _VARIED).difference
        return super().difference(source)

    def is_genuine(self, source: str) -> bool:
        if self._comes_and_goes:  # by luck, one that crashes anywhere may have passed
            endings = (
                self.stage.expected(source, heap_seed).ending for heap_seed in range(_RATE_SAMPLES)
            )
            if Ending.CRASH in endings:
                return False
        if self._dies:
            fresh = self._in_new_interpreters()
            with self.thoroughly():
                if fresh is None or self.shows(fresh, source):
                    return True
            self.stage = fresh  # it has come to depend on the fork server's heap or counters
            return False
        if self._noisy or self.varies:
            return True
        answer = self.original_stage.comparison.ask(self.stage.subject(source), _VARIED)
        return answer.difference is not None and not answer.noise.places

    @property
    def words(self) -> tuple[str, str]:
        """The first words in which the reference and the tested engine differ."""
        return self._symptom.expected_word or "", self._symptom.actual_word or ""

    def survives_reformatting(self, source: str) -> bool:
        exact = self._symptom
        self._symptom = replace(exact, place=None)
        attempts = _RATE_SAMPLES + self.attempts if self.divergence.kind is Kind.CRASH else 2
        runs = (self._run(self.stage, source, heap_seed) for heap_seed in range(attempts))
        run = next(filter(None, runs), None)
        self._symptom = replace(exact, place=exact.place and run.symptom.place) if run else exact
        return run is not None

    def may_have_missed(self, source: str) -> bool:
        if self.divergence.kind is Kind.CRASH:
            self._measure_rate(source, _RATE_SECONDS)
        return self._comes_and_goes

    @contextmanager
    def thoroughly(self) -> Iterator[None]:
        self._crashes_wanted = _THOROUGH_CRASHES
        try:
            yield
        finally:
            self._crashes_wanted = _USUAL_CRASHES

    @contextmanager
    def in_any_words(self) -> Iterator[None]:
        held, self._accepted = self._symptom, None
        self._symptom = replace(held, expected_word=None, actual_word=None)
        try:
            yield
        finally:
            run = self._accepted
            self._symptom = run.symptom.relaxed(numbers=self._any_number) if run else held

    def essentials(self) -> list[str]:
        symptom = self._symptom
        words = [word for word in (symptom.expected_word, symptom.actual_word) if word]
        calls = {"stdout": ["print("], "observations": ["observe("]}.get(symptom.aspect or "", [])
        if re.search(r"stdout|write|logging", self._original):
            calls = []
        return [*calls, *(f"'{word}" for word in words if word.isalpha())]

    def relax(self, source: str) -> None:
        # A reference count means something only as the very number that the script works out.
        self._any_number = "refcount" not in source
        self._symptom = self._symptom.relaxed(numbers=self._any_number)
        if (
            self.divergence.kind is Kind.CRASH
            and self.original_stage.comparison.tested.shares_forks
        ):
            # Locating a crash takes a new process for each candidate, and the place is let go here.
            self.stage = self.original_stage.within(self.stage.seconds)
        if not self._dies and may_see_lines(source):
            self._is_movable = self._moves_freely(source, self.stage.expected(source))
        if self._noisy:  # what made the noise may be gone by now
            self._noisy = self.difference(source) != super().difference(source)
            self.varies = True

    def go_back_to(self, source: str) -> None:
        if self._dies:
            return
        self.stage = self.stage.within(self.original_stage.seconds)
        if runs := self._differences(source):
            self._symptom = runs[0].symptom.relaxed(numbers=self._any_number)
            self._pace(runs[0])

    def rename(self, names: Mapping[str, str]) -> None:
        self._symptom = self._symptom.renamed(names)

    def __call__(self, source: str) -> bool:
        run = self._search(self.stage, source)
        if run is None or _length(run) > self._length or _lines(run) > self._lines:
            return False
        if not self._holds_up(source, run):
            return False
        if self._is_movable and not self._moves_freely(source, run.expected):
            return False
        self._accepted = run
        self._pace(run)
        return True

    def shows(self, stage: Stage, source: str) -> bool:
        """Return whether the symptom appears, without the other checks that a candidate gets."""
        patient = stage.within(stage.seconds + _EXPERIMENT_SECONDS)
        if self._dies:
            return self._search(patient, source) is not None
        return any(self._run(patient, source, heap_seed) for heap_seed in range(LAYOUTS))

    @property
    def attempts(self) -> int:
        if self._rate == 1:
            return 1
        return math.ceil(self._crashes_wanted / max(self._rate, 1 / _MAX_RUNS_PER_CRASH))

    def _differences(self, source: str) -> list[_Run]:
        stage = self.stage
        expected, actual = stage.expected(source), stage.actual(source)
        if actual.met_limit or same(expected, actual):
            return []
        answer = stage.comparison.ask(stage.subject(source), _VARIED, expected, actual)
        if (difference := answer.difference) is None:
            return []
        self._noisy = bool(answer.noise.places) or difference != first_difference(expected, actual)
        if self._noisy:
            expected, actual = answer.expected, answer.actual
        if difference.aspect != self.divergence.difference.aspect:  # the source is a rewrite
            self.divergence = replace(self.divergence, difference=difference)
        symptom = symptom_of(source, expected, actual)
        if symptom is None or symptom.aspect == "ending":
            return []
        runs = [_Run(expected, actual, symptom)]
        if may_see_lines(source) and not self._noisy:  # every deletion moves a line number
            shifted = "\n" * SHIFT + source
            if not same(expected, moved := stage.expected(shifted)):
                runs += filter(None, [self._judged(stage, shifted, moved, stage.actual(shifted))])
        return runs

    def _hangs(self, source: str, seconds: float) -> list[_Run]:
        runs: list[_Run] = []
        while len(runs) < _HANG_SAMPLES and sum(run.actual.cpu_seconds for run in runs) < seconds:
            run = self._run(self.stage, source, len(runs))
            if run is None or not run.actual.met_limit:
                return []
            runs.append(run)
        return runs

    def _crashes(self, source: str, samples: int, seconds: float) -> list[_Run]:
        """Run up to `samples` times within `seconds`, and return the runs that crash."""
        stage = self.stage
        runs: list[_Run] = []
        expected = stage.expected(source)
        taken, spent = 0, 0.0
        while taken < samples and spent < seconds and expected.ending is Ending.FINISHED:
            actual = stage.actual(source, taken)
            taken, spent = taken + 1, spent + actual.cpu_seconds
            if actual.ending is Ending.CRASH:
                runs += filter(None, [self._judged(stage, source, expected, actual)])
        self.was_rushed = spent >= seconds
        self._rate = len(runs) / max(taken, 1)
        return runs

    def _measure_rate(self, source: str, seconds: float) -> list[_Run]:
        runs = self._crashes(source, _RATE_SAMPLES, seconds)
        self._comes_and_goes |= self._rate < 1
        return runs

    def _search(self, stage: Stage, source: str) -> _Run | None:
        """Return a run with the symptom. A crash that comes and goes gets several heap layouts."""
        for heap_seed in range(self.attempts):
            if run := self._run(stage, source, heap_seed):
                return run
            if not heap_seed and self.attempts > 1 and self._is_broken(stage, source):
                break
        return None

    def _is_broken(self, stage: Stage, source: str) -> bool:
        """Return whether `source` fails on the reference too, so that more tries are pointless."""
        assert self._first is not None
        return not ends_like(self._first.expected, stage.expected(source))

    def _run(self, stage: Stage, source: str, heap_seed: int) -> _Run | None:
        """Run both sides, and return the runs if they show the symptom.

        Most candidates are refused after the first side, so the second is run only when needed.
        """
        if time.monotonic() > self.deadline:
            raise TimeIsUp
        first = self._first
        if self.divergence.kind is Kind.HANG:
            expected = stage.expected(source, heap_seed)
            if expected.met_limit or (first and not ends_like(first.expected, expected)):
                return None
            actual = stage.within(hang_seconds(expected)).actual(source, heap_seed)
        else:
            actual = stage.actual(source, heap_seed)
            if actual.met_limit or (first and not self._is_promising(first.actual, actual)):
                return None
            expected = stage.expected(source, heap_seed)
            if expected.met_limit or (first and not ends_like(first.expected, expected)):
                return None
        return self._judged(stage, source, expected, actual)

    def _judged(self, stage: Stage, source: str, expected: Outcome, actual: Outcome) -> _Run | None:
        """Return the pair of runs if it shows the symptom."""
        if expected.abstention or actual.abstention or expected.met_limit:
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
        return ends_like(original, actual) and (word in said or "ADDRESS" in word or self._noisy)

    def _holds_up(self, source: str, run: _Run) -> bool:
        """Return whether the difference repeats, and the witness agrees with the reference."""
        if self._noisy:
            return True
        comparison = self.stage.comparison
        if comparison.tested.shares_forks and not (self._dies or self.varies):
            # A repeat takes a new process, and `is_genuine` makes one for the last candidate.
            others = filter(None, (comparison.witness, comparison.control))
            return all(same(run.expected, self.stage.run(side, source)) for side in others)
        care = _VARIED if self.varies else _BRIEF
        if self._dies:
            repeats = self.attempts if self._comes_and_goes else int(bool(comparison.witness))
            if self._comes_and_goes and self.varies:
                repeats = _RATE_SAMPLES
            care = replace(care, repeats=repeats, layouts=self.attempts)
        answer = comparison.ask(self.stage.subject(source), care, run.expected, run.actual)
        return answer.difference == first_difference(run.expected, run.actual)

    def _in_new_interpreters(self) -> Stage | None:
        """Return the stage with a new interpreter for each run, unless it has that or cannot."""
        template = self.original_stage.template
        if isinstance(template, Program) or template.fresh:
            return None
        stage = self.stage.within(self.original_stage.seconds)
        return replace(stage, template=replace(template, fresh=True))

    def _moves_freely(self, source: str, expected: Outcome) -> bool:
        """Return whether the output is the same further down in the file, as under a header."""
        return same(expected, self.stage.expected("\n" * SHIFT + source))

    def _pace(self, run: _Run) -> None:
        """Set the limits of later candidates from this run.

        A shorter program is no gain if it takes far longer, or prints far more.
        """
        spent = max(each.cpu_seconds for each in (run.expected, run.actual) if not each.met_limit)
        self._length = max(_SHORT_TEXT, 2 * _length(run))
        self._lines = max(_FEW_LINES, _lines(run) * (1 + self._noisy))
        ceiling = self.original_stage.seconds
        self.stage = self.stage.within(min(ceiling, seconds_after(spent)))


def hang_seconds(expected: Outcome) -> float:
    """Return the time after which a candidate counts as hung. The proof will wait far longer."""
    needed = expected.cpu_seconds
    return max(_MIN_HANG_SECONDS, min(HANG_FACTOR * needed, 3 * needed + _HANG_MARGIN_SECONDS))


def _length(run: _Run) -> int:
    return len(run.symptom.expected or "")


def _lines(run: _Run) -> int:
    """Return how many lines the reference has printed or observed.

    Output that has moved into a loop is cheap while loops are short, and then floods a proof.
    """
    said = run.expected
    return len(said.observations) + said.stdout.count(b"\n") + said.stderr.count(b"\n")
