"""Finds which mutants real test suites catch under `fuzzvm suite`."""

import json
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mutants.campaigns import command, on_build
from mutants.catalogue import Build, MutantsError

_FLAGS = "--no-minimize", "--no-corpus", "--env=CPYTHON_MUTANTS_EVERYWHERE=1"


@dataclass(frozen=True)
class SuiteRun:
    build: Build
    suite: str
    flags: Sequence[str]

    def caught(self, names: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each with a test that it makes differ. Few are caught, so all are on at first."""
        left = [*names]
        while left and (test := self._differing(left)):
            trial = self
            if "::" in test:  # its file is quicker than the project, and as a rule enough
                file = replace(self, suite=f"{self.suite}/{test.partition('::')[0]}")
                trial = file if file._differing(left) else self
            name = trial._culprit(left)
            if (test := trial._differing([name])) and not trial._differing([]):
                yield name, test
            left.remove(name)

    def _culprit(self, names: Sequence[str]) -> str:
        while half := len(names) // 2:
            names = names[:half] if self._differing(names[:half]) else names[half:]
        return names[0]

    def _differing(self, on: Sequence[str]) -> str | None:
        """The run is stopped at the first test that is confirmed to differ."""
        with tempfile.TemporaryDirectory() as out:
            flags = *on_build(self.build, on), "--out", out, *_FLAGS, *self.flags
            run = command("suite", *flags, self.suite)
            pipe, said = subprocess.PIPE, ""
            with subprocess.Popen(run, stdout=pipe, stderr=pipe, text=True) as process:
                for said in process.stderr or ():
                    if said.endswith(" differs\n"):
                        process.send_signal(signal.SIGINT)
                        break
                lines = process.communicate()[0].splitlines()
        if not lines:
            raise MutantsError(f"{self.suite} with {', '.join(on) or 'no mutant'}: {said}")
        return min(json.loads(lines[-1])["differing"], default=None)
