"""The failing cases that are in no region yet, and which of them to look into next."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain, islice, zip_longest

from fuzzvm.causes.triage import Failure, Shape

MOST_UNSORTED = 3000
"""With more, the search waits for them."""
_IN_ONE_TASK = 100


class Unsorted:
    """One bug can fail most cases. Shapes take turns, so that it does not hide the rare ones."""

    def __init__(self) -> None:
        self._by_shape = defaultdict[Shape, list[Failure]](list)
        self._turns: Counter[Hashable] = Counter()

    def __len__(self) -> int:
        return sum(map(len, self._by_shape.values()))

    def add(self, failures: Iterable[Failure]) -> None:
        for each in failures:
            self._by_shape[each.shape].append(each)

    def numbers(self) -> set[int]:
        """Return those of the programs that they come from."""
        return {each.number for each in chain(*self._by_shape.values())}

    @property
    def has_new_shape(self) -> bool:
        return any(
            failures and not self._turns[shape] for shape, failures in self._by_shape.items()
        )

    def take(self, investigations: int) -> tuple[Failure, ...]:
        """Remove and return some. Kinds of mismatch take turns, and so do the shapes of each."""
        waiting, shapes = [*filter(self._by_shape.get, self._by_shape)], list[Shape]()
        while waiting and len(shapes) < investigations:
            shape = min(waiting, key=lambda each: (self._turns[each.mismatch], self._turns[each]))
            waiting.remove(shape)
            shapes.append(shape)
            self._turns.update([shape.mismatch, shape])
        queues = [self._by_shape[each] for each in shapes]
        for queue in queues:  # the plainest is the quickest to simplify, and explains the most
            queue.sort(key=lambda each: len(each.case.steps) + each.case.size)
        share = _IN_ONE_TASK // len(queues)
        taken = tuple(filter(None, chain(*islice(zip_longest(*queues), share))))
        for queue in queues:
            del queue[:share]
        return taken
