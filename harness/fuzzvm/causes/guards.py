"""Asks the VM at which guard it leaves a fast path on which the target stays."""

from fuzzvm import deopts
from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.reduced_program import ReducedProgram
from fuzzvm.compare import Blame, Kind
from fuzzvm.targets.engines import QUICK, WARM
from fuzzvm.targets.instruments import Instrument, why_unproved
from fuzzvm.worker.protocol import Limits, Sampling

_LIMITS = Limits(seconds=5, confined=True)
_LEAVING = "miss", "unsound"  # the second where the VM checks more than CPython does


def lost_guard(program: ReducedProgram, evidence: Evidence) -> str | None:
    """Return the guard that the target seems to lack.

    It is only for a report. A signature must be the same whether or not the VM can run.
    """
    runner, blame = program.tested.runner, program.blame
    if program.predicate.divergence.kind is Kind.HANG or evidence.circumstances or evidence.symptom:
        return None  # it takes more than a wrong operand
    if (
        blame not in (Blame.SPECIALIZER, Blame.JIT)
        or evidence.needs_optimizer
        or not evidence.fault
    ):
        return None
    if QUICK not in runner.abilities.engines or why_unproved(runner, Instrument.COUNTERS, WARM):
        return None
    # Tier 2 has the guards of tier 1, so for a trace it does not matter who else misses.
    misses = _misses(program, WARM) if blame is Blame.SPECIALIZER else {}
    for place, side in _misses(program, QUICK).items():
        event = [each for each in side.history if each.kind in _LEAVING][-1]
        is_shared = place in misses and (misses[place].misses or 0) >= (side.misses or 0)
        is_at_fault = not {event.instruction, place.instruction}.isdisjoint(evidence.fault)
        if is_at_fault and (event.kind == "unsound" or not is_shared):
            return event.guard
    return None


def _misses(program: ReducedProgram, engine: str) -> dict[deopts.Place, deopts.SiteOnEngine]:
    """Return the sites that leave their fast path on this engine, unless it crashes."""
    subject = program.predicate.stage.subject(program.source)
    outcome = program.tested.runner.run(engine, subject, _LIMITS, sampling=Sampling.DENSE)
    sides = {site.place: site.cpython for site in deopts.sites_of(outcome)}
    return {at: side for at, side in sides.items() if any(e.kind in _LEAVING for e in side.history)}
