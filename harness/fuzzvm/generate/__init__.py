"""Seeded scenarios: warm a site, change one thing, probe again.

A scenario is a product of independent vocabularies. `compose` holds the order in which they are
consulted, `weights` how often each entry is chosen, and `draft` the template language.
"""

import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fuzzvm.generate import (
    aiming,
    chains,
    changes,
    control,
    objects,
    operations,
    parades,
    sources,
    syntax,
    timing,
    values,
)
from fuzzvm.generate.aiming import Aim
from fuzzvm.generate.compose import compose
from fuzzvm.generate.draft import Draft, Grammar
from fuzzvm.generate.weights import WEIGHTS

__all__ = ["VOCABULARIES", "Aim", "Generator", "Picks", "Scenario", "generate"]

_OLDEST = (3, 11)
VOCABULARIES = {
    vocabulary.name: vocabulary
    for module in (
        *(values, operations, syntax, chains, objects, sources),
        *(changes, aiming, timing, parades, control),
    )
    for vocabulary in module.VOCABULARIES
}

Picks = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Scenario:
    """A generated program and how it came about.

    `tags` names the main entries chosen, as "vocabulary:entry". `choices` pairs every slot, such
    as "change#1", with its entry; with `version` it determines the source.
    """

    source: str
    tags: tuple[str, ...]
    choices: Picks
    version: tuple[int, int]


class Generator:
    """Makes scenarios. `weights` maps tags to weights that replace the stock ones."""

    def __init__(self, weights: Mapping[str, float] | None = None) -> None:
        self._grammar = Grammar(VOCABULARIES, {**WEIGHTS, **(weights or {})})

    def generate(
        self,
        rng: random.Random,
        version: tuple[int, int],
        keep: Mapping[str, str] | None = None,
    ) -> Scenario:
        """A scenario for CPython `version`. A slot in `keep` takes that entry if it fits."""
        return _finish(Draft(rng, self._grammar, keep or {}, {}), version)

    def plain(self, version: tuple[int, int], keep: Mapping[str, str]) -> Scenario:
        """The scenario in which every other slot takes the heaviest entry that fits."""
        return _finish(Draft(None, self._grammar, keep, {}), version)

    def reroll(
        self, choices: Picks, slots: Iterable[str], rng: random.Random, version: tuple[int, int]
    ) -> Scenario:
        """The scenario of these choices, with other entries in `slots` where any fit."""
        keep = dict(choices)
        avoid = {slot: keep.pop(slot) for slot in slots}
        return _finish(Draft(rng, self._grammar, keep, avoid), version)

    def breach(self, aim: Aim, rng: random.Random) -> str:
        """One line that changes what `aim` names, for use outside any scenario."""
        draft = Draft(rng, self._grammar, {aiming.SLOT: aim.name}, {})
        return aim.fill(draft.expand(draft.draw("change")))


def _finish(draft: Draft, version: tuple[int, int]) -> Scenario:
    if version < _OLDEST:
        raise ValueError(f"programs need Python 3.11 or newer, not {version[0]}.{version[1]}")
    source = compose(draft, version)
    if aim := Aim.named(dict(draft.choices)[aiming.SLOT]):
        source = aim.fill(source)
    return Scenario(source, tuple(draft.tags), tuple(draft.choices), version)


_STOCK = Generator()


def generate(rng: random.Random, version: tuple[int, int]) -> Scenario:
    """A scenario for CPython `version` at the stock weights. Same `rng` state, same scenario."""
    return _STOCK.generate(rng, version)
