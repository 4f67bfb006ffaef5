"""Shifts every reference count by the same amount, so that a count that is lost still shows."""

import sys

from fuzzvm.worker.experiments import ProgramRun, wrap


def start(run: ProgramRun, up: bool) -> None:
    wrap(sys, "getrefcount", lambda original, value: original(value) + (3 if up else -3))
