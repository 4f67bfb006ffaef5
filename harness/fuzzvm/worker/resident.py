"""A fork that stays for one job after another, since forking costs more than most programs do.

It is for trying variants of a program. They disturb each other as those of a batch do, so nothing
that is seen here is a verdict.
"""

import gc
import io
import os
import select
import signal
import time
from contextlib import suppress
from typing import IO, NoReturn

from fuzzvm.worker import batch
from fuzzvm.worker.child import POLL_SECONDS, memory_of, scratch_file
from fuzzvm.worker.confinement import confine
from fuzzvm.worker.engines import Engine
from fuzzvm.worker.protocol import Job, Limits, Outcome, receive, send
from fuzzvm.worker.reach import Reach


class Resident:
    def __init__(self, engine: Engine, harness: tuple[int, int]) -> None:
        self.programs = 0
        self._harness = harness[0]
        (jobs, our_jobs), (our_replies, replies) = os.pipe(), os.pipe()
        self._output = scratch_file(), scratch_file()
        self._pid = os.fork()
        if self._pid == 0:
            for descriptor in (*harness, our_jobs, our_replies):
                os.close(descriptor)
            for stream, descriptor in enumerate(self._output, 1):
                os.dup2(descriptor, stream)
            _serve(engine, os.fdopen(jobs, "rb"), os.fdopen(replies, "wb"))
        os.close(jobs)
        os.close(replies)
        for descriptor in self._output:
            os.set_inheritable(descriptor, False)
        self._jobs, self._replies = os.fdopen(our_jobs, "wb"), os.fdopen(our_replies, "rb")

    def run(self, job: Job) -> tuple[Outcome, ...] | None:
        """Return the outcomes, or None if the fork has died or met a limit and must be closed."""
        assert isinstance(job.work, tuple)
        self.programs += len(job.work)
        try:
            send(self._jobs, job)
        except BrokenPipeError:
            return None
        outcomes = receive(self._replies) if self._answers_within(job.limits) else None
        return outcomes if isinstance(outcomes, tuple) else None

    def _answers_within(self, limits: Limits) -> bool:
        replies, deadline = self._replies.fileno(), time.monotonic() + limits.wall_seconds
        while True:
            ready = select.select([replies, self._harness], [], [], POLL_SECONDS)[0]
            if max(os.fstat(each).st_size for each in self._output) > limits.output:
                return False
            if ready:
                return replies in ready
            if time.monotonic() > deadline or memory_of(self._pid) > limits.memory:
                return False

    def close(self) -> bool:
        """End the fork, and return whether it had run out of time."""
        os.kill(self._pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        for descriptor in self._output:
            os.close(descriptor)
        self._replies.close()
        with suppress(BrokenPipeError):
            self._jobs.close()
        return status == -signal.SIGPROF


def _serve(engine: Engine, jobs: IO[bytes], replies: IO[bytes]) -> NoReturn:
    try:
        gc.freeze()
        confine()
        out = err = 0
        while isinstance(job := receive(jobs), Job) and isinstance(job.work, tuple):
            report, outcomes = io.BytesIO(), []
            engine.sampling = job.sampling.value
            signal.alarm(1 + int(job.limits.wall_seconds))  # should the server be gone by then
            batch.run(engine, Reach(), job.work, job, report)
            signal.alarm(0)
            for fields, (out_end, err_end) in batch.records(report.getvalue()):
                stdout, stderr = os.pread(1, out_end - out, out), os.pread(2, err_end - err, err)
                outcomes.append(Outcome(stdout=stdout, stderr=stderr, **fields))
                out, err = out_end, err_end
            signal.setitimer(signal.ITIMER_PROF, 0)
            send(replies, tuple(outcomes))
    finally:
        os._exit(0)
