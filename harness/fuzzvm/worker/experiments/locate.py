"""Has the program say where it is when it crashes or runs out of time."""

import faulthandler
import signal

from fuzzvm.worker.experiments import ProgramRun


def start(run: ProgramRun) -> None:
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
