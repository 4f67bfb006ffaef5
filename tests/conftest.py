import compileall
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import pytest

from fuzzvm.campaign import Plan, Store, planning
from fuzzvm.campaign.coordinator import Campaign
from fuzzvm.campaign.pool import LocalPool
from fuzzvm.campaign.recorder import Recorder
from fuzzvm.cli.commands import dispatch
from fuzzvm.compare import judge
from fuzzvm.compare.heat import weighed
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import require_syntax
from fuzzvm.targets import Runner, prove, resolve
from fuzzvm.targets.cache import provide
from fuzzvm.worker.protocol import Limits

NEWEST = "3.15.1"


def pytest_configure(config):
    """Without this, where Python writes no bytecode, each new process would compile the harness."""
    if not hasattr(config, "workerinput"):  # which only the workers of xdist have
        compileall.compile_dir(Path(__file__).parent.parent / "harness", quiet=2)


@pytest.fixture(scope="session", autouse=True)
def newest_is_fetched():
    """The default target must be the same release whichever test comes first."""
    provide(NEWEST)


@pytest.fixture(scope="session")
def cache_of_newest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    (folder / "targets").mkdir()
    (folder / "targets" / NEWEST).symlink_to(provide(NEWEST).parent.parent)
    return folder


@pytest.fixture
def newest_only(runner, cache_of_newest, monkeypatch):
    """Hide the other fetched releases, on each of which a reproducer would be tried.

    It asks for `runner` so that the session's runner is made from the real cache.
    """
    monkeypatch.setenv("FUZZVM_CACHE", str(cache_of_newest))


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


@pytest.fixture(
    params=[*(pytest.param(each, marks=pytest.mark.slow) for each in ("3.13.16", "3.14.8")), NEWEST]
)
def dialect(request):
    """A release for each of the VM's dialects. All but the newest are slow tests."""
    return request.param


@pytest.fixture
def write(tmp_path):
    def write(source, name="script.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
        return path

    return write


@pytest.fixture(scope="session")
def contents():
    """The files of a stored folder by name, with their JSON parsed."""

    def read(path):
        return json.loads(path.read_bytes()) if path.suffix == ".json" else path.read_bytes()

    return lambda folder: {
        str(each.relative_to(folder)): read(each)
        for each in folder.glob("**/[!.]*")
        if each.is_file()
    }


@pytest.fixture(scope="session")
def is_within():
    """Whether a record has all that an older one had. Later versions may add keys."""

    def is_within(old, new):
        if isinstance(old, dict):
            return all(key in new and is_within(value, new[key]) for key, value in old.items())
        if isinstance(old, list):
            return len(old) == len(new) and all(map(is_within, old, new))
        return old == new

    return is_within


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


@pytest.fixture(scope="session")
def plan_for(runner_for):
    """The plan of a campaign that has no corpus and reduces nothing."""

    @cache
    def plan_for(release=NEWEST, engines=("cold", "warm")):
        runner = runner_for(release)
        plan = Plan(runner.abilities, engines, 1, Limits(seconds=2), minimize=False)
        return planning.surveyed(runner, plan)

    return plan_for


@pytest.fixture(scope="session")
def fuzz(plan_for):
    """Run a campaign from this process, on a real worker process, and return its recorder."""

    def fuzz(folder, count=1, release=NEWEST, shard=None, seconds=None, pool=LocalPool, **changes):
        plan = replace(plan_for(release), **changes)
        with Store(folder) as store:
            store.shard = shard or store.shard
            recorder = Recorder(plan, store, {}, lambda _: "", lambda *_: None)
            recorder.look_up_stored()
            Campaign(recorder).run(pool(plan, 1), seconds, count, lambda: None)
            return recorder

    return fuzz


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@contextmanager
def _standard_streams(stdin):
    """Point descriptors 0 to 2 at files, since a command's children write to those directly."""
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(3)]
        os.pwrite(files[0].fileno(), stdin.encode(), 0)
        for number, name in enumerate(("stdin", "stdout", "stderr")):
            original = os.dup(number)
            stack.callback(os.close, original)
            stack.callback(os.dup2, original, number)
            os.dup2(files[number].fileno(), number)
            mode, errors = "w" if number else "r", "backslashreplace" if number == 2 else None
            stream = stack.enter_context(open(number, mode, 1, "utf-8", errors, closefd=False))
            patch.setattr(sys, name, stream)
        yield files[1:]


def _run_here(folder, *arguments, stdin="", env=None):
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.chdir(folder)
        patch.setattr(sys, "argv", ["fuzzvm", *map(str, arguments)])
        for name, value in (env or {}).items():
            patch.setenv(name, value)
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            stack.callback(signal.signal, number, signal.getsignal(number))
        files = stack.enter_context(_standard_streams(stdin))
        status = dispatch()
        sys.stdout.flush()
        sys.stderr.flush()
        written = [os.pread(each.fileno(), os.fstat(each.fileno()).st_size, 0) for each in files]
    return Ran(int(status), *(each.decode() for each in written))


def _run_in_new_process(folder, *arguments, stdin="", env=None, module="fuzzvm"):
    done = subprocess.run(
        [sys.executable, "-m", module, *map(str, arguments)],
        cwd=folder,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        text=True,
    )
    return Ran(done.returncode, done.stdout, done.stderr)


@pytest.fixture(scope="session")
def cli_in():
    """Like `cli`, for fixtures that tests share. Its first argument is the folder to run in."""
    return _run_here


@pytest.fixture
def cli(tmp_path):
    """Run a command in the test's own process and folder, which saves starting Python."""
    return partial(_run_here, tmp_path)


@pytest.fixture
def cli_process(tmp_path):
    """Run a command in a new process: from a thread, or where the process is the subject."""
    return partial(_run_in_new_process, tmp_path)


@pytest.fixture
def altered_build(tmp_path):
    """Return a copy of a release's binary that runs `patch` as it starts, in place of a rebuild."""

    def altered_build(release, patch):
        original, home = resolve(release), tmp_path / "patched"
        packages = home / "lib/python{}.{}/site-packages".format(*original.series)
        packages.mkdir(parents=True)
        (packages / "sitecustomize.py").write_text(patch)
        (home / "pyvenv.cfg").write_text(f"home = {original.path.parent}\n")
        for library in original.path.parent.parent.glob("lib/*.so*"):
            (home / "lib" / library.name).symlink_to(library)
        (home / "bin").mkdir()
        return Path(shutil.copy(original.path, home / "bin/python3"))

    return altered_build
