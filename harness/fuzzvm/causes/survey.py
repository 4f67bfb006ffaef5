"""What a program does that bears on the cause of a divergence: see `worker.experiments.survey`."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fuzzvm.compare import Side
from fuzzvm.reduce import Stage
from fuzzvm.worker.protocol import Script

Place = tuple[Any, ...]
"""An instruction's base name, then its first and last line and its first and last column."""

_SECONDS = 2.0
_SLOWDOWN = 20  # a call before each statement makes a program about this much slower
_HOT = 3  # runs
_COLDER = 100  # a line that runs this many times less than the hottest is not hot


@dataclass(frozen=True)
class Survey:
    sites: dict[Place, str] = field(default_factory=dict)
    """Every instruction in the order of the code, with its function."""
    adaptive: list[Place] = field(default_factory=list)
    specializations: dict[Place, list[str]] = field(default_factory=dict)
    """In the order in which they were seen."""
    missed: set[Place] = field(default_factory=set)
    finalizing: set[Place] = field(default_factory=set)
    inspected: set[Place] = field(default_factory=set)
    runs: dict[tuple[str, int], int] = field(default_factory=dict)
    """How often each function's lines ran, to within a half."""
    exceptions: dict[Place, str] = field(default_factory=dict)
    changes: set[str] = field(default_factory=set)
    circumstances: set[str] = field(default_factory=set)

    @cached_property
    def hot(self) -> list[Place]:
        """All sites if none is hot, as when the hot code was made by `exec`."""
        most = max([_HOT, *self.runs.values()])
        lines = {key for key, count in self.runs.items() if count >= max(_HOT, most / _COLDER)}
        return [
            place
            for place, function in self.sites.items()
            if not lines or (function, place[1]) in lines
        ]

    @cached_property
    def in_loop(self) -> list[Place]:
        """The hot sites, without those of finalizers: no trace of a loop enters one."""
        return [each for each in self.hot if not self.sites[each].endswith("__del__")]

    @property
    def raised_when_hot(self) -> set[str]:
        raised = {self.exceptions[each] for each in self.in_loop if each in self.exceptions}
        return raised - {"StopIteration"}


def survey(stage: Stage, engine: str, source: str, *, watches: bool = False) -> Survey:
    if isinstance(stage.template, Script):
        stage = replace(stage, template=replace(stage.template, fresh=False))
    tested = stage.comparison.tested
    side = Side(tested.runner, engine, (("survey", watches),))
    found = Survey()
    for fact in stage.within(max(_SECONDS, _SLOWDOWN * stage.seconds)).run(side, source).notes:
        match fact:
            case "site", place, function, is_adaptive:
                found.sites[place] = function
                found.adaptive.extend([place] * is_adaptive)
            case "special", place, name:
                found.specializations.setdefault(place, []).append(name)
            case "missed", place:
                found.missed.add(place)
            case "finalizes", place:
                found.finalizing.add(place)
            case "inspected", place:
                found.inspected.add(place)
            case "runs", function, line, count:
                found.runs[function, line] = max(count, found.runs.get((function, line), 0))
            case "raise", place, name:
                found.exceptions[place] = name
            case "change", kind:
                found.changes.add(kind)
            case "seen", circumstance:
                found.circumstances.add(circumstance)
    return found
