"""Markdown in which program text and output cannot become anything but text."""

import re
from collections.abc import Iterable, Sequence

from fuzzvm.report.text import code_spans, excerpt, printable


def printable_lines(text: str) -> str:
    """Like `printable`, but lines and tabs stay."""
    return "".join(
        each if each in "\n\t" else printable(each) for each in re.split(r"([\n\t])", text)
    )


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}{language}\n{printable_lines(text.rstrip())}\n{fence}"


def quoted(text: str) -> str:
    """A code span, of one short line."""
    text = excerpt(text) or " "
    fence, padding = "`" * (_longest_backticks(text) + 1), " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"


def prose(text: str) -> str:
    """One line, in which only what stands in backticks is marked up, as code."""
    return "".join(
        quoted(piece) if is_code else re.sub(r"[\\`*_<>\[\]&~#@$]", r"\\\g<0>", printable(piece))
        for piece, is_code in code_spans(text)
    )


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown. A bar ends a cell even inside a code span, so it is escaped."""
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
