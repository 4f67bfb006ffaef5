"""Minimizes a user's script."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from fuzzvm.causes.conclusion import (
    cause_in_library,
    cause_of,
    is_introduced,
    with_crash,
    with_lost_guard,
    with_releases,
    with_sites,
)
from fuzzvm.causes.diagnosis import Diagnosis, InconclusiveError, diagnose, needs_more
from fuzzvm.causes.library import fault_in_library, with_library_pasted
from fuzzvm.causes.records import Cause
from fuzzvm.compare import Divergence, Kind, comparison_for
from fuzzvm.compare.checker import Checker
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import encode
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce import Reduction, Reproducer, Stage, Step, budget_for
from fuzzvm.reduce.driver import predicate_for
from fuzzvm.reduce.forms import prefixed
from fuzzvm.reduce.packages import with_packages
from fuzzvm.reduce.plain_tests import without_unittest
from fuzzvm.reduce.reproducer import harmless, with_header
from fuzzvm.reduce.steadying import steady_reproducer
from fuzzvm.reduce.thresholds import at_stock_thresholds
from fuzzvm.targets import Target
from fuzzvm.targets.engines import NATIVE

_PROOF_SECONDS = 5.0  # once time is up, for other forms and sources if the first proof fails


@dataclass(frozen=True)
class Minimization:
    target: Target
    divergence: Divergence
    source: str
    """The reproducer or, failing that, the best script."""
    reproducer: Reproducer | None
    cause: Cause | None
    """None if there was no time to find it."""
    complete: bool
    calls: int
    introduced: bool | None = None


class Listener:
    """Hears how a minimization goes."""

    def diagnosed(self, release: str, divergence: Divergence) -> None:
        pass

    def progressed(self, reduction: Reduction) -> None:
        pass


def minimize_script(
    given: Input,
    choices: Choices,
    seconds: float | None = None,
    listener: Listener | None = None,
    *,
    confined: bool = True,
) -> Minimization:
    """One Ctrl-C skips to the proof of what there is, as `seconds` does. Another skips that too."""
    deadline, listener = time.monotonic() + (seconds or math.inf), listener or Listener()
    with ExitStack() as stack:
        work = _Work(given, choices, confined, listener, deadline, stack)
        cause, reproducer = None, None
        with suppress(KeyboardInterrupt):
            with suppress(KeyboardInterrupt):
                cause = work.reduce()
            reduction = work.reduction
            stage, divergence = reduction.predicate.original_stage, reduction.predicate.divergence
            proved_by = max(deadline, time.monotonic()) + _PROOF_SECONDS
            reproducer = steady_reproducer(reduction, proved_by)
            if cause and reproducer:
                reproducer = with_sites(stage, cause, reproducer)
                cause = with_crash(stage, with_lost_guard(reduction, cause), divergence, reproducer)
                cause = with_releases(stage, cause, divergence, reproducer)

        reduction, runner = work.reduction, work.diagnosis.runner
        stage, divergence = reduction.predicate.original_stage, reduction.predicate.divergence
        introduced = divergence.introduced
        if reproducer:
            source = reproducer.text
            introduced = is_introduced(stage.comparison.tested.runner, divergence, reproducer)
        else:
            pinned = (prefixed(stage.prelude, each) for each in reduction.retreats)
            unproved = next(filter(None, (harmless(stage, divergence, it) for it in pinned)), None)
            if unproved is None:
                raise needs_more(given, work.diagnosis.wants or "to change files")
            source = with_header(stage, divergence, unproved)
    progress = reduction.complete, reduction.calls
    return Minimization(runner.target, divergence, source, reproducer, cause, *progress, introduced)


def cause_of_script(given: Input, choices: Choices) -> Cause:
    """Reduce a script and name its cause, without the cost of a reproducer."""
    with ExitStack() as stack:
        work = _Work(given, choices, True, Listener(), math.inf, stack)
        if not work.can_reduce:
            raise InconclusiveError(f"{given.name} has crashed, but does not do so again")
        work.most_runs = budget_for(given.text, work.diagnosis.divergence)
        return work.reduce() or cause_of(work.reduction)


class _Work:
    """One script's way from its diagnosis to its cause. A step may start a new reduction."""

    def __init__(
        self,
        given: Input,
        choices: Choices,
        confined: bool,
        listener: Listener,
        deadline: float,
        stack: ExitStack,
    ) -> None:
        self._given, self._choices, self._confined = given, choices, confined
        self._listener, self._deadline, self._stack = listener, deadline, stack
        self.most_runs = math.inf
        self.can_reduce = True
        """False for a crash that was seen, and does not come again."""
        self.diagnosis, self.reduction = self._start(given)
        if self.diagnosis.has_later_crash and self.can_reduce:
            self._set_the_first_crash_apart()
        listener.diagnosed(
            self.diagnosis.runner.target.release, self.reduction.predicate.divergence
        )

    def reduce(self) -> Cause | None:
        """Return the cause, or None if the reduction has been cut short."""
        if not (self.can_reduce and self._go_on_with(self.reduction)):
            return None
        calm = at_stock_thresholds(self.reduction, self._stack)
        if calm and not self._go_on_with(calm):
            return None
        if (fault := fault_in_library(self.reduction)) is None:
            return cause_of(self.reduction)
        before, pasted = self.reduction, with_library_pasted(self.reduction, self._given, fault)
        is_inside = False
        try:
            is_inside = bool(pasted and self._go_on_with(pasted) and not fault_in_library(pasted))
        finally:  # even after Ctrl-C, since the unfinished one holds whole modules
            self.reduction = self.reduction if is_inside else before
        if not is_inside:
            return cause_in_library(before, fault.modules)
        cause = cause_of(self.reduction)
        return replace(cause, evidence=replace(cause.evidence, library=fault.modules))

    def _go_on_with(self, reduction: Reduction, steps: Sequence[Step] = (*Step,)) -> bool:
        """Make this the current reduction, run it, and return whether it came to its end."""
        reduction.calls, reduction.on_progress = self.reduction.calls, self._listener.progressed
        self.reduction = reduction
        reduction.run(self._deadline, steps, self.most_runs)
        return reduction.complete

    def _set_the_first_crash_apart(self) -> None:
        """Delete the code of the later crash. Only then can tiers be compared on the first."""
        self._go_on_with(self.reduction, [Step.PRUNE])
        pruned, calls = encode(self.reduction.source), self.reduction.calls
        with suppress(InputError):
            diagnosis, reduction = self._start(replace(self._given, source=pruned))
            if self.can_reduce and diagnosis.divergence.kind is Kind.CRASH:
                self.diagnosis, self.reduction, reduction.calls = diagnosis, reduction, calls
        self.can_reduce = True

    def _start(self, given: Input) -> tuple[Diagnosis, Reduction]:
        """A slow script is judged with care only if a tentative diagnosis leads nowhere."""
        for tentative in (True, False):
            diagnosis = _diagnose(given, self._choices, self._confined, tentative, self._stack)
            parser = self._stack.enter_context(Parser(diagnosis.runner.target))
            places = starts(given, self._choices, diagnosis, parser)
            if found := Reduction.start(parser, diagnosis.divergence, places):
                return diagnosis, found
            if not diagnosis.is_tentative:
                break
        if diagnosis.divergence.kind is not Kind.CRASH:
            raise InconclusiveError(
                f"{given.name} diverges, but not dependably enough to be minimized"
            )
        self.can_reduce = False
        *_, (source, stage) = starts(given, self._choices, diagnosis, parser)
        return diagnosis, Reduction(parser, predicate_for(stage, diagnosis.divergence), source)


def _diagnose(
    given: Input, choices: Choices, confined: bool, tentative: bool, stack: ExitStack
) -> Diagnosis:
    """Use stress only if it takes that, so that the reproducer needs no more than it must."""
    if choices.stress:
        with suppress(InputError):
            calm = replace(choices, stress=False, engines=NATIVE)
            return _diagnose(given, calm, confined, tentative, stack)
    native = stack.enter_context(Checker(replace(choices, engines=NATIVE)))
    chosen = stack.enter_context(Checker(choices))
    return diagnose(given, native, chosen, confined=confined, tentative=tentative)


def starts(
    given: Input, choices: Choices, diagnosis: Diagnosis, parser: Parser
) -> Iterator[tuple[str, Stage]]:
    """Forms of the script, each with a stage on which it may diverge: the most standalone first.

    At home it finds its neighbours, but never takes the input for its own file.
    """
    runner, limits, path = diagnosis.runner, diagnosis.limits, given.path.resolve()
    if diagnosis.divergence.kind is not Kind.HANG:
        limits = replace(limits, seconds=choices.limits_for(given.header).seconds)
    comparison = comparison_for(runner, diagnosis.divergence, limits)
    away, course = runner.alone(path.name), diagnosis.script
    at_home = replace(given.script, path=str(path.with_name(f"candidate-{path.name}")), args=())
    patient = replace(limits, seconds=choices.limits_for(given.header).seconds)
    texts = [*with_packages(parser, given, comparison.reference, patient), given.text]
    texts = [each for text in texts for each in (*without_unittest(parser, text), text)]
    arguments = f"import sys\nsys.argv[1:] = {[*given.args]!a}\n" if given.args else ""
    for template in (away, at_home):
        for text in texts:
            for fresh in (False, True):  # a fork is ten times cheaper
                script = replace(template, fresh=fresh, env=course.env, prelude=course.prelude)
                yield prefixed(arguments, text), Stage(comparison, script)
