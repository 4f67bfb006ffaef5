"""Enters one run in the store: its findings at once, and its progress every few seconds."""

import secrets
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from fuzzvm.campaign.folder import Waiting
from fuzzvm.campaign.guide import Coverage
from fuzzvm.campaign.guide.coverage import KINDS
from fuzzvm.campaign.history import History
from fuzzvm.campaign.lanes import resident_bytes
from fuzzvm.campaign.numbers import Shard
from fuzzvm.campaign.records import Ending, Point, Run, Sighting, StoredFinding, now
from fuzzvm.campaign.search import Plan
from fuzzvm.campaign.store import Store
from fuzzvm.campaign.tally import Tally
from fuzzvm.causes import Finding, Suspect
from fuzzvm.inputs.header import lineage

VARIANTS = 3


class Journal:
    def __init__(
        self,
        plan: Plan,
        store: Store,
        tally: Tally,
        shard: Shard,
        known: Collection[str],
        left_out: Mapping[str, str],
        on_finding: Callable[[StoredFinding, Path], None],
    ) -> None:
        self._store = store
        self._tally = tally
        self._known = known
        self._on_finding = on_finding
        self._target = target = plan.abilities.target
        self._began = time.monotonic()
        self._history = History()
        self._run = Run(
            id=f"{now()[:10]}-{secrets.token_hex(6)}",
            seed=plan.seed,
            target=target.release,
            build=target.banner,
            started=now(),
            shard=shard,
            guided=plan.guided,
            left_out=left_out,
        )
        ours = lineage(target.release)
        earlier = {name: run for name, run in store.runs.items() if lineage(run.target) == ours}
        self._earlier_coverage = sum((run.coverage for run in earlier.values()), Coverage())
        self._for_others: list[Waiting] = []
        self._inherited: dict[int, Waiting] = {}  # by the identity of the suspect
        for each in store.waiting:
            elsewhere = each.run in store.runs and each.run not in earlier
            if elsewhere or not shard.takes(each.suspect.signature):
                self._for_others.append(each)
            else:
                self._inherited[id(each.suspect)] = each
        store.seed, store.shard = plan.seed, shard
        store.mark_known(target.release, known)

    def inherited(self) -> list[Suspect]:
        """The waiting suspects that are for this target and this shard."""
        return [each.suspect for each in self._inherited.values()]

    def confirmed(self) -> list[StoredFinding]:
        """The stored findings that have been confirmed on this target."""
        findings = self._store.findings.values()
        return [each for each in findings if each.sighting_on(self._target.release)]

    def record(self, finding: Finding) -> bool:
        """Store a finding. Return whether it is the folder's first, which has one hit already."""
        store, tally, signature = self._store, self._tally, finding.cause.signature
        known, text = signature in self._known, finding.reproducer.text.encode()
        release, cpu_seconds = self._target.release, round(tally.cpu_seconds, 2)
        sighting = Sighting(release, known, self._run.id, now(), tally.programs, cpu_seconds)
        before = store.findings.get(signature)
        if before is None:
            reproducer = store.reproducer(store.add(finding, self._target, sighting))
        elif not before.sighting_on(release):
            reproducer = store.add_variant(signature, text)
            store.update(signature, sightings=(*before.sightings, sighting))
        else:
            if before.variants < VARIANTS:
                store.add_variant(signature, text)
            return False
        stored = replace(store.findings[signature], known=known)
        if not known:
            tally.new.append(stored)
        self._on_finding(stored, reproducer)
        return before is None

    def count_hits(self, signature: str, hits: int) -> None:
        self._store.count_hits(signature, self._run.id, hits)
        self._tally.signatures.add(signature)

    def tick(self) -> None:
        if self._history.is_due(time.monotonic() - self._began):
            self._add_point()

    def save(self, waiting: Iterable[Suspect], ending: Ending = Ending.UNFINISHED) -> None:
        if ending is not Ending.UNFINISHED:
            self._add_point()
        tally = self._tally
        ours = (self._inherited.get(id(each)) or Waiting(each, self._run.id) for each in waiting)
        self._store.waiting = (*self._for_others, *ours)
        self._run = replace(
            self._run,
            engines=dict(tally.engines),
            searched=tally.searched,
            programs=tally.programs,
            elapsed=round(time.monotonic() - self._began, 3),
            cpu_seconds=round(tally.cpu_seconds, 2),
            confirming_cpu_seconds=round(tally.confirming_cpu_seconds, 2),
            unconfirmed=dict(tally.unconfirmed),
            coverage=tally.coverage,
            deopts=tally.deopts,
            history=tuple(self._history.points),
            ending=ending,
            error=tally.failures[-1] if tally.failures else None,
        )
        self._store.put_run(self._run)
        self._store.save()

    def _add_point(self) -> None:
        coverage = self._earlier_coverage + self._tally.coverage
        measured = {kind: counts for kind in KINDS if (counts := coverage.of(kind))}
        point = Point(
            date=now(),
            elapsed=round(time.monotonic() - self._began, 2),
            programs=self._tally.programs,
            cpu_seconds=round(self._tally.cpu_seconds, 2),
            findings=len(self._store.findings),
            reached={kind: sum(map(bool, counts.values())) for kind, counts in measured.items()},
            memory=resident_bytes(),
            confirming_cpu_seconds=round(self._tally.confirming_cpu_seconds, 2),
        )
        self._history.add(point)
