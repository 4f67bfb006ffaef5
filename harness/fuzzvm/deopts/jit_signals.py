"""The signals of CPython's JIT that need no baseline."""

from dataclasses import dataclass

from fuzzvm.compare.verdict import Blame, Difference, Divergence, Kind
from fuzzvm.deopts.records import SignalKind
from fuzzvm.targets.engines import JIT, WARM

# What is wrong, its evidence, and what is expected.
_WORDS = {
    SignalKind.CHURN: (
        "the loop on line {line} keeps losing its executor, where vm-jit keeps its trace",
        "{count:,} executors in {cost:,} rounds",
        "the loop keeps its executor",
    ),
    SignalKind.STUCK: (
        "the trace leaves at {spot.instruction} on line {line} in nearly every round, "
        "and nothing is attached there",
        "from {guard} on, in {count} of the rounds after round {spot.since:,}",
        "the exit gets a side trace, or the loop a new executor",
    ),
    SignalKind.NEEDLESS: (
        "the trace leaves at {spot.instruction} on line {line} in nearly every round, "
        "although that hits in tier 1",
        "from {guard} on, in {count} of the trace's first rounds",
        "a trace holds for the input that it was made for",
    ),
    SignalKind.LEAK: (
        "executors outlive their code",
        "{count:,} are left that nothing can enter",
        "an executor is freed with its code",
    ),
    SignalKind.SLOW: (
        "the JIT does several times the work of the interpreter",
        "{count} times as much: {cost:,} more {unit}",
        "the JIT does no more work than the interpreter",
    ),
}
# Each parts two causes of one kind, so that a new one is not counted under an old one.
_DETAILS = {
    "": "",
    "hitting": ", although it hits in tier 1",
    "replaced": ", each built while the one before was still valid",
}
OF_THE_JIT = frozenset(_WORDS)


@dataclass(frozen=True)
class Spot:
    """An instruction of a loop, in terms that a reproducer can find it by."""

    source: str
    """The program, in which each loop starts its rounds with `__tick__(LINE)`."""
    loop: int
    instruction: str
    ordinal: int
    """How many of that name come before it."""
    since: int
    """The round from which it was followed."""


@dataclass(frozen=True)
class JitSignal:
    kind: SignalKind
    count: int
    cost: int
    """The rounds of the loop, the executors left, or the extra work."""
    line: int = 0
    function: str = ""
    guard: str = ""
    """The instruction's first guard. All its guards share an exit, so they cannot be told apart."""
    spot: Spot | None = None
    detail: str = ""
    """One of `_DETAILS`."""
    unit: str = ""

    blame = Blame.JIT
    baseline = None

    def __str__(self) -> str:
        return _WORDS[self.kind][0].format(**vars(self))

    @property
    def evidence(self) -> str:
        return _WORDS[self.kind][1].format(**vars(self)) + _DETAILS[self.detail]

    @property
    def signature(self) -> str:
        return " ".join(filter(None, (self.blame, Kind.DEOPT, self.kind, self.guard, self.detail)))

    @property
    def divergence(self) -> Divergence:
        place, expected = f"line {self.line}" if self.line else "the run", _WORDS[self.kind][2]
        difference = Difference(Kind.DEOPT, place, expected, f"{self} ({self.evidence})", "")
        return Divergence(self.blame, difference, WARM, JIT, self.signature)


def is_of_the_jit(signature: str) -> bool:
    return not OF_THE_JIT.isdisjoint(signature.split())
