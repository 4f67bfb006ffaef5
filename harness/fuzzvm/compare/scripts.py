"""The verdict on a user's script, which unlike a generated program may take any course by chance.

A crash counts before any other difference, so it is looked for first.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fuzzvm.compare import chance
from fuzzvm.compare.comparison import BRIEF, Comparison
from fuzzvm.compare.crashes import blame_crash
from fuzzvm.compare.judge import TYPE_CACHE_SECONDS, judge
from fuzzvm.compare.sides import Side
from fuzzvm.compare.stock import held_against_stock
from fuzzvm.compare.verdict import Kind, Result, Search, Verdict
from fuzzvm.inputs.header import Header
from fuzzvm.targets import Runner
from fuzzvm.targets.engines import NATIVE, is_virtual
from fuzzvm.worker.protocol import Ending, Limits, Outcome, Script

_STEADY_RUNS = 4
_UNSTEADY_COURSES = 4  # after which it is taken to come and go whatever is pinned


@dataclass(frozen=True)
class Effort:
    """How many other courses of a script to try."""

    courses: int
    courses_if_by_chance: int
    """For a script that is seen to draw on chance."""
    seconds: float
    """The CPU time after which no further course is begun."""

    def unless_told(self, found: Header) -> "Effort":
        """A script whose header says that it shows something else is not searched for a crash."""
        return self if found.kind in (None, Kind.CRASH) else NO_SEARCH


NO_SEARCH, USUAL, UTMOST = Effort(0, 0, 0), Effort(3, 40, 5), Effort(16, 200, 30)


@dataclass(frozen=True)
class ScriptJudge:
    runner: Runner
    engines: Sequence[str]
    limits: Limits
    effort: Effort = USUAL
    type_cache: float = TYPE_CACHE_SECONDS
    final: bool = True
    hurries_vm: bool = True
    """This and the two before it are passed to `judge`."""

    def verdict(self, script: Script, first: Mapping[str, Outcome] | None = None) -> Result:
        """Return the verdict. `first` holds any runs of the script that have been made already."""
        first = dict(first or {})
        native = [name for name in self.engines if name in NATIVE]
        for name in native:
            first[name] = first.get(name) or self.runner.run(name, script, self.limits)
        if not native:
            return self._judge(script, first)
        crashes = {name: each for name, each in first.items() if each.ending is Ending.CRASH}
        side = Side(self.runner, [*(crashes or native)][-1])
        courses = _Courses(side, side.on(native[0]), script, self.limits, self.effort)

        seen = (script, crashes[side.engine]) if crashes else None
        if not seen and any(each.met_limit for each in first.values()):
            result = self._judge(script, first)
        elif crash := courses.steadiest(seen):
            result = self._of_crash(courses, crash)
        else:
            result = self._of_output(courses, first)
        if result.introduced is False and result.kind is Kind.CRASH:  # which may not be all
            other = self._judge(script, first)
            result = other if other.introduced else result
        return held_against_stock(self.runner, script, self.limits, result, first)

    def _of_crash(self, courses: "_Courses", crash: "_Crash") -> Result:
        script, outcome = crash
        crashes = {courses.side.engine: outcome}
        result = blame_crash(self.runner, script, self.limits, crashes, self.type_cache)
        left_out = dict.fromkeys(filter(is_virtual, self.engines), "CPython itself crashes")
        return replace(result, left_out=left_out, search=courses.summary(script))

    def _of_output(self, courses: "_Courses", first: Mapping[str, Outcome]) -> Result:
        result = self._judge(courses.script, first)
        if result.verdict is Verdict.DIVERGE:
            return result
        if courses.differing and (other := self._judge(courses.differing, {})).difference:
            return replace(other, search=courses.summary(courses.differing))
        # This comes last, or it would turn any wrong value from freed memory into a crash.
        if crash := courses.with_debug_allocator():
            return self._of_crash(courses, crash)
        return replace(result, search=courses.summary(courses.script))

    def _judge(self, script: Script, first: Mapping[str, Outcome]) -> Result:
        return judge(
            self.runner,
            script,
            self.engines,
            self.limits,
            type_cache=self.type_cache,
            final=self.final,
            hurries_vm=self.hurries_vm,
            first=first,
        )


_Crash = tuple[Script, Outcome]
"""A script with whatever has been pinned, and a run of it that crashed."""


class _Courses:
    """Runs a script on one side with other seeds, hash seeds and heap layouts."""

    def __init__(
        self, side: Side, reference: Side, script: Script, limits: Limits, effort: Effort
    ) -> None:
        self.side, self.script = side, script
        self.differing: Script | None = None
        """A course on which the side's output was not that of the reference."""
        self._comparison, self._effort = Comparison(reference, side, limits), effort
        self._runs = 0

    @cached_property
    def _sources(self) -> tuple[str, ...]:
        if not self._effort.courses:
            return ()
        return chance.sources_of_chance(self.side, self.script, self._comparison.limits)

    def summary(self, course: Script) -> Search:
        return Search(self._sources, self._runs, course)

    def steadiest(self, seen: _Crash | None = None) -> _Crash | None:
        """Return the first course that crashes every time, or else the one that does most often."""
        if not self._effort.courses:
            return seen
        counts: dict[_Crash, int] = {}
        for crash in self._crashes(seen):
            for script in (crash[0], self._debugged(crash[0])):
                runs = [self._run(script, heap_seed) for heap_seed in range(1, _STEADY_RUNS + 1)]
                again = [each for each in runs if each.ending is Ending.CRASH]
                if len(again) == _STEADY_RUNS:
                    return script, again[0]
                counts[(script, again[0]) if again else crash] = len(again)
            if len(counts) >= 2 * _UNSTEADY_COURSES:
                break
        return max(counts, key=counts.__getitem__, default=seen)

    def with_debug_allocator(self) -> _Crash | None:
        if not self._effort.courses:
            return None
        script = self._debugged(chance.pinned(self.side, self.script, self._sources, 0))
        outcome = self._run(script, 0)
        return (script, outcome) if outcome.ending is Ending.CRASH else None

    def _crashes(self, seen: _Crash | None) -> Iterator[_Crash]:
        if seen and not chance.can_be_seeded(self._sources):
            yield seen
        effort, runner = self._effort, self.side.runner
        deadline = runner.cpu_seconds + effort.seconds
        is_open = seen or self._sources
        for number in range(1, 1 + (effort.courses_if_by_chance if is_open else effort.courses)):
            script = chance.pinned(self.side, self.script, self._sources, number)
            outcome = self._run(script, number)
            if outcome.ending is Ending.CRASH:
                yield script, outcome
            elif self._sources and not (seen or self.differing):
                answer = self._comparison.ask(script, BRIEF, actual=outcome)
                self.differing = script if answer.difference else None
            if runner.cpu_seconds > deadline:
                return

    def _debugged(self, script: Script) -> Script:
        return chance.with_setting(self.side, script, *chance.DEBUG_ALLOCATOR)

    def _run(self, script: Script, heap_seed: int) -> Outcome:
        self._runs += 1
        return self._comparison.run(self.side, script, heap_seed)
