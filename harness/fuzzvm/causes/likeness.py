"""How near two causes are, and what tells them apart. Nothing here runs a program."""

import re
from collections.abc import Iterable, Sequence

from fuzzvm.causes.records import Cause
from fuzzvm.causes.regions import Region
from fuzzvm.compare import Blame


def likeness(
    cause: Cause, regions: Sequence[Region], signatures: Sequence[str], listed: Sequence[Region]
) -> float:
    """Return the share of their words or needs that a cause and an entry have in common."""
    pairs = [(_words(cause.signature), _words(each)) for each in signatures]
    pairs += [(_needs(ours), _needs(theirs)) for ours in regions for theirs in listed]
    shares = (len(one & other) / len(one | other) for one, other in pairs if one & other)
    return max(shares, default=0)


def difference_from(cause: Cause, signatures: Sequence[str]) -> str:
    """Say how a cause differs from the nearest of an entry's signatures."""
    ours = _words(cause.signature)
    nearest = max(signatures, key=lambda each: len(ours & _words(each)), default="")
    theirs, blames = (
        _words(nearest),
        [each.partition(" ")[0] for each in (cause.signature, nearest)],
    )
    if not cause.evidence.fault:
        return "no experiment points at this one's fault, so nothing shows that the two are one bug"
    if nearest and blames[0] != blames[1]:
        return "this one is blamed on {}, and that one on {}".format(*blames)
    sides = ("this one", ours - theirs), ("that one", theirs - ours)
    clauses = [f"only {side} has {_listed(words)}" for side, words in sides if words]
    return ", and ".join(clauses) or "the experiments find another cause in it on this build"


def is_same_cause(one: Cause, other: Cause) -> bool:
    """Return whether two causes have one signature, and it says enough to be one bug.

    The optimizer can be wrong about an instruction in many ways. So if a signature names nothing
    else, the two programs must also have something else in common, or neither have anything else.
    """
    if one.signature != other.signature:
        return False
    if one.signature.split() != [Blame.JIT, *one.evidence.fault]:
        return True
    ours, theirs = ({*each.evidence.suspects} - {*each.evidence.fault} for each in (one, other))
    return bool(ours & theirs) or not (ours or theirs)


def has_same_conditions(cause: Cause, signature: str) -> bool:
    """Return whether the signature has all that the cause was seen to do, such as tracing."""
    return all(each in signature for each in cause.evidence.circumstances)


def _words(signature: str) -> set[str]:
    """Return its instructions and conditions. The blame says too little, and a digest too much."""
    return set(re.sub(r"\b(?:near|at):|,|program:\w+", " ", signature).split()[1:])


def _needs(region: Region) -> set[str]:
    return {f"{each.dimension}={each.values[0]}" for each in region.needs}


def _listed(words: Iterable[str]) -> str:
    return ", ".join(sorted(words))
