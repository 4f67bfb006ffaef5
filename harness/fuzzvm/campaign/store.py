"""Writes a campaign folder. Every write is a rename, so a kill at any moment leaves it whole."""

import hashlib
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from fuzzvm.campaign.files import Damage, dumps, write, write_atomically
from fuzzvm.campaign.folder import (
    CAMPAIGN_FORMAT,
    GUIDE_FORMAT,
    WAITING_FORMAT,
    Waiting,
    intact,
    read_campaign,
    read_finding,
    read_guide,
    searched,
)
from fuzzvm.campaign.guide import State
from fuzzvm.campaign.numbers import Shard
from fuzzvm.campaign.records import Run, Sighting, StoredFinding
from fuzzvm.causes import Finding
from fuzzvm.errors import HarnessError, InputError
from fuzzvm.report import issue
from fuzzvm.targets import Target

__all__ = ["Store", "read_finding"]

MAX_ALIASES = 1000
"""Of one finding. A sort that has been forgotten is only minimized again."""


class Store:
    """One process's hold on a folder. New findings are written at once, and the rest by `save`."""

    def __init__(self, folder: Path, note: Callable[[str], None] = lambda _: None) -> None:
        """`note` is told of each damaged file that is set aside."""
        self.folder = folder
        self.damage: list[Damage] = []
        self._note = note
        self.findings: dict[str, StoredFinding] = {}
        """By signature."""
        self.runs: dict[str, Run] = {}
        """By id."""
        self.waiting: tuple[Waiting, ...] = ()
        self.waiting_numbers: dict[int, tuple[int, ...]] = {}
        self.seed: int | None = None
        self.shard = Shard()
        self._unsaved_findings: set[str] = set()
        self._unsaved_runs: set[str] = set()
        self._saved_waiting: tuple[Waiting, ...] = ()
        self._lock = FileLock(folder / ".lock", blocking=False)
        self._staging = folder / ".staging"

    def __enter__(self) -> Self:
        try:
            (self.folder / "findings").mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another campaign is using {self.folder}") from None
        except OSError as error:
            raise InputError(f"cannot keep a campaign in {self.folder}: {error.strerror}") from None
        try:
            self._load()
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_exception: object) -> None:
        self._lock.release()

    def searched(self, seed: int) -> int:
        """The number of the first program of this seed that has yet to be searched."""
        return searched(self.runs.values(), seed).gap(0, 1).start

    def reproducer(self, finding: StoredFinding) -> Path:
        return self._folder_of(finding) / "repro.py"

    def add(self, finding: Finding, target: Target, sighting: Sighting) -> StoredFinding:
        divergence, signature = finding.divergence, finding.cause.signature
        digest = hashlib.sha256(signature.encode()).hexdigest()[:10]
        stored = StoredFinding(
            id=f"{divergence.blame}-{divergence.kind}-{digest}",
            kind=divergence.kind,
            blame=divergence.blame,
            signature=signature,
            target=target.release,
            build=target.banner,
            seed=finding.suspect.seed,
            index=finding.suspect.index,
            tags=finding.suspect.tags,
            reference=divergence.reference,
            engine=divergence.suspect,
            expected=finding.reproducer.expected,
            actual=finding.reproducer.actual,
            hits=1,
            known=sighting.known,
            minimized=finding.minimized,
            sightings=(sighting,),
            hits_by_run={sighting.run: 1},
        )
        report = issue.as_markdown(target, divergence, finding.cause, finding.reproducer)
        files = {
            "repro.py": finding.reproducer.text.encode(),
            "report.md": report.encode(),
            "program.py": finding.suspect.source.encode(),
        }
        self.install(stored, files)
        return stored

    def install(self, finding: StoredFinding, files: Mapping[str, bytes]) -> None:
        """Make the folder of a finding, whole or not at all."""
        try:
            self._staging.mkdir()
            for name, content in {**files, "finding.json": dumps(finding.as_json())}.items():
                write(self._staging / name, content)
            self._staging.rename(self._folder_of(finding))
        except OSError as error:
            shutil.rmtree(self._staging, ignore_errors=True)
            raise self._cannot_write(error) from None
        self.findings[finding.signature] = finding

    def add_variant(self, signature: str, text: bytes) -> Path:
        """Keep another reproducer of a stored finding, unless it is one of those there."""
        folder = self._folder_of(self.findings[signature])
        variants = list(folder.glob("variants/*.py"))
        for path in (*folder.glob("repro.py"), *variants):
            if path.read_bytes() == text:
                return path
        number = len(variants) + 1
        while (path := folder / "variants" / f"{number}.py").exists():
            number += 1
        self.put_file(path, text)
        self.update(signature, variants=len(variants) + 1)
        return path

    def add_alias(self, signature: str, alias: str) -> None:
        aliases = self.findings[signature].aliases
        if alias not in (signature, *aliases):
            self.update(signature, aliases=(*aliases, alias)[-MAX_ALIASES:])

    def count_hits(self, signature: str, run: str, hits: int) -> None:
        counts = self.findings[signature].hits_by_run
        self.update(signature, hits_by_run={**counts, run: counts.get(run, 0) + hits})

    def mark_known(self, release: str, signatures: Collection[str]) -> None:
        """Label the stored findings that have since entered the corpus for this target."""
        for signature, finding in self.findings.items():
            if signature in signatures and (here := finding.sighting_on(release)):
                known = replace(here, known=True)
                sightings = tuple(known if each is here else each for each in finding.sightings)
                self.update(signature, sightings=sightings)

    def update(self, signature: str, **values: Any) -> None:
        """Change fields of a finding. `hits` and `known` follow from the others."""
        finding = replace(self.findings[signature], **values)
        known = all(each.known for each in finding.sightings)
        finding = replace(finding, hits=sum(finding.hits_by_run.values()), known=known)
        if finding != self.findings[signature]:
            self.findings[signature] = finding
            self._unsaved_findings.add(signature)

    def put_run(self, run: Run) -> None:
        self.runs[run.id] = run
        self._unsaved_runs.add(run.id)

    def set_aside(self, name: str, source: bytes) -> Path:
        """Keep a program that fuzzvm fails on, where no later run will take it up."""
        path = self.folder / "failed" / f"{name}.py"
        self.put_file(path, source)
        return path

    def keep_damaged(self, damage: Damage, home: Path) -> Path:
        """Copy a damaged file of the campaign in `home`, or its whole finding. Return which."""
        root = damage.path.parent if damage.path.name == "finding.json" else damage.path
        files = {path: path.read_bytes() for path in (root, *root.rglob("*")) if path.is_file()}
        digest = hashlib.sha256(b"".join(sorted(files.values()))).hexdigest()[:10]
        place = self.folder / "damaged" / digest
        for path, content in files.items():
            self.put_file(place / path.relative_to(home), content)
        self.damage.append(damage)
        self._note(f"{damage}; set aside as {place / root.relative_to(home)}")
        return root

    def save(self) -> None:
        """Programs are marked as searched only once all that came of them is on disk."""
        for signature in sorted(self._unsaved_findings):
            finding = self.findings[signature]
            self.put_file(self._folder_of(finding) / "finding.json", dumps(finding.as_json()))
            self._unsaved_findings.remove(signature)
        if self.waiting != self._saved_waiting:
            self.put_file(self.folder / "waiting.json", _waiting_json(self.waiting))
            self._saved_waiting = self.waiting
        for name in sorted(self._unsaved_runs):
            content = dumps(self.runs[name].as_json(), indent=None)
            self.put_file(self.folder / "runs" / f"{name}.json", content)
            self._unsaved_runs.remove(name)
        seeds = sorted({run.seed for run in self.runs.values()})
        settings = {
            "format": CAMPAIGN_FORMAT,
            "seed": self.seed,
            "shard": str(self.shard),
            "searched": {seed: self.searched(seed) for seed in seeds},
            "waiting": {seed: each for seed, each in sorted(self.waiting_numbers.items()) if each},
        }
        self.put_file(self.folder / "campaign.json", dumps(settings))

    def save_guide(self, state: State) -> None:
        content = dumps({"format": GUIDE_FORMAT, "state": state.as_json()}, indent=None)
        self.put_file(self.folder / "guide.json", content)

    def _load(self) -> None:
        found = read_campaign(self.folder)
        damage = list(found.damage)
        intact(read_guide, [self.folder], damage)
        for each in damage:
            original = self.keep_damaged(each, self.folder)
            shutil.rmtree(original) if original.is_dir() else original.unlink()
        self.findings = {finding.signature: finding for finding in found.findings}
        self.runs = {run.id: run for run in found.runs}
        self.waiting = self._saved_waiting = found.waiting
        self.waiting_numbers = dict(found.waiting_numbers)
        self.seed, self.shard = found.seed, found.shard
        # What the reader has made up for a folder of format 1.
        self._unsaved_runs = set(self.runs) - {path.stem for path in self.folder.glob("runs/*")}
        self._unsaved_findings = {each.signature for each in found.findings if not each.found.date}
        shutil.rmtree(self._staging, ignore_errors=True)

    def _folder_of(self, finding: StoredFinding) -> Path:
        return self.folder / "findings" / finding.id

    def put_file(self, path: Path, content: bytes) -> None:
        try:
            write_atomically(path, content, self.folder / ".draft")
        except OSError as error:
            raise self._cannot_write(error) from None

    def _cannot_write(self, error: OSError) -> HarnessError:
        return HarnessError(
            f"cannot write to {self.folder}: {error.strerror}; what it holds is intact"
        )


def _waiting_json(waiting: Iterable[Waiting]) -> bytes:
    suspects = [{"run": each.run, "suspect": each.suspect.as_json()} for each in waiting]
    return dumps({"format": WAITING_FORMAT, "suspects": suspects}, indent=None)
