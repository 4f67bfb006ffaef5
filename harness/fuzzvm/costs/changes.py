"""Finds the sites and loops that fare differently on two builds, and what the difference costs."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fuzzvm.costs import reasons
from fuzzvm.costs.profile import Profile
from fuzzvm.costs.ranking import COMPILING_PRICE, price_of, price_of_leaving, price_of_site
from fuzzvm.costs.sources import Source, Sources
from fuzzvm.deopts import Report, SignalKind, Site
from fuzzvm.deopts.executors import Executor

# Subscripts have been a kind of BINARY_OP since 3.14.
_RENAMED = {"BINARY_SUBSCR_": "BINARY_OP_SUBSCR_", "BINARY_SUBSCR": "BINARY_OP"}
# Estimates differ if they are this far apart, as shares of the runs.
_SLOW_GAP, _LEAVING_GAP = 0.25, 0.5
_LEAST_RUNS = 50
# Which side of a branch gets the side trace is a matter of when the trace was recorded.
_OF_A_CONDITION = re.compile("_GUARD_(IS|BIT)_")


class Where(NamedTuple):
    """Names a site, or a line's executors, on both builds."""

    module: str | None
    line: int | str
    """In another module, the function and the text, since its lines move between releases."""
    instruction: str | None
    ordinal: int = 0


@dataclass(frozen=True)
class SiteOnBuild:
    text: str
    specialized: str | None
    misses: int | None
    counter: int | None = None
    """None if the site was only sampled."""
    signals: tuple[SignalKind, ...] = ()


@dataclass(frozen=True)
class LoopOnBuild:
    """What the JIT has done at one line."""

    executors: int = 0
    invalidated: int = 0
    left: float = 0.0
    """The share of the line's rounds in which a trace was left there."""
    text: str = ""


@dataclass(frozen=True)
class Seen:
    """A site or a line on one build."""

    source: Source
    function: str
    line: int
    state: SiteOnBuild | LoopOnBuild
    lost: float
    gist: object = None
    """What must be equal for a site that was followed exactly to count as the same."""
    share: float = 0.0
    """How often a sampled site is slow, or a trace is left."""
    runs: float = 0.0


Table = Mapping[Where, Seen]


@dataclass(frozen=True)
class Change:
    where: Where
    builds: tuple[Seen | None, ...]
    """None where no such site ran, or no trace was near."""

    @property
    def seen(self) -> Seen:
        """The place on the build that loses more there."""
        return max(filter(None, self.builds), key=lambda each: each.lost)

    @property
    def lost(self) -> float:
        """What the second build loses beyond the first, in ordinary instructions."""
        first, second = (each.lost if each else 0 for each in self.builds)
        return second - first


def _current_name(name: str) -> str:
    for old, new in _RENAMED.items():
        name = name.replace(old, new)
    return name


def _where(source: Source, function: str, line: int, instruction: str | None) -> Where:
    place = f"{function} {source.line(line).strip() or line}" if source.module else line
    return Where(source.module, place, instruction and _current_name(instruction))


def _numbered(found: Iterator[tuple[Where, Seen]]) -> dict[Where, Seen]:
    counts: Counter[Where] = Counter()
    table = {}
    for where, seen in found:
        table[where._replace(ordinal=counts[where])] = seen
        counts[where] += 1
    return table


def exact_sites(report: Report, source: Source) -> Table:
    """Return the script's own sites, from a run in which every miss was counted."""

    def entry(site: Site) -> tuple[Where, Seen]:
        side, place = site.cpython, site.place
        backed_off = any(event.kind == "back off" for event in side.history)
        text = side.specialized or ("backed off" if backed_off else "not specialized")
        text += f", {'unknown' if side.misses is None else format(side.misses, ',')} misses"
        if site.agreed and site.vm and site.vm.ledger.last_guard:
            text += f" ({site.vm.ledger.last_guard})"
        signals = tuple(signal.kind for signal in report.signals if signal.site is site)
        state = SiteOnBuild(text, side.specialized, side.misses, side.final.value, signals)
        generic = sum(event.count for event in side.history if event.kind == "generic")
        lost = price_of(place.instruction, side.misses or 0, generic)
        # Counters are left out, because how long a generic site waits changes with the version.
        gist = _current_name(side.specialized or ""), side.misses
        seen = Seen(source, place.function, place.line, state, lost, gist, share=site.missed)
        return _where(source, place.function, place.line, place.instruction), seen

    return _numbered(map(entry, report.sites))


def sampled_sites(profile: Profile, sources: Sources) -> Table:
    def entries() -> Iterator[tuple[Where, Seen]]:
        codes = {} if isinstance(profile.samples, str) else profile.samples.codes
        for name in sorted(codes):
            code = codes[name]
            source = sources.of(name, code)
            for at, site in code.sites.items():
                each = code.instructions[at]
                lost = price_of_site(each, site)
                text = reasons.of_site(each, site).text if lost else f"{site.form}, which hits"
                state = SiteOnBuild(text, site.form, round(site.misses))
                share = (site.misses + site.generic) / each.runs
                seen = Seen(source, name.function, each.line, state, lost, None, share, each.runs)
                yield _where(source, name.function, each.line, each.name), seen

    return _numbered(entries())


def built_executors(executors: Sequence[Executor], source: Source) -> Table:
    """Return the lines of the script at which executors start."""
    table = {}
    for line in {each.line for each in executors if not each.module}:
        here = [each for each in executors if each.line == line and not each.module]
        state = LoopOnBuild(len(here), sum(each.invalidated for each in here))
        lost = state.invalidated * COMPILING_PRICE
        table[Where(None, line, None)] = Seen(source, here[0].function, line, state, lost, state)
    return table


def departures(profile: Profile, sources: Sources) -> Table:
    """Return the costliest way out of a trace for each line."""
    table: dict[Where, Seen] = {}
    if isinstance(tiers := profile.tiers, str):
        return table
    for departure in tiers.departures:
        if _OF_A_CONDITION.match(departure.guard or ""):
            departure = replace(departure, to_side_trace=0)
        name, at = departure.position
        code = tiers.samples.codes[name]
        source, each, lost = (
            sources.of(name, code),
            code.instructions[at],
            price_of_leaving(departure),
        )
        where = _where(source, name.function, each.line, None)
        if lost > (table[where].lost if where in table else 0):
            share = (departure.to_tier_one + departure.to_side_trace) / each.runs
            state = LoopOnBuild(left=share, text=reasons.of_departure(each, departure).text)
            table[where] = Seen(
                source, name.function, each.line, state, lost, None, share, each.runs
            )
    return table


def differing(first: Table, second: Table) -> dict[Where, Change]:
    changes = (Change(each, (first.get(each), second.get(each))) for each in {**first, **second})
    return {each.where: each for each in changes if _differ(each)}


def _differ(change: Change) -> bool:
    first, second = change.builds
    seen, is_site = change.seen, change.where.instruction is not None
    if seen.gist is not None:
        # Versions differ in which instructions adapt at all.
        return first.gist != second.gist if first and second else bool(seen.share) or not is_site
    if is_site and not (first and second):
        return False
    one, other = (each.share if each else 0 for each in change.builds)
    gap = abs(one - other)
    return gap >= (_SLOW_GAP if is_site else _LEAVING_GAP) and gap * seen.runs >= _LEAST_RUNS
