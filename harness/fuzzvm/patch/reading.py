"""Reads a patch from two builds' source trees, and ties each changed line to the marks for it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from pathlib import Path

from fuzzvm.patch.diff import changed_tests, diff_of
from fuzzvm.patch.generated import origins
from fuzzvm.patch.lines import ChangedLines, Line
from fuzzvm.patch.marking import CannotMark, MarkedBuild, marked_build
from fuzzvm.patch.trees import Tree
from fuzzvm.targets import Target

_NEARBY = 20
"""So many lines on each side of a change are marked too."""

Approach = tuple[frozenset[int], ...]
"""The marks of a changed line, and then those of the lines before it, the nearest first."""


@dataclass(frozen=True)
class Patch:
    lines: ChangedLines | None = None
    """With none run yet. None if it cannot be known which run."""
    why_unknown: str | None = None
    tests: Mapping[Path, frozenset[int]] = field(default_factory=dict)
    """The files of tests that it adds or changes, with the numbers of their new lines."""
    build: MarkedBuild | None = None
    lines_by_mark: Mapping[int, Sequence[Line]] = field(default_factory=dict)
    """The changed lines that each mark shows to have run."""
    approaches: Sequence[Approach] = ()

    def lines_behind(self, marks: Iterable[int]) -> set[Line]:
        return {line for mark in marks for line in self.lines_by_mark.get(mark, ())}

    def unknown(self, why: str) -> "Patch":
        """Return the patch without anything that rests on marks."""
        return Patch(why_unknown=why, tests=self.tests)


def read_patch(target: Target, baseline: Target, say: Callable[[str], None]) -> Patch:
    if not (target.source and baseline.source):
        return Patch(why_unknown="one of the two builds has no source tree")
    if target.source.samefile(baseline.source):
        return Patch(why_unknown="both builds have one and the same source tree")
    patch = Patch(tests=changed_tests(baseline.source, target.source))
    reader = _Reader(Tree(baseline.source), Tree(target.source))
    if not reader.diff:
        return replace(patch, lines=ChangedLines())
    built = max(each.stat().st_mtime for each in target.binaries)
    for path in map(target.source.joinpath, reader.compiled_paths):
        if path.stat().st_mtime > built:
            return patch.unknown(f"{path} has changed since the target was built")
    say(f"Marking the changed lines of {', '.join(islice(reader.shown_paths, 5))}")
    try:
        return reader.completed(patch, marked_build(target, reader.tree, reader.wanted()))
    except CannotMark as error:
        return patch.unknown(str(error))


class _Reader:
    """A change is *shown* at the line that the author wrote, and *compiled* at one or more others.

    They differ for a generated file, and for a macro.
    """

    def __init__(self, old: Tree, new: Tree) -> None:
        self.tree, self.diff = new, diff_of(old, new)
        self._origins = origins(new, self.diff)
        sources = {each.path for each in self._origins.values() if each}
        self._edits = [
            [Line(path, number) for number in change]
            for path, each in self.diff.items()
            for change in each.changes
        ]
        self._compiled = [
            kept
            for edit in self._edits
            if (kept := [e for e in edit if e.path not in sources and self._shown(e)])
        ]
        self.compiled_paths = {edit[0].path for edit in self._compiled}
        self.shown_paths = dict.fromkeys(
            line.path for edit in self._edits for line in edit if line not in self._origins
        )
        macros = {line: new.macro_at(line) for edit in self._compiled for line in edit}
        uses = {name: new.expansions_of(name) for name in {*macros.values()} if name}
        self._expansions = {line: uses[name] for line, name in macros.items() if name}

    def _shown(self, line: Line) -> Line | None:
        return self._origins.get(line, line)

    def wanted(self) -> set[Line]:
        """Return the lines to mark."""
        found = set[Line]().union(*self._expansions.values())
        for line in (each for edit in self._compiled for each in edit):
            if line not in self._expansions and self._may_have_code(line):
                found.update([line], self._around(line, -1), self._around(line, 1))
        return found

    def _may_have_code(self, line: Line) -> bool:
        """Marking a header costs all that include it, so one is spared for a mere directive."""
        return not self._code(line).startswith("#")

    def _code(self, line: Line) -> str:
        return self.tree.code(line.path)[line.number]

    def _around(self, line: Line, step: int) -> Iterator[Line]:
        """Yield the lines after this one, or before it, the nearest first."""
        numbers = range(line.number + step, line.number + step * (_NEARBY + 1), step)
        size = len(self.tree.code(line.path))
        return (Line(line.path, number) for number in numbers if 0 < number < size)

    def _in_the_same_block(self, edit: Sequence[Line]) -> Iterator[Line]:
        """Yield the lines that run whenever this edit would: those after it, then before."""

        def is_straight(line: Line) -> bool:
            code = self._code(line)
            return not (code.startswith(("#", "}", "case ")) or code.endswith(("{", ":")))

        if all(map(is_straight, edit[:-1])) and self._may_have_code(edit[-1]):
            after = self._around(edit[-1], 1)
            yield from takewhile(lambda each: not self._code(each).startswith(("#", "}")), after)
            yield from takewhile(is_straight, self._around(edit[0], -1))

    def completed(self, patch: Patch, build: MarkedBuild) -> Patch:
        by_mark, approaches = defaultdict[int, list[Line]](list), list[Approach]()
        for edit in self._compiled:
            for line, marks in self._marks_of(edit, build.marks).items():
                for mark in marks:
                    by_mark[mark] += filter(None, [self._shown(line)])
                before = (build.marks.get(each) for each in self._before(line))
                approaches.append((marks, *(frozenset({e}) for e in before if e is not None)))
        measured = {line for lines in by_mark.values() for line in lines}
        shown = ([each for each in edit if each not in self._origins] for edit in self._edits)
        lines = ChangedLines(
            hunks=tuple(hunk for path in self.shown_paths for hunk in self.diff[path].hunks),
            measured=tuple(sorted(measured)),
            unmeasured=tuple(line for each in shown if measured.isdisjoint(each) for line in each),
        )
        return replace(
            patch, lines=lines, build=build, lines_by_mark=dict(by_mark), approaches=approaches
        )

    def _marks_of(
        self, edit: Sequence[Line], marks: Mapping[Line, int]
    ) -> dict[Line, frozenset[int]]:
        """Return the marks for each line of an edit that has any. Any one shows that it has run.

        If none has code of its own, as with a declaration, the nearest statement stands for it.
        """
        found = {
            line: frozenset(marks[e] for e in self._expansions.get(line, [line]) if e in marks)
            for line in edit
            if self._code(line).strip("{}\\ ")
        }
        if any(found.values()):
            return {line: own for line, own in found.items() if own}
        nearest = (marks[each] for each in self._in_the_same_block(edit) if each in marks)
        return {edit[0]: stand_in} if (stand_in := frozenset(islice(nearest, 1))) else {}

    def _before(self, line: Line) -> Iterator[Line]:
        """Yield the lines before this one in its function or instruction."""
        for each in self._around(line, -1):
            if self._code(each).startswith(("TARGET(", "case _", "#")):
                return
            yield each
            if self.tree.lines(each.path)[each.number].startswith("{"):
                return
