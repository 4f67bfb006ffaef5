"""The experiments that are made on a reduced program. None of them reads its text for clues."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from fuzzvm.causes.beliefs import hide_values, longest, traces_of
from fuzzvm.causes.evidence import PROMOTED, TYPE_GUARD, Evidence, Traces
from fuzzvm.causes.guards import ask_the_vm, ask_tier_one
from fuzzvm.causes.scaffolding import most_telling, telling
from fuzzvm.causes.specimen import Specimen
from fuzzvm.causes.survey import Place
from fuzzvm.compare import Blame, Kind
from fuzzvm.compare.outcomes import NOTHING
from fuzzvm.targets.engines import BASELINE, COLD, WARM
from fuzzvm.targets.instruments import FREEZING_LOOPS, WITHOUT_OPTIMIZER, Instrument, why_unproved

_NAMESPACES = {"namespace", "globals", "callee-globals"}


def watch(specimen: Specimen, evidence: Evidence) -> Evidence:
    """What it changes once it is warm, and under which circumstances it runs."""
    cold = specimen.cold
    circumstances = cold.circumstances - {"deep"}
    return replace(
        evidence, changes=tuple(sorted(cold.changes)), circumstances=tuple(sorted(circumstances))
    )


def switch_off_the_optimizer(specimen: Specimen, evidence: Evidence) -> Evidence:
    if not specimen.is_cured_on(replace(specimen.tested, switches=WITHOUT_OPTIMIZER)):
        return replace(evidence, needs_optimizer=False)
    failing, cured = (
        longest(traces_of(specimen, specimen.source, optimized=each)) for each in (True, False)
    )
    traces = Traces(failing, cured, "with PYTHON_UOPS_OPTIMIZE=0") if failing and cured else None
    return replace(evidence, needs_optimizer=True, traces=traces)


def trace_no_loop(specimen: Specimen, evidence: Evidence) -> Evidence:
    """From 3.15 on a trace may start at a function's entry, and then no loop is to blame."""
    if _why_unproved(specimen, Instrument.ENTRY_TRACES):
        return replace(evidence, starts_at_entry=False)
    if reason := _why_unproved(specimen, Instrument.FROZEN_LOOPS):
        return _unknown(evidence, reason)
    without_loops = specimen.tested.under(FREEZING_LOOPS)
    return replace(evidence, starts_at_entry=not specimen.is_cured_on(without_loops))


def find_the_release(specimen: Specimen, evidence: Evidence) -> Evidence:
    """A trace that goes wrong over a finalizer has not expected one where it runs."""
    names = telling(sorted(set(map(specimen.name_of, specimen.cold.finalizing))))
    if len(names) != 1 or TYPE_GUARD in evidence.fault or evidence.symptom:
        return evidence
    return replace(evidence, fault=tuple(names), symptom="finalizes")


def blame_promotion(specimen: Specimen, evidence: Evidence) -> Evidence:
    """A global that is taken for a constant stays stale however its value is hidden."""
    is_stale = evidence.needs_optimizer and _NAMESPACES & {*evidence.changes}
    return (
        replace(evidence, fault=(PROMOTED,))
        if is_stale and not (evidence.fault or evidence.symptom)
        else evidence
    )


def keep_sites_generic(specimen: Specimen, evidence: Evidence) -> Evidence:
    """Which sites cure it when they may not specialize, and what they raise then."""
    if evidence.fault:
        return evidence
    places = _sites_at_fault(specimen, [*specimen.warm.specializations])
    if not places and specimen.blame is Blame.SPECIALIZER:  # it may crash as soon as it specializes
        places = _sites_at_fault(specimen, specimen.cold.adaptive)
    names = sorted({specimen.name_of(place) for place in places})
    fault = telling(names) or (names if specimen.blame is Blame.SPECIALIZER else [])
    raises = {
        specimen.cold.exceptions.get(place) for place in places if specimen.name_of(place) in fault
    }
    if "deep" in specimen.cold.circumstances:  # the survey's own code meets the limit first
        raises = {"RecursionError"}
    sites = tuple(map(specimen.site, places))
    return replace(
        evidence, sites=sites, fault=tuple(fault), raises=tuple(sorted(filter(None, raises)))
    )


def put_all_on_one_line(specimen: Specimen, evidence: Evidence) -> Evidence:
    """If that cures it, a trace has not saved its position before something that can see it."""
    sides = specimen.predicate.original_stage.comparison.under(("one_line",))
    if specimen.predicate.divergence.kind in (Kind.CRASH, Kind.HANG) or evidence.symptom:
        return evidence
    if "tracing" in evidence.circumstances:  # which then has no lines to report
        return evidence
    if not specimen.agree(sides.reference, sides.tested):
        return evidence
    inside = [place for place in specimen.cold.in_loop if place in specimen.cold.inspected]
    # The call that does the looking is among them, and so is what raises.
    inside = [each for each in inside if not each[0].startswith(("CALL", "RAISE"))] or inside
    names = sorted(set(map(specimen.name_of, inside)))
    return replace(evidence, fault=tuple(names) or evidence.fault, symptom="stale-position")


def keep_everything_alive(specimen: Specimen, evidence: Evidence) -> Evidence:
    """It is a leak if the reference gives the wrong answer too once nothing is ever freed."""
    sides = specimen.predicate.original_stage.comparison
    if specimen.predicate.divergence.kind in (Kind.CRASH, Kind.HANG):
        return evidence
    if {"tracing", "finalizer"} & {*evidence.circumstances}:
        return evidence
    is_leak = specimen.agree(sides.reference.under(("immortal",)), sides.tested)
    return replace(evidence, symptom="leak") if is_leak else evidence


def compare_errors(specimen: Specimen, evidence: Evidence) -> Evidence:
    """Whether what hot code raises escapes its handler, becomes another error or is reworded."""
    difference, raised = specimen.predicate.divergence.difference, specimen.cold.raised_when_hot
    expected, actual = specimen.predicate.words
    dies = specimen.predicate.divergence.kind in (Kind.CRASH, Kind.HANG)
    if evidence.symptom or evidence.guard or dies:
        return evidence
    if difference.aspect == "exception" and difference.expected == NOTHING and actual in raised:
        return replace(evidence, symptom="missed-handler")
    if expected in raised - {"RecursionError"} and actual.endswith("Error"):
        return replace(evidence, symptom=f"gives:{actual}")
    if evidence.needs_optimizer and not evidence.fault and raised and not evidence.changes:
        return replace(evidence, symptom=f"says:{expected}/{actual}")
    return evidence


def list_what_runs(specimen: Specimen, evidence: Evidence) -> Evidence:
    """A patch that is wrong on every tier needs nothing to be hot."""
    if specimen.predicate.divergence.reference != BASELINE:
        return evidence
    names = most_telling(sorted({place[0] for place in specimen.cold.sites}))
    return replace(evidence, suspects=tuple(names), symptom="every-tier")


def list_what_is_hot(specimen: Specimen, evidence: Evidence) -> Evidence:
    """With no cure to point at a site, a reduced program has few instructions left to suspect."""
    if evidence.fault or specimen.blame is Blame.RUNTIME:
        return evidence
    cold = specimen.cold
    raises = sorted(cold.raised_when_hot)
    return replace(
        evidence,
        suspects=tuple(most_telling(sorted(set(map(specimen.name_of, cold.in_loop))))),
        raises=evidence.raises or tuple(raises),
    )


_OPTIMIZED = Blame.SPECIALIZER, Blame.JIT
EXPERIMENTS: dict[Callable[[Specimen, Evidence], Evidence], tuple[Blame, ...]] = {
    watch: (*Blame,),
    keep_everything_alive: _OPTIMIZED,
    switch_off_the_optimizer: (Blame.JIT,),
    trace_no_loop: (Blame.JIT,),
    hide_values: (Blame.JIT,),
    find_the_release: (Blame.JIT,),
    blame_promotion: (Blame.JIT,),
    keep_sites_generic: _OPTIMIZED,
    put_all_on_one_line: (Blame.JIT,),
    ask_the_vm: _OPTIMIZED,
    ask_tier_one: (Blame.JIT,),
    compare_errors: _OPTIMIZED,
    list_what_runs: (Blame.RUNTIME,),
    list_what_is_hot: (*Blame,),
}
"""In order, each with the blames that it applies to. Each adds to the evidence so far."""
_INSTRUMENTS: dict[Callable[[Specimen, Evidence], Evidence], tuple[Instrument, str]] = {
    keep_everything_alive: (Instrument.IMMORTALITY, COLD),
    switch_off_the_optimizer: (Instrument.OPTIMIZER_SWITCH, ""),
    keep_sites_generic: (Instrument.FROZEN_SITES, WARM),
    put_all_on_one_line: (Instrument.ONE_LINE, COLD),
    ask_the_vm: (Instrument.COUNTERS, WARM),
    ask_tier_one: (Instrument.COOLDOWN, WARM),
}
"""What an experiment rests on, and the engine on which to prove that, if not the tested one."""


def gather(specimen: Specimen) -> Evidence:
    evidence = Evidence()
    for experiment, blames in EXPERIMENTS.items():
        if specimen.blame in blames:
            needs = _INSTRUMENTS.get(experiment)
            reason = needs and _why_unproved(specimen, *needs)
            evidence = _unknown(evidence, reason) if reason else experiment(specimen, evidence)
        if (
            "collector" in evidence.circumstances
            and specimen.predicate.divergence.kind is Kind.HANG
        ):
            break  # any cure may only have moved a collection
    return evidence


def _why_unproved(specimen: Specimen, instrument: Instrument, engine: str = "") -> str | None:
    return why_unproved(specimen.tested.runner, instrument, engine or specimen.tested.engine)


def _unknown(evidence: Evidence, reason: str) -> Evidence:
    return replace(evidence, unproved=(*evidence.unproved, reason))


def _sites_at_fault(specimen: Specimen, places: list[Place]) -> list[Place]:
    def cures(frozen: Iterable[Place]) -> bool:
        return specimen.is_cured_on(specimen.tested.under(("freeze", tuple(frozen))))

    if cures(()):  # the experiment itself hides the bug
        return []
    culprits = []
    for family in sorted({place[0] for place in places}):
        members = [place for place in places if place[0] == family]
        if cures(members):
            culprits += [
                place for place in members if len(members) == 1 or cures([place])
            ] or members
    return culprits
