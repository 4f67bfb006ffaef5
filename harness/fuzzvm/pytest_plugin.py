"""Collects each corpus program as one test per target.

pytest loads this in every project where fuzzvm is installed, so it imports and does nothing until
it meets a script whose header gives a cause or lists affected releases.
"""

import io
import re
import tokenize
from contextlib import suppress
from pathlib import Path

import pytest

from fuzzvm.errors import require_posix

_TABLE = re.compile(rb"^#\W*\[tool\.fuzzvm\]", re.MULTILINE)
_KEY = re.compile(rb"^#\W*(?:affected|cause)\b", re.MULTILINE)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("fuzzvm").addoption(
        "--fuzzvm-target",
        action="append",
        metavar="PYTHON",
        help="run corpus programs on this interpreter: a path or a version (repeatable)",
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if not _is_entry(file_path):
        return None
    require_posix()
    from fuzzvm.corpus.collection import CorpusFile

    return CorpusFile.from_parent(parent, path=file_path)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> "_Inert | None":
    """pytest imports any file named on its command line, and an entry may crash whoever does."""
    return _Inert.from_parent(parent, path=module_path) if _is_entry(module_path) else None


class _Inert(pytest.Module):
    def collect(self) -> list[pytest.Item]:
        return []


def _is_entry(path: Path) -> bool:
    try:
        source = path.read_bytes().replace(b"\r", b"\n") if path.suffix == ".py" else b""
    except OSError:
        return False
    return b"[tool.fuzzvm]" in source and bool(_KEY.search(source)) and _has_table(source)


def _has_table(source: bytes) -> bool:
    """In a comment, that is: a test module may well hold a header in a string."""
    with suppress(SyntaxError, ValueError, tokenize.TokenError):
        tokens = tokenize.tokenize(io.BytesIO(source).readline)
        comments = (token.string for token in tokens if token.type == tokenize.COMMENT)
        return any(_TABLE.match(comment.encode()) for comment in comments)
    return bool(_TABLE.search(source))
