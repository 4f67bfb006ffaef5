"""From a signal that a batch has raised to what a campaign stores."""

from dataclasses import dataclass

from fuzzvm.compare import Difference, Kind
from fuzzvm.compare.deopts.records import Signal, SignalKind
from fuzzvm.compare.deopts.reproducer import reproducer
from fuzzvm.compare.deopts.trial import examine
from fuzzvm.targets import Runner
from fuzzvm.worker.protocol import Limits, Program, Script

_EXPECTED = {
    SignalKind.UNSOUND: "the site misses once its cache is out of date",
    SignalKind.STORM: "the site settles or backs off",
    SignalKind.MISPREDICTED: "the site specializes and misses as in the VM",
}


@dataclass(frozen=True)
class Confirmed:
    signal: Signal
    reproducer: str

    @property
    def difference(self) -> Difference:
        """With `vm-quick` as the reference, and `warm` as the suspect."""
        signal = self.signal
        actual = f"{signal} ({signal.evidence})"
        return Difference(Kind.DEOPT, f"line {signal.line}", _EXPECTED[signal.kind], actual, "")


def is_deopt(signature: str) -> bool:
    return signature.split()[1:2] == [Kind.DEOPT]


def confirm(
    runner: Runner, subject: Program | Script, signature: str, limits: Limits
) -> Confirmed | str:
    """The signal of that signature, if it repeats alone and shows standalone; else why not."""
    signals = examine(runner, subject, limits).signals
    signal = next((each for each in signals if each.signature == signature), None)
    if signal is None:
        return "it does not repeat alone"
    text = reproducer(runner, subject, signal, limits)
    return Confirmed(signal, text) if text else "it does not show in a standalone script"
