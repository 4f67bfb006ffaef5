"""Finds out whether a script diverges at all, and only then spends a minimization on it."""

from dataclasses import dataclass

from fuzzvm import deopts
from fuzzvm.causes.minimizer import minimize_script
from fuzzvm.causes.records import Cause
from fuzzvm.compare import Divergence, judge
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import NATIVE, QUICK
from fuzzvm.worker.protocol import Limits

_TYPE_CACHE_SECONDS = 0.25  # `judge` allows more if the VM disagrees with `cold`


@dataclass(frozen=True)
class Explanation:
    divergence: Divergence
    reproducer: str | None = None
    """Or, failing that, the reduced script."""
    cause: Cause | None = None
    obstacle: str | None = None
    """Why there is no cause."""


def glance(runner: Runner, given: Input, limits: Limits, sites: deopts.Report) -> Divergence | None:
    """One run on each native engine, if they agree. The slow VM runs only if it has disagreed."""
    wanted = [*NATIVE, QUICK] if sites.skipped == deopts.RESULTS_DIFFER else NATIVE
    engines = runner.abilities.choose(wanted)
    if len(engines) < 2:
        return None
    result = judge(
        runner, given.script, engines, limits, type_cache=_TYPE_CACHE_SECONDS, final=False
    )
    return result.divergence


def explain_divergence(
    given: Input, choices: Choices, divergence: Divergence, seconds: float | None
) -> Explanation:
    try:
        done = minimize_script(given, choices, seconds)
    except InputError as error:
        return Explanation(divergence, obstacle=f"`fuzzvm minimize` says that {error}")
    obstacle = None if done.cause else "the reduction was stopped early, by --time or Ctrl-C"
    return Explanation(done.divergence, done.source, done.cause, obstacle)
