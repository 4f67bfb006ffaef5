"""A side: a build, an engine and its settings."""

from dataclasses import dataclass, replace
from typing import Self

from fuzzvm.targets import Runner, Target
from fuzzvm.worker.protocol import Experiment, Limits, Outcome, Program, Script


@dataclass(frozen=True)
class Side:
    runner: Runner
    engine: str
    experiments: tuple[Experiment, ...] = ()
    switches: tuple[tuple[str, str], ...] = ()
    """Environment variables, besides the engine's own."""
    shares_forks: bool = False
    """Whether programs share a fork. That is faster, but they can disturb each other."""

    @property
    def build(self) -> Target:
        return self.runner.build_of(self.engine)

    def run(self, subject: Program | Script, limits: Limits, heap_seed: int = 0) -> Outcome:
        plain = not (heap_seed or self.experiments or self.switches)
        if self.shares_forks and plain and isinstance(subject, Program):
            [row] = self.runner.run_batch([self.engine], [subject], limits, reuse=True)
            return row[self.engine]
        return self.runner.run(
            self.engine,
            subject,
            limits,
            heap_seed,
            experiments=self.experiments,
            switches=self.switches,
        )

    def under(self, *experiments: Experiment) -> Self:
        return replace(self, experiments=self.experiments + experiments)

    def on(self, engine: str) -> Self:
        return replace(self, engine=engine)
