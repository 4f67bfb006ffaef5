import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from fuzzvm.compare import judge
from fuzzvm.compare.heat import weighed
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import require_syntax
from fuzzvm.targets import Runner, prove, resolve
from fuzzvm.worker.protocol import Limits

NEWEST = "3.15.1"


@pytest.fixture(scope="session")
def corpus_folder():
    return Path(__file__).parent.parent / "corpus"


@pytest.fixture(scope="session")
def runner_for():
    """A runner for each release that is asked for, shared by the whole session."""
    runners = []

    @cache
    def get(release):
        runners.append(Runner(prove(resolve(release))))
        return runners[-1]

    yield get
    for each in runners:
        each.close()


@pytest.fixture
def runner(runner_for):
    return runner_for(NEWEST)


@pytest.fixture
def write(tmp_path):
    def write(source, name="script.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
        return path

    return write


@pytest.fixture
def check(runner_for, write):
    """The verdict for a script's source."""

    def check(source, release=NEWEST, engines=None, type_cache=False, **limits):
        given, runner = Input.of_file(write(source)), runner_for(release)
        require_syntax(runner.target, given.name, given.source)
        script, chosen = given.script, runner.abilities.to_compare(engines)
        result = judge(runner, script, chosen, Limits(**limits), type_cache=2 * type_cache)
        return weighed(runner, script, Limits(**limits), result)

    return check


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(tmp_path):
    """Runs the command in a new process, in the test's folder."""

    def cli(*arguments, stdin="", env=None, module="fuzzvm"):
        done = subprocess.run(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
        )
        return Ran(done.returncode, done.stdout, done.stderr)

    return cli
