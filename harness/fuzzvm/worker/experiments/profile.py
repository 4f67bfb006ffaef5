"""Notes the `Samples` of a script, several times as they grow, or else why there are none."""

import pickle
from importlib import import_module

from fuzzvm.worker import engines
from fuzzvm.worker.experiments import ProgramRun, note


def start(run: ProgramRun, vm: tuple[str, str] | None) -> None:
    """With the setup and the folder of `vm-quick`, the VM is asked why sites are slow."""
    try:
        from fuzzvm.worker.profiling.ticks import Profiler
    except (ImportError, ValueError) as error:  # no ctypes, or frames of an unknown layout
        note_samples(repr(error))
        return
    if vm:
        engines.create(*vm)
        import_module("refvm.quickening.onlooker")
    run.at_exit(Profiler(note_samples).finish)


def note_samples(result: object) -> None:
    note("samples", pickle.dumps(result, 5))
