"""Reviews one mutant as if it were a patch, against the same build without it."""

import json
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from mutants import attribution
from mutants.campaigns import command
from mutants.catalogue import SWITCH, Build, Mutant
from mutants.figures import Row


def unpatched(build: Build) -> Path:
    """A copy of the binary that reads another variable, since a review gives both builds one."""
    path = build.folder / "python-unpatched"
    name = f"{SWITCH}\0".encode()
    path.unlink(missing_ok=True)  # a process of the last review may still be running it
    path.write_bytes(build.python.read_bytes().replace(name, name.lower()))
    path.chmod(0o755)
    return path


def review(
    build: Build, baseline: Path | None, mutant: Mutant, folder: Path, flags: Sequence[str]
) -> Row:
    """It is stopped at the first finding that the mutant is proved to cause.

    With a baseline, that finding has to be called introduced.
    """
    against = ["--baseline", str(baseline)] * bool(baseline)
    fuzz = command(build, [mutant.name], "fuzz", "--out", str(folder), *against, *flags)
    started = time.monotonic()
    row: Row = {"mutant": mutant.name, "reported": False}
    unproved = []
    with subprocess.Popen(fuzz, stdout=subprocess.PIPE, text=True) as process:
        for record in map(json.loads, process.stdout or ()):
            if "repro" not in record or (baseline and record["introduced"] is not True):
                continue
            seconds = round(time.monotonic() - started)
            finding = attribution.attribute(build, [mutant.name], Path(record["repro"]).parent)
            if not finding.causes.alone:
                unproved += [record["signature"]] * bool(baseline or not finding.causes.stock)
            elif not row["reported"]:
                row |= {"reported": True, "seconds": seconds, "signature": record["signature"]}
                process.send_signal(signal.SIGINT)
    return row | {"unproved": unproved, "status": None if row["reported"] else process.returncode}
