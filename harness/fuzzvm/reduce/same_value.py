"""Accepts candidates with the same wrong result or exception as the original."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from fuzzvm.compare import Difference, Divergence, first_difference, same
from fuzzvm.compare.comparison import BRIEF
from fuzzvm.reduce.predicate import ends_like
from fuzzvm.reduce.same_failure import Run, SameFailure
from fuzzvm.reduce.stage import Stage
from fuzzvm.reduce.symptom import SHIFT, Symptom, common, may_see_lines, symptom_of
from fuzzvm.worker.protocol import Outcome

LAYOUTS = 3
"""A cure must hold in this many layouts of the heap, as a wrong value can depend on an address."""
_VARIED = replace(BRIEF, varies=True)
_SHORT_TEXT, _FEW_LINES = 150, 8


@dataclass(frozen=True)
class _Shown(Run):
    symptom: Symptom

    @property
    def lines(self) -> int:
        """How many lines the reference has printed or observed."""
        said = self.expected
        return len(said.observations) + said.stdout.count(b"\n") + said.stderr.count(b"\n")


class SameValue(SameFailure):
    def __init__(self, stage: Stage, divergence: Divergence) -> None:
        super().__init__(stage, divergence)
        self._symptom = Symptom(None, None, None, None, None, None)
        self._source = ""
        self._original: _Shown | None = None
        self._best: _Shown | None = None
        self._noisy = False  # then a symptom can be read only once the noise is hidden
        self._any_number = False  # whether one integer in the symptom does for another
        self._is_movable = False  # whether it was seen not to show absolute line numbers

    def calibrate(self, source: str, seconds: float = math.inf) -> bool:
        if not (runs := self._differences(source)):
            return False
        self._source, self._original = source, runs[0]
        self._symptom = common([run.symptom for run in runs])
        self._pace(runs[0])
        if self.stage.comparison.tested.shares_forks:  # the first run may have used the bug up
            return self._attempt(self.stage, source, 0) is not None
        return True

    def difference(self, source: str) -> Difference | None:
        if self._noisy:
            return self.stage.comparison.ask(self.stage.subject(source), _VARIED).difference
        return super().difference(source)

    def is_genuine(self, source: str) -> bool:
        if self._noisy or self.varies:
            return True
        answer = self.original_stage.comparison.ask(self.stage.subject(source), _VARIED)
        return answer.difference is not None and not answer.noise.places

    @property
    def words(self) -> tuple[str, str]:
        return self._symptom.expected_word or "", self._symptom.actual_word or ""

    def survives_reformatting(self, source: str) -> bool:
        exact = self._symptom
        self._symptom = replace(exact, place=None)
        run = self._attempt(self.stage, source, 0) or self._attempt(self.stage, source, 1)
        self._symptom = replace(exact, place=exact.place and run.symptom.place) if run else exact
        return run is not None

    @contextmanager
    def in_any_words(self) -> Iterator[None]:
        held, before = self._symptom, self._best
        self._symptom = replace(held, expected_word=None, actual_word=None)
        try:
            yield
        finally:
            run = self._best if self._best is not before else None
            self._symptom = run.symptom.relaxed(numbers=self._any_number) if run else held

    def essentials(self) -> list[str]:
        symptom = self._symptom
        words = [word for word in (symptom.expected_word, symptom.actual_word) if word]
        calls = {"stdout": ["print("], "observations": ["observe("]}.get(symptom.aspect or "", [])
        if re.search(r"stdout|write|logging", self._source):
            calls = []
        return [*calls, *(f"'{word}" for word in words if word.isalpha())]

    def relax(self, source: str) -> None:
        # A reference count means something only as the very number that the script works out.
        self._any_number = "refcount" not in source
        self._symptom = self._symptom.relaxed(numbers=self._any_number)
        if may_see_lines(source):
            self._is_movable = self._moves_freely(source, self.stage.expected(source))
        if self._noisy:  # what made the noise may be gone by now
            self._noisy = self.difference(source) != super().difference(source)
            self.varies = True

    def go_back_to(self, source: str) -> None:
        self.stage = self.stage.within(self.original_stage.seconds)
        if runs := self._differences(source):
            self._symptom = runs[0].symptom.relaxed(numbers=self._any_number)
            self._pace(runs[0])

    def rename(self, names: Mapping[str, str]) -> None:
        self._symptom = self._symptom.renamed(names)

    @property
    def _attempts_for_a_cure(self) -> int:
        return LAYOUTS

    def _differences(self, source: str) -> list[_Shown]:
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
        if (symptom := symptom_of(source, expected, actual)) is None:
            return []
        runs = [_Shown(expected, actual, symptom)]
        if may_see_lines(source) and not self._noisy:  # every deletion moves a line number
            shifted = "\n" * SHIFT + source
            if not same(expected, moved := stage.expected(shifted)):
                runs += filter(None, [self._judged(stage, shifted, moved, stage.actual(shifted))])
        return runs

    def _attempt(self, stage: Stage, source: str, heap_seed: int) -> _Shown | None:
        assert self._original is not None
        actual = stage.actual(source, heap_seed)
        if not (ends_like(self._original.actual, actual) and self._may_have_the_word(actual)):
            return None
        expected = stage.expected(source, heap_seed)
        if not ends_like(self._original.expected, expected):
            return None
        return self._judged(stage, source, expected, actual)

    def _may_have_the_word(self, actual: Outcome) -> bool:
        texts = *actual.observations, actual.exception, actual.status
        said = f"{texts} {(actual.stdout + actual.stderr).decode(errors='replace')}"
        word = self._symptom.actual_word or ""
        return word in said or "ADDRESS" in word or self._noisy

    def _judged(
        self, stage: Stage, source: str, expected: Outcome, actual: Outcome
    ) -> _Shown | None:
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
        return _Shown(expected, actual, symptom) if symptom and admitted else None

    def _holds_up(self, source: str, run: Run) -> bool:
        assert isinstance(run, _Shown)
        if self._says_far_more(run) or not (self._noisy or self._repeats(source, run)):
            return False
        return not self._is_movable or self._moves_freely(source, run.expected)

    def _says_far_more(self, run: _Shown) -> bool:
        """Output that has moved into a loop is cheap while loops are short, then floods a proof."""
        assert self._best is not None
        length, best_length = (len(each.symptom.expected or "") for each in (run, self._best))
        most_lines = max(_FEW_LINES, self._best.lines * (1 + self._noisy))
        return length > max(_SHORT_TEXT, 2 * best_length) or run.lines > most_lines

    def _repeats(self, source: str, run: Run) -> bool:
        """Return whether the difference repeats, and the witness agrees with the reference."""
        comparison = self.stage.comparison
        if comparison.tested.shares_forks and not self.varies:
            # A repeat takes a new process, and `is_genuine` makes one for the last candidate.
            others = filter(None, (comparison.witness, comparison.control))
            return all(same(run.expected, self.stage.run(side, source)) for side in others)
        care = _VARIED if self.varies else BRIEF
        answer = comparison.ask(self.stage.subject(source), care, run.expected, run.actual)
        return answer.difference == first_difference(run.expected, run.actual)

    def _moves_freely(self, source: str, expected: Outcome) -> bool:
        """Return whether the output is the same further down in the file, as under a header."""
        return same(expected, self.stage.expected("\n" * SHIFT + source))

    def _pace(self, run: Run) -> None:
        assert isinstance(run, _Shown)
        super()._pace(run)
        self._best = run
