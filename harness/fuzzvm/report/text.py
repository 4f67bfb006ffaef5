"""Makes program output safe to print: no control characters, and no endless lines."""

import re

_WIDTH = 240


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def excerpt(text: str, around: int = 0) -> str:
    """At most a few lines' worth of `text` that include position `around`."""
    start = max(0, around - _WIDTH // 2) if len(text) > _WIDTH else 0
    end = start + _WIDTH
    return "..." * (start > 0) + printable(text[start:end]) + "..." * (end < len(text))


def code_spans(text: str) -> list[tuple[str, bool]]:
    """Cut a sentence at its backticks. Return each piece, and whether it is code."""
    pieces = re.split(r"`([^`]+)`", text)
    return [(each, bool(at % 2)) for at, each in enumerate(pieces) if each]


def label_of(known: bool, introduced: bool | None) -> str:
    """What a finding is to its reader. In a review the corpus has no say."""
    if introduced is None:
        return "known" if known else "new"
    return "introduced" if introduced else "old"


def resemblance(entry: str | None, differs: str | None) -> str:
    """Say which corpus entry is nearest to a new finding, and how the two differ."""
    return printable(f"It resembles {entry}, but {differs}.")
