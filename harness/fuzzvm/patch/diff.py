"""Finds the lines that differ between two source trees. Comments and layout do not count."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path
from typing import Any

from fuzzvm.patch.lines import Hunk, Row
from fuzzvm.patch.trees import Tree

_Operation = tuple[str, int, int, int, int]
"""As `difflib` has it: what is done, then a range of old lines and one of new lines."""


@dataclass(frozen=True)
class FileDiff:
    changes: tuple[tuple[int, ...], ...]
    """For each edit, the numbers of the new lines with code. A deletion has a line next to it."""
    hunks: tuple[Hunk, ...]


def diff_of(old: Tree, new: Tree) -> dict[str, FileDiff]:
    """Return, by path, the C files whose code differs."""
    paths = (path for path, text in new.texts.items() if text != old.texts.get(path))
    found = {path: _of_file(old, new, path) for path in paths}
    return {path: each for path, each in found.items() if each.changes}


def _of_file(old: Tree, new: Tree, path: str) -> FileDiff:
    before, after = old.code(path), new.code(path)
    lines_before, lines_after = old.lines(path), new.lines(path)
    changes, hunks = list[tuple[int, ...]](), list[Hunk]()
    for group in _Matcher(before, after, lines_after).get_grouped_opcodes():
        edits = [
            _with_code(after, start, end) or _beside_a_deletion(after, lines_after, end)
            for _, old_start, old_end, start, end in group
            if _joined(before[old_start:old_end]) != _joined(after[start:end])
        ]
        if any(edits):
            changes += filter(None, edits)
            hunks.append(Hunk(path, (*_rows(group, lines_before, lines_after),)))
    return FileDiff((*changes,), (*hunks,))


class _Matcher(SequenceMatcher[str]):
    """A new block may end as its neighbour does, and then fits in several places.

    This takes the place where the block starts least indented, which is at its own head.
    """

    def __init__(self, before: Sequence[str], after: Sequence[str], lines: Sequence[str]) -> None:
        super().__init__(None, before, after)
        self._after, self._lines = after, lines

    def get_opcodes(self) -> list[Any]:
        steps = [*super().get_opcodes()]
        for at in range(1, len(steps) - 1):
            (_, a, _, b, _), (kind, old, _, start, end), (_, _, c, _, d) = steps[at - 1 : at + 2]
            if kind == "insert":
                shift = min(self._starts(b, start, end, d), key=self._depth) - start
                old, start, end = old + shift, start + shift, end + shift
                steps[at - 1 : at + 2] = [
                    ("equal", a, old, b, start),
                    ("insert", old, old, start, end),
                    ("equal", old, c, end, d),
                ]
        return steps

    def _starts(self, lowest: int, start: int, end: int, highest: int) -> list[int]:
        """Return where else the block could start, between these bounds."""
        code, size = self._after, end - start
        up = takewhile(lambda n: code[n] == code[n + size], range(start - 1, lowest, -1))
        down = takewhile(
            lambda n: code[n - 1] == code[n - 1 + size], range(start + 1, highest - size)
        )
        return [start, *up, *down]

    def _depth(self, number: int) -> tuple[bool, int]:
        line, code = self._lines[number], self._after[number]
        return not code or code.startswith("}"), len(line) - len(line.lstrip())


def _joined(code: Sequence[str]) -> str:
    """Spaces within a line may be part of a string, so only line breaks are ignored."""
    return " ".join(filter(None, code))


def _with_code(code: Sequence[str], start: int, end: int) -> tuple[int, ...]:
    return tuple(number for number in range(max(start, 0), min(end, len(code))) if code[number])


def _beside_a_deletion(code: Sequence[str], lines: Sequence[str], at: int) -> tuple[int, ...]:
    """Return the next line of the same block, or else the last. A whole definition has none."""
    following, preceding = _with_code(code, at, len(code))[:1], _with_code(code, 0, at)[-1:]
    ends_a_block = not following or code[following[0]].startswith("}")
    chosen = preceding if ends_a_block else following
    is_indented = any(lines[number].startswith((" ", "\t")) for number in (*preceding, *following))
    return chosen if is_indented else ()


def _rows(group: Sequence[_Operation], old: Sequence[str], new: Sequence[str]) -> Iterator[Row]:
    for kind, old_start, old_end, start, end in group:
        if kind != "equal":
            yield from (Row("-", 0, each) for each in old[old_start:old_end])
        sign = " " if kind == "equal" else "+"
        yield from (Row(sign, number, new[number]) for number in range(max(start, 1), end))


def changed_tests(old: Path, new: Path) -> dict[Path, frozenset[int]]:
    """Return each file of `Lib/test` that the patch adds or changes, with its new lines."""
    found = {}
    for path in sorted((new / "Lib/test").rglob("*.py")):
        original = old / path.relative_to(new)
        before, after = (each.read_bytes() if each.is_file() else b"" for each in (original, path))
        if before != after:
            matcher = SequenceMatcher(None, before.splitlines(), after.splitlines())
            edits = (each[3:] for each in matcher.get_opcodes() if each[0] != "equal")
            found[path] = frozenset(n for start, end in edits for n in range(start + 1, end + 1))
    return found
