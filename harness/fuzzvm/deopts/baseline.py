"""Compares a build's sites and loops with its baseline's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fuzzvm.compare import same
from fuzzvm.deopts.comparison import compare, sites_of
from fuzzvm.deopts.kinds import SignalKind
from fuzzvm.deopts.left_out import why_no_regressions
from fuzzvm.deopts.records import Signal, Site
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, QUICK, WARM, of_baseline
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
    if site.is_loop:
        is_worse = not 0 < now.executors <= then.executors or now.invalidations > then.invalidations
        if then.executors and is_worse:
            yield Signal(SignalKind.REGRESSED, site, "the loop", None, then)
    elif then.specialized and _only_hits(before) and not _only_hits(site):
        yield Signal(SignalKind.REGRESSED, site, then.specialized, None, then)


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


def dated(
    runner: Runner, subject: Program | Script, limits: Limits, signals: Sequence[Signal]
) -> list[Signal]:
    """Say of each of the VM's signals whether it is introduced, and put those that are first.

    The baseline's own VM is asked. A reproducer only knows counters, which a patch may change.
    """
    pair = of_baseline(WARM), of_baseline(QUICK)
    if not signals or pair[1] not in runner.abilities.engines or why_no_regressions(runner, WARM):
        return [*signals]
    runs = (runner.run(each, subject, limits, sampling=Sampling.DENSE) for each in pair)
    theirs = compare(*runs, every_site=True)
    ledgers = {site.place: site.vm.ledger for site in theirs.sites if site.vm}
    old = {(each.site.place, each.signature) for each in theirs.signals}

    def is_introduced(signal: Signal) -> bool | None:
        if (ledger := ledgers.get(signal.site.place)) is None:
            return None
        # An old unsound hit may read freed memory, so CPython's counters need not bear it out.
        was_unsound = signal.kind is SignalKind.UNSOUND and ledger.unsound
        return not (was_unsound or (signal.site.place, signal.signature) in old)

    marked = (replace(each, introduced=is_introduced(each)) for each in signals)
    return sorted(marked, key=lambda each: not each.introduced)


def not_old(
    runner: Runner, subject: Program | Script, limits: Limits, signals: Sequence[Signal]
) -> list[Signal]:
    """Return the VM's signals without those that a baseline gives too."""
    return [e for e in dated(runner, subject, limits, signals) if e.introduced is not False]
