"""Runs some of a suite's tests on one engine, and pins each death of the process on its cause."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fuzzvm.compare import Comparison, Side
from fuzzvm.compare.outcomes import normalize, shown
from fuzzvm.inputs.source import encode
from fuzzvm.suite.project import Suite
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import BASELINE, COLD
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Script
from fuzzvm.worker.snippets import text_of

IMPORT_SECONDS = 120.0
"""The CPU time for collecting tests, until it is known how long that takes."""
PASSED, FAILED, SKIPPED = OUTCOMES = "passed", "failed", "skipped"

_OUTPUT_BYTES = 256 << 20


class Step(NamedTuple):
    source: str
    """The file of the test, or the dotted name under which the user has asked for it."""
    test: str | None = None
    """None to import the source and run none of its tests."""
    repeats: int = 0
    """0 for as many as are stable and quick."""
    seconds: float = 0.0

    @property
    def name(self) -> str:
        return self.test or self.source


class Result(NamedTuple):
    outcome: str
    exception: str = ""
    output: str = ""


@dataclass(frozen=True)
class Ran:
    """One test on one engine, or the import of one source."""

    results: tuple[Result, ...] = ()
    """One for each repeat."""
    seconds: float = 0.0
    death: str | None = None
    """How it ended its process, if it did."""

    @property
    def outcome(self) -> str:
        return FAILED if self.death else self.results[0].outcome

    @property
    def reason(self) -> str:
        """Why an import has failed."""
        return f"its import {self.death}" if self.death else self.results[0].exception

    @property
    def stable(self) -> int:
        """How many of the repeats are like the first."""
        return next(
            (at for at, each in enumerate(self.results) if each != self.results[0]),
            len(self.results),
        )


@dataclass
class Run:
    """What one engine made of some sources and their tests, in as many processes as it took."""

    tests_of: dict[str, list[str]] = field(default_factory=dict)
    """The ids of the tests that were collected from each source."""
    bad_imports: dict[str, Ran] = field(default_factory=dict)
    """The sources that failed, skipped themselves or ended the process when imported."""
    deselected: set[str] = field(default_factory=set)
    """The sources of which the project's options leave tests out."""
    digests: dict[str, str] = field(default_factory=dict)
    """Of the text of those sources that each build has its own copy of."""
    import_seconds: float = 0.0
    tests: dict[str, Ran] = field(default_factory=dict)
    death_at_exit: str | None = None
    """How the process died after its last test, if it did."""


@dataclass
class Session:
    runner: Runner
    suite: Suite
    repeats: int
    seconds: float
    import_seconds: float = IMPORT_SECONDS
    include: tuple[str, ...] = ()
    heat: dict[str, tuple[bool, bool]] = field(default_factory=dict)
    """By function: whether it specialized, and whether it got an executor."""

    def collect(self, engine: str, sources: Sequence[str], *, doctests: bool = False) -> Run:
        """List the tests under `sources`, or all of the project's if there are none."""
        run, ignored = Run(), list[str]()
        while True:
            script = self.script((), sources=sources, ignored=ignored, doctests=doctests)
            stopped = self._read(engine, script, run)
            if stopped is None:
                return run
            step, ran = stopped
            if step and step.source not in ignored:
                run.bad_imports[step.source] = ran
                ignored.append(step.source)
                sources = [each for each in sources if each != step.source]
                if sources or not self.suite.sources:
                    continue
            elif len(sources) > 1:
                return joined([self.collect(engine, [each], doctests=doctests) for each in sources])
            else:
                run.bad_imports.setdefault(sources[0] if sources else ".", ran)
            return run

    def run(self, engine: str, plan: Sequence[Step]) -> Run:
        """After a death, the rest of the plan runs in a new process."""
        run = Run()
        while plan and (stopped := self._read(engine, self.script(plan), run)):
            step, ran = stopped
            sources = _sources(plan)
            if step and step.test:
                run.tests[step.test] = ran
                plan = plan[[each.test for each in plan].index(step.test) + 1 :]
            elif len(sources) == 1 or (step and step.source in sources):
                source = step.source if step and step.source in sources else sources[0]
                run.bad_imports[source] = ran
                plan = [each for each in plan if each.source != source]
            else:  # A `conftest.py` is at fault, which only some of the sources may need.
                parts = ([each for each in plan if each.source == name] for name in sources)
                return joined([run, *(self.run(engine, part) for part in parts)])
        return run

    def script(self, plan: Sequence[Step], ending: str = "", **more: object) -> Script:
        """`ending` is code that follows, with the `session` of `snippets.session` at hand."""
        suite, abilities = self.suite, self.runner.abilities
        request = {
            "cwd": str(suite.cwd),
            "root": str(suite.root),
            "paths": suite.paths,
            "sites": suite.sites,
            "sources": _sources(plan),
            "ignored": (),
            "doctests": suite.doctests,
            "plan": [(*step,) for step in plan],
            "repeats": self.repeats,
            "seconds": self.seconds,
            "import_seconds": self.import_seconds,
            "bytecode": {
                os.path.realpath(build.path): str(
                    suite.home.parent / "bytecode" / (build.identity or build.release)
                )
                for build in filter(None, (abilities.target, abilities.baseline))
            },
            **more,
        }
        driver = "with_pytest" if suite.uses_pytest else "with_unittest"
        source = f"{text_of('session')}\n\n{text_of(driver)}\n\nsession = Session({request!a})\n"
        # Tiers import different modules, so the hook stays out of the code that is sampled.
        source += f"exec({text_of('regrtest_defaults')!a}, {{}})\n"
        source += f"drive(session)\n{ending}sys.exit(session.status)\n"
        return Script(str(suite.home / "session.py"), encode(source), include=self.include)

    def recipe(self, engine: str, plan: Sequence[Step]) -> str | None:
        """Return a script that follows the plan without a test runner, if one can be written."""
        ending = f"exec({text_of('recipes')!a}, space := {{}})\n"
        ending += "session.say('script', space['script'](session))\n"
        outcome = self.runner.run(engine, self.script(plan, ending, recipe=True), self.limits)
        return next((str(each[1]) for each in _records(outcome) if each[0] == "script"), None)

    @property
    def limits(self) -> Limits:
        seconds = max(self.seconds, IMPORT_SECONDS)
        patience = 2 * max(self.seconds, Limits.seconds) + 1
        return Limits(seconds, output=_OUTPUT_BYTES, patience=patience)

    def outcome(self, engine: str, script: Script, heap_seed: int = 0) -> Outcome:
        """With a baseline, the outcome has neither build's paths and name in it."""
        reference = BASELINE if self.runner.abilities.compares_builds else COLD
        builds = Comparison(Side(self.runner, reference), Side(self.runner, COLD), self.limits)
        return builds.run(Side(self.runner, engine), script, heap_seed)

    def _read(self, engine: str, script: Script, run: Run) -> tuple[Step | None, Ran] | None:
        """Add one process's records to `run`. If it stops early, return where and how."""
        outcome = self.outcome(engine, script)
        at: Step | None = None
        is_collected = False
        for record in _records(outcome):
            match record:
                case ["importing", source]:
                    at = Step(source)
                case ["bad import", source, how, reason]:
                    run.bad_imports[source] = Ran((Result(how, normalize(reason)),))
                case ["gave up", reason]:
                    return None, Ran((Result(FAILED, normalize(reason)),))
                case ["deselected", sources]:
                    run.deselected.update(sources)
                case ["digest", source, digest]:
                    run.digests[source] = digest
                case ["collected", tests_of, seconds]:
                    run.tests_of |= tests_of
                    run.import_seconds, at, is_collected = seconds, None, True
                case ["start", test]:
                    at = Step("", test)
                case ["end", test, results, seconds]:
                    repeats = (Result(*map(normalize, each or results[0])) for each in results)
                    run.tests[test], at = Ran(tuple(repeats), seconds), None
                case ["heat", functions] if engine in self.runner.abilities.names:
                    self._note_heat(functions)
        if at or not is_collected:
            return at, Ran(death=_death(outcome))
        if outcome.ending is not Ending.FINISHED:
            run.death_at_exit = _death(outcome)
        return None

    def _note_heat(self, functions: list[Any]) -> None:
        for name, is_special, has_executor in functions:
            before = self.heat.get(name, (False, False))
            self.heat[name] = before[0] or is_special, before[1] or has_executor


def _sources(plan: Sequence[Step]) -> list[str]:
    return [*dict.fromkeys(step.source for step in plan)]


def joined(runs: Sequence[Run]) -> Run:
    whole = Run()
    for run in runs:
        whole.tests_of |= run.tests_of
        whole.bad_imports |= run.bad_imports
        whole.deselected |= run.deselected
        whole.digests |= run.digests
        whole.tests |= run.tests
        whole.import_seconds += run.import_seconds
        whole.death_at_exit = whole.death_at_exit or run.death_at_exit
    return whole


def _records(outcome: Outcome) -> list[Any]:
    """The last line may have been cut short."""
    return [json.loads(line) for line in outcome.stdout.split(b"\n")[:-1] if line[:2] == b'["']


def _death(outcome: Outcome) -> str:
    if outcome.exception:
        return f"raises {outcome.exception}"
    if outcome.ending is Ending.FINISHED:
        return f"exits with status {outcome.status}"
    return "never ends" if outcome.ending is Ending.TIME else shown(outcome, "ending", 0)
