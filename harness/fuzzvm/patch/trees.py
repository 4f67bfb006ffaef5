"""The C files of a CPython source tree, as lines without comments. The tree is only read."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from fuzzvm.patch.lines import Line

_FOLDERS = "Include", "Modules", "Objects", "Parser", "Programs", "Python", "Tools/jit"
_MADE_BY_A_BUILD = "Modules/config.c", "Python/frozen_modules/", "Python/deepfreeze/"
_COMMENT_OR_LITERAL = re.compile(
    r"""/\*.*?\*/|//[^\n]*|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""", re.DOTALL
)
_INCLUDE = re.compile(r'^\s*#\s*include\s+["<](?:[^">\n]*/)?([^">/\n]+)', re.MULTILINE)
_DEFINE = re.compile(r"#\s*define\s+(\w+)")


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.lines, self.code = cache(self._lines), cache(self._code)

    @cached_property
    def texts(self) -> dict[str, str]:
        """By path."""
        found = (path for each in _FOLDERS for path in (self.root / each).rglob("*.[ch]"))
        paths = sorted(each.relative_to(self.root).as_posix() for each in found if each.is_file())
        return {
            path: (self.root / path).read_text("utf-8", "replace")
            for path in paths
            if not path.startswith(_MADE_BY_A_BUILD)
        }

    def _lines(self, path: str) -> list[str]:
        """Return a file's lines behind an empty one, so that a line's number is its index."""
        return ["", *self.texts.get(path, "").split("\n")]

    def _code(self, path: str) -> list[str]:
        """Return those lines without comments and indentation."""
        text = _COMMENT_OR_LITERAL.sub(
            lambda found: found[1] or "\n" * found[0].count("\n"), self.texts.get(path, "")
        )
        return ["", *map(str.strip, text.split("\n"))]

    def macro_at(self, line: Line) -> str | None:
        """Return the name of the macro whose definition has this line."""
        code, number = self.code(line.path), line.number
        while code[number - 1].endswith("\\"):
            number -= 1
        found = _DEFINE.match(code[number])
        return found[1] if found else None

    def expansions_of(self, macro: str) -> set[Line]:
        """Return the lines that use this macro, directly or through others."""
        names, found = [macro], set[Line]()
        for name in names:
            for line in self._naming(name):
                if (outer := self.macro_at(line)) is None:
                    found.add(line)
                elif outer not in names:
                    names.append(outer)
        return found

    def _naming(self, name: str) -> Iterator[Line]:
        word = re.compile(rf"\b{name}\b")
        for path in (path for path, text in self.texts.items() if name in text):
            code = enumerate(self.code(path))
            yield from (Line(path, at) for at, each in code if name in each and word.search(each))

    def including(self, paths: Iterable[str]) -> list[str]:
        """Return these files, and all that include one of them directly or through others."""
        included = {path: {*_INCLUDE.findall(text)} for path, text in self.texts.items()}
        found = [*paths]
        for each in found:
            name = each.rpartition("/")[2]
            found += [path for path, own in included.items() if name in own and path not in found]
        return found
