"""The source of the code that a profile speaks of."""

import linecache
import os
from dataclasses import dataclass

from fuzzvm.inputs.script import Input
from fuzzvm.worker.protocol.costs import CodeName, CodeSamples


@dataclass(frozen=True)
class Source:
    module: str | None
    """None for the script itself."""
    label: str
    """What messages call it."""
    lines: tuple[str, ...]
    """Empty for code that was compiled from a string."""

    def line(self, number: int) -> str:
        return "".join(self.lines[number - 1 : number])


class Sources:
    def __init__(self, given: Input) -> None:
        self._path = os.path.abspath(given.path)
        self.own = Source(None, given.name, tuple(given.text.removesuffix("\n").split("\n")))
        self._found: dict[tuple[str, str], Source] = {}

    def of(self, name: CodeName, code: CodeSamples) -> Source:
        if name.file == self._path:
            return self.own
        path = code.source_file if name.file.startswith("<frozen ") else name.file
        if (key := (path, code.module)) not in self._found:
            lines = tuple(line.removesuffix("\n") for line in linecache.getlines(path))
            label = code.module if lines and code.module not in ("", "__main__") else name.file
            self._found[key] = Source(label, label, lines)
        return self._found[key]
