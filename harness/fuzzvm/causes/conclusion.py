"""The end of any reduction: its cause, and a reproducer that shows the sites at fault."""

from contextlib import suppress
from dataclasses import replace

from fuzzvm.causes.crashes import examine_crash
from fuzzvm.causes.experiments import gather
from fuzzvm.causes.naming import signature_of
from fuzzvm.causes.records import Cause
from fuzzvm.causes.releases import affected_releases
from fuzzvm.causes.specimen import Specimen
from fuzzvm.compare import Blame, Divergence, Kind, Side, deopts
from fuzzvm.compare.stock import StockRun
from fuzzvm.errors import InputError
from fuzzvm.inputs.source import encode
from fuzzvm.reduce import Reduction, Reproducer
from fuzzvm.reduce.same_difference import SameDifference
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import BASELINE, JIT, STOCK

_SITES_SECONDS = 1.0  # a reproducer that leaves tracing on is very slow to follow


def cause_of(reduction: Reduction) -> Cause:
    predicate = reduction.predicate
    if not isinstance(predicate, SameDifference):
        return Cause(predicate.divergence.signal or "")
    specimen = Specimen(predicate, reduction.parser, reduction.source)
    evidence = gather(specimen)
    histories = {
        site.text: tuple(names)
        for place, names in (specimen.warm.specializations.items() if evidence.sites else ())
        if (site := specimen.site(place)) in evidence.sites and site.instruction in evidence.fault
    }
    return Cause(signature_of(predicate.divergence, evidence, predicate.words), histories, evidence)


def is_introduced(runner: Runner, divergence: Divergence, reproducer: Reproducer) -> bool | None:
    """None without a baseline. A defect of our VM is no patch's fault."""
    if runner.abilities.baseline is None:
        return None
    is_ours = divergence.blame is Blame.VM and not divergence.signal
    return not is_ours and StockRun(runner, reproducer.text).passes_on_baseline()


def with_sites(reduction: Reduction, cause: Cause, reproducer: Reproducer) -> Reproducer:
    """Add the histories of the sites at fault, as they are in the reproducer itself."""
    wanted = {history[0] for history in cause.histories.values()}
    if not wanted or reduction.predicate.divergence.blame is not Blame.SPECIALIZER:
        return reproducer  # a site's counters say little of a trace
    comparison = reduction.predicate.original_stage.comparison
    runner = comparison.tested.runner
    script = replace(runner.alone("repro.py", encode(reproducer.text)), fresh=False)
    sites = deopts.examine(runner, script, comparison.within(_SITES_SECONDS).limits).sites
    chosen = [s for s in sites if any(at.instruction in wanted for _, at in s.cpython.timeline)]
    return replace(reproducer, sites=tuple(chosen))


def with_crash_and_releases(
    reduction: Reduction, cause: Cause, divergence: Divergence, reproducer: Reproducer
) -> Cause:
    """Add the evidence that is worth its cost only for a proved reproducer. It names nothing."""
    if divergence.blame is Blame.VM or divergence.signal:  # of our VM, or of one build's counters
        return cause
    comparison = reduction.predicate.original_stage.comparison
    tested, limits, crash = comparison.tested, comparison.limits, None
    if divergence.kind is Kind.CRASH:
        with suppress(InputError):  # nothing can be confined here
            crash = examine_crash(_as_proved(tested), reproducer.text, limits)
    releases = {}
    if divergence.reference != BASELINE:  # then there is a layer to take away
        releases = affected_releases(tested.runner, divergence, reproducer.text, limits)
    return replace(cause, evidence=replace(cause.evidence, crash=crash, releases=releases))


def _as_proved(tested: Side) -> Side:
    """The stock interpreter, unless it takes the worker to lower the JIT's thresholds."""
    runner, abilities = tested.runner, tested.runner.abilities
    if tested.engine == JIT and abilities.engines[JIT].setup:
        return Side(runner, JIT)
    return Side(runner, STOCK, switches=abilities.stock_switches(tested.engine))
