"""Runs `fuzzvm fuzz`, and reads its documented JSON."""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mutants.catalogue import Build, MutantsError, switches

_COMPLETED = 0, 1, 3  # green, findings, and a review with suspects left
_INTERRUPTED = 130


@dataclass(frozen=True)
class Announced:
    """A finding that a campaign has printed."""

    record: dict[str, Any]
    """Its line of JSON."""
    seconds: float
    """The wall time from the start of the command to that line."""

    @property
    def reproducer(self) -> Path:
        return Path(self.record["repro"])

    @property
    def is_deopt(self) -> bool:
        return bool(self.record["kind"] == "deopt")

    @property
    def fails_review(self) -> bool:
        """Whether it turns a review red, which neither an old bug nor a deopt finding does."""
        return bool(self.record["introduced"]) and not self.is_deopt


@dataclass(frozen=True)
class Campaign:
    findings: tuple[Announced, ...]
    totals: dict[str, Any]
    """The last line of JSON."""
    status: int
    started: float
    """The time of day at which the command started."""
    seconds: float


def command(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "fuzzvm", name, "--json", *arguments]


def on_build(build: Build, on: Sequence[str]) -> list[str]:
    """The flags that aim a command at the build, with these mutants switched on."""
    return [f"--target={build.python}", *(f"--env={k}={v}" for k, v in switches(on).items())]


def run(
    folder: Path, flags: Sequence[str], until: Callable[[Announced], bool] = lambda _: False
) -> Campaign:
    """Run a new campaign in `folder`. Stop it at the first finding that `until` accepts."""
    if folder.exists() and any(folder.iterdir()):
        raise MutantsError(f"{folder} is not empty, and a resumed campaign would be no measure")
    folder.mkdir(parents=True, exist_ok=True)
    fuzz = command("fuzz", f"--out={folder.resolve() / 'campaign'}", *flags)
    findings: dict[str, Announced] = {}
    totals, stopped, log, started = None, False, folder / "stderr.txt", time.time()
    with (
        log.open("wb") as stderr,
        subprocess.Popen(fuzz, stdout=subprocess.PIPE, stderr=stderr) as process,
    ):
        for record in map(json.loads, process.stdout or ()):
            if "repro" not in record:
                totals = record
                continue
            finding = findings.setdefault(record["id"], Announced(record, time.time() - started))
            if not stopped and (stopped := until(finding)):
                process.terminate()  # a job in the background ignores SIGINT
    status = process.returncode
    if stopped and status == -signal.SIGTERM:  # its search was over, and it was summing up
        status, totals = _INTERRUPTED, totals or {"interrupted": True}
    if totals is None or not (status in _COMPLETED or (stopped and status == _INTERRUPTED)):
        raise MutantsError(f"fuzzvm fuzz ended with status {status}:\n{log.read_text()[-2000:]}")
    if totals["interrupted"] and not stopped:
        raise MutantsError(f"the campaign in {folder} was interrupted")
    return Campaign(tuple(findings.values()), totals, status, started, time.time() - started)
