"""Turns an order into programs."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, repeat

from fuzzvm.campaign.guide.cores import Records, contained
from fuzzvm.campaign.guide.orders import Order, Origin, Recipe
from fuzzvm.campaign.guide.seeds import mutants
from fuzzvm.generate import Generator, Scenario
from fuzzvm.generate.weights import WEIGHTS
from fuzzvm.targets import Runner

_ATTEMPTS = 3
_STOCK = Generator()
# The stock weights are a guess at where bugs are. Variants rely on it less.
_FLATTER = Generator({tag: weight**0.5 for tag, weight in WEIGHTS.items()})


@dataclass(frozen=True)
class Candidate:
    index: int
    origin: Origin
    scenario: Scenario


def rng_for(seed: int, index: int) -> random.Random:
    return random.Random(f"{seed}:{index}")


def candidates(runner: Runner, order: Order, seed: int, seeds: Sequence[str]) -> list[Candidate]:
    """One for each number. Where a mutant is unfit to run, a fresh scenario takes its place."""
    wanted = sum(recipe.origin is Origin.SEED for recipe in order.recipes)
    rng = rng_for(seed, order.indices.start)
    mutated: Iterator[Scenario] = iter(mutants(runner, seeds, rng, wanted) if wanted else ())
    fresh, version = Recipe(Origin.FRESH), runner.target.series
    made = []
    for index, recipe in zip(order.indices, chain(order.recipes, repeat(fresh)), strict=False):
        scenario = next(mutated, None) if recipe.origin is Origin.SEED else None
        if scenario is None:
            recipe = fresh if recipe.origin is Origin.SEED else recipe
            scenario = _follow(recipe, rng_for(seed, index), version, order.records)
        made.append(Candidate(index, recipe.origin, scenario))
    return made


def scouts(order: Order, seed: int, version: tuple[int, int]) -> list[Candidate]:
    """Each borrows the number of a program of its batch."""
    rng = random.Random(f"{seed}:{order.indices.start}:scouts")
    return [
        Candidate(index, recipe.origin, _follow(recipe, rng, version, order.records))
        for recipe, index in zip(order.scouts, cycle(order.indices), strict=False)
    ]


def _follow(
    recipe: Recipe, rng: random.Random, version: tuple[int, int], records: Records
) -> Scenario:
    """Draw again if the scenario is likely to show only what has been found."""
    generator = _FLATTER if recipe.reroll else _STOCK
    for _ in range(_ATTEMPTS):
        scenario = generator.reroll(recipe.picks, recipe.reroll, rng, version)
        familiar = contained(records, scenario.choices)
        if not familiar or rng.random() > max(record.futility for record in familiar):
            break
    return scenario
