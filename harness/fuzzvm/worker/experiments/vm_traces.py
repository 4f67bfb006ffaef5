"""Notes the executors of `vm-jit` in the program's own code, and the assumptions that they lost."""

from typing import Any

from fuzzvm.worker.experiments import Trial, note


def start(trial: Trial) -> None:
    def look(machine: Any) -> None:
        for code, *facts in __import__("refvm.jit.listing").jit.listing.traces_of(machine.tier):
            if code.co_filename == trial.code.co_filename:
                note("trace", code.co_qualname, *facts)

    trial.on_machine.append(look)
