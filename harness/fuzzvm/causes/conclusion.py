"""The end of any reduction: its cause, and a reproducer that shows the sites at fault."""

from dataclasses import replace

from fuzzvm.causes.cause import find_cause
from fuzzvm.causes.records import Cause
from fuzzvm.compare import Blame, deopts
from fuzzvm.inputs.source import encode
from fuzzvm.reduce import Reduction, Reproducer
from fuzzvm.reduce.predicate import SameDifference


def cause_of(reduction: Reduction) -> Cause:
    predicate = reduction.predicate
    if isinstance(predicate, SameDifference):
        return find_cause(predicate, reduction.parser, reduction.source)
    return Cause(predicate.divergence.signal or "")


def with_sites(reduction: Reduction, cause: Cause, reproducer: Reproducer) -> Reproducer:
    """Add the histories of the sites at fault, as they are in the reproducer itself."""
    wanted = {history[0] for history in cause.histories.values()}
    if not wanted or reduction.predicate.divergence.blame is not Blame.SPECIALIZER:
        return reproducer  # a site's counters say little of a trace
    comparison = reduction.predicate.original_stage.comparison
    runner = comparison.tested.runner
    script = replace(runner.alone("repro.py", encode(reproducer.text)), fresh=False)
    sites = deopts.examine(runner, script, comparison.limits).sites
    chosen = [s for s in sites if any(at.instruction in wanted for _, at in s.cpython.timeline)]
    return replace(reproducer, sites=tuple(chosen))
