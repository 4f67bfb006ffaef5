"""The row for dropped guards and optimizer mistakes: how many a campaign's work would show."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from mutants import campaigns, replay
from mutants.catalogue import HELD_BACK, RULE, TIER_1, TIER_2, Build, Mutant

from scoring.table import Row, Settings, median_seconds, share

_SAMPLE = {TIER_1: 35, TIER_2: 25, RULE: 20}
_GUARDS = "Dropped guards"
_GROUPS = {TIER_1: _GUARDS, TIER_2: _GUARDS, RULE: "Optimizer mistakes", HELD_BACK: "Held back"}
_MINUTE = 60


def first_hits(build: Build, mutants: Sequence[Mutant], settings: Settings) -> dict[str, float]:
    """For each mutant that is hit, return how many seconds into a campaign that happens.

    This is the only part of the score that knows how a campaign does its work. One campaign runs
    with every mutant off, and its cases are played again with one mutant on at a time.
    """
    folder = settings.folder / "programs"
    flags = *campaigns.on_build(build, []), f"--keep-programs={folder}", *settings.flags
    cases = replay.kept_in(build.python, folder, campaigns.run(settings.folder, flags).started)
    tries = 30_000 if settings.long else 6000
    tallies = replay.measure(
        build.python, mutants, cases, tries=tries, jobs=settings.jobs, progress=settings.say
    )
    return {each.mutant.name: each.hit.seconds for each in tallies if each.hit}


def measure(settings: Settings) -> Row:
    build = settings.build()
    chosen = build.choose(settings.patterns, held_back=settings.held_back)
    is_sample = not (settings.long or settings.patterns)
    mutants = sample(chosen) if is_sample else chosen
    seconds = first_hits(build, mutants, settings)
    title = f"Hits in a campaign of {settings.seconds:g} s" + ", on the fixed sample" * is_sample
    details = {
        each.name: "hit, though marked as harmless" if each.harmless else "not hit"
        for each in mutants
        if (each.name in seconds) == bool(each.harmless)
    }
    return Row(title, summarize(mutants, seconds), details)


def sample(mutants: Iterable[Mutant]) -> list[Mutant]:
    """Draw by the hash of the name, so that a new mutant or mark displaces at most one other."""
    drawn = sorted(
        (each for each in mutants if not each.harmless),
        key=lambda each: hashlib.sha256(each.name.encode()).digest(),
    )
    chosen = [each for each in drawn if each.family == HELD_BACK]
    for family, size in _SAMPLE.items():
        chosen += [each for each in drawn if each.family == family][:size]
    return sorted(chosen, key=lambda each: each.name)


def summarize(mutants: Sequence[Mutant], seconds: Mapping[str, float]) -> dict[str, str]:
    """A mutant that is marked as harmless is not counted, unless a hit proves the mark wrong."""
    groups: dict[str, list[str]] = {}
    for mutant in mutants:
        if mutant.name in seconds or not mutant.harmless:
            groups.setdefault(_GROUPS.get(mutant.family, mutant.family), []).append(mutant.name)
    figures = {}
    for group, names in sorted(groups.items()):
        times = [seconds[name] for name in names if name in seconds]
        figures[f"{group}: hit"] = share(len(times), len(names))
        if max(seconds.values(), default=0) > 1.5 * _MINUTE:
            early = sum(each <= _MINUTE for each in times)
            figures[f"{group}: hit in the first minute"] = share(early, len(names))
        figures[f"{group}: median time until the hit"] = median_seconds(times)
    return figures
