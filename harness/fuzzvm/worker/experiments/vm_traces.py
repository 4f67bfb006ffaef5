"""Notes the executors of `vm-jit` in the program's own code, and the assumptions that they lost."""

from typing import Any

from fuzzvm.worker.experiments import ProgramRun, note


def start(run: ProgramRun) -> None:
    def look(machine: Any) -> None:
        for code, *facts in __import__("refvm.jit.listing").jit.listing.traces_of(machine.tier):
            if code.co_filename == run.code.co_filename:
                note("trace", code.co_qualname, *facts)

    run.on_machine.append(look)
