"""Writes a campaign folder. Every write is a rename, so a kill at any moment leaves it whole."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from fuzzvm.campaign.files import Damage, Versioned, dumps, write_atomically
from fuzzvm.campaign.folder import read_campaign, read_records
from fuzzvm.campaign.numbers import first_gap, joined
from fuzzvm.campaign.ownership import CAMPAIGN, claim
from fuzzvm.campaign.records import Settings, StoredFinding, WaitingFile
from fuzzvm.errors import HarnessError, InputError

MAX_ALIASES = 1000
"""For each finding. A suspect whose provisional signature is forgotten is only minimized again."""


class Store:
    """Locks a folder, sets its damaged files aside, and holds the rest in memory until closed.

    New findings are written at once. Changes to the attributes are written by `save`.
    """

    def __init__(self, folder: Path, note: Callable[[str], None] = lambda _: None) -> None:
        """`note` is told of each damaged file. A folder of the user's is refused."""
        self.folder = folder
        self._note = note
        self._staging = folder / ".staging"
        try:
            claim(folder, CAMPAIGN)
        except InputError:  # a folder in a newer format is not recognised, and this says so
            read_records(folder)
            raise
        with ExitStack() as stack:
            try:
                (folder / "findings").mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(folder / ".lock", blocking=False))
            except Timeout:
                raise InputError(f"another campaign is using {folder}") from None
            except OSError as error:
                raise InputError(f"cannot keep a campaign in {folder}: {error.strerror}") from None
            self.before = found = read_campaign(folder)
            """The folder as it was when it was opened."""
            for each in found.damage:
                original = self.keep_damaged(each, folder)
                shutil.rmtree(original) if original.is_dir() else original.unlink()
            self._unlock = stack.pop_all().close
        self.findings = {finding.signature: finding for finding in found.findings}
        self.runs = {run.id: run for run in found.runs}
        self.waiting, self.seed, self.shard = found.waiting, found.seed, found.shard
        self._saved = self._records()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._unlock()

    def searched(self, seed: int) -> tuple[range, ...]:
        """The numbers of this seed's programs that any run has searched."""
        runs = (run for run in self.runs.values() if run.seed == seed)
        return joined(each for run in runs for each in run.searched)

    def key_for(self, signature: str) -> str:
        """The signature under which this cause is stored, or would be."""
        older = (key for key, each in self.findings.items() if each.current_signature == signature)
        return signature if signature in self.findings else next(older, signature)

    def add(self, finding: StoredFinding, files: Mapping[str, bytes]) -> Path:
        """Make the folder of a finding, whole or not at all, and return it."""
        shutil.rmtree(self._staging, ignore_errors=True)
        for name, content in {**files, "finding.json": dumps(finding)}.items():
            self.put_file(self._staging / name, content)
        with self._writing():
            home = self._staging.rename(self.before.folder_of(finding))
        self.findings[finding.signature] = finding
        return home

    def add_variant(self, signature: str, text: bytes) -> Path:
        """Keep another reproducer of a stored finding, unless it is one of those there."""
        folder = self.before.folder_of(self.findings[signature])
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

    def update(self, signature: str, **values: Any) -> None:
        """Change fields of a finding. `hits` and `known` follow from the others."""
        finding = replace(self.findings[signature], **values)
        self.findings[signature] = replace(
            finding,
            aliases=tuple(dict.fromkeys(finding.aliases))[-MAX_ALIASES:],
            hits=sum(finding.hits_by_run.values()),
            known=all(each.known for each in finding.sightings),
        )

    def keep_damaged(self, damage: Damage, home: Path) -> Path:
        """Copy a damaged file of the campaign in `home`, or its whole finding. Return which."""
        root = damage.path.parent if damage.path.name == "finding.json" else damage.path
        files = {path: path.read_bytes() for path in (root, *root.rglob("*")) if path.is_file()}
        digest = hashlib.sha256(b"".join(sorted(files.values()))).hexdigest()[:10]
        place = self.folder / "damaged" / digest
        for path, content in files.items():
            self.put_file(place / path.relative_to(home), content)
        self._note(f"{damage}; set aside as {place / root.relative_to(home)}")
        return root

    def save(self) -> None:
        """Write what has changed."""
        for name, record in self._records().items():
            if record != self._saved.get(name):
                indent = 2 if isinstance(record, StoredFinding) else None
                self.put_file(self.folder / name, dumps(record, indent=indent))
                self._saved[name] = record
        seeds = sorted({run.seed for run in self.runs.values()})
        searched = {str(seed): first_gap(self.searched(seed), 0, 1).start for seed in seeds}
        self.put_file(
            self.folder / "campaign.json", dumps(Settings(self.seed, self.shard, searched))
        )

    def put_file(self, path: Path, content: bytes) -> None:
        with self._writing():
            write_atomically(path, content, self.folder / ".draft")

    def _records(self) -> dict[str, Versioned]:
        """By file. Runs are last: a program counts as searched only once its results are saved."""
        return {
            **{f"findings/{each.id}/finding.json": each for each in self.findings.values()},
            "waiting.json": WaitingFile(self.waiting),
            **{f"runs/{name}.json": run for name, run in self.runs.items()},
        }

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"cannot write to {self.folder}: {error.strerror}; what it holds is intact"
            raise HarnessError(problem) from None
