"""The harness's end of one fork server."""

import subprocess
import tempfile
from contextlib import suppress

from fuzzvm.errors import HarnessError
from fuzzvm.targets.engines import Engine
from fuzzvm.targets.interpreter import Target
from fuzzvm.worker.protocol import Job, Outcome, Reply, receive, send


class WorkerDied(HarnessError):
    """The fork server itself ended, which no program should be able to bring about."""

    def __init__(self, engine: str, cause: str) -> None:
        super().__init__(engine, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"the worker for {self.args[0]} died: {self.cause}"


class Connection:
    """Starts a server. It ends, with its children, when this end closes or this process dies."""

    def __init__(self, target: Target, engine: Engine) -> None:
        self.cpu_seconds = 0.0
        self._name = engine.name
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [target.path, *engine.arguments("serve")],
            env=engine.environment(target),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,  # Ctrl-C is for the harness to handle
        )

    def run(self, job: Job) -> tuple[Outcome, ...]:
        assert self._process.stdin is not None and self._process.stdout is not None
        with suppress(BrokenPipeError):
            send(self._process.stdin, job)
        reply = receive(self._process.stdout)
        if not isinstance(reply, Reply):
            status = self._process.wait()
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").strip().splitlines()
            raise WorkerDied(self._name, lines[-1] if lines else f"exit status {status}")
        self.cpu_seconds = reply.cpu_seconds
        return reply.outcomes

    def close(self) -> None:
        for stream in (self._process.stdin, self._process.stdout, self._log):
            assert stream is not None
            with suppress(BrokenPipeError):
                stream.close()
        self._process.wait()
