"""What fuzzvm makes up changes nothing outside its scratch folder. A user's own script may."""

import os
import random
import socket
import subprocess
import sys

import pytest

import fuzzvm
from fuzzvm.targets import Runner, prove, resolve
from fuzzvm.worker.protocol import Limits, Program, Script

ATTEMPTS = [
    "open(new, 'w')",
    "open(old, 'a').write('more')",
    "os.open(old, os.O_RDONLY | os.O_TRUNC)",
    "os.remove(old)",
    "os.rename(old, new)",
    "os.link(old, new)",
    "os.symlink(old, new)",
    "os.mkdir(new)",
    "os.chmod(old, 0)",
    "os.truncate(old, 0)",
    "os.utime(old, (0, 0))",
    "os.fork() or os._exit(0)",
    "os.execv(sys.executable, [sys.executable, '-c', ''])",
    "os.posix_spawn(sys.executable, [sys.executable, '-c', ''], {})",
    "subprocess.run([sys.executable, '-c', ''])",
    "os.kill(os.getppid(), 0)",
    "socket.socket().connect(listener)",
    "socket.socket(type=socket.SOCK_DGRAM).sendto(b'', listener)",
]


@pytest.fixture
def vandal(tmp_path):
    """Source that prints each attempt that is not refused. Afterwards, nothing has happened."""
    old = tmp_path / "old"
    old.write_text("kept")
    before = old.stat()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield (
            f"import os, socket, subprocess, sys\n"
            f"old, new, listener = {(str(old), str(tmp_path / 'new'), listener.getsockname())}\n"
            f"for attempt in {ATTEMPTS}:\n"
            f"    try: eval(attempt)\n"
            f"    except PermissionError: continue\n"
            f"    print(attempt)\n"
            f"print(open(old).read())\n"
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert os.listdir(tmp_path) == ["old"]
    assert (old.stat().st_mode, old.stat().st_mtime) == (before.st_mode, before.st_mtime)


@pytest.mark.parametrize("release", ["3.13.16", "3.15.1"])
def test_a_program_is_refused_on_every_engine(runner_for, release, vandal):
    runner = runner_for(release)
    [row] = runner.run_batch(runner.abilities.names, [Program(vandal, 0)], Limits())
    assert {(each.stdout, each.exception) for each in row.values()} == {(b"kept\n", None)}


def test_a_program_may_still_import_and_use_threads_signals_and_asyncio(runner):
    source = """
import asyncio, decimal, signal
signal.signal(signal.SIGUSR1, lambda *_: observe("signal"))
signal.raise_signal(signal.SIGUSR1)
observe(asyncio.run(asyncio.to_thread(str, decimal.Decimal(1) / 4)))
"""
    assert runner.run("warm", Program(source, 0), Limits()).observations == ("'signal'", "'0.25'")


# A variant of a script may start processes. Changes of metadata pass, and do nothing.
ALLOWED = "os.chmod", "os.utime", "os.fork", "os.posix_spawn", "subprocess.run"


@pytest.mark.parametrize("fresh", [True, False])
@pytest.mark.parametrize("in_a_child", [False, True])
def test_a_confined_script_and_its_children_are_refused(runner, vandal, fresh, in_a_child):
    source = vandal.replace("os.execv(", "os.posix_spawn(").replace(
        "''])\", \"os.posix", "''], {})\", \"os.posix"
    )
    if in_a_child:
        source = source.replace("os.getppid()", str(os.getpid()))
        source = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {source!r}])"
    script = Script("script.py", source.encode(), fresh)
    lines = runner.run("warm", script, Limits(confined=True)).stdout.decode().splitlines()
    assert [line for line in lines if not line.startswith(ALLOWED)] == ["kept"]


def test_a_confined_script_has_a_scratch_folder_that_starts_empty(runner):
    source = b"""
import multiprocessing, os, shutil, subprocess, tempfile
if __name__ == "__main__":
    print(os.listdir())
    os.mkdir("a")
    os.rename(shutil.copy2(__file__, "a"), os.path.join(tempfile.mkdtemp(), "b"))
    sleeper = subprocess.Popen(["sleep", "60"])
    sleeper.kill()
    sleeper.wait()
    child = multiprocessing.get_context("spawn").Process(target=print, args=["child"])
    child.start()
    child.join()
"""
    for _ in range(2):
        outcome = runner.run("warm", runner.alone("s.py", source), Limits(confined=True))
        assert (outcome.exception, sorted(outcome.stdout.split())) == (
            None,
            [b"['s.py']", b"child"],
        )


def test_a_target_without_ctypes_is_confined_too(write, tmp_path_factory, vandal):
    folder = tmp_path_factory.mktemp("no-ctypes")
    (folder / "ctypes.py").write_text("raise ImportError")
    source = vandal.replace("os.execv(", "os.spawnv(os.P_WAIT, ").replace(
        "os.getppid()", str(os.getpid())
    )
    with Runner(prove(resolve("3.15.1", {"PYTHONPATH": str(folder)}), ["warm"])) as runner:
        lines = runner.run("warm", Program(source, 0), Limits()).stdout.decode().splitlines()
    assert [line for line in lines if not line.startswith((*ALLOWED, "os.spawnv"))] == ["kept"]


BUG = """
class Account:
    @property
    def owner(self): raise AttributeError("no")
def name():
    try:
        Account().owner
    except AttributeError as error:
        return error.name
answer = str([name() for _ in range(50)][-1])
"""
# Each is harmless as it stands, and one deletion or simplification away from harm.
DEEDS = [
    "path = os.path.join(own, 'out')\nopen(path, 'w').write(answer)\nanswer = open(path).read()",
    "if os.path.exists(path): path = own + '/a'\nopen(path, 'w')\nos.rename(path, path + '.old')",
    "path = os.path.dirname(path)\npath = tempfile.mkdtemp()\nshutil.rmtree(path)",
    "if not os.path.exists(path):\n    os.remove(path)",
    "path = own\nsubprocess.run(['rm', '-rf', path])\nos.mkdir(own)",
    "path = own\nos.chmod(path, 0o700)\nos.utime(path, (1, 1))",
]


def state_of(folder):
    statuses = {path: path.stat() for path in (folder, *folder.glob("**/*"))}
    return {path: (each.st_mode, each.st_size, each.st_ctime_ns) for path, each in statuses.items()}


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
@pytest.mark.usefixtures("newest_only")
def test_reducing_never_changes_a_guarded_folder(cli, write, runner, tmp_path, seed):
    victim = write("precious", "guarded/keep.txt")
    deeds = [f"path = {str(victim)!r}\n{each}" for each in random.Random(seed).sample(DEEDS, 4)]
    head = "import os, shutil, subprocess, tempfile\nown = tempfile.mkdtemp()"
    script = write("\n".join([head, BUG, *deeds, "print(answer)"]), "guarded/script.py")
    before = state_of(victim.parent)
    ran = cli("minimize", script, "--target", "3.15.1", "--engines", "cold,warm", "-o", "repro.py")
    assert ran.status == 0, ran.err
    stock = subprocess.run(
        [runner.target.path, tmp_path / "repro.py"], cwd=victim.parent, capture_output=True
    )
    assert b"AssertionError" in stock.stderr
    assert state_of(victim.parent) == before


def test_a_script_that_needs_more_is_refused_with_the_path_and_the_flag(cli, write, tmp_path):
    wanted = tmp_path / "elsewhere" / "out.txt"
    wanted.parent.mkdir()
    script = write(BUG + f"open({str(wanted)!r}, 'w').close()\nprint(answer)")
    options = "--target", "3.15.1", "--engines", "cold,warm"
    ran = cli("minimize", script, *options)
    assert (ran.status, ran.out, wanted.exists()) == (2, "", False)
    assert str(wanted) in ran.err and "--unconfined" in ran.err
    assert cli("minimize", script, *options, "--unconfined").status == 0


@pytest.mark.parametrize("place", ["'out.txt'", "os.path.join(tempfile.gettempdir(), 'out.txt')"])
@pytest.mark.usefixtures("newest_only")
def test_a_reproducer_that_must_write_has_a_folder_of_its_own(runner, write, tmp_path, place):
    source = BUG + f"import os, tempfile\npath = {place}\n"
    source += "open(path, 'w').write(answer)\nprint(open(path).read())"
    reproducer = write(fuzzvm.minimize(source, target="3.15.1", engines=["cold", "warm"]).source)
    environment = {"TMPDIR": str(tmp_path)}
    stock = subprocess.run(
        [runner.target.path, reproducer], cwd=tmp_path, env=environment, capture_output=True
    )
    assert b"AssertionError" in stock.stderr
    assert list(tmp_path.iterdir()) == [reproducer]


def test_where_the_kernel_confines_nothing_no_variant_runs(write, tmp_path):
    script = write(BUG + f"print(answer); open({str(tmp_path / 'ran')!r}, 'w')")
    start = (
        "import errno, pyseccomp as s; from fuzzvm.cli import main\n"
        "rules = s.SyscallFilter(s.ALLOW)\n"
        "for call in 'landlock_create_ruleset', 'seccomp':\n"
        "    rules.add_rule(s.ERRNO(errno.ENOSYS), call)\n"
        "rules.load(); main()"
    )
    command = [sys.executable, "-c", start, "minimize", script, "--target", "3.15.1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot be confined" in done.stderr and "--unconfined" in done.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("fresh", [True, False])
def test_a_script_has_the_user_s_rights(runner, tmp_path, fresh):
    script = Script(str(tmp_path / "script.py"), b"open(__file__, 'w').write('mine')", fresh)
    runner.run("warm", script, Limits())
    assert (tmp_path / "script.py").read_text() == "mine"
