"""A corpus program as pytest sees it: one test per target."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from fuzzvm.corpus.trial import Bench, Presence
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices
from fuzzvm.inputs.config import load_config
from fuzzvm.inputs.corpus import read_entry
from fuzzvm.inputs.script import Input
from fuzzvm.report.text import printable

_BENCH = pytest.StashKey[Bench]()


class CorpusFile(pytest.File):
    def collect(self) -> Iterator["CorpusTest"]:
        try:
            entry = read_entry(self.path)
            specs = self.config.getoption("fuzzvm_target") or [load_config().target]
        except InputError as error:
            raise self.CollectError(printable(str(error))) from None
        if entry is None:
            raise self.CollectError("[tool.fuzzvm] must stand between `# /// script` and `# ///`")
        for spec in dict.fromkeys(specs):
            yield CorpusTest.from_parent(self, name=spec, entry=entry)


class CorpusTest(pytest.Item):
    """Named after its target. A listed bug is a strict xfail, so that a fix gets noticed."""

    def __init__(self, *, entry: Input, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._entry = entry

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} on {self.name}"

    def runtest(self) -> None:
        try:
            trial = self._bench().try_on(self.name, self._entry)
        except InputError as error:
            raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
        found, message = self._entry.header, trial.message
        match trial.presence, found.affects(trial.release):
            case Presence.ABSENT, False:
                return
            case Presence.UNTESTABLE, listed if not (listed and trial.ran):
                pytest.skip(message)
            case Presence.ABSENT | Presence.UNTESTABLE, True:
                message += f"\n{trial.release} is listed as affected. If it is fixed, unlist it."
            case Presence.PRESENT, False:
                message += f"\n{trial.release} is not listed as affected."
            case Presence.PRESENT, True:
                if found.blame in (None, trial.blame):
                    pytest.xfail(printable(found.cause or "listed as affected"))
                message += f"\nThe header blames {found.blame}."
        pytest.fail(message, pytrace=False)

    def _bench(self) -> Bench:
        if _BENCH not in self.config.stash:
            self.config.stash[_BENCH] = bench = Bench(Choices())
            self.config.add_cleanup(bench.close)
        return self.config.stash[_BENCH]
