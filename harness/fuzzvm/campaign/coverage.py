"""What there is to reach on a target, and how much of it programs have reached."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from fuzzvm.campaign.plan import Plan
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import is_virtual
from fuzzvm.worker.protocol import Inquiry, Limits, Outcome, Program

KINDS = {
    "focus": "names in focus",
    "hit": "specializations hit",
    "miss": "specializations missed",
    "uop": "micro-ops",
    "guard": "VM guards",
}
"""A feature is `KIND:NAME`."""
WITHOUT_VM = "program:scout"  # as stored runs have it
FOR_THE_VM = "program:vm"
UNFOLLOWED = "program:unfollowed"
CACHED = "program:cached"
_CATALOGUES: WeakKeyDictionary[Runner, list[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Coverage:
    programs: Mapping[str, int] = field(default_factory=dict)
    """For each feature that the chosen engines can show, how many programs reached it."""

    @property
    def without_vm(self) -> int:
        """How many of the programs had no say on any VM engine, though one was chosen."""
        return self.programs.get(WITHOUT_VM, 0)

    @property
    def for_the_vm(self) -> int:
        """How many of the programs were given to the VM."""
        return self.programs.get(FOR_THE_VM, 0)

    @property
    def abstentions(self) -> dict[str, int]:
        """At how many of those an engine of the VM abstained, by reason, the commonest first."""
        return dict(Counter(self.of("abstention")).most_common())

    @property
    def unfollowed(self) -> int:
        """How many of the programs that were sampled for the JIT's signals could not be read."""
        return self.programs.get(UNFOLLOWED, 0)

    @property
    def cached(self) -> int:
        """For how many of the programs `vm-jit` loaded an executor from its cache."""
        return self.programs.get(CACHED, 0)

    def of(self, kind: str) -> dict[str, int]:
        """The counts of one kind, by name. Empty if no engine that ran can show that kind."""
        pairs = ((feature.partition(":"), count) for feature, count in self.programs.items())
        return dict(sorted((name, count) for (each, _, name), count in pairs if each == kind))

    def never_reached(self, kind: str) -> list[str]:
        return [name for name, count in self.of(kind).items() if not count]

    def __add__(self, other: "Coverage") -> "Coverage":
        total = Counter(self.programs)
        total.update(other.programs)
        return Coverage(dict(total))


def coverage_of(runner: Runner, plan: Plan, programs: Iterable[Set[str]]) -> Coverage:
    """Count the features that each program has reached, with a 0 for all that none has."""
    if runner not in _CATALOGUES:
        question = Program("", 0, inquiry=Inquiry.CATALOGUE)
        engines = (plan.variants.get(name, name) for name in plan.engines)
        _CATALOGUES[runner] = [
            f for name in engines for f in runner.run(name, question, Limits()).reached.split()
        ]
    known = [*_CATALOGUES[runner], *(f"focus:{name}" for name in plan.focus.features)]
    reached: Counter[str] = Counter()
    for features in programs:
        reached.update([*features, *(f"focus:{name}" for name in plan.focus.reached_by(features))])
    return Coverage({**dict.fromkeys(known, 0), **_of_known_kinds(reached, known)})


def abstentions_in(rows: Sequence[Mapping[str, Outcome]]) -> Coverage:
    """Count the programs that the VM was given, and for each the first reason to abstain."""
    counts: Counter[str] = Counter()
    for row in rows:
        reasons = (each.abstention for name, each in row.items() if is_virtual(name))
        if reason := next(filter(None, reasons), None):
            counts[f"abstention:{reason}"] += 1
    return Coverage({FOR_THE_VM: len(rows), **counts})


def _of_known_kinds(reached: Mapping[str, int], known: Sequence[str]) -> dict[str, int]:
    """Without the whole list of a kind, those reached would pass for all that there are."""
    kinds = ("program:", *{feature[: feature.index(":") + 1] for feature in known})
    return {feature: count for feature, count in reached.items() if feature.startswith(kinds)}
