"""What a campaign has learned, and the orders that follow from it."""

import random
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Protocol

from fuzzvm.campaign.guide.cores import CHANGE, OPERATION, Core, Record
from fuzzvm.campaign.guide.coverage import Coverage
from fuzzvm.campaign.guide.orders import Lessons, Order, Origin, Recipe
from fuzzvm.campaign.guide.seeds import objection
from fuzzvm.campaign.guide.state import State
from fuzzvm.generate import Aim, Picks

# Of a batch. What an origin cannot supply goes to fresh programs, like the rest.
_SHARES = {
    Origin.NOVEL: 0.14,
    Origin.RARE: 0.2,
    Origin.SIBLING: 0.1,
    Origin.INQUIRY: 0.04,
    Origin.AIMED: 0.12,
}
_SEED_BATCHES = 25  # one batch in this many is all mutants, which need a parser process
_VARIANTS = {Origin.NOVEL: 2, Origin.SIBLING: 12}
_AIMS_PER_INQUIRY = 6
_SCOUTS = 5  # for each program that also runs on the VM, which costs ten times as much
_QUEUE = 2000
_RECORDS_PER_ANCHOR = 40
_NEW_WORDS = 2  # in the signature of a core, for it to be unfamiliar enough to have siblings
# Batches end in any order. Learning from them in turn, this far behind, keeps a seed repeatable.
_LAG = 4

_UNCHANGED = (
    *((CHANGE, "none"), ("timing#1", "between")),
    *(("ambience#1", "quiet"), ("observation#1", "answers")),
)
_AROUND_THE_CHANGE = "timing#1", "probing#1"


class Plan(Protocol):
    @property
    def engines(self) -> tuple[str, ...]: ...
    @property
    def seed(self) -> int: ...
    @property
    def guided(self) -> bool: ...
    @property
    def scouting_engines(self) -> tuple[str, ...]: ...
    @property
    def seeds(self) -> tuple[str, ...]: ...


class Batch(Protocol):
    @property
    def indices(self) -> range: ...
    @property
    def coverage(self) -> Coverage: ...
    @property
    def lessons(self) -> Lessons: ...


class Guide:
    def __init__(self, plan: Plan, state: State | None = None) -> None:
        """`state` is what an earlier campaign's `state()` gave, perhaps on another target."""
        self._plan = plan
        self._has_seeds = not all(map(objection, plan.seeds))
        self._rng = random.Random(plan.seed)
        self._orders = 0
        self._outstanding: deque[range] = deque()
        self._arrived: dict[range, Batch] = {}
        self._queues = {origin: deque[Recipe](maxlen=_QUEUE) for origin in Origin}
        self._aims: Counter[tuple[str, str, str]] = Counter()
        self._spoilers: Counter[Aim] = Counter()
        self._records: dict[tuple[str, str], tuple[Record, ...]] = {}
        self._words: set[str] = set()

        state = state or State()
        self._pairs = set(state.pairs)
        self._reached = Counter(state.reached)
        self._holders = dict(state.holders)
        for core in state.cores:
            self._note(core)

    def state(self) -> State:
        cores = tuple(record.core for records in self._records.values() for record in records)
        return State(frozenset(self._pairs), dict(+self._reached), dict(self._holders), cores)

    def order(self, indices: range) -> Order:
        self._orders += 1
        if self._has_seeds and self._orders % _SEED_BATCHES == 2:
            return Order(indices, (Recipe(Origin.SEED),) * len(indices))
        if not self._plan.guided:
            return Order(indices)
        self._outstanding.append(indices)
        if len(self._outstanding) > _LAG and (
            batch := self._arrived.pop(self._outstanding.popleft(), None)
        ):
            self._absorb(batch)
        self._rng.seed(f"{self._plan.seed}:{indices.start}")
        recipes = self._mix(len(indices), _SHARES)
        count = _SCOUTS * len(indices) if self._plan.scouting_engines else 0
        scouts = self._mix(count, _SHARES.keys() - {Origin.INQUIRY})
        fresh = (Recipe(Origin.FRESH),) * (count - len(scouts))
        return Order(indices, recipes, dict(self._records), scouts + fresh)

    def learn(self, batch: Batch) -> None:
        if batch.indices in self._outstanding:
            self._arrived[batch.indices] = batch
        elif self._plan.guided:
            self._absorb(batch)

    def _mix(self, count: int, origins: Collection[Origin]) -> tuple[Recipe, ...]:
        shares = [(origin, share) for origin, share in _SHARES.items() if origin in origins]
        supplies = (self._supply(origin, round(share * count)) for origin, share in shares)
        return tuple(chain.from_iterable(supplies))

    def _supply(self, origin: Origin, count: int) -> Iterable[Recipe]:
        if origin is Origin.INQUIRY:
            return [Recipe(origin, _UNCHANGED)] * count * ("vm-jit" in self._plan.engines)
        if origin is Origin.RARE and self._holders:
            weights = [1 / (1 + self._reached[name]) for name in self._holders]
            parents = self._rng.choices([*self._holders.values()], weights, k=count)
            return [self._variant(origin, picks) for picks in parents]
        queue = self._queues[origin]
        return [queue.pop() for _ in range(min(count, len(queue)))]  # the latest are the rarest

    def _variant(self, origin: Origin, picks: Picks, focus: Iterable[str] = ()) -> Recipe:
        """Another entry in one slot of `focus`, or for the change, and in up to two more."""
        rng = self._rng
        slots = [slot for slot, _ in picks if slot != OPERATION]
        chosen = {rng.choice(sorted(focus) or [CHANGE, *rng.sample(slots, 1)])}
        chosen.update(rng.sample(slots, rng.randint(0, 2)))
        return Recipe(origin, picks, tuple(sorted(chosen)))

    def _absorb(self, batch: Batch) -> None:
        lessons = batch.lessons
        self._reached.update(batch.coverage.programs)
        for picks in dict.fromkeys(self._novelties(lessons.firsts)):
            self._queues[Origin.NOVEL] += self._variants(Origin.NOVEL, picks)
        self._spoilers.update(lessons.spoilers)
        for picks, aims in lessons.assumptions:
            self._queues[Origin.AIMED] += self._aim_at(picks, aims)
        for core, picks, origin in lessons.cores:
            words = set(core.signature.split()[2:])
            if origin is not Origin.SIBLING and len(words - self._words) >= _NEW_WORDS:
                essential = {slot for slot, _ in core.picks} & dict(picks).keys()
                self._queues[Origin.SIBLING] += self._variants(Origin.SIBLING, picks, essential)
            self._note(core)
            if guess := core.guess():
                self._note(guess, dict(core.picks)[OPERATION])
        for anchor in {core.anchor for core in lessons.runs}:
            self._records[anchor] = tuple(
                each.plus(lessons.runs[each.core], lessons.hits[each.core])
                for each in self._records.get(anchor, ())
            )

    def _variants(self, origin: Origin, picks: Picks, focus: Iterable[str] = ()) -> list[Recipe]:
        return [self._variant(origin, picks, focus) for _ in range(_VARIANTS[origin])]

    def _novelties(self, firsts: Mapping[str, Picks]) -> Iterator[Picks]:
        for feature, picks in firsts.items():
            if not feature.startswith("pair:"):
                if feature not in self._holders:
                    yield picks
                self._holders[feature] = picks  # the latest, so that variants wander
            elif feature not in self._pairs:
                self._pairs.add(feature)
                yield picks

    def _aim_at(self, picks: Picks, aims: Iterable[Aim]) -> Iterator[Recipe]:
        """Break the assumptions that have been broken least often under this operation."""

        def kind(aim: Aim) -> tuple[str, str, str]:
            return dict(picks)[OPERATION], aim.sort, aim.key if aim.sort == "entry" else aim.subject

        harmless = [aim for aim in aims if self._spoilers[aim] < 2]
        self._rng.shuffle(harmless)
        kept = tuple(pair for pair in picks if pair[0] not in (CHANGE, *_AROUND_THE_CHANGE))
        for aim in sorted(harmless, key=lambda aim: self._aims[kind(aim)])[:_AIMS_PER_INQUIRY]:
            self._aims[kind(aim)] += 1
            yield Recipe(Origin.AIMED, (*kept, (CHANGE, aim.name)))

    def _note(self, core: Core, *operations: str) -> None:
        self._words.update(core.signature.split())
        records = {(r.core.picks, r.core.symptom): r for r in self._records.get(core.anchor, ())}
        record = records.pop((core.picks, core.symptom), Record(core))
        record = replace(record, operations=record.operations.union(operations))
        fruitful = sorted(records.values(), key=lambda each: -each.hits)
        self._records[core.anchor] = (*fruitful[: _RECORDS_PER_ANCHOR - 1], record)
