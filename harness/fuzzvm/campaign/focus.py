"""The instructions and micro-ops that a campaign tries first."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import filter as matching
from typing import Self

from fuzzvm.errors import InputError
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, WARM
from fuzzvm.worker.protocol import Inquiry, Limits, Program

COMPILED = "program:compiled"


@dataclass(frozen=True)
class Focus:
    features: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """For each name, the features of which any one shows that a program has reached it."""

    @classmethod
    def on(cls, runner: Runner, patterns: Sequence[str]) -> Self:
        """Each is a name or a glob, in either case. One that matches nothing is refused.

        In a review, the instructions that the VM's proofs show to be changed are in focus too.
        """
        known, names = _known(runner, WARM, JIT), []
        for pattern in patterns:
            typed = pattern.strip().upper()
            if not (found := matching(known, typed) or matching(known, f"_{typed}")):
                nearest = get_close_matches(typed, known, 5, 0.5)
                raise InputError(
                    f"--focus {pattern}: Python {runner.target.release} has no such instruction or "
                    "micro-op" + f"; the nearest are {', '.join(nearest)}" * bool(nearest)
                )
            names += found
        for changed in runner.abilities.vm_differences.values():
            names += (each for each in changed if each in known)
        return cls({name: known[name] for name in names})

    @property
    def wants_generic(self) -> bool:
        return any(each.startswith("op:") for own in self.features.values() for each in own)

    def reached_by(self, features: Set[str]) -> list[str]:
        """Return the names that these features show to be reached. A micro-op takes a trace."""
        is_traced = COMPILED in features
        shown = (name for name, own in self.features.items() if not own.isdisjoint(features))
        return [name for name in shown if is_traced or not name.startswith("_")]


def _known(runner: Runner, *engines: str) -> dict[str, frozenset[str]]:
    """The optimizer may remove a micro-op, so the instructions that hold it count too."""
    question, known = Program("", 0, inquiry=Inquiry.DEFINITIONS), dict[str, set[str]]()
    for engine in filter(runner.abilities.engines.__contains__, engines):
        for fact in runner.run(engine, question, Limits()).reached.split():
            name, _, feature = fact.partition("=")
            known.setdefault(name, set()).add(feature)
    return {name: frozenset(features) for name, features in sorted(known.items())}
