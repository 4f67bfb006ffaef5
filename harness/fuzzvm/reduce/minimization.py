"""One program's way from a confirmed divergence to a short, proven reproducer."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from fuzzvm.causes.cause import find_cause
from fuzzvm.compare import Blame, deopts
from fuzzvm.inputs.source import encode
from fuzzvm.reduce.outputs import silence_the_rest
from fuzzvm.reduce.passes import COARSE, FINE, STRUCTURAL, Parser, Reducer, values
from fuzzvm.reduce.predicate import Predicate, SameDifference, predicate_for
from fuzzvm.reduce.records import Cause, Divergence, Reproducer
from fuzzvm.reduce.reproducer import make_reproducer
from fuzzvm.reduce.stage import Stage
from fuzzvm.worker.protocol import Script


class Step(Enum):
    PRUNE = auto()
    """Delete statements, holding on to the exact symptom."""
    SHRINK = auto()
    POLISH = auto()
    """Round the counts, and give plain names."""


class _TimeIsUp(Exception):
    pass


def calibrated(stages: Sequence[Stage], divergence: Divergence, source: str) -> Predicate | None:
    """A predicate on the first of the stages on which the divergence shows."""
    predicates = (predicate_for(stage, divergence) for stage in stages)
    return next((each for each in predicates if each.calibrate(source)), None)


class Minimization:
    def __init__(
        self,
        parser: Parser,
        predicate: Predicate,
        source: str,
        on_progress: Callable[["Minimization"], None] = lambda _: None,
    ) -> None:
        self.calls = 0
        """Of the predicate."""
        self.complete = False
        self._parser = parser
        self._predicate = predicate
        self._reducer = Reducer(parser, source, self._holds)
        self._on_progress = on_progress
        self._deadline = 0.0

    @property
    def source(self) -> str:
        """The best so far."""
        return self._reducer.source

    @property
    def retreats(self) -> list[str]:
        """The best source, then ever earlier ones, for when a late step does not carry over."""
        history = self._reducer.history
        steps = [1 << power for power in range(len(history).bit_length())]
        return [history[-back] for back in dict.fromkeys([*steps, len(history)])]

    def reduce(self, deadline: float = math.inf, steps: Sequence[Step] = tuple(Step)) -> None:
        """Go on until the steps are done, or until `time.monotonic()` is at `deadline`."""
        self._deadline, self.complete = deadline, False
        reducer = self._reducer
        actions: dict[Step, Callable[[], None]] = {
            Step.PRUNE: self._prune,
            Step.SHRINK: self._shrink,
            Step.POLISH: self._polish,
        }
        with suppress(_TimeIsUp):
            if reducer.normalize(self._predicate.survives_reformatting):
                for step in steps:
                    actions[step]()
            elif Step.PRUNE in steps:
                reducer.drop_lines()
            self.complete = True

    def _prune(self) -> None:
        reducer = self._reducer
        reducer.essential = self._predicate.essentials()
        silence_the_rest(reducer, self._parser, self._predicate)
        for propose in COARSE:
            reducer.run_once(propose)
        self._predicate.relax(reducer.source)

    def _shrink(self) -> None:
        """A crash that comes and goes gets last sweeps, until one of them gains nothing."""
        reducer, predicate, swept = self._reducer, self._predicate, None
        reducer.run(STRUCTURAL)
        reducer.run(FINE)
        while reducer.source != swept and predicate.may_have_missed(reducer.source):
            swept = reducer.source
            reducer.forget_refusals()
            with predicate.thoroughly():
                reducer.run(COARSE)
            reducer.run(FINE)

    def _polish(self) -> None:
        reducer, predicate = self._reducer, self._predicate
        predicate.relax(reducer.source)
        if reducer.run_once(values.round_counts, shrinking=False):
            reducer.run(COARSE)
        assert reducer.tree is not None
        names = values.plain_names(reducer.tree)
        predicate.rename(names)
        if not reducer.attempt(values.rename(reducer.tree, names), shrinking=False):
            predicate.rename({new: old for old, new in names.items()})

    def _holds(self, source: str) -> bool:
        self._on_progress(self)
        if time.monotonic() > self._deadline:
            raise _TimeIsUp
        self.calls += 1
        return self._predicate(source)

    def cause(self) -> Cause:
        if isinstance(self._predicate, SameDifference):
            return find_cause(self._predicate, self._parser, self.source)
        return Cause(self._predicate.divergence.signal or "")

    def reproducer(self) -> Reproducer | None:
        """That of the best source which also works in a stock interpreter.

        A fork differs from one in its version counters and its heap, and a late step may have
        come to depend on that.
        """
        stage, divergence = self._predicate.original_stage, self._predicate.divergence
        for source in self.retreats:
            if made := make_reproducer(stage, self._parser, divergence, source):
                return made
        return None


def with_sites(stage: Stage, blame: Blame, cause: Cause, reproducer: Reproducer) -> Reproducer:
    """Add the histories of the sites at fault, as they are in the reproducer itself."""
    wanted = {history[0] for history in cause.histories.values()}
    if not wanted or blame is not Blame.SPECIALIZER:  # a site's counters say little of a trace
        return reproducer
    script = Script("repro.py", encode(reproducer.text), fresh=False)
    sites = deopts.examine(stage.runner, script, stage.limits).sites
    chosen = [s for s in sites if any(at.instruction in wanted for _, at in s.cpython.timeline)]
    return replace(reproducer, sites=tuple(chosen))
