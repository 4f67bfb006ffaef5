"""Reads a script's executors: where they start, where they exit, and which were invalidated."""

from dataclasses import dataclass

from fuzzvm.targets import Runner
from fuzzvm.targets.engines import JIT, VM_JIT
from fuzzvm.targets.instruments import Instrument, why_unproved
from fuzzvm.worker.protocol import Ending, Limits, Program, Script


@dataclass(frozen=True)
class Exit:
    line: int | None
    """Where the interpreter goes on."""
    taken: int | None
    """None where CPython no longer counts: once it is hot, or its executor is invalidated."""
    guard: str
    function: str | None


@dataclass(frozen=True)
class Executor:
    module: str | None
    """The module's name if it is in an included package, and else None."""
    function: str
    line: int
    uops: tuple[str, ...]
    invalidated: bool
    exits: tuple[Exit, ...]


@dataclass(frozen=True)
class Trace:
    """Where executors of `vm-jit` start."""

    function: str
    line: int
    lost: str | None
    """The assumption whose failure invalidated them, if one did."""
    count: int


def traces_of(runner: Runner, subject: Program | Script, limits: Limits) -> tuple[Trace, ...]:
    """Return the traces of `vm-jit`, or none if it cannot run the subject."""
    if VM_JIT not in runner.abilities.engines:
        return ()
    outcome = runner.run(VM_JIT, subject, limits, experiments=(("vm_traces",),))
    notes = () if outcome.abstention else outcome.notes
    return tuple(Trace(*fields) for kind, *fields in notes if kind == "trace")


def executors_of(
    runner: Runner, script: Script, limits: Limits, heap_seed: int = 0
) -> tuple[Executor, ...] | str:
    """Return the script's executors, or the reason why they cannot be read.

    They are in the order of the source, each before any that was built to replace it.
    """
    if reason := why_unproved(runner, Instrument.EXECUTORS, JIT):
        return reason
    outcome = runner.run(
        JIT, script, limits, heap_seed, experiments=(("executors", script.include),)
    )
    if outcome.ending is not Ending.FINISHED:
        return f"the run with the JIT does not come to its end ({outcome.ending})"
    found = [
        Executor(
            module or None,
            function,
            line or 0,
            (*uops,),
            invalidated,
            (*(Exit(*e) for e in exits),),
        )
        for _, copies, module, function, line, uops, invalidated, exits in outcome.notes
        for _ in range(copies)
    ]
    return tuple(sorted(found, key=lambda each: (each.module or "", each.line)))
