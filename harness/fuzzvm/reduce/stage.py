"""Where and how the candidates of one reduction run."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fuzzvm.compare import Comparison, Side, Subject
from fuzzvm.inputs.source import encode
from fuzzvm.worker.protocol import Experiment, Outcome, Program, Script


@dataclass(frozen=True)
class Stage:
    comparison: Comparison
    template: Subject
    """Each candidate runs as this, with its own source."""

    def subject(self, source: str) -> Subject:
        if isinstance(self.template, Program):
            return replace(self.template, source=source)
        return replace(self.template, source=encode(source))

    def run(self, side: Side, source: str, heap_seed: int = 0) -> Outcome:
        return self.comparison.run(side, self.subject(source), heap_seed)

    def expected(self, source: str, heap_seed: int = 0) -> Outcome:
        return self.run(self.comparison.reference, source, heap_seed)

    def actual(self, source: str, heap_seed: int = 0) -> Outcome:
        return self.run(self.comparison.tested, source, heap_seed)

    def side(self, engine: str) -> Side:
        """Return the side for another engine of the tested build."""
        return self.comparison.tested.on(engine)

    def under(self, *experiments: Experiment) -> Self:
        return replace(self, comparison=self.comparison.under(*experiments))

    def testing(self, tested: Side) -> Self:
        return replace(self, comparison=replace(self.comparison, tested=tested))

    def moved_to(self, comparison: Comparison) -> Self:
        """Return the stage with another runner's comparison, and that runner's scratch folder."""
        template, runner = self.template, comparison.tested.runner
        if isinstance(template, Script) and template.cwd == str(
            self.comparison.tested.runner.scratch
        ):
            away = runner.alone(Path(template.path).name)
            template = replace(template, path=away.path, cwd=away.cwd)
        return replace(self, comparison=comparison, template=template)

    @property
    def env(self) -> tuple[tuple[str, str], ...]:
        """The variables that have been pinned for a script."""
        return self.template.env if isinstance(self.template, Script) else ()

    @property
    def prelude(self) -> str:
        return self.template.prelude if isinstance(self.template, Script) else ""

    def within(self, seconds: float) -> Self:
        return replace(self, comparison=self.comparison.within(seconds))

    @property
    def seconds(self) -> float:
        return self.comparison.limits.seconds
