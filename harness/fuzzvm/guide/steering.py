"""What a campaign has learned, and the orders that follow from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fuzzvm.campaign.search import Batch, Plan


@dataclass(frozen=True)
class Order:
    """All that a lane needs, besides the plan, to make the programs of one batch."""

    indices: range


class Guide:
    def __init__(self, plan: "Plan", state: Mapping[str, Any] | None = None) -> None:
        """`state` is what an earlier campaign's `state()` gave, perhaps on another target."""
        self._plan = plan

    def order(self, indices: range) -> Order:
        return Order(indices)

    def learn(self, batch: "Batch") -> None:
        pass

    def state(self) -> dict[str, Any]:
        """For JSON."""
        return {}


def merge_states(states: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {}
