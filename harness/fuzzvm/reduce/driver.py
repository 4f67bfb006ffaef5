"""The one driver of a reduction, for campaigns, `minimize` and the corpus alike."""

import ast
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Self

from fuzzvm.compare import Divergence, Kind
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce.outputs import show_less, silence_the_rest
from fuzzvm.reduce.packages.trimming import trim
from fuzzvm.reduce.passes import COARSE, FINE, STRUCTURAL, Reducer, generic, idioms, values
from fuzzvm.reduce.passes.reducer import code_lines
from fuzzvm.reduce.predicate import Predicate, TimeIsUp
from fuzzvm.reduce.recording import values_of
from fuzzvm.reduce.reproducer import Reproducer, make_reproducer
from fuzzvm.reduce.same_crash import SameCrash
from fuzzvm.reduce.same_hang import SameHang
from fuzzvm.reduce.same_signal import SameSignal
from fuzzvm.reduce.same_value import SameValue
from fuzzvm.reduce.stage import Stage

_CALIBRATION_SECONDS = 1.5
_RUNS_PER_LINE, _SLOW_RUNS_PER_LINE = 60, 12
_FEWEST_LINES = 15
_PREDICATES: dict[Kind, Callable[[Stage, Divergence], Predicate]] = {
    Kind.CRASH: SameCrash,
    Kind.HANG: SameHang,
    Kind.DEOPT: SameSignal,
}


class Step(Enum):
    PRUNE = auto()
    """Delete statements, while the symptom stays exactly the same."""
    SHRINK = auto()
    POLISH = auto()
    """Replace loop counts and the like with round numbers."""
    RENAME = auto()


def budget_for(source: str, divergence: Divergence) -> int:
    """Return how many runs a reduction may spend on candidates when no user can stop it.

    It is a count and not a time, so that the machine's load does not change the result. Nearly all
    reductions end well within it. A candidate for a hang or a deopt signal takes far longer.
    """
    is_slow = divergence.kind in (Kind.HANG, Kind.DEOPT)
    lines = max(code_lines(source), _FEWEST_LINES)
    return lines * (_SLOW_RUNS_PER_LINE if is_slow else _RUNS_PER_LINE)


def predicate_for(stage: Stage, divergence: Divergence) -> Predicate:
    return _PREDICATES.get(divergence.kind, SameValue)(stage, divergence)


class Reduction:
    """Reduces one diverging program to a short, proved reproducer."""

    def __init__(self, parser: Parser, predicate: Predicate, source: str) -> None:
        self.parser = parser
        self.predicate = predicate
        self.calls = 0
        """How many candidates have been put to the predicate."""
        self._runs_left = math.inf
        self.complete = False
        self.on_progress: Callable[[Reduction], None] = lambda _: None
        self._reducer = Reducer(parser, source, self._holds)

    @classmethod
    def start(
        cls, parser: Parser, divergence: Divergence, starts: Iterable[tuple[str, Stage]]
    ) -> Self | None:
        """Start from the first source that shows the divergence on its stage, if any does."""
        rushed = []
        for source, stage in starts:
            predicate = predicate_for(stage, divergence)
            if predicate.calibrate(source, _CALIBRATION_SECONDS):
                return cls(parser, predicate, source)
            if predicate.was_rushed:
                rushed.append((source, stage))
        for source, stage in rushed:  # a slow script with a rare crash
            if (predicate := predicate_for(stage, divergence)).calibrate(source):
                return cls(parser, predicate, source)
        return None

    @property
    def source(self) -> str:
        """The shortest source so far that shows the divergence."""
        return self._reducer.source

    @property
    def retreats(self) -> list[str]:
        """The best source, then ever earlier ones to fall back on if it fails a later check."""
        history = self._reducer.history
        steps = [1 << power for power in range(len(history).bit_length())]
        return [history[-back] for back in dict.fromkeys([*steps, len(history)])]

    def run(
        self,
        deadline: float = math.inf,
        steps: Sequence[Step] = tuple(Step),
        most_runs: float = math.inf,
    ) -> None:
        """Take the steps, until `time.monotonic()` is at `deadline` or the runs are used up."""
        self._runs_left = most_runs
        self.predicate.deadline, self.complete = deadline, False
        try:
            with suppress(TimeIsUp):
                self._take(steps)
                self.complete = True
        finally:
            self.predicate.deadline = math.inf

    def _take(self, steps: Sequence[Step]) -> None:
        reducer = self._reducer
        actions: dict[Step, Callable[[], None]] = {
            Step.PRUNE: self._prune,
            Step.SHRINK: self._shrink,
            Step.POLISH: self._polish,
            Step.RENAME: self._rename,
        }
        if reducer.normalize(self.predicate.survives_reformatting):
            checked = Step.SHRINK if Step.SHRINK in steps else Step.PRUNE
            for step in steps:
                actions[step]()
                if step is checked and self._go_back_if_spurious():
                    actions[step]()
        elif Step.PRUNE in steps:
            reducer.drop_lines()

    def _go_back_if_spurious(self) -> bool:
        """Return True, and go back, if the best source now differs only by luck or as tiers may.

        That is rare, so candidates are tested for it only once it has happened.
        """
        reducer, predicate = self._reducer, self.predicate
        genuine = next(filter(predicate.is_genuine, self.retreats), reducer.history[0])
        if genuine == reducer.source:
            return False
        predicate.varies = True
        predicate.go_back_to(genuine)
        reducer.go_back_to(genuine)
        return True

    def _prune(self) -> None:
        reducer = self._reducer
        reducer.essential = self.predicate.essentials()
        silence_the_rest(reducer, self.parser, self.predicate)
        trim(reducer, self.parser, self.predicate.stage)
        for propose in COARSE:
            reducer.run_once(propose)
        self.predicate.relax(reducer.source)

    def _shrink(self) -> None:
        """Run every pass. For a crash that comes and goes, repeat them until nothing is gained."""
        reducer, predicate, last_tried = self._reducer, self.predicate, None
        substitute = generic.with_orphans(partial(values.substitute_values, self._record))
        reducer.run(STRUCTURAL)
        reducer.run(FINE)
        while self._show_less() | reducer.run_once(substitute):
            reducer.run(FINE)
        while reducer.source != last_tried and predicate.may_have_missed(reducer.source):
            last_tried = reducer.source
            reducer.forget_refusals()
            with predicate.thoroughly():
                reducer.run(COARSE)
            reducer.run(FINE)

    def _show_less(self) -> bool:
        if self.predicate.divergence.difference.aspect not in ("stdout", "observations"):
            return False
        with self.predicate.in_any_words(), self._reducer.afresh():
            return self._reducer.run_once(show_less)

    def _record(self, nodes: Sequence[ast.expr]) -> Mapping[ast.expr, Sequence[str]]:
        return values_of(self.predicate.stage, self.source, nodes) if nodes else {}

    def _polish(self) -> None:
        reducer, predicate = self._reducer, self.predicate
        predicate.relax(reducer.source)
        predicate.varies = True
        if reducer.run_once(values.round_counts, shrinking=False):
            reducer.run(COARSE)

    def _rename(self) -> None:
        reducer, predicate = self._reducer, self.predicate
        reducer.run_once(idioms.merge_imports)
        assert reducer.tree is not None
        names = values.plain_names(reducer.tree)
        predicate.rename(names)
        with predicate.thoroughly():
            if not reducer.attempt(values.rename(reducer.tree, names), shrinking=False):
                predicate.rename({new: old for old, new in names.items()})

    def _holds(self, source: str) -> bool:
        self.on_progress(self)
        if time.monotonic() > self.predicate.deadline or self._runs_left <= 0:
            raise TimeIsUp
        self.calls += 1
        self._runs_left -= self.predicate.attempts
        return self.predicate(source)

    def reproducer(self, deadline: float = math.inf) -> Reproducer | None:
        """Return a reproducer of the best source which also works in a stock interpreter.

        A fork differs from one in its version counters and its heap, and a late step may have
        come to depend on that. Past `deadline`, only the original is left to try.
        """
        stage, divergence = self.predicate.original_stage, self.predicate.divergence
        *reduced, original = self.retreats
        for source in reduced:
            if made := make_reproducer(stage, self.parser, divergence, source, deadline):
                return made
            if time.monotonic() > deadline:
                break
        return make_reproducer(stage, self.parser, divergence, original, deadline)
