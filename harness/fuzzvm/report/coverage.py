"""How much of each kind of feature a campaign has reached."""

from dataclasses import dataclass

from fuzzvm.campaign.coverage import KINDS, Coverage


@dataclass(frozen=True)
class Reach:
    title: str
    programs: dict[str, int]
    """How many programs reached each feature."""
    never: list[str]
    total: int

    @property
    def reached(self) -> int:
        return self.total - len(self.never)


def reach_of(coverage: Coverage) -> dict[str, Reach]:
    """By kind, without the kinds that none of the engines could show."""
    return {
        kind: Reach(title, counts, coverage.never_reached(kind), len(counts))
        for kind, title in KINDS.items()
        if (counts := coverage.of(kind))
    }
