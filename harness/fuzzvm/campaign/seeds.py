"""Reads the user's own scripts, for a campaign to mutate and splice."""

import stat
from collections.abc import Callable, Iterator
from importlib.util import decode_source
from pathlib import Path

from fuzzvm.campaign.guide.seeds import flaw, objection
from fuzzvm.errors import InputError
from fuzzvm.inputs.syntax import Parser
from fuzzvm.targets import Runner

MAX_BYTES = 64 * 1024


def read_seeds(folder: Path, runner: Runner, on_skip: Callable[[str], None]) -> list[str]:
    """Those that are of use on the runner's target. `on_skip` is told of each of the others."""
    if not folder.is_dir():
        raise InputError(f"--seeds {folder}: there is no such folder")
    seeds = []
    with Parser(runner.target) as parser:
        for path, source in _sources(folder, on_skip):
            if reason := objection(source) or flaw(runner, parser, source):
                on_skip(f"seed {path} skipped: {reason}")
            else:
                seeds.append(source)
    if not seeds:
        raise InputError(f"--seeds {folder}: it holds no *.py file that can be used")
    return seeds


def _sources(folder: Path, on_skip: Callable[[str], None]) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.glob("**/*.py")):
        try:
            if not path.is_dir() and (source := _read(path)).strip():
                yield path, source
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
    return decode_source(content)
