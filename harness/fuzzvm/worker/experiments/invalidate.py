"""Drops every executor whenever the program turns on tracing or monitoring, as CPython should."""

import sys
from collections.abc import Callable

from fuzzvm.worker.experiments import ProgramRun, wrap


def start(run: ProgramRun, is_control: bool = False) -> None:
    """The control makes the same calls, and drops nothing."""
    drop = int if is_control else vars(sys)["_clear_internal_caches"]

    def and_drop(original: Callable[..., object], *arguments: object) -> None:
        original(*arguments)
        drop()

    for name in "set_events", "set_local_events":
        wrap(vars(sys)["monitoring"], name, and_drop)
    for name in "settrace", "setprofile":
        wrap(sys, name, and_drop)
