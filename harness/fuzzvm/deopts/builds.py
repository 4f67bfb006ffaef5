"""Compares a script's results, sites and executors on two builds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fuzzvm.compare import Difference
from fuzzvm.compare.comparison import Comparison
from fuzzvm.compare.sides import Side
from fuzzvm.deopts.comparison import sites_of
from fuzzvm.deopts.examination import examine, follow
from fuzzvm.deopts.executors import executors_of
from fuzzvm.deopts.records import Place, Signal, Site
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT
from fuzzvm.worker.protocol import Limits, Script

Builds = tuple[Runner, Runner]

# Subscripts have been a kind of BINARY_OP since 3.14.
_RENAMED = {"BINARY_SUBSCR_": "BINARY_OP_SUBSCR_", "BINARY_SUBSCR": "BINARY_OP"}
_HEAP_SEEDS = 1, 2


@dataclass(frozen=True)
class SiteChange:
    """A site that specializes or misses differently. Each pair is in the order of the builds."""

    place: Place
    sites: tuple[Site | None, ...]
    """None where no such site ran."""
    signals: tuple[tuple[Signal, ...], ...]


@dataclass(frozen=True)
class Compiled:
    """What the JIT of one build has done at one line."""

    executors: int = 0
    invalidated: int = 0


@dataclass(frozen=True)
class Contrast:
    engines: tuple[str, ...]
    """The engines whose results could be compared."""
    results: dict[str, Difference]
    """By engine: how the second build departs from the first."""
    compared_sites: int
    changes: tuple[SiteChange, ...]
    notes: tuple[str, ...]
    """What was not compared, and why."""
    loops: dict[int, tuple[Compiled, ...]]
    """By line, where the builds' executors differ."""


def contrast(builds: Builds, script: Script, engines: Sequence[str], limits: Limits) -> Contrast:
    compared, results, notes = [], {}, []
    for engine in engines:
        answer = Comparison(Side(builds[0], engine), Side(builds[1], engine), limits).ask(script)
        if answer.reason:
            notes.append(f"{engine} not compared: {answer.reason}")
            continue
        compared.append(engine)
        if answer.difference:
            results[engine] = answer.difference

    loops = _loops(builds, script, limits) if JIT in compared else {}
    if isinstance(loops, str):
        notes.append(f"executors not compared: {loops}")
        loops = {}
    reports = [examine(runner, script, limits) for runner in builds]
    for runner, report in zip(builds, reports, strict=True):
        if report.skipped and not report.sites:
            notes.append(f"sites not compared: on {runner.target.release}, {report.skipped}")
            return Contrast(tuple(compared), results, 0, (), tuple(notes), loops)

    tables = [_by_place(report.sites) for report in reports]
    places = sorted({**tables[0], **tables[1]}, key=lambda place: place.line)
    changed = [place for place in places if _differ(*(table.get(place) for table in tables))]
    steady = changed
    for runner, table in zip(builds, tables, strict=True):
        for heap_seed in _HEAP_SEEDS if steady else ():
            outcome = follow(runner, script, limits, heap_seed)
            again = {} if isinstance(outcome, str) else _by_place(sites_of(outcome))
            steady = [each for each in steady if _gist(again.get(each)) == _gist(table.get(each))]
    if len(steady) < len(changed):
        notes.append(f"{len(changed) - len(steady)} sites not compared: they vary from run to run")

    changes = []
    for place in steady:
        sites = tuple(table.get(place) for table in tables)
        signals = tuple(
            tuple(signal for signal in report.signals if signal.site is site)
            for report, site in zip(reports, sites, strict=True)
        )
        changes.append(SiteChange(place, sites, signals))
    count = len(places) - len(changed) + len(steady)
    return Contrast(tuple(compared), results, count, tuple(changes), tuple(notes), loops)


def _loops(builds: Builds, script: Script, limits: Limits) -> dict[int, tuple[Compiled, ...]] | str:
    tables = []
    for runner in builds:
        if isinstance(found := executors_of(runner, script, limits), str):
            return f"on {runner.target.release}, {found}"
        own = [each for each in found if not each.module]
        built = Counter(each.line for each in own)
        lost = Counter(each.line for each in own if each.invalidated)
        tables.append({line: Compiled(count, lost[line]) for line, count in built.items()})
    lines = sorted({line for table in tables for line in table})
    pairs = {line: tuple(table.get(line, Compiled()) for table in tables) for line in lines}
    return {line: pair for line, pair in pairs.items() if pair[0] != pair[1]}


def _current_name(name: str) -> str:
    for old, new in _RENAMED.items():
        name = name.replace(old, new)
    return name


def _by_place(sites: Sequence[Site]) -> dict[Place, Site]:
    seen: Counter[tuple[int, str]] = Counter()
    table = {}
    for site in sites:
        key = site.place.line, _current_name(site.place.instruction)
        table[Place(*key, seen[key], site.place.function)] = site
        seen[key] += 1
    return table


def _gist(site: Site | None) -> tuple[str, int | None]:
    """Return what is compared of a site: its last specialization and its misses.

    Counters are left out, because how long a generic site waits changes with the version.
    """
    if site is None:
        return "", 0
    return _current_name(site.cpython.specialized or ""), site.cpython.misses


def _differ(first: Site | None, second: Site | None) -> bool:
    if first is None or second is None:  # Versions differ in which instructions adapt at all.
        return any(site.missed for site in (first, second) if site)
    return _gist(first) != _gist(second)
