"""Runs `fuzzvm fuzz` on a build, and reads what it leaves."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mutants.catalogue import Build, MutantsError, switches

ENGINES = "cold", "warm", "jit"
_RECORD = "run.json"


@dataclass(frozen=True)
class Kept:
    """A program of a campaign."""

    path: Path
    index: int
    position: int
    """How many programs the campaign had run with this one."""
    seconds: float
    """From the start of the campaign to the writing of the file, which follows its batch."""


@dataclass(frozen=True)
class Campaign:
    folder: Path
    started: float
    totals: dict[str, Any]
    """The last line of `fuzz --json`."""

    def programs(self) -> list[Kept]:
        """In the order in which they were run."""
        written = sorted(
            (path.stat().st_mtime, int(path.stem.rpartition("-")[2]), path)
            for path in (self.folder / "programs").glob("*.py")
        )
        return [
            Kept(path, index, position, when - self.started)
            for position, (when, index, path) in enumerate(written, 1)
        ]

    def findings(self) -> list[Path]:
        return sorted(path.parent for path in self.folder.glob("campaign/findings/*/finding.json"))


def run(build: Build, on: Sequence[str], folder: Path, flags: Sequence[str]) -> Campaign:
    """A campaign that has finished in `folder` with the same mutants and flags is used again."""
    settings = {"on": list(on), "flags": list(flags)}
    if not (folder / _RECORD).exists():
        if folder.exists() and any(folder.iterdir()):
            raise MutantsError(f"{folder} is not empty, and holds no finished campaign")
        folder.mkdir(parents=True, exist_ok=True)
        places = "--out", str(folder / "campaign"), "--keep-programs", str(folder / "programs")
        started = time.time()
        done = _fuzzvm(build, on, "fuzz", *places, *flags)
        if done.returncode not in (0, 1):
            raise MutantsError(f"fuzzvm fuzz ended with status {done.returncode}:\n{done.stderr}")
        totals = json.loads(done.stdout.splitlines()[-1])
        if totals["interrupted"]:
            raise MutantsError(f"the campaign in {folder} was interrupted")
        record = {"settings": settings, "started": started, "totals": totals}
        (folder / _RECORD).write_text(json.dumps(record))
    record = json.loads((folder / _RECORD).read_text())
    if record["settings"] != settings:
        raise MutantsError(f"{folder} holds a campaign with other mutants or flags")
    return Campaign(folder, record["started"], record["totals"])


def engines_start(build: Build, on: Sequence[str]) -> bool:
    """Whether each of CPython's engines passes its proof with these mutants on."""
    with tempfile.NamedTemporaryFile(suffix=".py") as empty:
        done = _fuzzvm(build, on, "check", "--engines", ",".join(ENGINES), empty.name)
    return done.returncode == 0 and set(ENGINES) <= set(json.loads(done.stdout)["engines"])


def command(build: Build, on: Sequence[str], name: str, *arguments: str) -> list[str]:
    """One of fuzzvm's, with these mutants on."""
    env = [f"--env={key}={value}" for key, value in switches(on).items()]
    start = sys.executable, "-m", "fuzzvm", name, "--json", "--target", str(build.python)
    return [*start, *env, *arguments]


def _fuzzvm(build: Build, on: Sequence[str], *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command(build, on, *arguments), capture_output=True, text=True)
