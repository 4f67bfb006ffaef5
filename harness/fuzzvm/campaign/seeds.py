"""Reads the user's own scripts, for a campaign to mutate and splice."""

import stat
from collections.abc import Callable, Iterator
from importlib.util import decode_source
from pathlib import Path

from fuzzvm.errors import InputError
from fuzzvm.guide import objection

MAX_BYTES = 64 * 1024


def read_seeds(folder: Path, on_skip: Callable[[str], None]) -> list[str]:
    """Whether a script compiles is for the target to say: its syntax may be newer than ours."""
    if not folder.is_dir():
        raise InputError(f"--seeds {folder}: there is no such folder")
    seeds = list(_sources(folder, on_skip))
    if not seeds:
        raise InputError(f"--seeds {folder}: it holds no *.py file that can be used")
    return seeds


def _sources(folder: Path, on_skip: Callable[[str], None]) -> Iterator[str]:
    for path in sorted(folder.glob("**/*.py")):
        try:
            if not path.is_dir() and (source := _read(path)).strip():
                yield source
        except OSError as error:
            on_skip(f"seed {path} skipped: {error.strerror}")
        except (LookupError, SyntaxError, ValueError) as error:
            on_skip(f"seed {path} skipped: {error}")


def _read(path: Path) -> str:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("it is not a regular file")
    if status.st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 1024} KiB")
    content = path.read_bytes()
    if b"\0" in content:
        raise ValueError("it is a binary file")
    source = decode_source(content)
    if reason := source.strip() and objection(source):
        raise ValueError(reason)
    return source
