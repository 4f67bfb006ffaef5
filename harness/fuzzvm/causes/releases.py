"""Tries a reproducer on the newest fetched release of each series. Nothing is fetched for it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Flag, auto

from fuzzvm.compare import Blame, Divergence, Kind, Side
from fuzzvm.compare.bisection import by_series
from fuzzvm.compare.comparison import HANG_FACTOR
from fuzzvm.compare.handover import run_with
from fuzzvm.errors import HarnessError, InputError
from fuzzvm.inputs import header
from fuzzvm.inputs.source import encode
from fuzzvm.targets import Abilities, Runner, Target, cache, engines
from fuzzvm.targets.engines import STOCK
from fuzzvm.targets.interpreter import identify
from fuzzvm.worker.protocol import Ending, Limits, Outcome

_HANG_SECONDS = 2.0


class Series(Flag):
    """Which series to try, as seen from the target."""

    OWN = auto()
    OTHERS = auto()
    ALL = OWN | OTHERS


def affected_releases(
    runner: Runner,
    divergence: Divergence,
    reproducer: str,
    limits: Limits,
    series: Series = Series.ALL,
) -> dict[str, bool]:
    """The reproducer has been proved on `runner`. A release that cannot tell is left out."""
    found = header.parse(reproducer, "repro.py") or header.Header()
    seconds = _HANG_SECONDS if divergence.kind is Kind.HANG else limits.seconds
    stock = Side(runner, STOCK, switches=tuple(found.env.items()))
    limits = replace(limits, seconds=seconds, confined=True)
    check = _ReleaseCheck(stock, divergence, encode(reproducer), limits)
    affected = {}
    for release in _newest_fetched(runner.target):
        is_own = header.version_of(release)[:2] == runner.target.series
        if (Series.OWN if is_own else Series.OTHERS) not in series:
            continue
        with suppress(InputError, HarnessError):  # a broken build must not cost the finding
            has_bug = check.has_bug(release)
            # Each series lowers its thresholds in its own way, so the JIT may never have run.
            if has_bug or (has_bug is False and not found.stress):
                affected[release] = has_bug
    return {**affected, runner.target.release: True}


def _newest_fetched(target: Target) -> list[str]:
    alike = (name for name in cache.releases() if name.endswith("t") == target.free_threaded)
    return [names[-1] for names in by_series(alike).values() if names[-1] != target.release]


@dataclass(frozen=True)
class _ReleaseCheck:
    stock: Side
    divergence: Divergence
    source: bytes
    limits: Limits

    def has_bug(self, release: str) -> bool | None:
        """A failure counts only if taking the blamed layer away cures it."""
        kind, outcome = self.divergence.kind, self._run(release, self.stock)
        if _passes(outcome) and kind is Kind.CRASH:  # the heap's layout may have been lucky
            outcome = self._run(release, self.stock)
        if _passes(outcome):
            return False
        if outcome.met_limit and kind is not Kind.HANG:
            return None
        if self.divergence.blame is Blame.NONE:
            return outcome.ending is Ending.CRASH or None
        cured = self._run_without_the_layer(release)
        if outcome.met_limit and HANG_FACTOR * cured.cpu_seconds > self.limits.seconds:
            return None  # it may only be slow
        return _passes(cured) or None

    def _run(self, release: str, stock: Side) -> Outcome:
        return run_with([str(cache.executable(release))], stock, self.source, self.limits)

    def _run_without_the_layer(self, release: str) -> Outcome:
        """The engine needs no proof: if it does not do its job, the reproducer fails here too."""
        stock, blame = self.stock, self.divergence.blame
        if blame is Blame.JIT:
            switches = stock.switches + engines.warm().switches
            return self._run(release, replace(stock, switches=switches))
        target = identify(cache.executable(release), dict(stock.switches))
        target = replace(target, options=stock.runner.target.options)
        engine = engines.cold_ways(target)[0]
        if blame is Blame.RUNTIME:
            engine = engines.uncached_ways(engine)[0]
        with Runner(Abilities(target, {engine.name: engine}, {})) as runner:
            return runner.run(engine.name, runner.alone("repro.py", self.source), self.limits)


def _passes(outcome: Outcome) -> bool:
    return outcome.ending is Ending.FINISHED and not outcome.status and not outcome.abstention
