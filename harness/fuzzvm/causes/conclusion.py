"""The end of any reduction: its cause, and a reproducer that shows the sites at fault."""

from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from fuzzvm import deopts
from fuzzvm.causes.crashes import examine_crash
from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.experiments import gather
from fuzzvm.causes.guards import lost_guard
from fuzzvm.causes.naming import name_of
from fuzzvm.causes.records import Cause
from fuzzvm.causes.reduced_program import ReducedProgram
from fuzzvm.causes.releases import Series, affected_releases
from fuzzvm.compare import Blame, Divergence, Kind
from fuzzvm.compare.stock import StockRun, as_stock
from fuzzvm.errors import InputError
from fuzzvm.inputs import header
from fuzzvm.inputs.source import encode
from fuzzvm.reduce import Reduction, Reproducer, Stage
from fuzzvm.reduce.same_failure import SameFailure
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import BASELINE, QUICK, WARM

_SITES_SECONDS = 1.0  # a reproducer that leaves tracing on is very slow to follow
_EVERY_TIER = "every-tier crash"
_NAMING_FRAMES = 3


def cause_of(reduction: Reduction) -> Cause:
    """Put the reduction's best source through the experiments, and name what they find."""
    predicate = reduction.predicate
    if not isinstance(predicate, SameFailure):
        return Cause(predicate.divergence.signal or "")
    program = ReducedProgram(predicate, reduction.parser, reduction.source)
    if program.blame is Blame.NONE:  # every experiment is about what a tier does otherwise
        return Cause(
            f"{_EVERY_TIER} program:{program.digest}", evidence=Evidence(program=program.digest)
        )
    evidence = gather(program)
    signature, fault = name_of(program.blame, evidence)
    histories = {
        site.text: tuple(names)
        for place, names in (program.warm.specializations.items() if evidence.sites else ())
        if (site := program.site(place)) in evidence.sites and site.instruction in fault
    }
    return Cause(signature, histories, replace(evidence, fault=fault))


def cause_in_library(reduction: Reduction, modules: tuple[str, ...]) -> Cause:
    """Name a fault in modules that could not be pasted in, and so not experimented on.

    Any instruction of a trace that leads into them may seem to be at fault, so the script's own
    code names it only on firmer evidence.
    """
    own, blame = cause_of(reduction), reduction.predicate.divergence.blame
    if own.evidence.believed_at or (own.evidence.fault and blame is Blame.SPECIALIZER):
        return own
    digest = own.evidence.program
    signature = f"{blame} in:{','.join(modules)} program:{digest}"
    return Cause(signature, evidence=Evidence(program=digest, library=modules))


def with_lost_guard(reduction: Reduction, cause: Cause) -> Cause:
    if not isinstance(reduction.predicate, SameFailure):
        return cause
    program = ReducedProgram(reduction.predicate, reduction.parser, reduction.source)
    return replace(
        cause, evidence=replace(cause.evidence, guard=lost_guard(program, cause.evidence))
    )


def is_introduced(runner: Runner, divergence: Divergence, reproducer: Reproducer) -> bool | None:
    """Return None without a baseline. A defect of our VM is no patch's fault."""
    if runner.abilities.baseline is None:
        return None
    if divergence.reference == QUICK and divergence.introduced is not None:
        return divergence.introduced  # as the baseline's own VM has said
    is_ours = divergence.blame is Blame.VM and not divergence.signal
    return not is_ours and StockRun(runner, reproducer.text).passes_on_baseline()


def with_sites(stage: Stage, cause: Cause, reproducer: Reproducer) -> Reproducer:
    """Add the histories of the sites at fault, as they are in the reproducer itself."""
    wanted, comparison = {history[0] for history in cause.histories.values()}, stage.comparison
    if not wanted or comparison.tested.engine != WARM:
        return reproducer  # a site's counters say little of a trace
    runner = comparison.tested.runner
    script = replace(runner.alone("repro.py", encode(reproducer.text)), fresh=False)
    sites = deopts.examine(runner, script, comparison.within(_SITES_SECONDS).limits).sites
    chosen = [s for s in sites if any(at.instruction in wanted for _, at in s.cpython.timeline)]
    return replace(reproducer, sites=tuple(chosen))


def with_crash(stage: Stage, cause: Cause, divergence: Divergence, reproducer: Reproducer) -> Cause:
    """Add the C frames of a crash. They take a debugger, and name only a crash on every tier."""
    if divergence.kind is not Kind.CRASH or divergence.blame is Blame.VM:
        return cause
    found = header.parse(reproducer.text, "repro.py") or header.Header()
    stock = as_stock(stage.comparison.tested, (*found.env.items(),))
    with suppress(InputError):  # nothing can be confined here
        crash = examine_crash(stock, reproducer.text, stage.comparison.limits)
        cause = replace(cause, evidence=replace(cause.evidence, crash=crash))
        functions = (frame.split()[0] for frame in crash.frames[:_NAMING_FRAMES])
        named = ",".join(takewhile(str.isidentifier, functions))
        if divergence.blame is Blame.NONE and named:
            return replace(cause, signature=f"{_EVERY_TIER} in:{named}")
    return cause


def with_releases(
    stage: Stage,
    cause: Cause,
    divergence: Divergence,
    reproducer: Reproducer,
    series: Series = Series.ALL,
) -> Cause:
    """Add which of the fetched releases have the bug."""
    # Our VM, one build's counters and a patch that is wrong on every tier are no release's matter.
    if divergence.blame is Blame.VM or divergence.signal or divergence.reference == BASELINE:
        return cause
    runner, limits = stage.comparison.tested.runner, stage.comparison.limits
    found = affected_releases(runner, divergence, reproducer.text, limits, series)
    releases = {**found, **cause.evidence.releases}
    return replace(cause, evidence=replace(cause.evidence, releases=releases))
