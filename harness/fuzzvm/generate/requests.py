"""What the harness asks of the generator inside a target, and what it gets."""

import pickle
from collections.abc import Mapping
from typing import NamedTuple

from fuzzvm.generate.tree import Tree

SIBLINGS = 4
"""How many programs of a campaign share a round, which costs more to grow than all the rest."""

Avoided = Mapping[frozenset[str], float]
"""Sets of tags, each with the chance that a program that has them all is drawn again."""


class Aim(NamedTuple):
    """Something that the VM's executors rest on: see `worker.assumed`."""

    path: str
    """An expression over the program's globals."""
    key: str = ""
    """The attribute or the key that is looked up on it, if any."""


class Request(NamedTuple):
    """All that a program depends on, besides the target and what is avoided."""

    seed: str
    sibling: int = 0
    """Requests that differ only in this get one round, with other rewrites and schedules."""
    parent: Tree | None = None
    """To be mutated."""
    donor: Tree | None = None
    """To be spliced into the parent."""
    aim: Aim | None = None
    """What to change in the parent, whose round then stays as it is."""
    steps: int | None = None
    """How many to add to the round. Fewer give the start of what more would."""
    wanted: str = ""
    """An instruction, specialized or not, for the round's first step to make for."""
    needs_target: bool = False
    """Whether that is one which a review's baseline lacks."""

    def instead(self) -> "Request":
        """For a fresh program, in place of one that could not be grown."""
        return Request(f"{self.seed}/{self.sibling}:again")


def numbered(seed: int, index: int) -> Request:
    """For a program of an unguided campaign."""
    group, sibling = divmod(index, SIBLINGS)
    return Request(f"{seed}:{group}", sibling)


class Grown(NamedTuple):
    source: str
    tags: frozenset[str]
    pickled_tree: bytes
    """Few trees are ever looked at, and loading one costs a tenth of a program's time."""

    @property
    def tree(self) -> Tree:
        tree: Tree = pickle.loads(self.pickled_tree)
        return tree
