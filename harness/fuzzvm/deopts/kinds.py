"""The deopt signals: what each means, and which detector gives it."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from fuzzvm.compare.verdict import Kind


class Detector(Enum):
    BASELINE = auto()
    """`baseline.worse` holds a run against the baseline's."""
    VM = auto()
    """`comparison.compare` holds the sites of `warm` against those of `vm-quick`."""
    JIT = auto()
    """`steady.steady_signals` follows the loops of `jit`."""


class SignalKind(StrEnum):
    """They are in the order in which `minimize` prefers them."""

    REGRESSED = "regressed"
    UNSOUND = "unsound"
    STORM = "storm"
    MISPREDICTED = "mispredicted"
    CHURN = "churn"
    STUCK = "stuck"
    NEEDLESS = "needless"
    LEAK = "leak"
    SLOW = "slow"

    @property
    def meaning(self) -> "Meaning":
        return _MEANINGS[self]


@dataclass(frozen=True)
class Meaning:
    detector: Detector
    title: str
    """What all signals of the kind have in common."""
    summary: str
    """What one of them says. For a site, it follows the site's name."""
    expected: str


_MEANINGS = {
    SignalKind.REGRESSED: Meaning(
        Detector.BASELINE,
        "a site or a loop is optimized worse than on the baseline",
        "is optimized worse than on the baseline",
        "it is optimized as well as on the baseline",
    ),
    SignalKind.MISPREDICTED: Meaning(
        Detector.VM,
        "a site does not specialize or miss as fuzzvm predicts",
        "does not specialize or miss as fuzzvm's VM predicts",
        "the site specializes and misses as in the VM",
    ),
    SignalKind.UNSOUND: Meaning(
        Detector.VM,
        "a site hits although its cache is out of date",
        "hits, although what it cached is no longer what a lookup finds",
        "the site misses once its cache is out of date",
    ),
    SignalKind.STORM: Meaning(
        Detector.VM,
        "a site keeps missing on stable input",
        "keeps missing on stable input, and never backs off",
        "the site settles or backs off",
    ),
    SignalKind.CHURN: Meaning(
        Detector.JIT,
        "a loop keeps losing its executor",
        "the loop on line {line} keeps losing its executor, where vm-jit keeps its trace",
        "the loop keeps its executor",
    ),
    SignalKind.STUCK: Meaning(
        Detector.JIT,
        "a trace keeps leaving by an exit that gets no side trace",
        "the trace leaves at {spot.instruction} on line {line} in nearly every round, "
        "and nothing is attached there",
        "the exit gets a side trace, or the loop a new executor",
    ),
    SignalKind.NEEDLESS: Meaning(
        Detector.JIT,
        "a trace leaves on the very input that it was made for",
        "the trace leaves at {spot.instruction} on line {line} in nearly every round, "
        "although that hits in tier 1",
        "a trace holds for the input that it was made for",
    ),
    SignalKind.LEAK: Meaning(
        Detector.JIT,
        "executors outlive their code",
        "executors outlive their code",
        "an executor is freed with its code",
    ),
    SignalKind.SLOW: Meaning(
        Detector.JIT,
        "the JIT does several times the work of the interpreter",
        "the JIT does several times the work of the interpreter",
        "the JIT does no more work than the interpreter",
    ),
}
# Stored findings and suspects may have these names, of the ways in which a loop regresses.
_FORMER_NAMES = dict.fromkeys(("untraced", "invalidated", "exits"), SignalKind.REGRESSED)


def is_deopt(signature: str) -> bool:
    return signature.split()[1:2] == [Kind.DEOPT]


def current_signature(signature: str) -> str:
    return " ".join(_FORMER_NAMES.get(word, word) for word in signature.split())


def kind_of(signature: str) -> SignalKind | None:
    words = current_signature(signature).split()
    return next((kind for kind in SignalKind if kind in words), None)


def detector_of(signature: str) -> Detector | None:
    kind = kind_of(signature)
    return kind.meaning.detector if kind else None


def given_by(detector: Detector) -> list[SignalKind]:
    return [kind for kind, meaning in _MEANINGS.items() if meaning.detector is detector]
