"""Lists the modules that are loaded when the program starts, or loads those of another engine."""

import sys
from contextlib import suppress

from fuzzvm.worker.experiments import ProgramRun, note


def start(run: ProgramRun, wanted: list[str] | None = None) -> None:
    loaded = [name for name in sys.modules if name.partition(".")[0] in sys.stdlib_module_names]
    if wanted is None:
        note("modules", loaded)
        return
    for name in wanted:
        with suppress(ImportError):
            __import__(name)
    for name in set(loaded).difference(wanted):
        del sys.modules[name]
