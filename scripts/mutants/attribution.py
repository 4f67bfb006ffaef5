"""Finds which mutants a finding is about, by running its reproducers with one on at a time."""

import json
import re
import subprocess
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mutants.catalogue import Build, stock_environment, switches

_HEADER = re.compile(r"^# /// script\n(.*?)^# ///$", re.MULTILINE | re.DOTALL)
_SECONDS = 10
_RUNS = 30  # whether a confusion of types crashes depends on the heap


@dataclass(frozen=True)
class Causes:
    alone: frozenset[str] = frozenset()
    """The mutants of which any one makes a reproducer fail."""
    together: frozenset[str] = frozenset()
    """Those that it needs at once, if none is enough."""
    stock: bool = False
    """It fails with all of them off."""

    @property
    def mixed(self) -> bool:
        return len(self.alone | self.together) + self.stock > 1


@dataclass(frozen=True)
class Finding:
    folder: Path
    deopt: bool
    known: bool
    causes: Causes
    """Of repro.py, which is what a user reads."""
    mixed: bool
    """It has more than one cause, counting those of its variants."""


def attribute(build: Build, on: Sequence[str], folder: Path) -> Finding:
    record = json.loads((folder / "finding.json").read_text())
    scripts = [folder / "repro.py", *sorted(folder.glob("variants/*.py"))]
    found = [causes(partial(_fails, build, script), on) for script in scripts]
    joined = Causes(
        frozenset(name for each in found for name in each.alone),
        frozenset(name for each in found for name in each.together),
        any(each.stock for each in found),
    )
    return Finding(folder, record["kind"] == "deopt", bool(record["known"]), found[0], joined.mixed)


def causes(fails: Callable[[Sequence[str]], bool], on: Sequence[str]) -> Causes:
    """`fails` runs a reproducer with the given mutants on."""
    if fails([]):
        return Causes(stock=True)
    if alone := frozenset(name for name in on if fails([name])):
        return Causes(alone)
    if not fails(on):
        return Causes()
    needed = list(on)
    for name in on:
        if fails(others := [each for each in needed if each != name]):
            needed = others
    return Causes(together=frozenset(needed))


def header_env(source: str) -> dict[str, str]:
    header = _HEADER.search(source)
    table = tomllib.loads(re.sub(r"(?m)^# ?", "", header[1])) if header else {}
    return dict(table.get("tool", {}).get("fuzzvm", {}).get("env", {}))


def _fails(build: Build, script: Path, on: Sequence[str]) -> bool:
    # The header may name the campaign's mutants. This build's JIT is on unless it says otherwise.
    env = stock_environment(on) | header_env(script.read_text(encoding="utf-8")) | switches(on)
    with tempfile.TemporaryDirectory() as scratch:
        run = partial(subprocess.run, [build.python, script.resolve()], env=env, cwd=scratch)
        try:
            return any(run(capture_output=True, timeout=_SECONDS).returncode for _ in range(_RUNS))
        except subprocess.TimeoutExpired:
            return True
