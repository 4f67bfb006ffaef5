"""The fork server: takes jobs from the harness and runs each in a child."""

import atexit
import gc
import marshal
import os
import resource
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from fuzzvm.worker import adaptive, batch, confinement, driver, experiments, marks, script
from fuzzvm.worker.child import Remains, scratch_file, supervise
from fuzzvm.worker.engines import Engine
from fuzzvm.worker.protocol import (
    Ending,
    Job,
    Launch,
    Limits,
    Outcome,
    Played,
    Plays,
    Program,
    Reply,
    Script,
    receive,
    send,
)
from fuzzvm.worker.resident import Resident


def serve(engine: Engine, preloaded: frozenset[str]) -> None:
    """Answer each job on stdin with a reply on stdout, until stdin closes."""
    pipes = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform != "linux":  # there it takes more: see `targets.processes`
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # even if the harness ignores it
    server = _Server(engine, preloaded, pipes)
    engine.rehearse()
    # The server has to live, and to report truly, on a build whose faster tiers are wrong.
    with suppress(ImportError, RuntimeError):
        adaptive.keep_generic("server", "child", "protocol", "batch", "driver", "snapshot", "marks")
    gc.collect()
    gc.freeze()  # makes the collection around each program cheap
    with open(pipes[0], "rb") as jobs, open(pipes[1], "wb") as replies:
        while isinstance(job := receive(jobs), Job):
            refused = job.limits.confined and not server.can_confine
            if isinstance(job.work, Plays) and not refused:
                played = server.play(job.work, job.limits)
                send(replies, Reply((), _cpu_seconds(), results=played))
            else:
                send(replies, Reply(() if refused else server.run(job), _cpu_seconds(), refused))


class _Server:
    def __init__(self, engine: Engine, preloaded: frozenset[str], pipes: tuple[int, int]) -> None:
        self._engine = engine
        self._preloaded = preloaded
        self._pipes = pipes
        self._reach = engine.reach()
        self._resident: Resident | None = None

    @cached_property
    def can_confine(self) -> bool:
        return confinement.is_available()

    def run(self, job: Job) -> tuple[Outcome, ...]:
        work = job.work
        self._engine.sampling = job.sampling.value
        if job.sampling:
            __import__("fuzzvm.worker.sampling")  # once here, not in every fork
        experiments.load(job.experiments)
        if isinstance(work, Launch):
            return (self._alone(job, lambda report: _launch(work, job.limits, report)),)
        if isinstance(work, Script):
            return (self._alone(job, lambda report: self._script(work, job, report)),)
        assert isinstance(work, tuple)
        outcomes = [*self._reuse_fork(job)] if job.reuse else []
        while len(outcomes) < len(work):
            outcomes += self._share_fork(work[len(outcomes) :][: batch.MAX_PROGRAMS], job)
        return tuple(outcomes)

    def play(self, plays: Plays, limits: Limits) -> tuple[tuple[Any, ...], ...]:
        """Run cases. A crash counts for the case that was running, and the rest get a new fork."""
        played: list[tuple[Any, ...]] = []

        compiled = dict(plays.compiled)  # which outlives a fork that crashes
        plays = replace(plays, compiled=compiled)

        def body(report: int) -> int:
            gc.freeze()
            confinement.confine()
            driver.play(self._engine, self._reach, plays, len(played), limits.seconds, report)
            return 0

        while len(played) < len(plays.cases):
            remains = supervise(body, limits, self._pipes)
            records = [*batch.records(remains.report)]
            starts = 0, *(record[-1] for record in records)
            played += [
                (*r[:-1], remains.stderr[at : r[-1]])
                for at, r in zip(starts, records, strict=False)
            ]
            if len(played) < len(plays.cases):
                compiled.update(each for record in records for each in Played(*record).compiled)
            has_died = remains.ending is not Ending.FINISHED or not records
            if has_died and len(played) < len(plays.cases):
                last_words, lines_run = remains.stderr[starts[-1] :], marks.take(plays.marks)
                played.append((*Played(marks=lines_run, stderr=last_words, ending=remains.ending),))
        return tuple(played)

    def _alone(self, job: Job, body: Callable[[int], int]) -> Outcome:
        remains = supervise(body, job.limits, self._pipes)
        return _outcome(remains, _fields(remains.report))

    def _reuse_fork(self, job: Job) -> tuple[Outcome, ...]:
        """Run a job in the resident fork. If that dies, return nothing, so a new fork is used."""
        resident = self._resident = self._resident or Resident(self._engine, self._pipes)
        outcomes = resident.run(job)
        if outcomes is None or resident.programs >= batch.MAX_PROGRAMS:
            self._resident = None
            if resident.close() and isinstance(job.work, tuple) and len(job.work) == 1:
                return (Outcome(Ending.TIME),)  # which is too costly to see twice
        return outcomes or ()

    def _share_fork(self, programs: Sequence[Program], job: Job) -> list[Outcome]:
        """Return the outcomes of at least the first program, and of all unless the child died.

        A death is pinned only on a program that ran first in its fork. A later one may be the
        victim of those before it, so it is left to lead the next fork.
        """

        def body(report: int) -> int:
            gc.freeze()
            with open(report, "wb") as stream:
                if job.limits.confined:
                    confinement.confine()
                os.environ.update(job.environment)
                batch.run(self._engine, self._reach, programs, job, stream)
            return 0

        remains = supervise(body, job.limits, self._pipes)
        outcomes = []
        out = err = 0
        for fields, (out_end, err_end) in batch.records(remains.report):
            if max(out_end, err_end) > job.limits.output:
                break
            stdout, stderr = remains.stdout[out:out_end], remains.stderr[err:err_end]
            outcomes.append(Outcome(stdout=stdout, stderr=stderr, **fields))
            out, err = out_end, err_end
        return outcomes or [_outcome(remains, {})]

    def _script(self, work: Script, job: Job, report: int) -> int:
        _enter(work.cwd, job.limits)
        gc.freeze()
        try:
            script.run(self._engine, self._preloaded, report, **job.request())
        except SystemExit as request:
            return _shut_down(request.code)


def _enter(cwd: str | None, limits: Limits) -> None:
    if cwd:
        os.chdir(cwd)
    if limits.confined:
        confinement.confine_script()


def _launch(launch: Launch, limits: Limits, report: int) -> int:
    """Become a new interpreter. An argument that is a key of `descriptors` stands for its value."""
    descriptors = {Launch.REPORT: str(report)}
    if launch.request is not None:
        request = scratch_file()
        os.pwrite(request, marshal.dumps(launch.request), 0)
        descriptors[Launch.REQUEST] = str(request)
    arguments = [descriptors.get(argument, argument) for argument in launch.arguments]
    _enter(launch.cwd, limits)
    os.execve(sys.executable, [sys.executable, *arguments], launch.environment)


def _shut_down(code: object) -> int:
    """Do the part of an interpreter's exit that scripts rely on, and return the status."""
    if code is not None and not isinstance(code, int):
        print(code, file=sys.stderr)
        code = 1
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        if stream is not None and not stream.closed:
            stream.flush()
    return (code or 0) & 0xFF


def _fields(report: bytes) -> Any:
    """Return the fields that a script has reported, or none if it died first."""
    try:
        return marshal.loads(report)
    except (EOFError, ValueError, TypeError):
        return {}


def _outcome(remains: Remains, fields: dict[str, Any]) -> Outcome:
    return Outcome(
        ending=remains.ending,
        status=remains.status if remains.ending in (Ending.FINISHED, Ending.CRASH) else 0,
        stdout=remains.stdout,
        stderr=remains.stderr,
        cpu_seconds=remains.cpu_seconds,
        peak_memory=remains.peak_memory,
        **fields,
    )


def _cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)
