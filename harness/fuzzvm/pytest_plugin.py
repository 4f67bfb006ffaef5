"""Collects each corpus program as one test per target.

pytest loads this in every project where fuzzvm is installed, so it does nothing until it meets a
script whose header lists affected releases.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from fuzzvm.checker import Checker, Choices
from fuzzvm.config import load_config
from fuzzvm.corpus import Entry, read_entry
from fuzzvm.errors import InputError
from fuzzvm.oracle import Blame, Verdict
from fuzzvm.report import verdicts
from fuzzvm.targets.engines import COLD, JIT, NATIVE, WARM

_ENGINE_AT_FAULT = {Blame.RUNTIME: COLD, Blame.SPECIALIZER: WARM, Blame.JIT: JIT}
_CHECKERS = pytest.StashKey[dict[str, Checker]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("fuzzvm").addoption(
        "--fuzzvm-target",
        action="append",
        metavar="PYTHON",
        help="run corpus programs on this interpreter: a path or a version (repeatable)",
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "CorpusFile | None":
    if _is_entry(file_path):
        return CorpusFile.from_parent(parent, path=file_path)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> "_Inert | None":
    """pytest imports any file named on its command line, and an entry may crash whoever does."""
    return _Inert.from_parent(parent, path=module_path) if _is_entry(module_path) else None


def _is_entry(path: Path) -> bool:
    if path.suffix != ".py":
        return False
    lines = path.read_bytes().splitlines()
    return b"# [tool.fuzzvm]" in lines and any(line.startswith(b"# affected") for line in lines)


class _Inert(pytest.Module):
    def collect(self) -> list[pytest.Item]:
        return []


class CorpusFile(pytest.File):
    def collect(self) -> Iterator["CorpusTest"]:
        try:
            entry = read_entry(self.path)
            specs = self.config.getoption("fuzzvm_target") or [load_config().target]
        except InputError as error:
            raise self.CollectError(str(error)) from None
        if entry is not None:
            for spec in dict.fromkeys(specs):
                yield CorpusTest.from_parent(self, name=spec, entry=entry)


class CorpusTest(pytest.Item):
    """Named after its target. A listed bug is a strict xfail, so that a fix gets noticed."""

    def __init__(self, *, entry: Entry, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._entry = entry

    def runtest(self) -> None:
        try:
            self._check()
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} on {self.name}"

    def _check(self) -> None:
        entry, checker = self._entry, self._checker()
        found = entry.header
        abilities = checker.runner_for(found).abilities
        needed = _ENGINE_AT_FAULT.get(Blame(found.blame or Blame.RUNTIME), COLD)
        if needed in abilities.missing:
            pytest.skip(f"{needed} left out: {abilities.missing[needed]}")

        target, result = checker.check(entry.path, entry.source, type_cache=needed == COLD)
        message = verdicts.as_text(entry.path.name, target, result)
        listed = found.affects(target.release)
        if result.verdict is Verdict.AGREE and not listed:
            return
        if result.verdict is Verdict.AGREE:
            message += f"\n{target.release} is listed as affected. If the bug is fixed, unlist it."
        elif result.verdict is Verdict.DIVERGE and not listed:
            message += f"\n{target.release} is not listed as affected."
        elif result.verdict is Verdict.DIVERGE:
            if found.blame in (None, result.blame):
                pytest.xfail(found.cause or "listed as affected")
            message += f"\nThe header blames {found.blame}."
        pytest.fail(message, pytrace=False)

    def _checker(self) -> Checker:
        checkers = self.config.stash.setdefault(_CHECKERS, {})
        if self.name not in checkers:
            checkers[self.name] = Checker(Choices(target=self.name, engines=NATIVE))
            self.config.add_cleanup(checkers[self.name].close)
        return checkers[self.name]
