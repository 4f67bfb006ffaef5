"""Runs one module of CPython's test package inside the target, natively or in the VM.

usage: conformance.py SUITE MODULE TIER RESULTS, where TIER may be "native". Each test's status is
appended to RESULTS as soon as it is known, so a crash loses nothing that came before it.
"""

import contextlib
import importlib
import importlib.util
import json
import sys
import unittest
from pathlib import Path
from typing import Any, TextIO

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "vm"))

import refvm


class Recorder(unittest.TestResult):
    def __init__(self, out: TextIO, machine: Any) -> None:
        super().__init__()
        self.out = out
        self.machine = machine

    def startTest(self, test: unittest.TestCase) -> None:
        self.failures, self.errors, self.skipped, self.unexpectedSuccesses = [], [], [], []
        if self.machine:
            self.machine.abstention = None

    def stopTest(self, test: unittest.TestCase) -> None:
        problems = [text for _, text in self.failures + self.errors]
        failed = problems or self.unexpectedSuccesses
        record = {
            "test": test.id(),
            "status": "fail" if failed else "skip" if self.skipped else "pass",
            "detail": "".join(problems),
            "abstention": self.machine and self.machine.abstention,
        }
        print(json.dumps(record), file=self.out, flush=True)


def load_package(suite: Path) -> None:
    spec = importlib.util.spec_from_file_location("test", suite / "__init__.py")
    assert spec is not None
    sys.modules["test"] = importlib.util.module_from_spec(spec)
    # Tests that take minutes or gigabytes ask for a resource first.
    importlib.import_module("test.support").use_resources = {}  # type: ignore[attr-defined]


def main(suite: str, module: str, tier: str, results: str) -> None:
    load_package(Path(suite))
    name = f"test.test_{module}"
    # doctest is what runs the examples, so they are in the VM only if it is.
    machine = None if tier == "native" else refvm.Machine(tier, include=[name, "doctest"])
    with open(results, "w") as out, machine or contextlib.nullcontext():
        tests = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(name))
        tests.run(Recorder(out, machine))
    if machine and not machine.instructions:
        sys.exit(f"{name} did not run in the VM")


if __name__ == "__main__":
    main(*sys.argv[1:])
