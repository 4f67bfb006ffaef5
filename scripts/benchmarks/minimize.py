"""Minimizes each corpus program from under 200 lines of other code, beside pysource-minimize.

Each runs on the target in its header. The time is that of the whole `fuzzvm minimize` command.
The other reducer gets the very predicate that ours ends with, and is spared writing the assertion.
"""

import ast
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import pysource_minimize
from rich.console import Console
from rich.table import Table

import fuzzvm
from fuzzvm.causes.diagnosis import diagnose
from fuzzvm.causes.minimizer import starts
from fuzzvm.compare.checker import Checker
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.corpus import entries
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import decode
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce import Reduction
from fuzzvm.reduce.passes.reducer import code_lines
from fuzzvm.targets.engines import NATIVE

from . import Options
from ._burial import bury

EXTRA_LINES = 3
MEDIAN_SECONDS = 15
CALL_RATIO = 0.5

_BURIALS = 6
_CORPUS = Path(__file__).parent.parent.parent / "corpus"


@dataclass(frozen=True)
class Reduced:
    source: str
    calls: int

    def __str__(self) -> str:
        nodes = len(list(ast.walk(ast.parse(self.source))))
        return f"{code_lines(self.source):2} lines {nodes:3} nodes {self.calls:4} calls"


def run(options: Options) -> bool:
    cases = [e for e in entries(_CORPUS) if not options.only or e.path.stem in options.only]
    if not cases:
        raise InputError(f"the corpus has no {options.only[0]}")
    table = Table("program", "lines", "wall", "CPU", "fuzzvm", "pysource-minimize", "", box=None)
    seconds, our_calls, their_calls, passed = [], 0, 0, True
    for entry in cases:
        original = decode(entry.source)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "buried.py")
            path.write_text(_buried(entry), "utf-8")
            result, wall, cpu = _command(path)
            ours, theirs = _contest(path, entry)
        faults = {
            "blame": fuzzvm.check(result, engines=NATIVE).blame != entry.header.blame,
            "too long": code_lines(result) > code_lines(original) + EXTRA_LINES,
            "larger": code_lines(ours.source) > code_lines(theirs.source),
            "calls": ours.calls > CALL_RATIO * theirs.calls,
        }
        remark = ", ".join(name for name, found in faults.items() if found)
        lines = f"{code_lines(original)} to {code_lines(result)}"
        cells = entry.path.stem, lines, f"{wall:.1f}", f"{cpu:.1f}", str(ours), str(theirs), remark
        table.add_row(*cells)
        print(*cells, sep=" | ", file=sys.stderr)
        if faults["larger"]:
            print(ours.source, theirs.source, sep="\n", file=sys.stderr)
        seconds.append((wall, cpu))
        our_calls, their_calls = our_calls + ours.calls, their_calls + theirs.calls
        passed &= not remark
    Console(width=140).print(table)
    wall, cpu = map(median, zip(*seconds, strict=True))
    print(f"median {wall:.1f} s, {cpu:.1f} CPU-s; {our_calls:,} calls against {their_calls:,}")
    return passed and wall < MEDIAN_SECONDS


def _buried(entry: Input) -> str:
    """Filler can hide a bug: one new global between warm-up and probe makes a JIT start over."""
    for attempt in range(_BURIALS):
        source = bury(decode(entry.source), f"{entry.path.stem}:{attempt}", between=attempt < 2)
        if fuzzvm.check(source, engines=NATIVE).blame == entry.header.blame:
            return source
    raise InputError(f"{entry.path.name} does not diverge once it is buried")


def _command(path: Path) -> tuple[str, float, float]:
    """The reproducer, and the wall and CPU time that it took."""
    before = os.times()
    command = [sys.executable, "-m", "fuzzvm", "minimize", "--json", str(path)]
    done = subprocess.run(command, capture_output=True, text=True)
    after = os.times()
    if done.returncode:
        raise InputError(f"minimize failed: {done.stderr}")
    cpu = sum(after[2:4]) - sum(before[2:4])
    return json.loads(done.stdout)["source"], after.elapsed - before.elapsed, cpu


def _contest(path: Path, entry: Input) -> tuple[Reduced, Reduced]:
    given, choices = Input.of_file(path), Choices(engines=NATIVE)
    source = given.text
    with Checker(choices) as checker, Parser(choices.target_for(given.header)) as parser:
        diagnosis = diagnose(given, checker, checker, confined=True)
        places = [*starts(given, choices, diagnosis, parser)]
        ours, rival = (Reduction.start(parser, diagnosis.divergence, places) for _ in range(2))
        assert ours and rival
        theirs = rival.predicate
        for predicate in (ours.predicate, theirs):
            predicate.relax(entry.text)
        ours.run()

        answers: dict[str, bool] = {}  # so that a repeated question is not held against it

        def holds(candidate: str) -> bool:
            if candidate not in answers:
                answers[candidate] = theirs(candidate + "\n")
            return answers[candidate]

        reduced = pysource_minimize.minimize(source, holds)
    return Reduced(ours.source, ours.calls), Reduced(reduced, len(answers))
