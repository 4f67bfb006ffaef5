"""What every format says about a campaign, in the order in which it matters."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from fuzzvm.campaign import Ending, Run, Snapshot, StoredFinding, read_campaign
from fuzzvm.campaign.coverage import Coverage
from fuzzvm.campaign.records import followers
from fuzzvm.causes.known import Corpus
from fuzzvm.causes.regions import Region
from fuzzvm.compare import Blame, Kind
from fuzzvm.errors import InputError
from fuzzvm.inputs.header import lineage
from fuzzvm.inputs.known import candidates_on
from fuzzvm.inputs.script import Input
from fuzzvm.patch import ChangedLines
from fuzzvm.report import findings, issue
from fuzzvm.report.digest.words import counted
from fuzzvm.report.sweep import Progress, progress_of
from fuzzvm.report.text import label_of, resemblance
from fuzzvm.targets.engines import NATIVE, QUICK, VM_JIT

_ENGINES = (*NATIVE, "vm-plain", QUICK, VM_JIT)
_MOST_REJECTED = 20


@dataclass(frozen=True)
class Case:
    """A finding with its files."""

    finding: StoredFinding
    known: bool
    """To the corpus or, in a review, to the baseline."""
    reproducer: str
    command: str
    bug_report: str
    entries: tuple[Input, ...]
    """The corpus programs that have its signature, for this release or another."""
    consequences: tuple[str, ...] = ()
    """The titles of the deopt findings that only follow from it."""

    @property
    def is_deopt(self) -> bool:
        return not self.finding.is_bug

    @property
    def label(self) -> str:
        return label_of(self.known, self.finding.introduced)

    @property
    def title(self) -> str:
        return findings.title(self.finding)

    @property
    def other_titles(self) -> list[str]:
        return findings.other_titles(self.finding)

    @property
    def region(self) -> Region | None:
        return next(iter(self.finding.regions), None)

    @property
    def resemblance(self) -> str | None:
        entry = None if self.known else self.finding.resembles
        return entry and resemblance(entry, self.finding.differs)

    @property
    def cause(self) -> str | None:
        """The cause as the corpus words it, unless several entries share the signature."""
        return self.entries[0].header.cause if self.known and len(self.entries) == 1 else None

    @property
    def targets(self) -> str:
        return ", ".join(each.target for each in self.finding.sightings)


@dataclass(frozen=True)
class Family:
    """Findings of one section that may be one bug, or deopt findings of one kind."""

    kinship: str | None
    """What they have in common."""
    cases: list[Case]

    @property
    def hits(self) -> int:
        return sum(case.finding.hits for case in self.cases)


def families_of(cases: Sequence[Case]) -> list[Family]:
    """Group relatives, each family in the place of its first member."""
    found: dict[object, Family] = {}
    for case in cases:
        kinship = findings.kinship(case.finding)
        found.setdefault(kinship or id(case), Family(kinship, [])).cases.append(case)
    return [*found.values()]


@dataclass(frozen=True)
class Rejected:
    """A suspect that did not become a finding."""

    name: str
    reason: str
    source: str


@dataclass(frozen=True)
class Notice:
    """A reason not to take the report's silence for health."""

    message: str
    detail: str = ""
    """Text from the campaign folder, which must not be taken for markup."""
    is_error: bool = False


@dataclass(frozen=True)
class Digest:
    campaign: Snapshot
    cases: tuple[Case, ...]
    damage: tuple[str, ...]
    rejected: tuple[Rejected, ...]
    """The latest few."""

    def select(self, *, deopt: bool, known: bool) -> list[Case]:
        return [case for case in self.cases if (case.is_deopt, case.known) == (deopt, known)]

    def failing(self, *, deopts: bool) -> list[Case]:
        return [case for case in self.cases if not case.known and (deopts or not case.is_deopt)]

    @property
    def sections(self) -> dict[str, list[Case]]:
        sections: dict[str, list[Case]] = {}
        for case in self.cases:
            heading = f"{case.label.title()} {'deopt ' * case.is_deopt}findings"
            sections.setdefault(heading, []).append(case)
        return {
            heading: [case for family in families_of(cases) for case in family.cases]
            for heading, cases in sections.items()
        }

    @property
    def headline(self) -> str:
        word = "introduced" if self._last and self._last.baseline else "new"
        if new := self.failing(deopts=False):
            return counted(len(new), f"{word} finding")
        if self.errors:
            return self.errors[0].message
        return f"No {word} findings" if self.campaign.programs else "No programs have run"

    @property
    def _last(self) -> Run | None:
        return self.campaign.runs[-1] if self.campaign.runs else None

    @property
    def engines(self) -> dict[str, int]:
        """How many programs each engine ran without abstaining."""
        total: Counter[str] = Counter()
        for run in self.campaign.runs:
            total.update(run.engines)
        return dict(total)

    @property
    def cases_tried(self) -> int:
        return sum(run.cases for run in self.campaign.runs)

    @property
    def sweep(self) -> Progress | None:
        """That of the latest run that had one."""
        runs = self.campaign.runs
        latest = next((run.sweep for run in reversed(runs) if run.sweep.total), None)
        return progress_of(latest, runs) if latest else None

    @property
    def changed_lines(self) -> ChangedLines | None:
        """Those of the latest run's patch, as all shards have run them."""
        if not (self._last and self._last.changed_lines):
            return None
        alike = (run.changed_lines for run in self.campaign.runs if run.builds == self._last.builds)
        return self._last.changed_lines.after(line for each in alike if each for line in each.ran)

    @property
    def unconfirmed(self) -> int:
        return sum(sum(run.unconfirmed.values()) for run in self.campaign.runs)

    @property
    def notices(self) -> list[Notice]:
        notices = [Notice("A file is damaged", each, is_error=True) for each in self.damage]
        if self.campaign.waiting:
            waiting = counted(len(self.campaign.waiting), "suspect")
            notices.append(Notice("Not all is settled", f"{waiting} may be new findings"))
        if reason := self.changed_lines and self.changed_lines.why_untried:
            notices.append(Notice("The patch was not tried", reason))
        notices += (notice for run in _latest(self.campaign.runs) for notice in _about(run))
        return list(dict.fromkeys(notices))

    @property
    def errors(self) -> list[Notice]:
        return [notice for notice in self.notices if notice.is_error]


def read_digest(folder: Path, corpus: Corpus, *, judge: bool) -> Digest:
    """With `judge`, the corpus tells known from new. Otherwise the stored labels do."""
    campaign = read_campaign(folder)
    damage = list(map(str, campaign.damage))
    known_on = cache(lambda release: candidates_on(corpus.entries, release))
    cases, folded = [], followers(campaign.findings)
    for finding in reversed([each for each in campaign.findings if each.id not in folded]):
        home, known = campaign.folder_of(finding), finding.known
        if judge:
            known = all(
                any(_has(corpus, entry, finding) for entry in known_on(each.target))
                for each in finding.sightings
            )
        if finding.introduced is not None:
            # What an earlier state of the patch has introduced, the latest may have mended.
            latest = {each.builds for each in campaign.runs[-1:] if each.baseline}
            is_gone = bool(latest) and latest.isdisjoint(each.builds for each in finding.sightings)
            known = is_gone or not finding.introduced
            finding = replace(finding, introduced=not known)
        reproducer = command = bug_report = ""
        try:
            reproducer = _read(home / "repro.py")
            command = issue.command(finding.kind, finding.blame, finding.engine, reproducer)
            if (home / "report.md").exists():
                bug_report = _read(home / "report.md")
        except InputError as error:
            damage.append(f"{finding.id}: {error}")
        entries = tuple(each for each in corpus.entries if _has(corpus, each, finding))
        following = (
            e for e in campaign.findings if e.id in folded and folded[e.id].id == finding.id
        )
        consequences = (*map(findings.title, following),)
        cases.append(Case(finding, known, reproducer, command, bug_report, entries, consequences))
    return Digest(
        campaign, tuple(sorted(cases, key=_urgency)), tuple(damage), (*_rejected(folder),)
    )


def _rejected(folder: Path) -> Iterator[Rejected]:
    """Each file has its reason in a comment on its first line."""
    paths = sorted(filter(Path.is_file, folder.glob("rejected/*.py")), key=os.path.getmtime)
    for path in reversed(paths[-_MOST_REJECTED:]):
        with suppress(InputError):  # it is no finding, so the report is whole without it
            reason, _, source = _read(path).partition("\n")
            yield Rejected(path.name, reason.removeprefix("# Rejected: "), source)


def _has(corpus: Corpus, entry: Input, finding: StoredFinding) -> bool:
    """Return whether the entry has the finding's signature, or a campaign has matched the two."""
    matched = entry.path.name in [each.entry for each in finding.sightings]
    return matched or not finding.signatures.isdisjoint(corpus.signatures_of(entry))


def _urgency(case: Case) -> tuple[bool, ...]:
    finding = case.finding
    rank = not finding.introduced, case.is_deopt, case.known
    return *rank, finding.blame == Blame.VM, finding.kind != Kind.CRASH


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "backslashreplace")
    except OSError as error:
        raise InputError(f"cannot read {path.name}: {error.strerror}") from None


def _latest(runs: Sequence[Run]) -> list[Run]:
    """The last run of each shard on each target. Shards of an earlier division are ignored."""
    division = {lineage(run.target): run.shard.count for run in runs}
    current = (run for run in runs if run.shard.count == division[lineage(run.target)])
    return list({(lineage(run.target), run.shard.number): run for run in current}.values())


def _about(run: Run) -> Iterator[Notice]:
    name = run.target + f", shard {run.shard}" * (run.shard.count > 1)
    if run.ending is Ending.FAILED:
        yield Notice("The last run failed", f"{name}: {run.error}", is_error=True)
    elif run.ending is Ending.UNFINISHED:
        yield Notice("The last run is still going, or was killed", name)
    if run.brought_back:
        yield Notice("Corpus entries are back", ", ".join(run.brought_back), is_error=True)
    if run.fixed:
        yield Notice("Corpus entries are fixed", ", ".join(run.fixed))
    for each in run.vm_differences:
        yield Notice("The VM's proofs differ from the baseline's", each)
    if unreached := Coverage(run.coverage).never_reached("focus"):
        yield Notice("No program reached these names in focus", ", ".join(unreached))
    for engine, reason in run.left_out.items():
        yield Notice("An engine was left out", f"{engine} on {run.target}: {reason}")
    if idle := [engine for engine, count in run.engines.items() if run.programs and not count]:
        yield Notice("Engines abstained from every program", f"{', '.join(idle)} on {run.target}")
    usual = NATIVE if run.baseline else _ENGINES
    if rest := [each for each in usual if each not in {*run.engines, *run.left_out}]:
        yield Notice("Engines were not chosen", f"{', '.join(rest)} on {run.target}")
