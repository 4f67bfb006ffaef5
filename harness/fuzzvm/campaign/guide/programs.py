"""Turns an order into programs."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from fuzzvm.campaign.guide.orders import Ancestry, Order, Origin
from fuzzvm.campaign.guide.seeds import mutants
from fuzzvm.generate.client import grow
from fuzzvm.generate.requests import SIBLINGS, Grown, Request, numbered
from fuzzvm.targets import Runner

# The VM is slow at these, or cannot match them, and `uncached` would show in them.
_BEYOND_SLOW_ENGINES = (
    *("ending:deep", "ending:allocation_failure", "ending:race", "collector:", "instrument:"),
    *("trigger:elsewhere", "change:versions_used_up", "ending:end_of_the_stack"),
    "ending:interruption",
)


@dataclass(frozen=True)
class Candidate:
    index: int
    origin: Origin
    source: str
    tags: tuple[str, ...] = ()
    grown: Grown | None = None
    """None for the mutant of a script."""
    is_focused_mutant: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether the VM can follow it, sites and all, and `uncached` is quick enough for it."""
        return not any(tag.startswith(_BEYOND_SLOW_ENGINES) for tag in self.tags)


def _request(seed: int, index: int, ancestry: Ancestry) -> Request:
    aim = ancestry.aims[index % len(ancestry.aims)] if ancestry.aims else None
    return numbered(seed, index)._replace(
        parent=ancestry.parent,
        donor=ancestry.donor,
        aim=aim,
        wanted=ancestry.wanted,
        needs_target=ancestry.is_added,
    )


def candidates(runner: Runner, order: Order, seed: int, seeds: Sequence[str]) -> list[Candidate]:
    """One for each number. Where a script's mutant is unfit to run, a fresh program stands in."""
    indices, made = order.indices, []
    if order.ancestries[:1] == (Ancestry(Origin.SEED),):
        scripts = mutants(runner, seeds, random.Random(f"{seed}:{indices.start}"), len(indices))
        made = [Candidate(i, Origin.SEED, *each) for i, each in zip(indices, scripts, strict=False)]
        order = Order(indices, avoided=order.avoided)
    groups = dict(enumerate(order.ancestries, indices.start // SIBLINGS))
    wanted = {i: groups.get(i // SIBLINGS, Ancestry()) for i in indices[len(made) :]}
    requests = [_request(seed, index, ancestry) for index, ancestry in wanted.items()]
    programs = grow(runner, requests, order.avoided)
    for (index, ancestry), grown in zip(wanted.items(), programs, strict=True):
        origin, tags = ancestry.origin, (*sorted(grown.tags),)
        is_mutant = origin is Origin.FOCUSED and ancestry.parent is not None
        made.append(Candidate(index, origin, grown.source, tags, grown, is_mutant))
    return made
