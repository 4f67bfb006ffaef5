"""Compares a script's results, times, sites and executors on two builds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from fuzzvm.compare import Comparison, Difference, Side
from fuzzvm.costs import changes
from fuzzvm.costs.changes import Change, LoopOnBuild, Seen, Table, Where
from fuzzvm.costs.profile import TOO_SHORT, Profile, sampled
from fuzzvm.costs.sources import Sources
from fuzzvm.costs.timing import Ratio, Stopwatch, race
from fuzzvm.deopts import Report, examine, sites_of
from fuzzvm.deopts.examination import follow
from fuzzvm.deopts.executors import executors_of
from fuzzvm.inputs.script import Input
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, NATIVE, WARM
from fuzzvm.worker.protocol import Limits

Builds = tuple[Runner, Runner]

_HEAP_SEEDS = 1, 2


@dataclass(frozen=True)
class Contrast:
    engines: tuple[str, ...]
    """The engines whose results could be compared."""
    results: dict[str, Difference]
    """By engine: how the second build departs from the first."""
    profiles: tuple[Profile, ...]
    ratios: dict[str, Ratio]
    """By engine: the second build's time over the first's."""
    compared_sites: int
    changes: tuple[Change, ...]
    """The sites and lines that differ, the costliest first."""
    notes: tuple[str, ...]
    """What was not compared, and why."""

    @property
    def sites(self) -> list[Change]:
        return [each for each in self.changes if each.where.instruction]

    @property
    def loops(self) -> list[Change]:
        return [each for each in self.changes if not each.where.instruction]


def contrast(builds: Builds, given: Input, engines: Sequence[str], limits: Limits) -> Contrast:
    stopwatches = [Stopwatch(runner, given.script, limits) for runner in builds]
    notes, compared, results, ratios = [], [], {}, {}
    for each in stopwatches:  # which shows how long to wait for the other engines
        if WARM in each.runner.abilities.engines:
            each.time(WARM)
    for engine in engines:
        firsts = []
        if engine in NATIVE:
            race(stopwatches, engine)
            firsts = [each.outcomes[engine][0] for each in stopwatches]
        first, second = (each.timings.get(engine) for each in stopwatches)
        if first and second:
            ratios[engine] = Ratio.of(second, first)
        comparison = Comparison(Side(builds[0], engine), Side(builds[1], engine), limits)
        answer = comparison.ask(given.script, None, *firsts)
        if answer.reason:
            notes.append(f"{engine} not compared: {answer.reason}")
            continue
        compared.append(engine)
        if answer.difference:
            results[engine] = answer.difference

    search = _Search(stopwatches, Sources(given), limits, JIT in ratios, notes)
    count, sites = search.sites()
    found = sorted([*sites, *search.loops()], key=lambda each: (-abs(each.lost), each.seen.line))
    profiles = search.profile(0, 0), search.profile(1, 0)
    return Contrast((*compared,), results, profiles, ratios, count, (*found,), (*notes,))


@dataclass(eq=False)
class _Search:
    """Looks for what differs between the builds in run after run."""

    stopwatches: Sequence[Stopwatch]
    sources: Sources
    limits: Limits
    follows_jit: bool
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.profile = cache(self._profile)

    def _profile(self, build: int, heap_seed: int) -> Profile:
        return sampled(self.stopwatches[build], follows_jit=self.follows_jit, heap_seed=heap_seed)

    def sites(self) -> tuple[int, list[Change]]:
        """Return how many sites were compared, and those that differ."""
        is_exact = all(self.profile(build, 0).is_small for build in range(2))

        def table(build: int, heap_seed: int) -> Table | str:
            profile, stopwatch = self.profile(build, heap_seed), self.stopwatches[build]
            found = changes.sampled_sites(profile, self.sources)
            if not is_exact:
                return profile.samples if isinstance(profile.samples, str) else found
            arguments = stopwatch.runner, stopwatch.script, self.limits
            if heap_seed:  # then CPython alone will do
                again = follow(*arguments, heap_seed)
                report = Report(sites=() if isinstance(again, str) else sites_of(again))
            elif (report := examine(*arguments)).skipped and not report.sites:
                return report.skipped
            elsewhere = {where: each for where, each in found.items() if where.module}
            return {**elsewhere, **changes.exact_sites(report, self.sources.own)}

        count, found = self._steady("sites", table)
        return count, [*found.values()]

    def loops(self) -> list[Change]:
        def built(build: int, heap_seed: int) -> Table | str:
            stopwatch = self.stopwatches[build]
            found = executors_of(stopwatch.runner, stopwatch.script, self.limits, heap_seed)
            return (
                found
                if isinstance(found, str)
                else changes.built_executors(found, self.sources.own)
            )

        def left(build: int, heap_seed: int) -> Table | str:
            profile = self.profile(build, heap_seed)
            if isinstance(tiers := profile.tiers, str) and tiers != TOO_SHORT:
                return tiers
            return changes.departures(profile, self.sources)

        if not self.follows_jit:
            return []
        (_, starts), (_, exits) = self._steady("executors", built), self._steady("exits", left)
        return [_joined(starts.get(each), exits.get(each)) for each in {**starts, **exits}]

    def _steady(
        self, what: str, table: Callable[[int, int], Table | str]
    ) -> tuple[int, dict[Where, Change]]:
        """Return how many were compared, and those that differ alike in each of three runs."""
        count, changed, steady = 0, 0, {}
        for heap_seed in (0, *_HEAP_SEEDS):
            tables = []
            for build, stopwatch in enumerate(self.stopwatches):
                if isinstance(found := table(build, heap_seed), str):
                    release = stopwatch.runner.target.release
                    self.notes.append(f"{what} not compared: on {release}, {found}")
                    return 0, {}
                tables.append(found)
            again = changes.differing(*tables)
            if not heap_seed:
                count, changed, steady = len({**tables[0], **tables[1]}), len(again), again
            steady = {at: e for at, e in steady.items() if at in again and _alike(e, again[at])}
            if not steady:
                break
        if (varying := changed - len(steady)) and what == "sites":
            self.notes.append(f"{varying} sites not compared: they vary from run to run")
        return count - varying, steady


def _alike(change: Change, again: Change) -> bool:
    gists = ([each and each.gist for each in one.builds] for one in (change, again))
    return next(gists) == next(gists) and (change.lost > 0) == (again.lost > 0)


def _joined(start: Change | None, exit: Change | None) -> Change:
    """Return one change for a line at which both the executors and the exits may differ."""
    if not (start and exit):
        change = start or exit
        assert change
        return change

    def both(built: Seen | None, left: Seen | None) -> Seen | None:
        if not (built and left):
            return built or left
        assert isinstance(built.state, LoopOnBuild) and isinstance(left.state, LoopOnBuild)
        state = replace(built.state, left=left.state.left, text=left.state.text)
        return replace(left, state=state, lost=built.lost + left.lost)

    return Change(start.where, tuple(map(both, start.builds, exit.builds)))
