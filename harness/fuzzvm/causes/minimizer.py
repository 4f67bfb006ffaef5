"""Minimizes a user's script."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from fuzzvm.causes.conclusion import (
    cause_of,
    is_introduced,
    with_crash,
    with_lost_guard,
    with_releases,
    with_sites,
)
from fuzzvm.causes.diagnosis import Diagnosis, InconclusiveError, diagnose, needs_more
from fuzzvm.causes.records import Cause
from fuzzvm.compare import Divergence, Kind, comparison_for
from fuzzvm.compare.checker import Checker
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce import Reduction, Reproducer, Stage, budget_for
from fuzzvm.reduce.forms import prefixed
from fuzzvm.reduce.packages import with_packages
from fuzzvm.reduce.plain_tests import without_unittest
from fuzzvm.reduce.reproducer import harmless, with_header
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
        diagnosis, reduction = _start(given, choices, confined, listener, stack)
        target, divergence = diagnosis.runner.target, reduction.predicate.divergence
        reduction.on_progress = listener.progressed

        stage, cause, reproducer = reduction.predicate.original_stage, None, None
        with suppress(KeyboardInterrupt):
            with suppress(KeyboardInterrupt):
                reduction.run(deadline)
                cause = cause_of(reduction) if reduction.complete else None
            reproducer = reduction.reproducer(max(deadline, time.monotonic()) + _PROOF_SECONDS)
            if cause and reproducer:
                reproducer = with_sites(stage, cause, reproducer)
                cause = with_crash(stage, with_lost_guard(reduction, cause), divergence, reproducer)
                cause = with_releases(stage, cause, divergence, reproducer)

        if reproducer:
            source = reproducer.text
        elif unproved := next(
            filter(None, (harmless(stage, divergence, each) for each in reduction.retreats)), None
        ):
            source = with_header(stage, divergence, unproved)
        else:
            raise needs_more(given, diagnosis.wants or "to change files")
        introduced = divergence.introduced
        if reproducer:
            introduced = is_introduced(diagnosis.runner, divergence, reproducer)
    progress = reduction.complete, reduction.calls
    return Minimization(target, divergence, source, reproducer, cause, *progress, introduced)


def cause_of_script(given: Input, choices: Choices) -> Cause:
    """Reduce a script and name its cause, without the cost of a reproducer."""
    with ExitStack() as stack:
        _, reduction = _start(given, choices, True, Listener(), stack)
        reduction.run(most_runs=budget_for(given.text, reduction.predicate.divergence))
        return cause_of(reduction)


def _start(
    given: Input, choices: Choices, confined: bool, listener: Listener, stack: ExitStack
) -> tuple[Diagnosis, Reduction]:
    """A slow script is judged with care only if a tentative diagnosis leads nowhere."""
    for tentative in (True, False):
        diagnosis = _diagnose(given, choices, confined, tentative, stack)
        target, divergence = diagnosis.runner.target, diagnosis.divergence
        listener.diagnosed(target.release, divergence)
        parser = stack.enter_context(Parser(target))
        if found := Reduction.start(parser, divergence, starts(given, choices, diagnosis, parser)):
            return diagnosis, found
        if not diagnosis.is_tentative:
            break
    raise InconclusiveError(f"{given.name} diverges, but not dependably enough to be minimized")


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
    away = runner.alone(path.name)
    at_home = replace(given.script, path=str(path.with_name(f"candidate-{path.name}")), args=())
    patient = replace(limits, seconds=choices.limits_for(given.header).seconds)
    texts = [*with_packages(parser, given, comparison.reference, patient), given.text]
    texts = [each for text in texts for each in (*without_unittest(parser, text), text)]
    arguments = f"import sys\nsys.argv[1:] = {[*given.args]!a}\n" if given.args else ""
    for template in (away, at_home):
        for text in texts:
            for fresh in (False, True):  # a fork is ten times cheaper
                yield prefixed(arguments, text), Stage(comparison, replace(template, fresh=fresh))
