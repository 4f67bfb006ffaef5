"""Stores the finding of a review that ended at once, because the patch has broken an engine."""

import secrets
from dataclasses import replace

from fuzzvm.campaign.records import Ending, Run, Sighting, StoredFinding, now
from fuzzvm.campaign.store import Store
from fuzzvm.compare import Blame, Difference, Divergence, Kind
from fuzzvm.inputs import header
from fuzzvm.targets import Abilities
from fuzzvm.targets.breakage import Breakage
from fuzzvm.targets.engines import COLD, JIT, WARM, of_baseline
from fuzzvm.worker import protocol

_BLAMES = {COLD: Blame.RUNTIME, WARM: Blame.SPECIALIZER, JIT: Blame.JIT}
_KINDS = {protocol.Ending.CRASH: Kind.CRASH, protocol.Ending.TIME: Kind.HANG}


def divergence_of(breakage: Breakage) -> Divergence:
    kind = Kind.RESULT if breakage.is_unoptimized else Kind.EXCEPTION
    kind = _KINDS.get(breakage.outcome.ending, kind)
    difference = Difference(kind, "ending", "finishes", breakage.symptom, "ending")
    tier = breakage.tier
    return Divergence(_BLAMES[tier], difference, of_baseline(tier), tier, introduced=True)


def reproducer_of(breakage: Breakage) -> str:
    """A script that asks whether code got optimized fails on `cold` too, as a deopt's does."""
    divergence = divergence_of(breakage)
    found = header.Header(
        blame=str(divergence.blame),
        kind=str(Kind.DEOPT if breakage.is_unoptimized else divergence.kind),
        target=breakage.target.release,
        env={**dict(breakage.target.env), **dict(breakage.engine.switches)},
        options=breakage.target.options,
    )
    return header.attach(found, breakage.source)


def store_breakage(store: Store, breakage: Breakage, report: str) -> tuple[Run, StoredFinding]:
    """Add a run that has compared no program, with its one finding. `report` is in Markdown."""
    target, divergence = breakage.target, divergence_of(breakage)
    run = Run(
        id=f"{now()[:10]}-{secrets.token_hex(6)}",
        seed=store.seed or 0,
        target=target.release,
        build=target.banner,
        started=now(),
        shard=store.shard,
        left_out={breakage.engine.name: f"it works only on the baseline: {breakage.symptom}"},
        ending=Ending.FINISHED,
        builds=Abilities(target, {}, {}, breakage.baseline).builds,
        baseline=breakage.baseline.banner,
    )
    signature = f"{divergence.blame} {divergence.kind} broken-engine"
    sighting = Sighting(run.target, False, run.id, now(), builds=run.builds)
    text = reproducer_of(breakage).encode()
    if stored := store.findings.get(signature):
        store.add_variant(signature, text)
        others = [each for each in stored.sightings if each is not stored.sighting_on(run.target)]
        hits = {**stored.hits_by_run, run.id: 1}
        store.update(signature, sightings=(*others, sighting), hits_by_run=hits, introduced=True)
    else:
        first = StoredFinding.first(divergence, signature, run, sighting, text)
        finding = replace(first, introduced=True)
        store.add(finding, {"repro.py": text, "report.md": report.encode()})
    store.runs[run.id] = run
    store.save()
    return run, store.findings[signature]
