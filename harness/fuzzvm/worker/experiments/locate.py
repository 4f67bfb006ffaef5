"""Has the program say where it is when it crashes."""

import faulthandler

from fuzzvm.worker.experiments import ProgramRun


def start(run: ProgramRun) -> None:
    faulthandler.enable()
