"""Compares a build's sites and loops with its baseline's. That needs no VM."""

from collections.abc import Iterator

from fuzzvm.compare import same
from fuzzvm.deopts.comparison import sites_of
from fuzzvm.deopts.left_out import why_no_regressions
from fuzzvm.deopts.records import Signal, SignalKind, Site
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, WARM, of_baseline
from fuzzvm.worker.protocol import Limits, Outcome, Program, Sampling, Script

_HEAP_SEEDS = 0, 1, 2


def worse(ours: Outcome, theirs: Outcome) -> list[Signal]:
    """Return the signals for sites that do worse in the target's run than in the baseline's."""
    if ours.profile == theirs.profile or not same(ours, theirs):
        return []
    before = {site.place: site for site in sites_of(theirs)}
    now = (site for site in sites_of(ours) if site.place in before)
    return [signal for site in now for signal in _signals(site, before[site.place])]


def _signals(site: Site, before: Site) -> Iterator[Signal]:
    now, then = site.cpython, before.cpython
    if site.place.instruction != "JUMP_BACKWARD":
        if then.specialized and _only_hits(before) and not _only_hits(site):
            yield Signal(SignalKind.REGRESSED, site, then.specialized, None, then)
    elif then.executors and not now.executors:
        yield Signal(SignalKind.UNTRACED, site, "the loop", None, then)
    elif then.executors and now.invalidations > then.invalidations:
        yield Signal(SignalKind.INVALIDATED, site, "the loop", None, then)
    elif then.executors and now.executors > then.executors:
        yield Signal(SignalKind.EXITS, site, "the loop", None, then)


def _only_hits(site: Site) -> bool:
    return bool(site.cpython.specialized) and not site.missed


def regressions(runner: Runner, subject: Program | Script, limits: Limits) -> tuple[Signal, ...]:
    """Return the signals against the baseline that show in each of a few heap layouts."""
    found = []
    for engine in [each for each in (WARM, JIT) if not why_no_regressions(runner, each)]:
        signals: list[Signal] = []
        for heap_seed in _HEAP_SEEDS:
            pair = engine, of_baseline(engine)
            again = worse(
                *(runner.run(e, subject, limits, heap_seed, Sampling.SPARSE) for e in pair)
            )
            places = {each.site.place for each in again}
            signals = (
                [each for each in signals if each.site.place in places] if heap_seed else again
            )
            if not signals:
                break
        found += signals
    return tuple(found)
