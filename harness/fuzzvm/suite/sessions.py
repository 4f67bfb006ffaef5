"""Runs some of a suite's tests on one engine, and pins each death of the process on its test."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from fuzzvm.compare.outcomes import normalize, shown
from fuzzvm.inputs.source import encode
from fuzzvm.suite.project import Suite
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import WARM
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Script
from fuzzvm.worker.snippets import text_of

_OUTPUT_BYTES = 256 << 20
_COLLECTING_SECONDS = 120.0


class Step(NamedTuple):
    test: str
    repeats: int
    """0 for as many as are stable and quick."""
    seconds: float


@dataclass(frozen=True)
class Ran:
    """One test on one engine."""

    results: tuple[tuple[str, ...], ...] = ()
    """The outcome, the exception and the output of each repeat."""
    seconds: float = 0.0
    death: str | None = None
    """How it ended its process, if it did."""

    @property
    def stable(self) -> int:
        """How many of the repeats are like the first."""
        return next(
            (at for at, each in enumerate(self.results) if each != self.results[0]),
            len(self.results),
        )


@dataclass
class Session:
    runner: Runner
    suite: Suite
    repeats: int
    seconds: float
    include: tuple[str, ...] = ()
    heat: dict[str, tuple[bool, bool]] = field(default_factory=dict)
    """By function: whether it specialized, and whether it got an executor."""

    def collect(self) -> tuple[list[str], list[str]]:
        """The ids of the tests, and what could not be collected."""
        outcome = self._run(WARM, self.script(None))
        records = _records(outcome)
        errors = {each[1]: each[2] for each in records if each[0] == "error"}  # once a collector
        problems = [
            f"{name} cannot be collected: {said.removeprefix('E ').strip()}"
            for name, said in errors.items()
        ]
        if not (problems or any(each[0] == "tests" for each in records)):
            said = outcome.exception or _death(outcome)
            problems.append(f"the tests cannot be collected: the process {said}")
        return [name for each in records if each[0] == "tests" for name in each[1]], problems

    def run(self, engine: str, plan: Sequence[Step]) -> dict[str, Ran]:
        """A test that is missing was not found again, or came after a death outside any test."""
        ran: dict[str, Ran] = {}
        while plan:
            outcome, running = self._run(engine, self.script(plan)), None
            for kind, *fields in _records(outcome):
                if kind == "start":
                    running = fields[0]
                elif kind == "end":
                    results = tuple(tuple(map(normalize, each)) for each in fields[1])
                    ran[fields[0]], running = Ran(results, fields[2]), None
                elif kind == "heat" and engine in self.runner.abilities.names:
                    self._note_heat(fields[0])
            if running is None:
                break
            ran[running] = Ran(death=_death(outcome))
            plan = plan[[step.test for step in plan].index(running) + 1 :]
        return ran

    def script(self, plan: Sequence[Step] | None, ending: str = "", **more: object) -> Script:
        """`ending` is code that follows, with the `session` of `snippets.tests` at hand."""
        suite, names = self.suite, [step.test for step in plan or ()]
        files = dict.fromkeys(f"./{name.partition('::')[0]}" for name in names)
        modules = [each for each in suite.modules if any(each in name for name in names)]
        request = {
            "cwd": str(suite.cwd),
            "root": str(suite.root),
            "paths": suite.paths,
            "sites": suite.sites,
            "files": [*files] or suite.files,
            "modules": suite.modules if len(suite.modules) < 2 or not modules else modules,
            "plan": None if plan is None else [(*step,) for step in plan],
            "repeats": self.repeats,
            "seconds": self.seconds,
            **more,
        }
        source = (
            f"{text_of('tests')}\n\nsession = main({request!a})\n{ending}sys.exit(session.status)\n"
        )
        return Script(str(suite.home / "session.py"), encode(source))

    def recipe(self, plan: Sequence[Step]) -> str | None:
        """A script that calls the tests without their runner, if they can be written down."""
        tests = f"[(session.tests[name], repeats) for name, repeats, _ in {[*map(tuple, plan)]!a}]"
        ending = f"exec({text_of('recipes')!a}, space := {{}})\n"
        ending += f"session.say('script', space['script']({tests}))\n"
        outcome = self._run(WARM, self.script(plan, ending, recipe=True))
        return next((str(each[1]) for each in _records(outcome) if each[0] == "script"), None)

    @property
    def limits(self) -> Limits:
        seconds = max(self.seconds, _COLLECTING_SECONDS)
        return Limits(seconds, output=_OUTPUT_BYTES, patience=2 * self.seconds + 1)

    def _run(self, engine: str, script: Script) -> Outcome:
        return self.runner.run(engine, replace(script, include=self.include), self.limits)

    def _note_heat(self, functions: list[Any]) -> None:
        for name, is_special, has_executor in functions:
            before = self.heat.get(name, (False, False))
            self.heat[name] = before[0] or is_special, before[1] or has_executor


def _records(outcome: Outcome) -> list[Any]:
    """The last line may have been cut short."""
    return [json.loads(line) for line in outcome.stdout.split(b"\n")[:-1] if line[:1] == b"["]


def _death(outcome: Outcome) -> str:
    if outcome.ending is Ending.FINISHED:
        return f"exits with status {outcome.status}"
    return "never ends" if outcome.ending is Ending.TIME else shown(outcome, "ending", 0)
