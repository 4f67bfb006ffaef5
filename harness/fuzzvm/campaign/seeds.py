"""Reads the user's own scripts, for a campaign to mutate and splice."""

import random
import re
import stat
from collections.abc import Callable, Iterator
from importlib.util import decode_source
from itertools import islice
from pathlib import Path

from fuzzvm.campaign.guide.seeds import flaw
from fuzzvm.campaign.tests_as_seeds import as_script, tests_in
from fuzzvm.errors import InputError
from fuzzvm.inputs.syntax import Parser
from fuzzvm.targets import Runner

_HAS_TESTS = re.compile(r"^ *def test\w*\(", re.MULTILINE)
MAX_BYTES = 64 * 1024
"""Of a script. A file of tests may be larger, as each is taken by itself."""

_MAX_FILE_BYTES = 1 << 20
_TESTS_TRIED, _FILES_OF_TESTS = 300, 30  # in one run; each run draws others


def read_seeds(
    folder: Path, runner: Runner, seed: int, on_skip: Callable[[str], None]
) -> list[str]:
    """Those that are of use on the runner's target. `on_skip` is told of each other script."""
    if not folder.exists():
        raise InputError(f"--seeds {folder}: there is no such folder or file")
    seeds, suites = [], []
    with Parser(runner.target) as parser:
        for path, source in _sources(folder, on_skip):
            if _HAS_TESTS.search(source):
                suites.append(source)
            elif len(source) > MAX_BYTES:
                on_skip(f"seed {path} skipped: it is larger than {MAX_BYTES // 1024} KiB")
            elif reason := flaw(runner, parser, source):
                on_skip(f"seed {path} skipped: {reason}")
            else:
                seeds.append(source)
        if suites:
            tests = _tests_of(suites, runner, parser, folder, random.Random(seed))
            on_skip(f"--seeds {folder}: {len(tests)} test functions run alone, and are seeds")
            seeds += tests
    if not seeds:
        raise InputError(f"--seeds {folder}: it holds no *.py file that can be used")
    return seeds


def _tests_of(
    suites: list[str], runner: Runner, parser: Parser, folder: Path, rng: random.Random
) -> list[str]:
    """One that fails by itself is tried again with the project on its path."""
    trees = filter(None, map(parser.parse, rng.sample(suites, min(len(suites), _FILES_OF_TESTS))))
    tests = [(tree, test) for tree in trees for test in tests_in(tree)]
    chosen = rng.sample(tests, min(len(tests), _TESTS_TRIED))
    home = folder.resolve()
    paths = [str(each) for root in (home, home.parent) for each in (root, root / "src")]
    seeds: list[str] = []
    for script in filter(None, (as_script(parser, *each) for each in chosen)):
        extend = f"import sys\nsys.path += [each for each in {paths!a} if each not in sys.path]\n"
        forms = script, extend + script
        seeds += islice((each for each in forms if not flaw(runner, parser, each)), 1)
    return seeds


def _sources(folder: Path, on_skip: Callable[[str], None]) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.glob("**/*.py")) if folder.is_dir() else [folder]:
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
    if status.st_size > _MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {_MAX_FILE_BYTES // 1024} KiB")
    content = path.read_bytes()
    if b"\0" in content:
        raise ValueError("it is a binary file")
    return decode_source(content)
