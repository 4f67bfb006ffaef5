"""Asks where a lower tier leaves a fast path on which the tested one stays."""

from dataclasses import replace

from fuzzvm.causes.evidence import PROMOTED, TYPE_GUARD, Evidence
from fuzzvm.causes.scaffolding import telling
from fuzzvm.causes.specimen import Specimen
from fuzzvm.compare import Blame, Kind, deopts
from fuzzvm.targets.engines import QUICK, WARM
from fuzzvm.worker.protocol import Limits, Sampling

_LIMITS = Limits(seconds=5, confined=True)
_LEAVING = "miss", "unsound"  # the second where the VM checks more than CPython does


def ask_the_vm(specimen: Specimen, evidence: Evidence) -> Evidence:
    """A guard that is gone shows as a crash, a wrong value or a lost error, and is one bug."""
    runner = specimen.tested.runner
    is_belief = evidence.needs_optimizer and (evidence.hidden or evidence.changes)
    if specimen.predicate.divergence.kind is Kind.HANG or evidence.circumstances:
        return evidence  # it takes more than a wrong operand
    if is_belief or evidence.symptom or QUICK not in runner.abilities.engines:
        return evidence
    at_fault = {site.instruction for site in evidence.sites}
    if not at_fault and specimen.blame is Blame.SPECIALIZER:
        return evidence
    # Tier 2 has the guards of tier 1, so for a trace it does not matter who else misses.
    misses = _misses(specimen, WARM) if specimen.blame is Blame.SPECIALIZER else {}
    for place, side in _misses(specimen, QUICK).items():
        event = [each for each in side.history if each.kind in _LEAVING][-1]
        if at_fault and not at_fault & {event.instruction, place.instruction}:
            continue
        is_shared = place in misses and (misses[place].misses or 0) >= (side.misses or 0)
        if event.kind == "unsound" or not is_shared:
            name = place.instruction if specimen.blame is Blame.JIT else event.instruction
            return replace(evidence, fault=(name,), guard=event.guard)
    return evidence


def _misses(specimen: Specimen, engine: str) -> dict[deopts.Place, deopts.Side]:
    """The sites that leave their fast path on this engine. None are known if it crashes."""
    subject = specimen.predicate.stage.subject(specimen.source)
    outcome = specimen.tested.runner.run(engine, subject, _LIMITS, sampling=Sampling.DENSE)
    sides = {site.place: site.cpython for site in deopts.sites_of(outcome)}
    return {at: side for at, side in sides.items() if any(e.kind in _LEAVING for e in side.history)}


def ask_tier_one(specimen: Specimen, evidence: Evidence) -> Evidence:
    """The first site that notices a change without the JIT is where a trace ought to as well."""
    if evidence.guard or evidence.symptom or {TYPE_GUARD, PROMOTED} & {*evidence.fault}:
        return evidence
    missed = [place for place in specimen.cold.in_loop if place in specimen.warm.missed]
    names = [*map(specimen.name_of, missed)]
    if evidence.fault or evidence.circumstances:  # then only a change makes a miss say more
        names = telling(names) if evidence.changes else []
    if not names or {*names} & {*evidence.fault} or "finalizer" in evidence.circumstances:
        return evidence
    return replace(evidence, fault=((telling(names) or names)[0],))
