"""Turns tallies and findings into the rows and totals that are printed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from mutants.attribution import Finding
from mutants.catalogue import FAMILIES, HELD_BACK, TIER_1, TIER_2
from mutants.hits import Tally

Row = dict[str, object]
_GROUPS = {family: {family} for family in FAMILIES} | {"guards": {TIER_1, TIER_2}}


def hit_row(tally: Tally) -> Row:
    row: Row = {"mutant": tally.mutant.name, "state": tally.state, "tried": tally.tried}
    if tally.hit:
        row |= {"seconds": round(tally.hit.seconds, 1), "position": tally.hit.position}
        if tally.mutant.family != HELD_BACK:  # the program would give it away
            row["program"] = str(tally.hit.path)
    elif tally.mutant.harmless:
        row["harmless"] = tally.mutant.harmless
    return row


def hit_totals(tallies: Sequence[Tally]) -> Iterator[Row]:
    """A mutant that was hit can change behaviour, whatever a rule says."""
    for group, families in _GROUPS.items():
        members = [each for each in tallies if each.mutant.family in families]
        if not members:
            continue
        times = [each.hit.seconds for each in members if each.hit]
        counted = sum(1 for each in members if each.hit or not each.mutant.harmless)
        states = Counter(each.state for each in members)
        yield {
            "total": group,
            "hit": len(times),
            "of_all": len(members),
            "percent_of_all": _percent(len(times), len(members)),
            "of_not_harmless": counted,
            "percent_of_not_harmless": _percent(len(times), counted),
            "reached": states["reached"],
            "cut_short": states["cut short"],
            "not_reached": states["not reached"],
            "median_seconds": round(median(times), 1) if times else None,
        }


def reports_of(name: str, findings: Sequence[Finding]) -> list[Finding]:
    """A deopt finding fails no run by default, so it does not count as a report."""
    return [each for each in findings if name in each.causes.alone and not each.deopt]


def reported_row(tally: Tally, findings: Sequence[Finding]) -> Row:
    reports = reports_of(tally.mutant.name, findings)
    row = hit_row(tally) | {"findings": len(reports)}
    return row | {"state": "reported"} if reports else row


def finding_row(finding: Finding) -> Row:
    return {
        "finding": str(finding.folder),
        "alone": sorted(finding.causes.alone),
        "together": sorted(finding.causes.together),
        "stock": finding.causes.stock,
        "mixed": finding.mixed,
        "known": finding.known,
        "deopt": finding.deopt,
    }


def reported_total(tallies: Sequence[Tally], findings: Sequence[Finding]) -> Row:
    reports = [(each, reports_of(each.mutant.name, findings)) for each in tallies]
    hit = sum(1 for each, found in reports if each.hit or found)
    reported = [found for _, found in reports if found]
    counted = [each for each in findings if not each.deopt]
    causes = [each.causes for each in counted]
    mixed = sum(each.mixed for each in counted)
    return {
        "total": "all",
        "mutants": len(tallies),
        "hit": hit,
        "reported": len(reported),
        "percent_of_hit": _percent(len(reported), hit),
        "only_as_known": sum(all(each.known for each in found) for found in reported),
        "findings_each": round(sum(map(len, reported)) / len(reported), 2) if reported else None,
        "findings": len(counted),
        "mixed": mixed,
        "percent_mixed": _percent(mixed, len(counted)),
        "stock": sum(each.stock for each in causes),
        "unexplained": sum(not (each.stock or each.alone or each.together) for each in causes),
    }


def _percent(part: int, whole: int) -> float | None:
    return round(100 * part / whole, 1) if whole else None
