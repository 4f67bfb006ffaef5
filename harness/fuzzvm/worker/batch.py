"""Runs generated programs one after another in a fork of the server."""

import builtins
import gc
import marshal
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import inf
from operator import is_
from types import CodeType
from typing import IO, Any

from fuzzvm.worker.engines import Engine
from fuzzvm.worker.experiments import ProgramRun
from fuzzvm.worker.protocol import Inquiry, Job, Program
from fuzzvm.worker.reach import Reach
from fuzzvm.worker.shuffling import run_shuffled
from fuzzvm.worker.snapshot import make_snapshot

globals()["__builtins__"] = dict(vars(builtins))  # programs may replace any of them

FILENAME = Program.path
MAX_PROGRAMS = 200
"""The most in one fork. Specialization silently stops once dict or type versions run out."""
_LENGTH_BYTES = 4
_TOOLS = 6  # of `sys.monitoring`

# What generated programs import. Once in the server is cheaper than once in every fork.
_IMPORTED = "abc collections enum functools itertools math operator threading weakref _testcapi"
for _name in _IMPORTED.split():
    with suppress(ImportError):
        __import__(_name)

_snapshot = make_snapshot(FILENAME)
_NO_CODE = compile("", FILENAME, "exec")

# After three changes to the builtins, the JIT stops promoting globals for the life of a process.
forget_rare_events: Callable[[], object] = gc.isenabled
with suppress(ImportError, AttributeError):
    forget_rare_events = __import__("_testinternalcapi").reset_rare_event_counters


def run(
    engine: Engine, reach: Reach, programs: Sequence[Program], job: Job, report: IO[bytes]
) -> None:
    """Run programs. A record goes to `report` after each, so that a crash shows which one ran."""
    engine.budget = job.limits.instructions
    warnings.simplefilter("ignore")  # "once per place" would tie a program to those before it
    restore = checkpoint_process()
    for program in programs:
        signal.setitimer(signal.ITIMER_PROF, min(job.limits.seconds, program.seconds or inf))
        started = time.thread_time()
        engine.program_run = (
            ProgramRun(job.experiments, program.source) if job.experiments else None
        )
        fields = _run_one(
            engine, program, job.heap_seed, restore, reach if program.inquiry else Reach()
        )
        sys.stdout.flush()
        sys.stderr.flush()
        fields["cpu_seconds"] = time.thread_time() - started
        output_ends = os.lseek(1, 0, os.SEEK_CUR), os.lseek(2, 0, os.SEEK_CUR)
        report.write(framed((fields, output_ends)))
        report.flush()
        if sys.exception():  # a faulty tier has left it as handled, and the next would see it
            os._exit(0)


# Calls miss their guards where the data stack crosses into a new chunk. A huge frame starts a
# chunk with room to spare, so that misses do not depend on how deep the worker is.
run.__code__ = run.__code__.replace(co_stacksize=140_000)


def framed(record: Any) -> bytes:
    data = marshal.dumps(record)
    return len(data).to_bytes(_LENGTH_BYTES) + data


def records(report: bytes) -> Iterator[Any]:
    """Yield the complete `framed` records. A child can die in the middle of one."""
    end = 0
    while (start := end + _LENGTH_BYTES) <= len(report):
        end = start + int.from_bytes(report[end:start])
        try:
            yield marshal.loads(report[start:end])
        except (EOFError, ValueError, TypeError):
            return


def _run_one(
    engine: Engine, program: Program, heap_seed: int, restore: Callable[[], None], reach: Reach
) -> dict[str, Any]:
    observations: list[str] = []
    fields: dict[str, Any] = {}

    def observe(value: object) -> None:
        if not observations:
            reach.warmed(code)
        observations.append(_snapshot(value))
        if engine.sampler:
            engine.sampler.observed()

    forget_rare_events()
    engine.profile, engine.shares_traces = None, program.shares_traces
    namespace = {
        "__name__": "__main__",
        # A private copy would be tidier, but the JIT promotes no global under one.
        "__builtins__": vars(builtins),
        "observe": observe,
        "WARMUP": program.warmup,
    }
    failure = None
    code = _NO_CODE
    try:
        marshalled = program.code
        if marshalled is None:
            compiled = compile(program.source, FILENAME, "exec", dont_inherit=True)
            marshalled = fields["code"] = marshal.dumps(compiled)
        code = marshal.loads(marshalled)
        run_shuffled(heap_seed, lambda: engine.execute(code, namespace))
    except BaseException as error:
        failure = error
    restore()
    fields.update(
        observations=tuple(observations),
        exception=None if failure is None else _snapshot(failure),
        abstention=engine.abstention,
        instructions=engine.instructions,
        compiled_instructions=engine.compiled_instructions,
        profile=engine.profile,
    )
    if program.inquiry:
        fields["reached"] = " ".join(reach_of(program.inquiry, reach, code))
    # Finalizers, and any crash in them, belong to this program and not the next.
    failure = namespace = code = None  # type: ignore[assignment]
    gc.collect()
    gc.freeze()  # what is left is ours, and later collections need not look at it
    return fields


def reach_of(inquiry: Inquiry, reach: Reach, code: CodeType) -> list[str]:
    if inquiry is Inquiry.CATALOGUE:
        return reach.catalogue()
    if inquiry is Inquiry.DEFINITIONS:
        return reach.definitions()
    return reach.finish(code) + (reach.generic(code) if inquiry is Inquiry.INSTRUCTIONS else [])


def checkpoint_process() -> Callable[[], None]:
    """Return a function that undoes what a program that ended early may have left changed."""
    shared = vars(builtins)
    saved = dict(shared)
    contents = [*saved, *saved.values()]
    limit, thresholds, hook = sys.getrecursionlimit(), gc.get_threshold(), sys.unraisablehook
    monitoring: Any = vars(sys).get("monitoring")
    free_tools = [each for each in range(_TOOLS) if monitoring and not monitoring.get_tool(each)]

    def restore() -> None:
        sys.settrace(None)
        sys.setprofile(None)
        for tool in filter(monitoring.get_tool, free_tools) if monitoring else ():
            monitoring.set_events(tool, 0)
            monitoring.free_tool_id(tool)
        sys.setrecursionlimit(limit)
        sys.unraisablehook = hook
        gc.set_threshold(*thresholds)
        gc.callbacks.clear()
        gc.enable()
        if len(shared) == len(saved) and all(map(is_, [*shared, *shared.values()], contents)):
            return
        shared.clear()  # their order shows too
        shared.update(saved)

    return restore
