"""Sites on CPython and on the VM, and the signals that they give."""

from dataclasses import dataclass, field
from itertools import pairwise

from fuzzvm.compare.verdict import Blame, Difference, Divergence, Kind
from fuzzvm.deopts.kinds import SignalKind
from fuzzvm.targets.engines import JIT, QUICK, WARM, of_baseline
from fuzzvm.worker.protocol.profiles import Event, Ledger

EXECUTOR = "ENTER_EXECUTOR"


@dataclass(frozen=True)
class State:
    """A site at a checkpoint."""

    instruction: str
    value: int
    backoff: int

    def __str__(self) -> str:
        return f"{self.instruction} at {self.value}"


@dataclass(frozen=True)
class SiteOnEngine:
    """One site on one engine."""

    timeline: tuple[tuple[int, State], ...]
    """Each checkpoint at which the state had changed. The first is the state before any run."""
    ledger: Ledger

    @property
    def final(self) -> State:
        return self.timeline[-1][1]

    @property
    def specialized(self) -> str | None:
        """The specialization that the site ends in."""
        name = self.final.instruction
        return None if name == self.timeline[0][1].instruction else name

    @property
    def misses(self) -> int | None:
        return self.ledger.misses

    @property
    def history(self) -> list[Event]:
        return [Event(*event) for event in self.ledger.history]

    @property
    def executors(self) -> int:
        """For a loop, the most executors that it has had at once, with those at side exits."""
        return max(state.value * (state.instruction == EXECUTOR) for _, state in self.timeline)

    @property
    def invalidations(self) -> int:
        """For a loop, how often it was seen to have lost its executor."""
        names = (state.instruction for _, state in self.timeline)
        return sum(before == EXECUTOR != after for before, after in pairwise(names))

    def at(self, checkpoint: int) -> State:
        return next(state for since, state in reversed(self.timeline) if since <= checkpoint)


@dataclass(frozen=True)
class Place:
    """Where a site is, in terms that hold from one build to the next."""

    line: int
    instruction: str
    """The name of the unspecialized instruction."""
    ordinal: int
    """How many sites of this instruction on this line come before it."""
    function: str = field(compare=False)
    module: str = ""
    """The module's name if it is in an included package, and else empty."""


@dataclass(frozen=True)
class Site:
    place: Place
    cpython: SiteOnEngine
    vm: SiteOnEngine | None
    """None if the VM did not run, abstained, or does not predict this site on this build."""
    parting: int | None = None
    """The first checkpoint at which the two differ."""
    missed: bool = False
    """Whether the site has missed, on CPython or on the VM."""

    @property
    def is_loop(self) -> bool:
        return self.place.instruction == "JUMP_BACKWARD"

    @property
    def agreed(self) -> bool:
        return self.vm is not None and self.parting is None


@dataclass(frozen=True)
class Signal:
    kind: SignalKind
    site: Site
    instruction: str
    """The specialization concerned."""
    guard: str | None
    """The audit that failed, or the guard that missed in the VM, if any did."""
    baseline: SiteOnEngine | None = None
    """The same site on the baseline, if that is what it is compared with."""
    introduced: bool | None = None
    """For a signal of the VM, whether the baseline lacks it. None if that is not known."""

    def __str__(self) -> str:
        where = f" of {self.site.place.module}" * bool(self.site.place.module)
        return f"{self.instruction} on line {self.line}{where} {self.kind.meaning.summary}"

    @property
    def evidence(self) -> str:
        """A sentence with both sides' counts, the guard, and where the two sides first differ."""
        return self._evidence(names_guard=True)

    def _evidence(self, *, names_guard: bool) -> str:
        site = self.site
        if self.baseline and site.is_loop:
            return (
                f"executors: {site.cpython.executors} against {self.baseline.executors}; "
                f"lost: {site.cpython.invalidations} against {self.baseline.invalidations}"
            )
        if self.baseline:
            return f"it ends as {site.cpython.final}, and on the baseline as {self.baseline.final}"
        assert site.vm is not None
        theirs = "an unknown number" if site.cpython.misses is None else f"{site.cpython.misses:,}"
        parts = [f"misses: {theirs} in CPython, {site.vm.misses or 0:,} in the VM"]
        check = "audit" if self.kind is SignalKind.UNSOUND else "guard"
        parts += [f"{check}: {self.guard or 'none fails in the VM'}"] * names_guard
        if site.parting is not None:
            parts.append(
                f"first {site.cpython.at(site.parting)} against {site.vm.at(site.parting)}"
            )
        return "; ".join(parts)

    @property
    def line(self) -> int:
        return self.site.place.line

    @property
    def cost(self) -> int:
        return self.site.cpython.misses or 0

    @property
    def blame(self) -> Blame:
        """The layer at fault. A misprediction is the VM's, as CPython may mean to differ."""
        if self.site.is_loop:
            return Blame.JIT
        return Blame.VM if self.kind is SignalKind.MISPREDICTED else Blame.SPECIALIZER

    @property
    def divergence(self) -> Divergence:
        # A report for CPython's developers does not name the guards of our VM.
        actual = f"{self} ({self._evidence(names_guard=self.blame is Blame.VM)})"
        difference = Difference(
            Kind.DEOPT, f"line {self.line}", self.kind.meaning.expected, actual, ""
        )
        if not self.baseline:
            return Divergence(self.blame, difference, QUICK, WARM, self.signature, self.introduced)
        engine = JIT if self.site.is_loop else WARM
        return Divergence(self.blame, difference, of_baseline(engine), engine, self.signature, True)

    @property
    def signature(self) -> str:
        """The name of the cause. It is coarse, so that deopts do not drown the other findings."""
        family = self.site.place.instruction
        topic = {
            SignalKind.REGRESSED: [] if self.site.is_loop else [self.instruction],
            SignalKind.UNSOUND: [self.instruction],
            SignalKind.STORM: [family, self.guard or ""],
            SignalKind.MISPREDICTED: [family],
        }[self.kind]
        return " ".join([self.blame, "deopt", self.kind, *topic])
