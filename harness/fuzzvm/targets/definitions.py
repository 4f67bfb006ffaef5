"""Finds the instructions and micro-ops that two builds' source trees define differently."""

import re
from pathlib import Path

from fuzzvm.targets.interpreter import Target

# The generated files are what is compiled, and show every instruction that holds a changed part.
_FILES = (
    *("bytecodes.c", "optimizer_bytecodes.c"),
    *("generated_cases.c.h", "executor_cases.c.h", "optimizer_cases.c.h"),
)
_START = re.compile(
    r"^ {4,8}(?:TARGET\(|case (?=_[A-Z])|(?:[a-z_]\S* )*(?:inst|op|macro)\()(\w+?)(?:_r\d\d)?\b",
    re.MULTILINE,
)
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


def differing(target: Target, baseline: Target) -> set[str]:
    """Nothing unless both have their trees."""
    if not (target.source and baseline.source):
        return set()
    names = set[str]()
    for file in _FILES:
        ours, theirs = (
            _definitions(root / "Python" / file) for root in (target.source, baseline.source)
        )
        names.update(name for name, words in ours.items() if words != theirs.get(name))
    return names


def _definitions(path: Path) -> dict[str, list[str]]:
    """Each as its words, so that neither comments nor layout count."""
    text = path.read_text("utf-8", "replace") if path.exists() else ""
    _, *parts = _START.split(_COMMENT.sub("", text))
    found: dict[str, list[str]] = {}
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        found.setdefault(name, []).extend(body.split())
    return found
