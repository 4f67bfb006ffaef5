"""Finds which releases of a series a script's bug is in."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import groupby, pairwise

from fuzzvm.compare import Blame, Kind, Verdict
from fuzzvm.compare.checker import Checker
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.script import Input
from fuzzvm.targets.engines import JIT, NATIVE
from fuzzvm.targets.published import numbers

_LACKING = "AttributeError", "ImportError", "ModuleNotFoundError", "NameError"
"""The errors in which a script ends on a release that lacks a feature."""


class State(StrEnum):
    AFFECTED = "affected"
    UNAFFECTED = "unaffected"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Release:
    name: str
    state: State
    blame: Blame | None = None
    kind: Kind | None = None
    reason: str | None = None
    """Why the state is unknown."""
    tested: bool = True
    """False if it was not run, but takes the state of the tested releases on either side."""


def by_series(releases: Iterable[str]) -> dict[str, list[str]]:
    groups = groupby(sorted(set(releases), key=numbers), lambda name: name.rpartition(".")[0])
    return {series: list(names) for series, names in groups}


def bisect(
    names: Sequence[str], first: Collection[str], test: Callable[[str], Release]
) -> list[Release]:
    """Test both ends and those in `first`, then halve each gap whose ends differ.

    A bug that comes and goes between two tested releases is missed.
    """
    start = [at for at, name in enumerate(names) if name in (*first, names[0], names[-1])]
    tested = {at: test(names[at]) for at in start}
    while True:
        known = [at for at in sorted(tested) if tested[at].state is not State.UNKNOWN]
        # Beyond the last known release nothing can be inferred, so that is a gap too.
        bounds = [-1, *known, len(names)] if known else []
        gaps = [
            [at for at in range(low + 1, high) if at not in tested]
            for low, high in pairwise(bounds)
            if low < 0 or high == len(names) or tested[low].state is not tested[high].state
        ]
        gap = next(filter(None, gaps), None)
        if gap is None:
            break
        middle = gap[len(gap) // 2]
        tested[middle] = test(names[middle])

    def inferred(at: int) -> Release:
        earlier = max(each for each in known or tested if each < at)
        return replace(tested[earlier], name=names[at], tested=False)

    return [tested.get(at) or inferred(at) for at in range(len(names))]


def try_release(name: str, given: Input, choices: Choices) -> Release:
    """Return the state of one release, which is affected if its native engines diverge or crash.

    A plain failure is not enough, since a reproducer may fail on another series that lacks a
    feature.
    """
    try:
        with Checker(replace(choices, target=name, engines=NATIVE)) as checker:
            if given.header.kind == Kind.DEOPT:
                return _try_deopt(name, given, checker)
            optimized = given.header.blame in (Blame.SPECIALIZER, Blame.JIT)
            target, result = checker.check(
                given, type_cache=not optimized, weigh=False, search=True
            )
    except InputError as error:
        return Release(name, State.UNKNOWN, reason=str(error))
    if result.verdict is Verdict.DIVERGE:
        return Release(name, State.AFFECTED, result.blame, result.kind)
    if result.has_crash and given.header.blame is None:
        return Release(name, State.AFFECTED, None, Kind.CRASH)
    is_only_noisy = is_crash_on_every_tier(given) and result.noise  # what it prints is no matter
    if result.verdict is Verdict.INCONCLUSIVE and not is_only_noisy:
        return Release(name, State.UNKNOWN, reason=result.reason)
    # A failure on every engine may have come before the bug could show.
    outcome = next(iter(result.outcomes.values()))
    problem = "a crash" if result.has_crash else (outcome.exception or "").partition("(")[0]
    if problem and (problem in _LACKING or not is_crash_on_every_tier(given)):
        return Release(name, State.UNKNOWN, reason=f"it ends in {problem} on every engine")
    can_have_jit = target.series >= (3, 13) and not target.free_threaded
    if given.header.blame == Blame.JIT and can_have_jit and JIT in result.left_out:
        return Release(name, State.UNKNOWN, reason=result.left_out[JIT])
    return Release(name, State.UNAFFECTED)


def is_crash_on_every_tier(given: Input) -> bool:
    """Such a crash is as a rule mended by raising an error, so that counts as passing."""
    return given.header.kind == Kind.CRASH and given.header.blame is None


def as_known_from(given: Input, tested: Iterable[Release]) -> Input:
    """Return the script as a crash on every tier, if one of these has shown it to be that."""
    if given.header.kind is None and any(it.kind is Kind.CRASH and not it.blame for it in tested):
        return replace(given, header=replace(given.header, kind=Kind.CRASH))
    return given


def _try_deopt(name: str, given: Input, checker: Checker) -> Release:
    failure = checker.failed_assertion(given)
    if failure is None:
        return Release(name, State.UNKNOWN, reason="it does not reach its assertion")
    if not failure:
        return Release(name, State.UNAFFECTED)
    return Release(name, State.AFFECTED, Blame(given.header.blame or Blame.SPECIALIZER), Kind.DEOPT)
