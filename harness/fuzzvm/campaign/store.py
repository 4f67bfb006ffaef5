"""The campaign folder. Every write is a rename, so a kill at any moment leaves it whole.

campaign.json               the latest seed, and how far each seed has been searched
findings/<id>/finding.json
findings/<id>/repro.py      standalone
findings/<id>/report.md
findings/<id>/program.py    as generated
findings/<id>/variants/<n>.py
"""

import hashlib
import json
import os
import shutil
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from fuzzvm.errors import InputError
from fuzzvm.header import require_format
from fuzzvm.report import issue
from fuzzvm.targets import Target
from fuzzvm.triage import Finding

FORMAT = 1
VARIANTS = 3


@dataclass(frozen=True)
class StoredFinding:
    """The content of finding.json."""

    id: str
    kind: str
    blame: str
    signature: str
    target: str
    build: str
    seed: int
    index: int
    tags: tuple[str, ...]
    reference: str
    engine: str
    expected: str
    actual: str
    hits: int
    known: bool
    minimized: bool = False
    variants: int = 0
    aliases: tuple[str, ...] = ()
    """The provisional signatures of the suspects that turned out to have this cause."""

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}


def read_finding(folder: Path) -> StoredFinding:
    path = folder / "finding.json"
    record = _read_json(path)
    try:
        record = {"minimized": False, "variants": 0, "aliases": (), **record}
        values = {field.name: record[field.name] for field in fields(StoredFinding)}
        lists = {name: tuple(values[name]) for name in ("tags", "aliases")}
        return StoredFinding(**{**values, **lists})
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from None


class Store:
    """One campaign's hold on a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.findings: dict[str, StoredFinding] = {}
        """By signature."""
        self.seed: int | None = None
        self._searched: dict[str, int] = {}
        self._waiting: dict[str, list[int]] = {}
        self._unsaved: set[str] = set()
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
        return self._searched.get(str(seed), 0)

    def waiting(self, seed: int) -> list[int]:
        """The numbers of the searched programs that have yet to be confirmed or rejected."""
        return self._waiting.get(str(seed), [])

    def reproducer(self, finding: StoredFinding) -> Path:
        return self.folder / "findings" / finding.id / "repro.py"

    def add(self, finding: Finding, target: Target, known: bool) -> StoredFinding:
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
            known=known,
            minimized=finding.minimized,
        )
        self._staging.mkdir()
        _write(self._staging / "repro.py", finding.reproducer.text)
        report = issue.as_markdown(target, divergence, finding.cause, finding.reproducer)
        _write(self._staging / "report.md", report)
        _write(self._staging / "program.py", finding.suspect.source)
        _write(self._staging / "finding.json", _dumps(stored.as_json()))
        self._staging.rename(self.folder / "findings" / stored.id)
        self.findings[stored.signature] = stored
        return stored

    def add_variant(self, finding: Finding) -> None:
        """Keep another reproducer of a stored finding, unless it is one of those there."""
        stored, text = self.findings[finding.cause.signature], finding.reproducer.text
        folder = self.reproducer(stored).parent
        kept = [*folder.glob("repro.py"), *folder.glob("variants/*.py")]
        if stored.variants < VARIANTS and all(path.read_bytes() != text.encode() for path in kept):
            (folder / "variants").mkdir(exist_ok=True)
            self._replace(folder / "variants" / f"{stored.variants + 1}.py", text)
            self._update(stored.signature, variants=stored.variants + 1)

    def add_alias(self, signature: str, alias: str) -> None:
        aliases = self.findings[signature].aliases
        if alias not in (signature, *aliases):
            self._update(signature, aliases=(*aliases, alias))

    def count_hits(self, signature: str, hits: int) -> None:
        self._update(signature, hits=self.findings[signature].hits + hits)

    def mark_known(self, signatures: Collection[str]) -> None:
        """Label the stored findings that have since entered the corpus."""
        for signature, finding in self.findings.items():
            if signature in signatures and not finding.known:
                self._update(signature, known=True)

    def save(self, seed: int, searched: int, waiting: list[int]) -> None:
        while self._unsaved:
            finding = self.findings[self._unsaved.pop()]
            path = self.folder / "findings" / finding.id / "finding.json"
            self._replace(path, _dumps(finding.as_json()))
        self.seed, self._searched[str(seed)] = seed, searched
        self._waiting[str(seed)] = waiting
        state = {
            "format": FORMAT,
            "seed": seed,
            "searched": self._searched,
            "waiting": self._waiting,
        }
        self._replace(self.folder / "campaign.json", _dumps(state))

    def _update(self, signature: str, **values: Any) -> None:
        self.findings[signature] = replace(self.findings[signature], **values)
        self._unsaved.add(signature)

    def _load(self) -> None:
        path = self.folder / "campaign.json"
        if path.exists():
            state = _read_json(path)
            try:
                self.seed = int(state["seed"])
                self._searched = {seed: int(count) for seed, count in state["searched"].items()}
                waiting = state.get("waiting", {})
                self._waiting = {seed: list(map(int, each)) for seed, each in waiting.items()}
            except (AttributeError, KeyError, TypeError, ValueError):
                raise InputError(f"{path} is damaged") from None
        for folder in sorted((self.folder / "findings").glob("*/")):
            finding = read_finding(folder)
            self.findings[finding.signature] = finding
        shutil.rmtree(self._staging, ignore_errors=True)

    def _replace(self, path: Path, text: str) -> None:
        draft = self.folder / ".draft"
        _write(draft, text)
        draft.replace(path)


def _dumps(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2) + "\n"


def _write(path: Path, text: str) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())


def _read_json(path: Path) -> dict[str, Any]:
    try:
        record = dict(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (TypeError, ValueError):
        raise InputError(f"{path} is damaged: it is not a JSON object") from None
    require_format(record.get("format"), FORMAT, str(path))
    return record
