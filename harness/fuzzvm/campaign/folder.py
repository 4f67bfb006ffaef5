"""Reads a campaign folder, without a lock and without changing it.

campaign.json               the latest seed and shard
runs/<id>.json              what one run searched, its totals and its history
waiting.json                suspects that have yet to be confirmed or rejected
guide.json                  what guidance has learned
failed/<seed>-<n>.py        suspects that fuzzvm itself failed on
damaged/<digest>/           files that could not be read, as they were
findings/<id>/finding.json
findings/<id>/repro.py      standalone
findings/<id>/report.md
findings/<id>/program.py    as generated
findings/<id>/variants/<n>.py
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from fuzzvm.campaign import history
from fuzzvm.campaign.files import Damage, reading
from fuzzvm.campaign.guide import Coverage, State
from fuzzvm.campaign.numbers import Numbers, Shard
from fuzzvm.campaign.records import FINDING_FORMAT, RUN_FORMAT, Ending, Point, Run, StoredFinding
from fuzzvm.causes import Suspect
from fuzzvm.compare.deopts import Totals
from fuzzvm.errors import InputError

CAMPAIGN_FORMAT = 2
WAITING_FORMAT = 1
GUIDE_FORMAT = 1

_T = TypeVar("_T")


@dataclass(frozen=True)
class Waiting:
    suspect: Suspect
    run: str
    """The one that came upon it."""

    @property
    def key(self) -> tuple[str, int, str]:
        return self.run, self.suspect.index, self.suspect.signature


@dataclass(frozen=True)
class Snapshot:
    """A campaign folder at one moment. Findings and runs are oldest first."""

    folder: Path
    findings: tuple[StoredFinding, ...] = ()
    runs: tuple[Run, ...] = ()
    waiting: tuple[Waiting, ...] = ()
    seed: int | None = None
    shard: Shard = field(default_factory=Shard)
    waiting_numbers: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """By seed. Format 1 kept no more of a waiting suspect than its number."""
    damage: tuple[Damage, ...] = ()
    """The files that have been left out."""

    @property
    def targets(self) -> tuple[str, ...]:
        seen = (each.target for finding in self.findings for each in finding.sightings)
        return tuple(filter(None, dict.fromkeys([*(run.target for run in self.runs), *seen])))

    @property
    def programs(self) -> int:
        return sum(run.programs for run in self.runs)

    @property
    def cpu_seconds(self) -> float:
        return sum(run.cpu_seconds for run in self.runs)

    @cached_property
    def coverage(self) -> Coverage:
        return sum((run.coverage for run in self.runs), Coverage())

    @property
    def deopts(self) -> Totals:
        return sum((run.deopts for run in self.runs), Totals())

    @cached_property
    def history(self) -> tuple[Point, ...]:
        return history.combined(self.runs, self.findings)

    def folder_of(self, finding: StoredFinding) -> Path:
        return self.folder / "findings" / finding.id


def searched(runs: Iterable[Run], seed: int) -> Numbers:
    return Numbers.of(each for run in runs if run.seed == seed for each in run.searched.ranges)


def read_campaign(folder: Path) -> Snapshot:
    """Damaged files are left out and listed. A file in a newer format is refused."""
    if not (folder / "campaign.json").exists() and not (folder / "findings").is_dir():
        reason = "it has no campaign.json" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a campaign: {reason}")
    damage: list[Damage] = []
    settings = intact(_read_settings, [folder], damage)
    # The reverse of the order in which they are saved, so that nothing falls between two files.
    runs = {run.id: run for run in intact(_read_run, folder.glob("runs/*.json"), damage)}
    waiting = sum(intact(_read_waiting, [folder / "waiting.json"], damage), ())
    findings = intact(_read_in_place, folder.glob("findings/*/"), damage)
    snapshot, old_counts = settings[0] if settings else (Snapshot(folder), {})
    if not settings and (last := max(runs.values(), key=lambda run: run.started, default=None)):
        snapshot = replace(snapshot, seed=last.seed, shard=last.shard)
    findings, old_runs = _upgraded(findings, old_counts)
    return replace(
        snapshot,
        findings=tuple(sorted(findings, key=lambda finding: finding.found.date)),
        runs=tuple(sorted((old_runs | runs).values(), key=lambda run: (run.started, run.id))),
        waiting=waiting,
        damage=tuple(damage),
    )


def intact(read: Callable[[Path], _T], paths: Iterable[Path], damage: list[Damage]) -> list[_T]:
    """What `read` makes of each path. The paths that it finds damaged are added to `damage`."""
    found = []
    for path in sorted(paths):
        try:
            found.append(read(path))
        except Damage as error:
            damage.append(error)
    return found


def _read_in_place(folder: Path) -> StoredFinding:
    finding = read_finding(folder)
    if finding.id != folder.name:
        raise Damage(folder / "finding.json", f"its folder must be called {finding.id}")
    return finding


def read_finding(folder: Path) -> StoredFinding:
    with reading(folder / "finding.json", FINDING_FORMAT) as record:
        return StoredFinding.from_json(record)


def read_guide(folder: Path) -> State | None:
    if not (folder / "guide.json").exists():
        return None
    with reading(folder / "guide.json", GUIDE_FORMAT) as record:
        return State.from_json(record["state"])


def _read_settings(folder: Path) -> tuple[Snapshot, dict[int, int]]:
    """With the count of each seed's searched programs, if the folder is from before runs."""
    if not (folder / "campaign.json").exists():
        return Snapshot(folder), {}
    with reading(folder / "campaign.json", CAMPAIGN_FORMAT) as record:
        counts = {int(seed): int(count) for seed, count in record["searched"].items()}
        numbers = record.get("waiting", {}).items()
        snapshot = Snapshot(
            folder,
            seed=None if record["seed"] is None else int(record["seed"]),
            shard=Shard.parse(record.get("shard", "1/1")),
            waiting_numbers={int(seed): tuple(map(int, each)) for seed, each in numbers},
        )
        return snapshot, counts if record["format"] == 1 else {}


def _read_run(path: Path) -> Run:
    with reading(path, RUN_FORMAT) as record:
        return Run.from_json(record)


def _read_waiting(path: Path) -> tuple[Waiting, ...]:
    if not path.exists():
        return ()
    with reading(path, WAITING_FORMAT) as record:
        suspects = record["suspects"]
        return tuple(
            Waiting(Suspect.from_json(each["suspect"]), str(each["run"])) for each in suspects
        )


def _upgraded(
    findings: list[StoredFinding], counts: dict[int, int]
) -> tuple[list[StoredFinding], dict[str, Run]]:
    """Give a folder of format 1 a run for each seed, named alike in every copy of the folder."""
    content = sorted(counts.items()), [(each.id, each.target, each.hits) for each in findings]
    name = f"old-{hashlib.sha256(repr(content).encode()).hexdigest()[:8]}"
    targets = {finding.seed: finding.target for finding in findings}
    runs = [
        Run(
            f"{name}-{seed}",
            seed,
            targets.get(seed, ""),
            searched=Numbers.of([range(count)]),
            programs=count,
            ending=Ending.FINISHED,
        )
        for seed, count in counts.items()
    ]

    def with_run(finding: StoredFinding) -> StoredFinding:
        run = f"{name}-{finding.seed}"
        sightings = (replace(finding.found, run=run),)
        return replace(finding, sightings=sightings, hits_by_run={run: finding.hits})

    findings = [finding if finding.sightings else with_run(finding) for finding in findings]
    return findings, {run.id: run for run in runs}
