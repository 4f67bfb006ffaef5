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
from fuzzvm.worker.protocol import Ending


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
    """Return the state of one release, which is affected if its native engines diverge.

    A plain failure is not enough, since a reproducer may fail on another series that lacks a
    feature.
    """
    try:
        with Checker(replace(choices, target=name, engines=NATIVE)) as checker:
            if given.header.kind == Kind.DEOPT:
                return _try_deopt(name, given, checker)
            optimized = given.header.blame in (Blame.SPECIALIZER, Blame.JIT)
            target, result = checker.check(given, type_cache=not optimized, weigh=False)
    except InputError as error:
        return Release(name, State.UNKNOWN, reason=str(error))
    if result.verdict is Verdict.DIVERGE:
        return Release(name, State.AFFECTED, result.blame, result.kind)
    if result.verdict is Verdict.INCONCLUSIVE:
        return Release(name, State.UNKNOWN, reason=result.reason)
    # A failure on every engine may have come before the bug could show.
    outcome = next(iter(result.outcomes.values()))
    if outcome.exception or outcome.ending is Ending.CRASH:
        problem = (outcome.exception or "a crash").partition("(")[0]
        return Release(name, State.UNKNOWN, reason=f"it ends in {problem} on every engine")
    can_have_jit = target.series >= (3, 13) and not target.free_threaded
    if given.header.blame == Blame.JIT and can_have_jit and JIT in result.left_out:
        return Release(name, State.UNKNOWN, reason=result.left_out[JIT])
    return Release(name, State.UNAFFECTED)


def _try_deopt(name: str, given: Input, checker: Checker) -> Release:
    failure = checker.failed_assertion(given)
    if failure is None:
        return Release(name, State.UNKNOWN, reason="it does not reach its assertion")
    if not failure:
        return Release(name, State.UNAFFECTED)
    return Release(name, State.AFFECTED, Blame(given.header.blame or Blame.SPECIALIZER), Kind.DEOPT)
