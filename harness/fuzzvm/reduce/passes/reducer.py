"""Keeps the smallest source so far, and puts the edits of passes to the predicate."""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from fuzzvm.inputs.syntax import Edit, Parser, is_nonsense, unbound_names

Pass = Callable[[ast.Module], Iterable[Edit]]

_READABLE_WIDTH = 88
_TOKEN = re.compile(r"\w+|\S")


class Reducer:
    """Reduces one source. `source` always satisfies the predicate, so it can stop at any moment."""

    def __init__(self, parser: Parser, source: str, holds: Callable[[str], bool]) -> None:
        self.history = [source]
        """Each source that has been accepted."""
        self.tree: ast.Module | None = None
        """None until `normalize` has succeeded."""
        self.essential: Sequence[str] = ()
        """Pieces of text without which a candidate is not worth trying."""
        self._parser = parser
        self._holds = holds
        self._tried: set[str] = set()
        self._refused: set[object] = set()  # rewrites of single lines, while their readers stay
        self._unbound: set[str] = set()

    @property
    def source(self) -> str:
        return self.history[-1]

    def normalize(self, holds: Callable[[str], bool] | None = None) -> bool:
        """Drop comments, and layout if that can go. Passes can run only if this succeeds."""
        refused = None
        for keeps_layout in (False, True):
            self._parser.keeps_layout = keeps_layout
            tree = self._parser.parse(self.source)
            text = self._parser.unparse(tree, {}) if tree else None
            if text and text != refused and (text == self.source or (holds or self._holds)(text)):
                return self._accept(text)
            refused = text
        return False

    def run(self, passes: Sequence[Pass]) -> None:
        """Run the passes in turn until none of them gains anything."""
        idle = position = 0
        while idle < len(passes):
            idle = 0 if self.run_once(passes[position % len(passes)]) else idle + 1
            position += 1

    def run_once(self, propose: Pass, *, shrinking: bool = True) -> bool:
        """Run one pass, and return whether it changed the source.

        After an edit is accepted, the pass goes on from the same position in the new tree.
        """
        before, position = self.source, 0
        while self.tree is not None:
            for edit in islice(propose(self.tree), position, None):
                if self.attempt(edit, shrinking=shrinking):
                    break
                position += 1
            else:
                break
        return self.source != before

    def attempt(self, edit: Edit, *, shrinking: bool = True) -> bool:
        """Apply an edit if the predicate accepts it, and return whether it did.

        Unless `shrinking` is false, the result must be smaller, so that the reduction ends.
        """
        assert self.tree is not None
        if is_nonsense(self.tree, edit):
            return False
        if "NameError" not in self.source and not unbound_names(self.tree, edit) <= self._unbound:
            return False
        text = self._parser.unparse(self.tree, edit)
        if text is None or text in self._tried or text == self.source:
            return False
        if shrinking and any(each in self.source and each not in text for each in self.essential):
            return False
        if shrinking and _size(text) >= _size(self.source):
            return False
        if shrinking and _width(text) > max(_READABLE_WIDTH, _width(self.source)):
            return False
        old, new = (Counter(map(str.strip, each.split("\n"))) for each in (self.source, text))
        rewrite = tuple(old - new), tuple(new - old), _readers(old - new, old)
        if rewrite[1] and rewrite in self._refused:
            return False
        self._tried.add(text)
        if self._holds(text) and self._accept(text):
            return True
        self._refused.add(rewrite)
        return False

    def go_back_to(self, source: str) -> None:
        """Make an earlier source the best again."""
        del self.history[self.history.index(source) :]
        self._accept(source)
        self.forget_refusals()

    def forget_refusals(self) -> None:
        """Allow refused candidates again, since the predicate may have missed by chance."""
        self._tried.clear()
        self._refused.clear()

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """Ignore earlier refusals for a while, during which the predicate is more lenient."""
        kept = self._tried, self._refused
        self._tried, self._refused = set(), set()
        try:
            yield
        finally:
            self._tried, self._refused = kept

    def drop_lines(self) -> None:
        """Delete chunks of lines, for a script whose comments matter or whose tree is too deep."""
        for size in halvings(self.source.count("\n")):
            for start in reversed(range(0, self.source.count("\n") + 1, size)):
                lines = self.source.split("\n")
                text = "\n".join(lines[:start] + lines[start + size :])
                if text != self.source and self._holds(text):
                    self.history.append(text)

    def _accept(self, text: str) -> bool:
        tree = self._parser.parse(text)
        if tree is None:
            return False
        self.history.append(text)
        self.tree, self._unbound = tree, unbound_names(tree, {}) | vars(builtins).keys()
        return True


def halvings(count: int) -> Iterator[int]:
    """Yield the chunk sizes to try on a list of this length, the largest first."""
    while count > 1:
        count = (count + 1) // 2
        if count > 1:
            yield count
    yield 1


def code_lines(source: str) -> int:
    """Return the number of lines that are neither blank nor comments."""
    return sum(1 for line in source.split("\n") if line.strip()[:1] not in ("", "#"))


def _readers(rewritten: Iterable[str], lines: Iterable[str]) -> tuple[str, ...]:
    """Return the lines that use the variables which the `rewritten` lines assign.

    A rewrite that was refused is worth another try once these lines have changed.
    """
    names = {line.partition(" = ")[0] for line in rewritten}
    return tuple(line for line in lines if not names.isdisjoint(_TOKEN.findall(line)))


def _size(text: str) -> tuple[int, int, int]:
    """Return the size in lines, then tokens, then characters. `pass` counts as no token."""
    tokens = _TOKEN.findall(text.replace(" pass\n", " "))
    return code_lines(text), len(tokens), sum(map(len, tokens))


def _width(text: str) -> int:
    return max(map(len, text.split("\n")))
