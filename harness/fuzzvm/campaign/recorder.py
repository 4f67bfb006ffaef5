"""Records one run in the store: its findings at once, and its progress whenever asked."""

import hashlib
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fuzzvm.campaign.agenda import sweep_of
from fuzzvm.campaign.coverage import KINDS, Coverage
from fuzzvm.campaign.history import History
from fuzzvm.campaign.marked import lines_of
from fuzzvm.campaign.numbers import joined
from fuzzvm.campaign.plan import Plan
from fuzzvm.campaign.pool import resident_bytes
from fuzzvm.campaign.records import (
    AGAIN,
    Ending,
    Point,
    Run,
    Sighting,
    StoredFinding,
    Waiting,
    followers,
    now,
)
from fuzzvm.campaign.search import Batch, Item
from fuzzvm.campaign.store import Store
from fuzzvm.causes import Cause, Finding, Rejection, Suspect
from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.records import signature_of_entry
from fuzzvm.causes.regions import Region, joined_regions
from fuzzvm.causes.titles import title_of
from fuzzvm.compare import Blame, Kind
from fuzzvm.compare.stock import StockRun
from fuzzvm.inputs.header import lineage
from fuzzvm.patch import ChangedLines
from fuzzvm.targets import Runner, prove
from fuzzvm.targets.engines import NATIVE

VARIANTS = 3
"""How many other reproducers a finding gets from one target."""


@dataclass
class Recorder:
    """Its run has the store's shard."""

    plan: Plan
    store: Store
    left_out: Mapping[str, str]
    bug_report: Callable[[Finding], str]
    """Gives the text of a finding's report.md."""
    on_finding: Callable[[StoredFinding, Path], None]
    """Told of each finding that is new to this target, with its reproducer."""

    signatures: set[str] = field(default_factory=set, init=False)
    """Those of the findings that this run has hit."""
    new: list[StoredFinding] = field(default_factory=list, init=False)
    """The findings that neither the corpus nor the folder had for this target."""
    failures: list[str] = field(default_factory=list, init=False)
    """Why tasks were given up, or the run was."""
    waiting: int = field(default=0, init=False)
    """How many suspects this run had left unconfirmed when it was last saved."""

    def __post_init__(self) -> None:
        store, abilities, target = self.store, self.plan.abilities, self.plan.abilities.target
        self.run = Run(
            id=f"{now()[:10]}-{secrets.token_hex(6)}",
            seed=self.plan.seed,
            target=target.release,
            build=target.banner,
            started=now(),
            shard=store.shard,
            guided=self.plan.guided,
            engines=dict.fromkeys(self.plan.engines, 0),
            left_out=self.left_out,
            builds=abilities.builds,
            baseline=abilities.baseline.banner if abilities.baseline else None,
            vm_differences=(*abilities.vm_differences,),
            sweep=sweep_of(self.plan),
            seeds=self.plan.seeds_reached,
            changed_lines=self._changed_lines(),
        )
        """The totals so far."""
        self._began = time.monotonic()
        self._history = History()
        ours = lineage(target.release)
        earlier = {name: run for name, run in store.runs.items() if lineage(run.target) == ours}
        self._earlier_coverage = sum(
            (Coverage(run.coverage) for run in earlier.values()), Coverage()
        )
        self._for_others: list[Waiting] = []
        self._inherited: dict[tuple[int, str], Waiting] = {}
        for each in store.waiting:
            elsewhere = each.run in store.runs and each.run not in earlier
            if elsewhere or not store.shard.takes(each.suspect.signature):
                self._for_others.append(each)
            else:
                self._inherited[each.suspect.index, each.suspect.signature] = each
        store.seed = self.plan.seed
        self._carry_over()

    def _changed_lines(self) -> ChangedLines | None:
        lines, builds = self.plan.patch.lines, self.plan.abilities.builds
        earlier = (run.changed_lines for run in self.store.runs.values() if run.builds == builds)
        return lines and lines.after(line for each in earlier if each for line in each.ran)

    def _carry_over(self) -> None:
        """What another build of this version has shown counts only if this one shows it too."""
        with Runner(self.plan.abilities) as runner:
            for finding in [*self.store.findings.values()]:
                here = finding.sighting_on(self.run.target)
                path = self.store.before.folder_of(finding) / "repro.py"
                if not (here and here.builds != self.run.builds and path.exists()):
                    continue
                stock = StockRun(runner, path.read_text("utf-8", "replace"))
                is_ours = finding.blame == Blame.VM and finding.kind != Kind.DEOPT
                if is_ours or stock.fails():
                    baseline = self.plan.abilities.baseline
                    introduced = (not is_ours and stock.passes_on_baseline()) if baseline else None
                    self._sight(finding, replace(here, builds=self.run.builds), introduced)
                    lines = lines_of(runner, self.plan, stock.reproducer, finding.blame)
                    self.store.update(
                        finding.signature, changed_lines=lines if introduced else None
                    )

    def _sight(self, finding: StoredFinding, sighting: Sighting, introduced: bool | None) -> None:
        """In the place of any other on this target."""
        here = finding.sighting_on(self.run.target)
        seen = tuple(sighting if each is here else each for each in finding.sightings)
        sightings = seen if here else (*seen, sighting)
        self.store.update(finding.signature, sightings=sightings, introduced=introduced)

    def look_up_stored(self) -> None:
        """Label the stored findings that have entered the corpus since they were found."""
        with Runner(self.plan.abilities) as runner:
            for finding in self.confirmed():
                here = finding.sighting_on(self.run.target)
                if here is None or here.known or finding.introduced:
                    continue
                for name in sorted(finding.causes):
                    cause = Cause(name, evidence=finding.evidence or Evidence())
                    cause = self.plan.corpus.labelled(runner, cause, finding.regions)
                    if cause.entry:
                        self._sight(finding, self._labelled(here, cause), finding.introduced)
                        self.store.update(finding.signature, resembles=None, differs=None)
                        break

    def _labelled(self, sighting: Sighting, cause: Cause) -> Sighting:
        entry = self.plan.corpus.named(cause.entry or "")
        if entry is None:
            return sighting
        return replace(sighting, known=True, entry=entry.path.name, upstream=entry.header.upstream)

    def inherited(self) -> list[Suspect]:
        """The suspects that earlier runs have left waiting for this target and this shard."""
        return [each.suspect for each in self._inherited.values()]

    def confirmed(self) -> list[StoredFinding]:
        """The stored findings that have been confirmed on this very build."""
        return [*filter(self._is_confirmed, self.store.findings.values())]

    def _is_confirmed(self, finding: StoredFinding) -> bool:
        here = finding.sighting_on(self.run.target)
        return here is not None and here.builds == self.run.builds

    def introduced(self) -> list[StoredFinding]:
        """By this build against this baseline, in any run, without what only follows from a bug."""
        folded = followers(confirmed := self.confirmed())
        return [each for each in confirmed if each.introduced and each.id not in folded]

    def news(self) -> list[StoredFinding]:
        """Return the findings that make the run red, unless they are of deopts."""
        return self.introduced() if self.run.baseline else self.new

    def is_red(self) -> bool:
        return any(each.is_bug for each in self.news())

    def settled(self, introduced: bool | None) -> frozenset[str]:
        """Return the signatures that need no further reproducer, for a suspect of this origin."""
        alike = (each for each in self.confirmed() if each.introduced == introduced)
        return frozenset(
            {name for each in alike for name in each.causes}.union(self._known_by_entry())
        )

    def _known_by_entry(self) -> dict[str, str]:
        """Map the signature of each entry to that of a finding which it explains on this build."""
        sightings = ((each, each.sighting_on(self.run.target)) for each in self.confirmed())
        return {signature_of_entry(at.entry): f.signature for f, at in sightings if at and at.entry}

    def key_for(self, signature: str, introduced: bool | None) -> str:
        """A patch's bug may look like an old one, and must not be stored as that."""
        key = self._known_by_entry().get(signature) or self.store.key_for(signature)
        other = self.store.findings.get(key)
        is_taken = other and self._is_confirmed(other) and other.introduced != introduced
        return key + AGAIN if is_taken else key

    def key_of(self, finding: Finding) -> str:
        """Return the signature to store a finding under. All that one entry explains share one."""
        relative = self._known_by_entry().get(signature_of_entry(finding.cause.entry or ""))
        return relative or self.key_for(finding.cause.signature, finding.introduced)

    def add_finding(self, finding: Finding) -> None:
        """Store it as a finding, or as a variant of the stored one with its signature."""
        store, run, cause = self.store, self.run, finding.cause
        signature = self.key_of(finding)
        text = finding.reproducer.text.encode()
        before = store.findings.get(signature)
        sighting = Sighting(
            run.target, False, run.id, now(), run.programs, run.cpu_seconds, builds=run.builds
        )
        is_first = not (before and self._is_confirmed(before))
        sighting = self._labelled(sighting, cause)
        if before is None:
            files = {
                "repro.py": text,
                "report.md": self.bug_report(finding).encode(),
                "program.py": finding.suspect.source.encode(),
            }
            reproducer = store.add(_stored(finding, signature, run, sighting), files) / "repro.py"
        elif is_first:
            reproducer = store.add_variant(signature, text)
            self._sight(before, sighting, finding.introduced)
            store.update(signature, changed_lines=finding.changed_lines)
        else:
            if before.variants < VARIANTS:
                store.add_variant(signature, text)
            return
        stored = replace(store.findings[signature], known=sighting.known)
        if not sighting.known and finding.introduced is not False:
            self.new.append(stored)
        self.on_finding(stored, reproducer)

    def add_test_finding(self, finding: Finding, files: Mapping[str, bytes]) -> bool:
        """Store the finding of a suite's test, and return whether the corpus knows its bug.

        `files` go beside the reproducer of a finding that is new.
        """
        if not finding.introduced:
            with Runner(prove(self.plan.abilities.target, NATIVE)) as runner:
                finding = replace(finding, cause=self.plan.corpus.labelled(runner, finding.cause))
        signature = self.key_of(finding)
        is_new = signature not in self.store.findings
        self.add_finding(finding)
        stored = self.store.findings[signature]
        for name, content in files.items() if is_new else ():
            self.store.put_file(self.store.before.folder_of(stored) / name, content)
        self.store.update(signature, tags=tuple(dict.fromkeys(stored.tags + finding.suspect.tags)))
        self.count_hits(signature, not is_new)
        return stored.known

    def count_tests(self, tests: int, engines: Mapping[str, int], cpu_seconds: float) -> None:
        self.run = replace(self.run, programs=tests, engines=_sum(self.run.engines, engines))
        self.count_cpu(cpu_seconds)

    def add_alias(self, signature: str, provisional: str) -> None:
        if provisional != signature:
            aliases = self.store.findings[signature].aliases
            self.store.update(signature, aliases=(*aliases, provisional))

    def add_corpus_changes(self, fixed: Sequence[str], brought_back: Sequence[str]) -> None:
        """After the run's last `save`."""
        if fixed or brought_back:
            self.run = replace(self.run, fixed=tuple(fixed), brought_back=tuple(brought_back))
            self.store.runs[self.run.id] = self.run
            self.store.save()

    def add_rejection(self, rejection: Rejection) -> None:
        suspect = rejection.suspect
        self.run = replace(self.run, unconfirmed=_sum(self.run.unconfirmed, {suspect.blame: 1}))
        reason = " ".join(f"Rejected: {rejection.reason}. {suspect.signature}".split())
        digest = hashlib.sha256(suspect.source.encode(errors="replace")).hexdigest()[:6]
        path = self.store.folder / "rejected" / f"{suspect.seed}-{suspect.index}-{digest}.py"
        self.store.put_file(path, f"# {reason}\n{suspect.source}".encode(errors="replace"))

    def count_hits(self, signature: str, hits: int, region: Region | None = None) -> None:
        """`region` is the one that the failing cases are in, as it is now."""
        finding = self.store.findings[signature]
        regions = joined_regions(finding.regions, [region] if region and not region.entry else [])
        counts = _sum(finding.hits_by_run, {self.run.id: hits})
        self.store.update(signature, hits_by_run=counts, regions=regions)
        self.signatures.add(signature)

    def count_batch(self, batch: Batch) -> None:
        run = self.run
        self.run = replace(
            run,
            programs=run.programs + len(batch.items),
            cases=run.cases + batch.cases,
            unplayed=run.unplayed + batch.unplayed,
            engines=_sum(run.engines, {name: batch.engines[name] for name in self.plan.engines}),
            old=run.old + batch.old,
            deopts=run.deopts + batch.deopt_totals,
            coverage=_sum(run.coverage, batch.coverage.programs),
            changed_lines=run.changed_lines and run.changed_lines.after(batch.lines),
        )

    def count_as_done(self, items: Sequence[Item]) -> None:
        """Record that a resumed campaign need not play these programs again."""
        run, sweep = self.run, self.run.sweep
        numbers = (range(each.number, each.number + 1) for each in items)
        positions = (e.position for e in items if e.position < sweep.total)
        sweep = replace(
            sweep, blocks=joined([*sweep.blocks, *(range(at, at + 1) for at in positions)])
        )
        self.run = replace(run, searched=joined([*run.searched, *numbers]), sweep=sweep)

    def count_cpu(self, seconds: float, confirming: float = 0.0) -> None:
        """`confirming` is the part of all the CPU time that went into suspects."""
        self.run = replace(
            self.run,
            cpu_seconds=round(self.run.cpu_seconds + seconds, 4),
            confirming_cpu_seconds=round(self.run.confirming_cpu_seconds + confirming, 4),
        )

    def extend_history(self, *, force: bool = False) -> None:
        """Add a point with the totals so far, if one is due."""
        elapsed, run = time.monotonic() - self._began, self.run
        if not (force or self._history.is_due(elapsed)):
            return
        coverage = self._earlier_coverage + Coverage(run.coverage)
        measured = {kind: counts for kind in KINDS if (counts := coverage.of(kind))}
        point = Point(
            date=now(),
            elapsed=round(elapsed, 2),
            programs=run.programs,
            cpu_seconds=run.cpu_seconds,
            findings=len(self.store.findings),
            reached={kind: sum(map(bool, counts.values())) for kind, counts in measured.items()},
            memory=resident_bytes(),
            confirming_cpu_seconds=run.confirming_cpu_seconds,
        )
        self._history.add(point)

    def save(
        self,
        waiting: Iterable[Suspect],
        ending: Ending,
        unsorted: int = 0,
        entries_met: Sequence[str] = (),
    ) -> None:
        self.extend_history(force=ending is not Ending.UNFINISHED)
        ours = [
            self._inherited.get((each.index, each.signature)) or Waiting(each, self.run.id)
            for each in waiting
        ]
        self.store.waiting, self.waiting = (*self._for_others, *ours), len(ours)
        self.store.runs[self.run.id] = self.run = replace(
            self.run,
            elapsed=round(time.monotonic() - self._began, 3),
            unsorted=unsorted,
            entries_met=tuple(entries_met),
            history=tuple(self._history.points),
            ending=ending,
            error=self.failures[-1] if self.failures else None,
        )
        self.store.save()


def _sum(one: Mapping[str, int], other: Mapping[str, int]) -> dict[str, int]:
    """Unlike `+` on counters, this keeps counts of 0."""
    total = Counter(one)
    total.update(other)
    return dict(total)


def _stored(finding: Finding, signature: str, run: Run, sighting: Sighting) -> StoredFinding:
    divergence = finding.divergence
    origin = (
        run.target,
        finding.suspect.index,
        finding.suspect.source,
        finding.minimized,
        divergence.signal,
    )
    return replace(
        StoredFinding.first(divergence, signature, run, sighting, repr(origin).encode()),
        seed=finding.suspect.seed,
        index=finding.suspect.index,
        tags=finding.suspect.tags,
        expected=finding.reproducer.expected,
        actual=finding.reproducer.actual,
        minimized=finding.minimized,
        evidence=finding.cause.evidence,
        introduced=finding.introduced,
        title=title_of(finding.suspect.region) if finding.suspect.region else None,
        resembles=finding.cause.resembles,
        differs=finding.cause.differs,
        changed_lines=finding.changed_lines,
    )
