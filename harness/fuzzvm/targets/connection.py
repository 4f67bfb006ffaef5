"""The harness's end of one fork server."""

import subprocess
import tempfile
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets import processes, sandbox
from fuzzvm.targets.engines import Engine
from fuzzvm.targets.interpreter import Target
from fuzzvm.worker.protocol import Calls, Job, Limits, Outcome, Plays, Reply, receive, send

_BUSY_MACHINE = 20  # the server's clock stops while a program waits for a core, and ours does not
_LONGEST_WAIT = 1e6  # that `poll` takes

_NO_CONFINEMENT = (
    "made-up programs cannot be confined here, so none was run: that takes Linux with Landlock "
    "and libseccomp, Linux x86-64 and a target with ctypes, or macOS. `minimize --unconfined` "
    "runs them with your rights"
)


class WorkerDied(HarnessError):
    """The fork server itself ended, which no program should be able to bring about."""

    def __init__(self, engine: str, cause: str) -> None:
        super().__init__(engine, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"the worker for {self.args[0]} died: {self.cause}"


class Connection:
    """Starts a server. It ends, with its children, when this end closes or this process dies."""

    def __init__(
        self, target: Target, engine: Engine, scratch: Path | None = None, role: str = "serve"
    ) -> None:
        """With a scratch folder, the server runs in a sandbox."""
        self.cpu_seconds = 0.0
        self._name = engine.name
        self._path = target.path
        self._is_up = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        start = partial(sandbox.start, scratch=scratch) if scratch else processes.start
        self._process = start(
            [target.path, *target.flags, *engine.arguments(role)],
            engine.environment(target),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )

    def run(self, job: Job) -> tuple[Outcome, ...]:
        return self.exchange(job).outcomes

    def exchange(self, job: Job | Calls) -> Reply:
        if not self._is_up:  # an empty job tells a target that hangs from a program that does
            self._send(type(job)((), Limits()))
            self._receive(processes.await_answer(self._path, self._answers_within))
            self._is_up = True
        self._send(job)
        work = job.work.cases if isinstance(job.work, Plays) else job.work
        programs = len(work) if isinstance(work, tuple) else 1
        seconds = processes.PATIENCE_SECONDS + _BUSY_MACHINE * programs * job.limits.wall_seconds
        seconds = _LONGEST_WAIT if job.limits.patience else min(seconds, _LONGEST_WAIT)
        return self._receive(self._answers_within(seconds))

    def _send(self, job: Job | Calls) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):
            send(self._process.stdin, job)

    def _answers_within(self, seconds: float) -> bool:
        assert self._process.stdout is not None
        return bool(wait([self._process.stdout.fileno()], seconds))

    def _receive(self, has_answered: bool) -> Reply:
        assert self._process.stdout is not None
        if not has_answered:
            processes.kill(self._process)
            raise WorkerDied(self._name, "it gave no answer, and was killed")
        reply = receive(self._process.stdout)
        if not isinstance(reply, Reply):
            status = self._end()
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").strip().splitlines()
            raise WorkerDied(self._name, lines[-1] if lines else f"exit status {status}")
        if reply.refused:
            raise InputError(_NO_CONFINEMENT)
        self.cpu_seconds = reply.cpu_seconds
        return reply

    def close(self) -> None:
        for stream in (self._process.stdin, self._process.stdout, self._log):
            assert stream is not None
            with suppress(BrokenPipeError):
                stream.close()
        self._end()

    def _end(self) -> int:
        processes.has_ended(self._process, processes.NOTICE_SECONDS * self._is_up)
        processes.kill(self._process)
        return self._process.returncode
