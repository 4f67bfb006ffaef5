"""The experiments that are made on a reduced program. None of them reads its text for clues.

Each finds one fact, and has the name of that fact's field in `Evidence`. None concludes anything:
that is left to `naming`.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from fuzzvm.causes.beliefs import Belief, follow_belief
from fuzzvm.causes.evidence import Evidence, Site, Traces
from fuzzvm.causes.missed_events import event_missed_everywhere
from fuzzvm.causes.reduced_program import ReducedProgram
from fuzzvm.causes.scaffolding import most_telling, telling
from fuzzvm.causes.survey import Place
from fuzzvm.causes.trace_pairs import paired, traces_of
from fuzzvm.compare import Blame, Kind
from fuzzvm.compare.outcomes import NOTHING
from fuzzvm.generate.reflection.survey import timing_of
from fuzzvm.targets.engines import BASELINE, COLD, WARM
from fuzzvm.targets.instruments import (
    FREEZING_LOOPS,
    WITHOUT_OPTIMIZER,
    Instrument,
    thresholds,
    why_unproved,
)


class _Scope(NamedTuple):
    blames: tuple[Blame, ...]
    instrument: Instrument | None = None
    """What the experiment rests on. It is left out on a build where that fails its proof."""
    engine: str = ""
    """The engine on which to prove the instrument, if that is not the tested one."""


_SOONER = 8
"""That is six rounds, as two go by before counting starts: a whole cycle of two or three."""
_ANY, _OPTIMIZED, _JIT = (*Blame,), (Blame.SPECIALIZER, Blame.JIT), (Blame.JIT,)
_SCOPES = {
    "program": _Scope(_ANY),
    "changes": _Scope(_ANY),
    "circumstances": _Scope(_ANY),
    "suspects": _Scope(_ANY),
    "missed_everywhere": _Scope((Blame.RUNTIME, *_OPTIMIZED)),
    "needs_optimizer": _Scope(_JIT, Instrument.OPTIMIZER_SWITCH),
    "starts_at_entry": _Scope(_JIT),
    "lost_events": _Scope(_JIT),
    "hidden": _Scope(_JIT),
    "believed_at": _Scope(_JIT),
    "also_shown_by": _Scope(_JIT),
    "micro_ops": _Scope(_JIT),
    "traces": _Scope(_JIT),
    "finalizes_in": _Scope(_JIT),
    "missed_in_tier_one": _Scope(_JIT, Instrument.COOLDOWN, WARM),
    "sites": _Scope(_OPTIMIZED, Instrument.FROZEN_SITES, WARM),
    "raises": _Scope(_OPTIMIZED),
    "raises_when_hot": _Scope(_OPTIMIZED),
    "raised_in": _Scope(_OPTIMIZED),
    "inspected_in": _Scope(_JIT),
    "symptom": _Scope(_ANY),
}


def gather(program: ReducedProgram) -> Evidence:
    experiments = _Experiments(program)
    facts = {name: getattr(experiments, name) for name in _SCOPES if experiments.can_make(name)}
    return Evidence(**facts, unproved=tuple(experiments.unproved))


class _Experiments:
    def __init__(self, program: ReducedProgram) -> None:
        self._program, self._divergence = program, program.predicate.divergence
        self._dies = self._divergence.kind in (Kind.CRASH, Kind.HANG)
        self.unproved: dict[str, None] = {}
        """Why experiments have been left out, as an ordered set."""

    def can_make(self, name: str) -> bool:
        blames, instrument, engine = _SCOPES[name]
        # Any cure for such a hang may only have moved a collection.
        is_elusive = self._divergence.kind is Kind.HANG and "collector" in self.circumstances
        if self._program.blame not in blames or (is_elusive and blames != _ANY):
            return False
        return instrument is None or self._is_proved(instrument, engine)

    def _is_proved(self, instrument: Instrument, engine: str = "") -> bool:
        tested = self._program.tested
        if reason := why_unproved(tested.runner, instrument, engine or tested.engine):
            self.unproved[reason] = None
        return reason is None

    @property
    def program(self) -> str:
        return self._program.digest

    @property
    def changes(self) -> tuple[str, ...]:
        return tuple(sorted(self._program.cold.changes))

    @property
    def circumstances(self) -> tuple[str, ...]:
        return tuple(sorted(self._program.cold.circumstances))

    @property
    def suspects(self) -> tuple[str, ...]:
        """A patch that is wrong on every tier needs nothing to be hot."""
        cold = self._program.cold
        if self._program.blame is Blame.RUNTIME:
            names = [place[0] for place in cold.sites if self._divergence.reference == BASELINE]
            return tuple(most_telling(sorted(set(names))))
        return tuple(most_telling(self._names(cold.in_loop)))

    @property
    def missed_everywhere(self) -> str | None:
        return event_missed_everywhere(self._program, self.circumstances)

    @cached_property
    def needs_optimizer(self) -> bool:
        return self._program.is_cured_on(replace(self._program.tested, switches=WITHOUT_OPTIMIZER))

    @property
    def starts_at_entry(self) -> bool | None:
        """From 3.15 on a trace may start at a function's entry, and then no loop is to blame."""
        tested = self._program.tested
        if why_unproved(tested.runner, Instrument.ENTRY_TRACES, tested.engine):
            return False
        if not self._is_proved(Instrument.FROZEN_LOOPS):
            return None
        return not self._program.is_cured_on(tested.under(FREEZING_LOOPS))

    @property
    def lost_events(self) -> str | None:
        """Return which trace has missed that the program was instrumented, if one has."""
        if self._dies or "tracing" not in self.circumstances:
            return None
        program, sides = self._program, self._program.predicate.stage.comparison
        dropping, control = (sides.under(("invalidate", each)) for each in (False, True))
        if program.is_cured_by(dropping) and not program.is_cured_by(control):
            return "stale-trace"
        # Only a build that traces function entries records its traces as the program runs.
        tested = program.tested
        is_recorded = not why_unproved(tested.runner, Instrument.ENTRY_TRACES, tested.engine)
        if not (is_recorded and self._is_proved(Instrument.THRESHOLDS)):
            return None
        now = timing_of(tested.runner, tested.engine)
        sooner = replace(tested, switches=thresholds(now.loop - _SOONER, now.entry - _SOONER))
        return "while-recording" if program.is_cured_on(sooner) else None

    @cached_property
    def _is_the_optimizers(self) -> bool:
        return self.can_make("needs_optimizer") and self.needs_optimizer

    @cached_property
    def _belief(self) -> Belief:
        return follow_belief(self._program) if self._is_the_optimizers else Belief()

    @property
    def hidden(self) -> tuple[Site, ...]:
        return self._belief.hidden

    @property
    def believed_at(self) -> str | None:
        return self._belief.operation

    @property
    def also_shown_by(self) -> tuple[str, ...]:
        return self._belief.stand_ins

    @property
    def micro_ops(self) -> tuple[str, ...]:
        return self._belief.lost_micro_ops

    @property
    def traces(self) -> Traces | None:
        if self._belief.traces or not self._is_the_optimizers:
            return self._belief.traces
        program = self._program
        failing, cured = (traces_of(program, program.source, optimized=e) for e in (True, False))
        return paired(failing, cured, "with PYTHON_UOPS_OPTIMIZE=0") if failing and cured else None

    @property
    def finalizes_in(self) -> tuple[str, ...]:
        return tuple(telling(self._names(self._program.cold.finalizing)))

    @property
    def missed_in_tier_one(self) -> tuple[str, ...]:
        program = self._program
        missed = (place for place in program.cold.in_loop if place in program.warm.missed)
        return tuple(dict.fromkeys(map(program.name_of, missed)))

    @property
    def sites(self) -> tuple[Site, ...]:
        return tuple(map(self._program.site, self._curing_places))

    @cached_property
    def _curing_places(self) -> list[Place]:
        program = self._program
        places = _cure_when_generic(program, [*program.warm.specializations])
        if not places and program.blame is Blame.SPECIALIZER:  # it may crash once it specializes
            places = _cure_when_generic(program, program.cold.adaptive)
        return places

    @property
    def raises(self) -> tuple[str, ...]:
        program, cold = self._program, self._program.cold
        if "RecursionError" in cold.exceptions.values():  # the survey's code meets the limit first
            return ("RecursionError",)
        places = self._curing_places if self.can_make("sites") else []
        places = [each for each in places if telling([program.name_of(each)])] or places
        raised = {cold.exceptions.get(each) for each in places} if places else cold.raised_when_hot
        return tuple(sorted(filter(None, raised)))

    @property
    def raises_when_hot(self) -> bool:
        return bool(self._program.cold.raised_when_hot)

    @property
    def raised_in(self) -> tuple[str, ...]:
        """An error only passes through a call."""
        cold = self._program.cold
        raising = (
            each for each in cold.in_loop if cold.exceptions.get(each) in cold.raised_when_hot
        )
        return tuple(self._names(each for each in raising if not each[0].startswith("CALL")))

    @property
    def inspected_in(self) -> tuple[str, ...]:
        """The call that looks at the frame is among them, and so is an instruction that raises."""
        cold = self._program.cold
        inside = [place for place in cold.in_loop if place in cold.inspected]
        others = [each for each in inside if not each[0].startswith(("CALL", "RAISE"))]
        return tuple(self._names(others or inside))

    @property
    def symptom(self) -> str | None:
        if self._divergence.reference == BASELINE:
            return "every-tier"
        if self._dies or self._program.blame not in _OPTIMIZED:
            return None
        if self._is_a_leak():
            return "leak"
        return "stale-position" if self._passes_on_one_line() else self._fate_of_an_error()

    def _is_a_leak(self) -> bool:
        """Return whether the reference gives the wrong answer too once nothing is ever freed."""
        sides = self._program.predicate.original_stage.comparison
        return (
            {"tracing", "finalizer"}.isdisjoint(self.circumstances)
            and self._is_proved(Instrument.IMMORTALITY, COLD)
            and self._program.agree(sides.reference.under(("immortal",)), sides.tested)
        )

    def _passes_on_one_line(self) -> bool:
        """If so, a trace has not saved its position before something that can see it."""
        sides = self._program.predicate.original_stage.comparison.under(("one_line",))
        return (
            self._program.blame is Blame.JIT
            and "tracing" not in self.circumstances  # a tracer would have no lines to report
            and self._is_proved(Instrument.ONE_LINE, COLD)
            and self._program.agree(sides.reference, sides.tested)
        )

    def _fate_of_an_error(self) -> str | None:
        """Return whether what hot code raises escapes its handler, or becomes another error."""
        difference, raised = self._divergence.difference, self._program.cold.raised_when_hot
        expected, actual = self._program.predicate.words
        if difference.aspect == "exception" and difference.expected == NOTHING and actual in raised:
            return "missed-handler"
        if expected in raised - {"RecursionError"} and actual.endswith("Error"):
            return f"gives:{actual}"
        return None

    def _names(self, places: Iterable[Place]) -> list[str]:
        return sorted(set(map(self._program.name_of, places)))


def _cure_when_generic(program: ReducedProgram, places: list[Place]) -> list[Place]:
    """Return those of the places that cure the program when they may not specialize."""

    def cures(frozen: Iterable[Place]) -> bool:
        return program.is_cured_on(program.tested.under(("freeze", tuple(frozen))))

    culprits = []
    for family in sorted({place[0] for place in places}):
        members = [place for place in places if place[0] == family]
        if cures(members):
            culprits += [
                place for place in members if len(members) == 1 or cures([place])
            ] or members
    return [] if culprits and cures(()) else culprits  # the experiment itself may hide the bug
