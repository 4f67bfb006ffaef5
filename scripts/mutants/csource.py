"""Finds places in CPython's C files by name, and edits them without moving any line."""

import re

from mutants.catalogue import MutantsError


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def body(lines: list[str], name: str) -> range:
    """The lines between the braces of the micro-op's case, or of the function, called `name`."""
    for number, line in enumerate(lines):
        if line.strip() == f"case {name}: {{" or line.startswith(f"{name}("):
            opening = next(n for n in range(number, len(lines)) if lines[n].rstrip().endswith("{"))
            return range(opening + 1, lines.index(" " * indent(line) + "}", opening))
    raise MutantsError(f"this source has no case or function called {name}")


def mention(lines: list[str], within: range, identifier: str, nth: int) -> int:
    """The `nth` line, counting from 1, that has `identifier` as a whole word."""
    word = re.compile(rf"\b{re.escape(identifier)}\b")
    found = [number for number in within if word.search(lines[number])]
    if len(found) < nth:
        raise MutantsError(f"this source has {len(found)} lines with {identifier} there, not {nth}")
    return found[nth - 1]


def prefix(lines: list[str], number: int, code: str) -> None:
    """Put `code` in front of a line. Other edits can still count lines and find their words."""
    line = lines[number]
    lines[number] = f"{line[: indent(line)]}{code} {line.lstrip()}"
