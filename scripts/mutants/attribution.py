"""Finds which mutants a finding is about, by running its reproducers with one on at a time."""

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
_SECONDS = 5
_STEADY_RUNS = 3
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
class Attribution:
    causes: Causes
    """The causes of a finding's repro.py, which is what a user reads."""
    mixed: bool
    """Whether the finding has more than one cause, counting those of its variants."""


def attribute(build: Build, on: Sequence[str], folder: Path) -> Attribution:
    scripts = [folder / "repro.py", *sorted(folder.glob("variants/*.py"))]
    found = [causes_of(build, on, script) for script in scripts]
    joined = Causes(
        frozenset(name for each in found for name in each.alone),
        frozenset(name for each in found for name in each.together),
        any(each.stock for each in found),
    )
    return Attribution(found[0], joined.mixed)


def causes_of(build: Build, on: Sequence[str], script: Path) -> Causes:
    """A script that fails each time with all mutants on needs few runs to show that it passes."""
    is_steady = all(_fails(build, script, 1, on) for _ in range(_STEADY_RUNS))
    return causes(partial(_fails, build, script, _STEADY_RUNS if is_steady else _RUNS), on)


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


def _fails(build: Build, script: Path, runs: int, on: Sequence[str]) -> bool:
    # The header may name the campaign's mutants. This build's JIT is on unless it says otherwise.
    env = stock_environment(on) | header_env(script.read_text(encoding="utf-8")) | switches(on)
    with tempfile.TemporaryDirectory() as scratch:
        run = partial(subprocess.run, [build.python, script.resolve()], env=env, cwd=scratch)
        try:
            return any(run(capture_output=True, timeout=_SECONDS).returncode for _ in range(runs))
        except subprocess.TimeoutExpired:
            return True
