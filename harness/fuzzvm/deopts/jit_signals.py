"""The signals of CPython's JIT that need no baseline."""

from dataclasses import dataclass

from fuzzvm.compare.verdict import Blame, Difference, Divergence, Kind
from fuzzvm.deopts.kinds import SignalKind
from fuzzvm.targets.engines import JIT, WARM

_EVIDENCE = {
    SignalKind.CHURN: "{count:,} executors in {cost:,} rounds",
    SignalKind.STUCK: "from {guard} on, in {count} of the rounds after round {spot.since:,}",
    SignalKind.NEEDLESS: "from {guard} on, in {count} of the trace's first rounds",
    SignalKind.LEAK: "{count:,} are left that nothing can enter",
    SignalKind.SLOW: "{count} times as much: {cost:,} more {unit}",
}
# Each parts two causes of one kind, so that a new one is not counted under an old one.
_DETAILS = {
    "": "",
    "hitting": ", although it hits in tier 1",
    "replaced": ", each built while the one before was still valid",
}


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
        return self.kind.meaning.summary.format(**vars(self))

    @property
    def evidence(self) -> str:
        return _EVIDENCE[self.kind].format(**vars(self)) + _DETAILS[self.detail]

    @property
    def signature(self) -> str:
        return " ".join(filter(None, (self.blame, Kind.DEOPT, self.kind, self.guard, self.detail)))

    @property
    def divergence(self) -> Divergence:
        place, expected = (
            f"line {self.line}" if self.line else "the run",
            self.kind.meaning.expected,
        )
        difference = Difference(Kind.DEOPT, place, expected, f"{self} ({self.evidence})", "")
        return Divergence(self.blame, difference, WARM, JIT, self.signature)
