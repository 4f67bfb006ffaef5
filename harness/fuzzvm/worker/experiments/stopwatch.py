"""Notes a script's CPU time, with that of its threads, but without the interpreter's start."""

import resource

from fuzzvm.worker.experiments import ProgramRun, note


def start(run: ProgramRun) -> None:
    started = cpu_seconds()
    run.at_exit(lambda: note("seconds", cpu_seconds() - started))


def cpu_seconds() -> float:
    """`time.process_time` is too coarse while a limit on CPU time is set."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime
