"""Reads scripts and files of tests, and lifts those that are of use into scenarios."""

import ast
import random
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path

from fuzzvm.compare.cases import Player
from fuzzvm.errors import InputError
from fuzzvm.generate.case import Case, Seed
from fuzzvm.generate.scenarios.lifted import lift
from fuzzvm.generate.scenarios.test_functions import as_scripts, tests_in
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.syntax import Parser
from fuzzvm.targets.engines import WARM
from fuzzvm.worker.protocol import Ending

MAX_BYTES = 64 * 1024
"""Of a script. A file of tests may be larger, as each test is taken by itself."""

_HAS_TESTS = re.compile(r"^ *def test\w*\(", re.MULTILINE)
_MAX_FILE_BYTES = 1 << 20
_SHARE_OF_AN_ENTRY = 1 / 16  # some have a long search of their own, which nobody has asked for
_TESTS_OF_A_PATCH = 100
_TESTS_TRIED, _FILES_OF_TESTS = 300, 30  # in one run; each run draws others


@dataclass
class Seeds:
    player: Player
    parser: Parser
    note: Callable[[str], None]
    """Told of each seed of the user's that is skipped."""
    cases: list[Case] = field(default_factory=list)
    """The plainest case of each scenario."""
    reached: dict[str, list[str]] = field(default_factory=dict)
    """By the name of each seed that is used, the specializations that it reaches."""

    def add_corpus(self, entries: Iterable[Input]) -> None:
        """An entry that is listed for the target is left out, as it would only show its own bug."""
        release = self.player.runner.target.release
        for entry in entries:
            if not entry.header.affects(release) and entry.header.kind != "deopt":
                self._add(Seed(entry.path.name), decode_source(entry.source), _SHARE_OF_AN_ENTRY)

    def add_folder(self, folder: Path, rng: random.Random) -> None:
        if not folder.exists():
            raise InputError(f"--seeds {folder}: there is no such folder or file")
        before, suites = len(self.cases), list[tuple[Path, str]]()
        for path, source in _sources(folder, self.note):
            if _HAS_TESTS.search(source):
                suites.append((path, source))
            elif len(source) > MAX_BYTES:
                self.note(f"seed {path} skipped: it is larger than {MAX_BYTES // 1024} KiB")
            elif reason := self._add(Seed(str(path)), source):
                self.note(f"seed {path} skipped: {reason}")
        if suites:
            used = self._add_tests(
                rng.sample(suites, min(len(suites), _FILES_OF_TESTS)), folder, rng
            )
            self.note(f"--seeds {folder}: {used} test functions run alone, and are seeds")
        if len(self.cases) == before:
            raise InputError(f"--seeds {folder}: it holds no *.py file that can be used")

    def add_changed_tests(self, files: Mapping[Path, Set[int]]) -> None:
        """Add the test functions that have one of these lines, which a patch has written."""
        changed = [each for path, lines in files.items() for each in self._tests_at(path, lines)]
        if len(changed) > _TESTS_OF_A_PATCH:
            self.note(f"the patch has {len(changed):,} tests: only some are tried")
        for name, tree, test in changed[:: -(-len(changed) // _TESTS_OF_A_PATCH) or 1]:
            seed, scripts = Seed(name, is_of_the_patch=True), as_scripts(self.parser, tree, test)
            if all(reasons := [self._add(seed, each) for each in scripts]):
                why = next(iter(reasons), "it cannot be taken out of its file")
                self.note(f"the patch's test {name} is no seed: {why}")

    def _tests_at(
        self, path: Path, lines: Set[int]
    ) -> Iterator[tuple[str, ast.Module, ast.FunctionDef]]:
        for tree in filter(
            None, (self.parser.parse(text) for _, text in _sources(path, self.note))
        ):
            for test in tests_in(tree):
                first, last, *_ = vars(test)["span"]
                if not lines.isdisjoint(range(first, last + 1)):
                    yield f"{path.name}::{test.name}", tree, test

    def _add_tests(self, suites: list[tuple[Path, str]], folder: Path, rng: random.Random) -> int:
        """Return how many are used. One that fails is tried again with the project on its path."""
        trees = [(path, tree) for path, source in suites if (tree := self.parser.parse(source))]
        tests = [(path, tree, test) for path, tree in trees for test in tests_in(tree)]
        home, used = folder.resolve(), 0
        paths = [str(each) for root in (home, home.parent) for each in (root, root / "src")]
        extend = f"import sys\nsys.path += [each for each in {paths!a} if each not in sys.path]\n"
        for path, tree, test in rng.sample(tests, min(len(tests), _TESTS_TRIED)):
            forms = (
                start + each
                for each in as_scripts(self.parser, tree, test)
                for start in ("", extend)
            )
            used += any(self._add(Seed(f"{path}::{test.name}"), each) is None for each in forms)
        return used

    def _add(self, seed: Seed, source: str, share: float = 1.0) -> str | None:
        """Add the scenarios of a script, or return why it has none that is of use.

        `share` is the part of a case's time limit that a scenario may take.
        """
        cases = lift(self.parser, seed, source)
        if cases is None:
            return f"it does not compile on Python {self.player.runner.target.release}"
        reason, usable = "it has no statement that does any work", list[Case]()
        engine = WARM if WARM in self.player.engines else self.player.engines[0]
        rows = self.player.play(cases * 2, (engine, engine), reach_interval=1) if cases else []
        for case, one, other in zip(cases, rows, rows[len(cases) :], strict=False):
            played = one[engine]
            if played.ending not in (None, Ending.CRASH):
                reason = f"it meets the {played.ending} of a case"
            elif other[engine].cpu_seconds > share * self.player.seconds:
                reason = "it is too slow"
            elif played.has_raised:
                reason = (
                    "it raises before its work begins, perhaps on an import that the target lacks"
                )
            elif played.digests != other[engine].digests:
                reason = "it is not deterministic"
            else:
                usable.append(case)
                names = {each.partition(":")[2] for each in played.reached.split()}
                self.reached[seed.name] = sorted(names.union(self.reached.get(seed.name, ())))
        self.cases += usable
        return None if usable else reason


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
