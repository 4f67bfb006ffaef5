"""Compares the sites of one run on `warm` with those of one run on `vm-quick`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from fuzzvm.compare import same
from fuzzvm.deopts.kinds import SignalKind
from fuzzvm.deopts.records import Place, Signal, Site, SiteOnEngine, State
from fuzzvm.deopts.report import Report, Totals
from fuzzvm.worker.protocol import Outcome
from fuzzvm.worker.protocol.profiles import CodeProfile, Ledger, Profile

RESULTS_DIFFER = "the results differ"


def compare(warm: Outcome, quick: Outcome, *, every_site: bool = False) -> Report:
    """Compare two runs. Without `every_site`, only sites that need a closer look are listed."""
    if warm.profile is None:
        return Report(skipped=_why_no_profile("CPython", warm))
    if quick.profile is None or quick.abstention:
        listed = sites_of(warm) if every_site else ()
        return Report(sites=listed, skipped=_why_no_profile("the VM", quick))

    native, virtual = Profile.read(warm.profile), Profile.read(quick.profile)
    if [code.places for code in native.codes] != [code.places for code in virtual.codes]:
        return Report(skipped="the two runs import different modules of the included packages")
    pairs = list(zip(native.codes, virtual.codes, strict=True))
    skipped = None
    if not same(warm, quick):
        skipped = RESULTS_DIFFER
    elif native.collections != virtual.collections:
        skipped = "the collector calls the program back more often in one run than in the other"
    elif any(theirs.checkpoints != ours.checkpoints for theirs, ours in pairs):
        skipped = "the two runs take different paths, as near the recursion limit or in finalizers"

    sites: list[Site] = []
    quiet = quiet_missed = 0
    for number, (theirs, ours) in enumerate(pairs):
        alike = theirs.samples == ours.samples
        if alike and not every_site:
            # The common case in a campaign, where making records would take most of the time.
            wanted = set()
            for index, (_, misses, _, unsound, storm, _, _) in ours.ledgers.items():
                if unsound or storm:
                    wanted.add(index)
                else:
                    quiet += 1
                    quiet_missed += bool(misses)
        else:
            wanted = _ran(theirs) | _ran(ours)
        if wanted:
            places = _places(native, number)
            for index in sorted(wanted):
                cpython, vm = _side(native, theirs, index), _side(virtual, ours, index)
                parting = _parting(cpython, vm, min(theirs.horizon, ours.horizon))
                missed = _has_missed(cpython, native.cooldown)
                # In such a family the VM has a say only where CPython's counters bear it out.
                if parting is not None and places[index].instruction in virtual.unpredicted:
                    sites.append(Site(places[index], cpython, None, missed=missed))
                    continue
                missed = missed or _has_missed(vm, virtual.cooldown)
                sites.append(Site(places[index], cpython, vm, parting, missed))

    # Where CPython hits unsoundly the VM goes the right way, which may run other code.
    departed = any(map(_hits_unsoundly, sites))
    comparable = skipped is None and not departed
    signals = [signal for site in sites for signal in _signals(site, comparable)]
    counted = Totals(quiet, quiet, quiet_missed, quiet_missed) + count(sites)
    mismatches = Totals(mismatches=len({signal.site.place for signal in signals}))
    totals = mismatches if skipped else counted + mismatches
    return Report(totals, _in_order(sites), tuple(signals), skipped)


def sites_of(outcome: Outcome) -> tuple[Site, ...]:
    """Return the sites of a run on CPython, with nothing from the VM."""
    if outcome.profile is None:
        return ()
    profile, sites = Profile.read(outcome.profile), []
    for number, code in enumerate(profile.codes):
        places = _places(profile, number)
        for index in sorted(_ran(code)):
            side = _side(profile, code, index)
            sites.append(
                Site(places[index], side, None, missed=_has_missed(side, profile.cooldown))
            )
    return _in_order(sites)


def count(sites: Iterable[Site]) -> Totals:
    flags = [
        (1, site.agreed, site.missed, site.missed and site.agreed) for site in sites if site.vm
    ]
    return Totals(*map(sum, zip(*flags, strict=True)))


def _why_no_profile(who: str, outcome: Outcome) -> str:
    if outcome.abstention:
        return f"{who} abstains: {outcome.abstention}"
    if outcome.met_limit:
        return f"{who} meets the {outcome.ending}"
    return f"the run on {who} ends before its counters can be read"


def _in_order(sites: list[Site]) -> tuple[Site, ...]:
    return tuple(sorted(sites, key=lambda site: (site.place.module, site.place.line)))


def _ran(code: CodeProfile) -> set[int]:
    """Return the indices of the sites that ran. A site's first run always changes its counter."""
    fresh, final = code.samples[0][1], code.samples[-1][1]
    return {at // 2 for at in range(len(fresh)) if fresh[at] != final[at]}


def _places(profile: Profile, number: int) -> list[Place]:
    code, places = profile.codes[number], []
    before = (each for each in profile.codes[:number] if each.module == code.module)
    seen = Counter(place[1:] for each in before for place in each.places)
    for _, line, instruction in code.places:
        places.append(Place(line, instruction, seen[line, instruction], code.name, code.module))
        seen[line, instruction] += 1
    return places


def _side(profile: Profile, code: CodeProfile, index: int) -> SiteOnEngine:
    timeline, latest = [], None
    for checkpoint, sample in code.samples:
        if (pair := sample[2 * index : 2 * index + 2]) != latest:
            state = State(profile.names[pair[0]], *divmod(pair[1], 1 << profile.backoff_bits))
            timeline.append((checkpoint, state))
            latest = pair
    return SiteOnEngine(tuple(timeline), Ledger(*code.ledgers.get(index, ())))


def _parting(cpython: SiteOnEngine, vm: SiteOnEngine, horizon: int) -> int | None:
    last = max(cpython.timeline[-1][0], vm.timeline[-1][0])
    changes = set(cpython.timeline).symmetric_difference(vm.timeline)
    if early := [checkpoint for checkpoint, _ in changes if checkpoint <= horizon]:
        return min(early)
    counted = cpython.misses is not None and vm.misses is not None
    if cpython.final != vm.final or (counted and cpython.misses != vm.misses):
        return last
    return None


def _has_missed(side: SiteOnEngine, cooldown: int) -> bool:
    """Return whether the site is known to have missed. Only a miss changes a specialized site."""
    base = side.timeline[0][1].instruction
    states = [state for _, state in side.timeline]
    return bool(side.misses) or any(
        before.instruction != base or (after.instruction != base and after.value < cooldown)
        for before, after in pairwise(states)
    )


def _hits_unsoundly(site: Site) -> bool:
    """Return whether the VM found an unsound hit, and CPython's counters confirm the hit.

    A property's site needs no confirmation. Its guard reads the old getter, which may be freed, so
    CPython's counters are unreliable there.
    """
    unsound = site.vm and site.vm.ledger.unsound
    return bool(unsound and (site.agreed or unsound[0] == "LOAD_ATTR_PROPERTY"))


def _signals(site: Site, comparable: bool) -> Iterator[Signal]:
    if site.vm is None:
        return
    ledger = site.vm.ledger
    if site.parting is not None:
        if comparable:
            instruction = site.cpython.at(site.parting).instruction
            yield Signal(SignalKind.MISPREDICTED, site, instruction, ledger.last_guard)
        return
    # These two are claims about CPython, so they need its counters to bear the VM out.
    if ledger.unsound:
        yield Signal(SignalKind.UNSOUND, site, *ledger.unsound)
    if ledger.storm:
        yield Signal(SignalKind.STORM, site, *ledger.storm)
