"""How much a provisional signature is like those whose cause is known."""

import math
from collections.abc import Mapping

_KEPT = 40  # signatures of each cause

Traits = Mapping[str, str]


def _traits(signature: str) -> Traits:
    """By vocabulary. A word that names none, such as the blame, goes by its place."""
    words = enumerate(signature.split())
    return {word.partition(":")[0] if ":" in word else str(at): word for at, word in words}


class Family:
    """The provisional signatures that have turned out to have one cause."""

    def __init__(self) -> None:
        self._members: list[Traits] = []
        self._values: dict[str, set[str]] = {}

    def add(self, signature: str) -> None:
        traits = _traits(signature)
        self._members = [*self._members[-_KEPT:], traits]
        for vocabulary, word in traits.items():
            self._values.setdefault(vocabulary, set()).add(word)

    def distance(self, signature: str) -> float:
        """The traits in which it differs from the nearest member.

        Each counts less the more the members vary in it: then it has little to do with the cause.
        """
        traits = _traits(signature)

        def to(member: Traits) -> float:
            differing = {vocabulary for vocabulary, _ in traits.items() ^ member.items()}
            return sum(1 / len(self._values.get(each, "?")) for each in differing)

        return min(map(to, self._members), default=math.inf)
