"""Gives the program `__restore__()`, which undoes what it has done to the builtins."""

import builtins

from fuzzvm.worker.experiments import ProgramRun


def start(run: ProgramRun) -> None:
    names, kept = vars(builtins), dict(vars(builtins))
    names["__restore__"] = lambda: names.update(kept)
