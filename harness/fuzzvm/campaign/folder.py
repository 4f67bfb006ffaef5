"""Reads a campaign folder, without a lock and without changing it.

campaign.json               the latest seed and shard
runs/<id>.json              what one run searched, its totals and its history
waiting.json                suspects that have yet to be confirmed or rejected
rejected/*.py               suspects that did not become findings, each with the reason
failed/<seed>-<n>.py        suspects that fuzzvm itself failed on
damaged/<digest>/           files that could not be read, as they were
findings/<id>/finding.json
findings/<id>/repro.py      standalone
findings/<id>/report.md
findings/<id>/program.py    as generated
findings/<id>/variants/<n>.py
"""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import filterfalse
from pathlib import Path
from typing import TypeVar

from fuzzvm.campaign import history
from fuzzvm.campaign.coverage import Coverage
from fuzzvm.campaign.files import Damage, read
from fuzzvm.campaign.numbers import Shard
from fuzzvm.campaign.ownership import CAMPAIGN
from fuzzvm.campaign.records import (
    Point,
    Run,
    Settings,
    StoredFinding,
    Waiting,
    WaitingFile,
)
from fuzzvm.deopts import Totals
from fuzzvm.errors import InputError

_T = TypeVar("_T")
_GENERATED_NAME = re.compile(r"[\w-]+-[0-9a-f]{10,}(\.json)?")
"""The id of every run and finding ends in a digest."""


@dataclass(frozen=True)
class Snapshot:
    """A campaign folder at one moment. Findings and runs are oldest first."""

    folder: Path
    findings: tuple[StoredFinding, ...]
    runs: tuple[Run, ...]
    waiting: tuple[Waiting, ...]
    seed: int | None
    shard: Shard
    damage: tuple[Damage, ...]
    """The files that could not be read, and so are left out."""

    @property
    def targets(self) -> tuple[str, ...]:
        seen = (each.target for finding in self.findings for each in finding.sightings)
        return tuple(dict.fromkeys([*(run.target for run in self.runs), *seen]))

    @property
    def programs(self) -> int:
        return sum(run.programs for run in self.runs)

    @property
    def cpu_seconds(self) -> float:
        return sum(run.cpu_seconds for run in self.runs)

    @cached_property
    def coverage(self) -> Coverage:
        return sum((Coverage(run.coverage) for run in self.runs), Coverage())

    @property
    def deopts(self) -> Totals:
        return sum((run.deopts for run in self.runs), Totals())

    @cached_property
    def history(self) -> tuple[Point, ...]:
        return history.combined(self.runs, self.findings)

    def folder_of(self, finding: StoredFinding) -> Path:
        return self.folder / "findings" / finding.id


def read_campaign(folder: Path) -> Snapshot:
    """Damaged files are left out and listed. A file in another format is refused."""
    if not (CAMPAIGN.owns(folder) or (folder / "campaign.json").exists()):
        reason = "it has no campaign.json" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a campaign: {reason}")
    return read_records(folder)


def read_records(folder: Path) -> Snapshot:
    """Return the records that a folder holds, whether or not it is a campaign."""
    damage: list[Damage] = []
    # The reverse of the order in which they are saved, so that nothing falls between two files.
    settings = intact(partial(read, kind=Settings), folder.glob("campaign.json"), damage)
    runs = intact(
        partial(read, kind=Run), filterfalse(_is_foreign, folder.glob("runs/*.json")), damage
    )
    waiting = intact(partial(read, kind=WaitingFile), folder.glob("waiting.json"), damage)
    homes = filterfalse(_is_foreign, folder.glob("findings/*/"))
    findings = intact(_read_in_place, homes, damage)
    # A copy of a run's file, as a file manager makes, must not count twice.
    runs = sorted({run.id: run for run in runs}.values(), key=lambda run: (run.started, run.id))
    last = settings[0] if settings else runs[-1] if runs else Settings(None, Shard(), {})
    return Snapshot(
        folder,
        findings=tuple(sorted(findings, key=lambda finding: finding.found.date)),
        runs=tuple(runs),
        waiting=waiting[0].suspects if waiting else (),
        seed=last.seed,
        shard=last.shard,
        damage=tuple(damage),
    )


def read_finding(folder: Path) -> StoredFinding:
    return read(folder / "finding.json", StoredFinding)


def intact(reader: Callable[[Path], _T], paths: Iterable[Path], damage: list[Damage]) -> list[_T]:
    """What `reader` makes of each path. Those that it finds damaged are added to `damage`."""
    found = []
    for path in sorted(paths):
        try:
            found.append(reader(path))
        except Damage as error:
            damage.append(error)
    return found


def _is_foreign(entry: Path) -> bool:
    """What a user has put among the runs or findings is not damage, and must stay where it is."""
    if _GENERATED_NAME.fullmatch(entry.name):
        return False
    if entry.is_dir():
        return not any((entry / name).exists() for name in ("finding.json", "repro.py"))
    try:
        record = json.loads(entry.read_bytes())
    except (OSError, ValueError, RecursionError):  # as for a record of ours that is torn
        return False
    return not (isinstance(record, dict) and "format" in record)


def _read_in_place(folder: Path) -> StoredFinding:
    finding = read_finding(folder)
    if finding.id != folder.name:
        raise Damage(folder / "finding.json", f"its folder must be called {finding.id}")
    return finding
