"""What a campaign has learned, and the orders that follow from it."""

import random
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol
from zlib import crc32

from fuzzvm.campaign.guide.coverage import Coverage
from fuzzvm.campaign.guide.focus import Focus
from fuzzvm.campaign.guide.orders import Ancestry, Feedback, Order, Origin
from fuzzvm.campaign.guide.state import PARENTS_KEPT, State
from fuzzvm.campaign.needs import Needs
from fuzzvm.generate.requests import SIBLINGS, Aim, Avoided, Grown
from fuzzvm.generate.tree import Tree, is_variable

# Of a batch. What an origin cannot supply goes to fresh programs, like the rest.
_SHARES = {Origin.NOVEL: 0.16, Origin.RARE: 0.12, Origin.SPLICED: 0.04, Origin.AIMED: 0.06}
_FOCUS_SHARE = 0.7  # where there is a focus; the others share what is left
_FOCUSED_MUTANTS = 0.6  # of those in focus; the others are fresh
_FOCUSED_KEPT = 60  # for each feature
_SEED_BATCHES = 25  # one batch in this many is all mutants of scripts, which need a parser process
_QUEUE = 400
_SUSPECT_COST = 60
"""In programs that could have been searched while one suspect is settled."""
# Batches end in any order. Learning from them in turn, this far behind, keeps a seed repeatable.
_LAG = 4


class Plan(Protocol):
    @property
    def seed(self) -> int: ...
    @property
    def guided(self) -> bool: ...
    @property
    def seeds(self) -> tuple[str, ...]: ...
    @property
    def focus(self) -> Focus: ...


class Batch(Protocol):
    @property
    def indices(self) -> range: ...
    @property
    def coverage(self) -> Coverage: ...
    @property
    def feedback(self) -> Feedback: ...


class Guide:
    def __init__(self, plan: Plan, state: State | None = None) -> None:
        """`state` is what an earlier campaign's `state()` gave, perhaps on another target."""
        self._plan = plan
        self._has_seeds = bool(plan.seeds)
        self._rng = random.Random(plan.seed)
        self._orders = 0
        self._outstanding: deque[range] = deque()
        self._arrived: dict[range, Batch] = {}
        self._novel = deque[Grown](maxlen=_QUEUE)
        self._aimed = deque[tuple[Grown, tuple[Aim, ...]]](maxlen=_QUEUE)
        self._focused: dict[tuple[str, str], deque[Grown]] = {}
        self._compared: Counter[str] = Counter()
        self._runs: Counter[frozenset[str]] = Counter()
        self._hits: Counter[frozenset[str]] = Counter()

        state = state or State()
        self._sequences = set(state.sequences)
        self._reached = Counter(state.reached)
        self._parents: dict[str, Tree | Grown] = dict(state.parents)

    def state(self) -> State:
        rarest = sorted(self._parents, key=self._reached.__getitem__)[:PARENTS_KEPT]
        parents = {name: _as_parent(self._parents[name]) for name in rarest}
        return State(frozenset(self._sequences), dict(+self._reached), parents)

    def order(self, indices: range, found: Sequence[Needs] = (), has_time: bool = False) -> Order:
        """`found` holds what the suspects that have been settled needed in order to differ."""
        self._orders += 1
        is_first = self._orders == 1
        if self._has_seeds and self._orders % _SEED_BATCHES == 2:
            return Order(indices, (Ancestry(Origin.SEED),))
        if not self._plan.guided:
            return Order(indices, is_first=is_first, found=tuple(found), has_time=has_time)
        self._outstanding.append(indices)
        if len(self._outstanding) > _LAG and (
            batch := self._arrived.pop(self._outstanding.popleft(), None)
        ):
            self._absorb(batch)
        self._rng.seed(f"{self._plan.seed}:{indices.start}")
        shares = _SHARES
        if self._plan.focus.features:
            shares = {origin: share * (1 - _FOCUS_SHARE) for origin, share in shares.items()}
            shares[Origin.FOCUSED] = _FOCUS_SHARE
        ancestries = tuple(
            ancestry
            for origin, share in shares.items()
            for ancestry in self._supply(origin, round(share * len(indices) / SIBLINGS))
        )
        avoided, compared = self._avoided(needs.tags for needs in found), dict(self._compared)
        return Order(indices, ancestries, avoided, compared, is_first, tuple(found), has_time)

    def learn(self, batch: Batch) -> None:
        if batch.indices in self._outstanding:
            self._arrived[batch.indices] = batch
        elif self._plan.guided:
            self._absorb(batch)

    def _avoided(self, found: Iterable[frozenset[str]]) -> Avoided:
        """A program is drawn again as often as its time would go into settling a known bug.

        So tags that seldom show their bug are hardly avoided, and can still show another.
        """
        chances = {}
        for tags in filter(None, found):
            wasted = _SUSPECT_COST * (self._hits[tags] + 0.5) / (self._runs[tags] + 10)
            chances[tags] = wasted / (wasted + 1)
        return chances

    def _supply(self, origin: Origin, count: int) -> Iterator[Ancestry]:
        rng = self._rng
        if origin is Origin.NOVEL:  # the latest are the rarest
            for _ in range(min(count, len(self._novel))):
                yield Ancestry(origin, _as_parent(self._novel.pop()))
        elif origin is Origin.AIMED:
            for _ in range(min(count, len(self._aimed))):
                grown, aims = self._aimed.pop()
                chosen = rng.sample(aims, min(len(aims), SIBLINGS))
                yield Ancestry(origin, grown.tree._replace(schedule=()), aims=tuple(chosen))
        elif origin is Origin.FOCUSED:
            yield from (self._in_focus() for _ in range(count))
        elif self._parents:
            weights = [1 / (1 + self._reached[name]) for name in self._parents]
            drawn = rng.choices([*self._parents.values()], weights, k=2 * count)
            for parent, other in zip(drawn[::2], drawn[1::2], strict=True):
                donor = _as_parent(other) if origin is Origin.SPLICED else None
                yield Ancestry(origin, _as_parent(parent), donor)

    def _in_focus(self) -> Ancestry:
        """Each name gets as much, and so does each way to reach it."""
        rng, features = self._rng, self._plan.focus.features
        name = rng.choice([*features])
        ways = [kept for (each, _), kept in self._focused.items() if each == name]
        if ways and rng.random() < _FOCUSED_MUTANTS:
            return Ancestry(Origin.FOCUSED, _as_parent(rng.choice(rng.choice(ways))))
        wanted = rng.choice(sorted(features[name])).partition(":")[2]
        return Ancestry(Origin.FOCUSED, wanted=wanted, is_added=wanted in self._plan.focus.added)

    def _absorb(self, batch: Batch) -> None:
        feedback = batch.feedback
        self._reached.update(batch.coverage.programs)
        self._compared.update(feedback.compared)
        self._runs.update(feedback.runs)
        self._hits.update(feedback.hits)
        self._novel += dict.fromkeys(self._novelties(feedback.firsts))
        for way, programs in feedback.focused.items():
            self._focused.setdefault(way, deque(maxlen=_FOCUSED_KEPT)).extend(programs)
        for grown, aims in feedback.assumptions:
            if own := tuple(dict.fromkeys(filter(_is_aim_of_setup, aims))):
                self._aimed.append((grown, own))

    def _novelties(self, firsts: Mapping[str, Grown]) -> Iterator[Grown]:
        for feature, grown in firsts.items():
            if not feature.startswith("sequence:"):
                if feature not in self._parents:
                    yield grown
                self._parents[feature] = grown  # the latest, so that mutants wander
            elif (checksum := crc32(feature.encode())) not in self._sequences:
                self._sequences.add(checksum)
                yield grown


def _as_parent(program: Tree | Grown) -> Tree:
    tree = program if isinstance(program, Tree) else program.tree
    return Tree(tree.setup, tree.round, (), tuple(each for each in tree.rewrites if each.name))


def _is_aim_of_setup(aim: Aim) -> bool:
    """Rather than of the helpers that run the program."""
    words = "".join(c if c.isalnum() else " " for c in aim.path).split()
    return aim.path == "globals()" or any(map(is_variable, words))
