"""Runs programs and scripts on a target's engines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from fuzzvm.targets import engines
from fuzzvm.targets.connection import Connection, WorkerDied
from fuzzvm.targets.engines import Engine
from fuzzvm.targets.proofs import Abilities
from fuzzvm.worker.protocol import Ending, Job, Launch, Limits, Outcome, Program, Sampling, Script

# A hang costs its whole limit, and twice: a search cannot afford seconds of that.
_PATIENCE = 25
_SHORTEST_LIMIT = 0.04
_HURRIED = (engines.WARM, engines.JIT, engines.EAGER_JIT)


def _after(earlier: Mapping[str, Outcome], engine: str, program: Program) -> Program:
    """`program` for `engine`, with what is known from the engines that have run it."""
    first = next(iter(earlier.values()), None)
    if first is None:
        return program
    seconds = program.seconds
    if engine in _HURRIED and first.ending is Ending.FINISHED and not first.abstention:
        seconds = seconds or max(_SHORTEST_LIMIT, _PATIENCE * first.cpu_seconds)
    # Compiling costs as much as running, so it is done once.
    code = program.code or next((each.code for each in earlier.values() if each.code), None)
    return replace(program, code=code, seconds=seconds)


class Runner:
    """Keeps one fork server per engine, started when first needed. Not for sharing by threads."""

    def __init__(self, abilities: Abilities) -> None:
        self.abilities = abilities
        self.target = abilities.target
        self._connections: dict[Engine, Connection] = {}
        self._cpu_seconds_of_closed = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        for engine in list(self._connections):
            self._disconnect(engine)

    @property
    def cpu_seconds(self) -> float:
        """Used so far inside the target."""
        running = sum(connection.cpu_seconds for connection in self._connections.values())
        return self._cpu_seconds_of_closed + running

    def run(
        self,
        engine: str,
        subject: Program | Script,
        limits: Limits,
        salt: int = 0,
        sampling: Sampling = Sampling.OFF,
    ) -> Outcome:
        """Run one program or script, alone in its process."""
        chosen = self.abilities.engines[engine]
        if isinstance(subject, Program):
            return self._submit(chosen, Job((subject,), limits, salt, sampling))[0]
        if not subject.fresh:
            return self._submit(chosen, Job(subject, limits, salt, sampling))[0]
        budget = str(limits.instructions or "")
        arguments = Launch.REPORT, str(salt), budget, sampling.value, subject.path, Launch.SOURCE
        environment = chosen.environment(self.target)
        if subject.hash_seed:
            environment["PYTHONHASHSEED"] = str(subject.hash_seed)
        command = *chosen.arguments("capture"), *arguments
        launch = Launch(command, tuple(environment.items()), subject.source)
        return self._launch(launch, limits)

    def run_batch(
        self,
        names: Sequence[str],
        programs: Sequence[Program],
        limits: Limits,
        environment: Mapping[str, str] | None = None,
        *,
        reuse: bool = False,
    ) -> list[dict[str, Outcome]]:
        """Run programs on several engines, many to a fork. Return each program's outcomes.

        If the engines include both `warm` and `vm-quick`, theirs have a sparse profile. What has
        finished on one of CPython's engines gets little time on the next, so a hang is only a hint.
        With `reuse`, the fork may be that of an earlier call.
        """
        pair = {engines.WARM, engines.QUICK}
        variables = tuple((environment or {}).items())
        results: list[dict[str, Outcome]] = [{} for _ in programs]
        for name in names:
            sampling = Sampling.SPARSE if name in pair and pair <= set(names) else Sampling.OFF
            work = tuple(
                _after(row, name, each) for row, each in zip(results, programs, strict=True)
            )
            job = Job(work, limits, sampling=sampling, environment=variables, reuse=reuse)
            outcomes = self._submit(self.abilities.engines[name], job)
            for result, outcome in zip(results, outcomes, strict=True):
                result[name] = outcome
        return results

    def run_stock(self, path: Path, env: Mapping[str, str], limits: Limits) -> Outcome:
        """Run `python PATH` with nothing of ours in the process."""
        environment = {**self.target.environment(), **env}
        if "PYTHONHASHSEED" not in dict(self.target.env):
            del environment["PYTHONHASHSEED"]
        return self._launch(Launch((str(path),), tuple(environment.items())), limits)

    def _launch(self, launch: Launch, limits: Limits) -> Outcome:
        # Any server can start and watch a process, and this one needs no setup.
        return self._submit(engines.warm(), Job(launch, limits))[0]

    def _submit(self, engine: Engine, job: Job) -> tuple[Outcome, ...]:
        try:
            return self._exchange(engine, job)
        except WorkerDied:  # perhaps killed from outside; a second death is no accident
            return self._exchange(engine, job)

    def _exchange(self, engine: Engine, job: Job) -> tuple[Outcome, ...]:
        if engine not in self._connections:
            self._connections[engine] = Connection(self.target, engine)
        try:
            return self._connections[engine].run(job)
        except BaseException:  # a late reply would be taken for the next job's
            self._disconnect(engine)
            raise

    def _disconnect(self, engine: Engine) -> None:
        connection = self._connections.pop(engine)
        self._cpu_seconds_of_closed += connection.cpu_seconds
        connection.close()
