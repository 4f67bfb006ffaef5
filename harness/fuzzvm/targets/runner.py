"""Runs programs and scripts on a target's engines."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from fuzzvm.targets import engines
from fuzzvm.targets.connection import Connection, WorkerDied
from fuzzvm.targets.engines import BASELINE, COLD, STOCK, Engine, of_baseline, tier_of
from fuzzvm.targets.interpreter import Target
from fuzzvm.targets.proofs import Abilities
from fuzzvm.targets.sandbox import Scratch
from fuzzvm.worker.protocol import (
    NOTE,
    Calls,
    Ending,
    Experiment,
    Job,
    Launch,
    Limits,
    Outcome,
    Played,
    Plays,
    Program,
    Reply,
    Sampling,
    Script,
)

_Server = tuple[Engine, bool, str]
"""A server's engine, whether it is confined, and its role."""
_NOTE = re.compile(re.escape(NOTE) + rb"(.*)\n")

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
    is_hurried = tier_of(engine) in _HURRIED or (engine == COLD and BASELINE in earlier)
    if is_hurried and first.ending is Ending.FINISHED and not first.abstention:
        seconds = seconds or max(_SHORTEST_LIMIT, _PATIENCE * first.cpu_seconds)
    elif is_hurried and first.met_limit:
        seconds = seconds or _SHORTEST_LIMIT
    # Compiling costs as much as running, so each build does it once.
    is_ours = tier_of(engine) == engine
    codes = (each.code for name, each in earlier.items() if (tier_of(name) == name) is is_ours)
    return replace(program, code=program.code or next(filter(None, codes), None), seconds=seconds)


class Runner:
    """Keeps one fork server per engine, started when first needed. Not for sharing by threads."""

    def __init__(self, abilities: Abilities) -> None:
        self.abilities = abilities
        self.target = abilities.target
        self._connections: dict[_Server, Connection] = {}
        self._cpu_seconds_of_closed = 0.0
        self._scratch: Scratch | None = None
        self.proved: dict[tuple[object, str], bool] = {}
        """What `instruments.why_unproved` has found so far, by instrument and engine."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        for key in list(self._connections):
            self._disconnect(key)
        if self._scratch:
            self._scratch.close()
            self._scratch = None

    @property
    def cpu_seconds(self) -> float:
        """Used so far inside the target."""
        return self._cpu_seconds_of_closed + self.cpu_seconds_of_running

    @property
    def cpu_seconds_of_running(self) -> float:
        """The part that `os.times` lacks, since these servers have not ended."""
        return sum(connection.cpu_seconds for connection in self._connections.values())

    @property
    def scratch(self) -> Path:
        """The one folder that a confined run can change. It is emptied before each script."""
        self._scratch = self._scratch or Scratch()
        return self._scratch.path

    def alone(self, name: str, source: bytes = b"") -> Script:
        """A script that has the scratch folder to itself, and starts there."""
        return Script(str(self.scratch / name), source, cwd=str(self.scratch))

    def run(
        self,
        engine: str,
        subject: Program | Script,
        limits: Limits,
        heap_seed: int = 0,
        sampling: Sampling = Sampling.OFF,
        experiments: tuple[Experiment, ...] = (),
        switches: tuple[tuple[str, str], ...] = (),
    ) -> Outcome:
        """Run one program or script, alone in its process. `switches` override the engine's."""
        chosen, target = self._engine(engine), self.build_of(engine)
        if isinstance(subject, Script):
            switches = (*{**dict(subject.env), **dict(switches)}.items(),)
        chosen = replace(chosen, switches=(*dict(chosen.switches + switches).items(),))
        if isinstance(subject, Program):
            job = Job((subject,), replace(limits, confined=True), heap_seed, sampling)
            return _with_notes(
                self._submit(chosen, replace(job, experiments=experiments)).outcomes[0]
            )

        self._lay_out(subject)
        job = Job(subject, limits, heap_seed, sampling, experiments=experiments)
        if tier_of(engine) == STOCK:
            # As on an engine, no bytecode is written beside the user's modules.
            named = ("-m", subject.module) if subject.module else (subject.path,)
            launch = Launch(("-B", *named, *subject.args), _stock_environment(target, switches))
        elif subject.fresh:
            arguments = *chosen.arguments("capture"), Launch.REPORT, Launch.REQUEST
            launch = Launch(arguments, chosen.environment(target), request=job.request())
        else:
            return _with_notes(self._submit(chosen, job).outcomes[0])
        variables = {
            **launch.environment,
            **({"TMPDIR": str(self.scratch)} if limits.confined else {}),
        }
        arguments = *target.flags, *launch.arguments
        launch = replace(launch, arguments=arguments, environment=variables, cwd=subject.cwd)
        # Any server can start and watch a process, and this one needs no setup.
        server = replace(engines.warm(), build=chosen.build)
        return _with_notes(self._submit(server, Job(launch, limits)).outcomes[0])

    def build_of(self, engine: str) -> Target:
        return self._engine(engine).build or self.target

    def _engine(self, name: str) -> Engine:
        if name == of_baseline(STOCK):
            return replace(engines.warm(), build=self.abilities.baseline)
        return engines.warm() if name == STOCK else self.abilities.engines[name]

    def run_batch(
        self,
        names: Sequence[str],
        programs: Sequence[Program],
        limits: Limits,
        environment: Mapping[str, str] | None = None,
        *,
        reuse: bool = False,
        sampled: bool = False,
        experiments: tuple[Experiment, ...] = (),
    ) -> list[dict[str, Outcome]]:
        """Run programs on several engines, many to a fork. Return each program's outcomes.

        With `sampled`, all have a sparse profile, as `warm` and `vm-quick` do together. What has
        finished on one of CPython's engines gets little time on the next, so a hang is only a hint.
        With `reuse`, the fork may be that of an earlier call.
        """
        pair = {engines.WARM, engines.QUICK}
        limits = replace(limits, confined=True)
        variables = tuple((environment or {}).items())
        results: list[dict[str, Outcome]] = [{} for _ in programs]
        for name in names:
            is_sampled = sampled or (name in pair and pair <= set(names))
            sampling = Sampling.SPARSE if is_sampled else Sampling.OFF
            work = tuple(
                _after(row, name, each) for row, each in zip(results, programs, strict=True)
            )
            job = Job(work, limits, sampling=sampling, environment=variables, reuse=reuse)
            job = replace(job, experiments=experiments)
            outcomes = self._submit(self.abilities.engines[name], job).outcomes
            for result, outcome in zip(results, outcomes, strict=True):
                result[name] = _with_notes(outcome)
        return results

    def play(self, engine: str, plays: Plays, limits: Limits) -> list[Played]:
        """Have the driver play these cases on one of CPython's engines."""
        job = Job(plays, replace(limits, confined=True))
        return [Played(*each) for each in self._submit(self.abilities.engines[engine], job).results]

    def call(self, engine: str, calls: Calls) -> tuple[Any, ...]:
        """Return their results. If one ends the process this raises `WorkerDied`."""
        chosen = self.abilities.engines[engine]
        results = self._exchange(chosen, calls, "call").results
        self._disconnect((chosen, calls.limits.confined, "call"))
        return results

    def _lay_out(self, script: Script) -> None:
        """No run sees what an earlier one has left, and a script there can read its own file."""
        if self._scratch:
            self._scratch.empty()
            if Path(script.path).parent == self.scratch:
                with open(script.path, "xb") as stream:
                    stream.write(script.source or b"")

    def _submit(self, engine: Engine, job: Job) -> Reply:
        try:
            return self._exchange(engine, job)
        except WorkerDied:  # perhaps killed from outside; a second death is no accident
            return self._exchange(engine, job)

    def _exchange(self, engine: Engine, job: Job | Calls, role: str = "serve") -> Reply:
        self.abilities.require_unchanged()
        key = engine, job.limits.confined, role
        if key not in self._connections:
            scratch = self.scratch if job.limits.confined else None
            self._connections[key] = Connection(engine.build or self.target, engine, scratch, role)
        try:
            return self._connections[key].exchange(job)
        except BaseException:  # a late reply would be taken for the next job's
            self._disconnect(key)
            raise
        finally:  # a script starts the binary anew, and may have got the new one or half of it
            self.abilities.require_unchanged()

    def _disconnect(self, key: _Server) -> None:
        connection = self._connections.pop(key)
        self._cpu_seconds_of_closed += connection.cpu_seconds
        connection.close()


def _stock_environment(target: Target, switches: tuple[tuple[str, str], ...]) -> dict[str, str]:
    environment = target.environment()
    if "PYTHONHASHSEED" not in dict(target.env):
        del environment["PYTHONHASHSEED"]
    return {**environment, **dict(switches)}


def _with_notes(outcome: Outcome) -> Outcome:
    """Take what experiments have written out of stderr."""
    if NOTE not in outcome.stderr:
        return outcome
    notes = []
    for each in _NOTE.findall(outcome.stderr):
        # A program that replaces its code's constants can hand an experiment any object.
        with suppress(SyntaxError, ValueError):
            notes.append(ast.literal_eval(each.decode()))
    return replace(outcome, stderr=_NOTE.sub(b"", outcome.stderr), notes=tuple(notes))
