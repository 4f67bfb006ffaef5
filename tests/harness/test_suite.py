"""`fuzzvm suite`, and reducing through packages."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fuzzvm.compare import Side
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce.packages import with_packages
from fuzzvm.worker.protocol import Limits

NAMES = """
class Account:
    @property
    def owner(self):
        raise AttributeError

def missing_name():
    try:
        Account().owner
    except AttributeError as error:
        return error.name

def unused():
    \"""
    >>> 1 + 1
    2
    \"""
"""
TESTS = """
import os, random, pytest
from shop import missing_name

@pytest.fixture
def wanted(request):
    yield "owner"

def test_exits():
    os._exit(3)

def test_never_ends():
    while True:
        pass

def test_fails_everywhere():
    assert False

def test_varies():
    print(random.SystemRandom().choice(["a b", "c"]) * random.SystemRandom().randrange(999))

@pytest.mark.parametrize("times", [5])
def test_name(wanted, times):
    for _ in range(times):
        assert missing_name() == wanted
"""
FLAGS = "--target", "3.14.8", "--engines", "cold,warm", "--jobs", 1, "--json"


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_test_that_differs_comes_back_alone_and_no_other_is_lost(cli, write, tmp_path):
    write(NAMES, "project/shop/names.py")
    write("from .names import *", "project/shop/__init__.py")
    write(TESTS, "project/tests/test_shop.py")
    write("import nowhere", "project/tests/test_broken.py")
    before = files_under(tmp_path / "project")
    ran = cli("suite", "project", *FLAGS, "--timeout", 1, "--no-corpus", "--out", "out")
    finding, totals = ran.records
    assert ran.status == 1 and files_under(tmp_path / "project") == before
    assert totals["differing"] == ["tests/test_shop.py::test_name[5]"]
    assert (totals["tests"], totals["unstable"]) == (3, ["tests/test_shop.py::test_varies"])
    assert totals["outcomes"] == {"passed": 2, "failed": 1, "skipped": 0}
    problems = (
        "test_broken.py cannot be collected",
        "exits with status 3",
        "test_never_ends never ends",
    )
    assert all(said in line for said, line in zip(problems, totals["problems"], strict=True))
    reproducer = (tmp_path / finding["repro"]).read_text()
    assert "import" not in reproducer and reproducer.count("\n") < 30
    assert finding["signature"] == "specializer LOAD_ATTR_PROPERTY raising:AttributeError"
    assert cli("report", "out").status == 0


def test_a_difference_is_reduced_to_the_earlier_tests_that_it_needs(cli, write):
    idle = "".join(f"    def test_{name}(self): pass\n" for name in "ace")
    tests = "    def test_b(self): [missing_name() for _ in range(5)]\n"
    tests += "    def test_d(self): self.assertEqual(missing_name(), 'owner')\n"
    write(
        f"import unittest\n{NAMES}\nclass T(unittest.TestCase):\n{idle}{tests}", "library/ours.py"
    )
    path = "--env", f"PYTHONPATH={write('', 'library/empty').parent}"
    [totals] = cli("suite", "ours", *FLAGS, *path, "--repeat", 1, "--no-minimize").records
    assert totals["needs_earlier"] == {"ours.T.test_d": ["ours.T.test_b"]}


HIDDEN = """
import unittest

def name():
    return [missing_name() for _ in range(20)][-1]

def test_subtest(subtests):
    with subtests.test("fails everywhere"):
        assert False
    with subtests.test("name"):
        assert name() == "owner"

class T(unittest.TestCase):
    def test_subtest(self):
        with self.subTest("name"):
            assert name() == "owner"

def test_long_output():
    print("x" * 100_000, name())
"""


@pytest.mark.slow
def test_a_difference_shows_in_a_subtest_and_after_long_output(cli, write):
    write(NAMES + HIDDEN, "project/test_it.py")
    ran = cli("suite", "project", *FLAGS, "--no-minimize")
    names = "T::test_subtest", "test_long_output", "test_subtest"
    assert ran.records[-1]["differing"] == [f"test_it.py::{name}" for name in names]
    assert ran.status == 1


CRASH_UNDER_THE_JIT = """
import atexit, os, signal, sys, unittest

def crash():
    if sys._jit.is_enabled():
        os.kill(os.getpid(), signal.SIGSEGV)

class T(unittest.TestCase):
    def test_it(self):
        {in_test}

{at_import}
"""


def test_a_crash_before_or_after_the_tests_is_pinned_on_its_cause(cli, write, tmp_path):
    write(CRASH_UNDER_THE_JIT.format(in_test="pass", at_import="crash()"), "library/early.py")
    late = CRASH_UNDER_THE_JIT.format(in_test="atexit.register(crash)", at_import="")
    write(late, "library/late.py")
    path = "--env", f"PYTHONPATH={tmp_path / 'library'}"
    ran = cli("suite", "early", "late", *path, "--engines", "cold,jit", "--no-minimize")
    assert ran.status == 1
    assert "differs: the import of early (crash, blame: jit)" in ran.out
    assert "differs: late.T.test_it (crash, blame: jit)" in ran.out


@pytest.mark.slow
def test_a_known_crash_at_import_is_reduced_and_is_red(cli, write, corpus_folder):
    write((corpus_folder / "super-operand-crash.py").read_text(), "project/table.py")
    write("import table\ndef test_it(): pass", "project/test_it.py")
    write("def test_it(): pass", "project/test_other.py")
    ran = cli("suite", "project", "--jobs", 1, "--json", "--out", "out")
    finding, totals = ran.records
    assert (ran.status, finding["kind"], finding["blame"]) == (1, "crash", "jit")
    assert finding["known"] and finding["minimized"]
    assert (totals["differing"], totals["engines"]["jit"]) == (["test_it.py"], 1)


NO_EVIDENCE = """
import pytest

@pytest.fixture
def database():
    import no_such_driver

def test_fails_in_its_fixture(database): pass

@pytest.mark.skip
def test_is_skipped(): pass
"""


def test_a_suite_in_which_no_test_passes_is_inconclusive(cli, write):
    write(NO_EVIDENCE, "project/test_it.py")
    write("import pytest\npytest.importorskip('no_such_driver')", "project/test_skipped.py")
    ran = cli("suite", "project", *FLAGS[:-1])
    assert ran.status == 3 and "0 passed, 1 failed, 2 skipped" in ran.out
    assert "no test of project passed" in ran.err and "no_such_driver" in ran.err


def test_a_file_that_cannot_be_collected_is_inconclusive_though_others_pass(cli, write):
    write("import os\nos._exit(0)", "project/test_exits.py")
    write("import nowhere", "project/test_imports.py")
    write("def test_it(): pass", "project/test_passes.py")
    ran = cli("suite", "project", *FLAGS)
    assert (ran.status, ran.records[-1]["outcomes"]["passed"]) == (3, 1)
    assert ran.records[-1]["problems"] == [
        "test_exits.py cannot be collected: its import exits with status 0",
        "test_imports.py cannot be collected: ModuleNotFoundError: No module named 'nowhere'",
    ]


def test_a_name_without_tests_is_inconclusive_and_a_missing_file_is_refused(cli):
    ran = cli("suite", "keyword", "no.such", "json.NoSuchClass", *FLAGS)
    assert ran.status == 3
    assert ran.records[-1]["outcomes"] == {"passed": 0, "failed": 0, "skipped": 0}
    assert "no tests were found in keyword" in ran.err and "No module named 'no'" in ran.err
    assert "json has no module, class or test named NoSuchClass" in ran.err
    ran = cli("suite", "gone.py", *FLAGS)
    assert ran.status == 2 and "not a file" in ran.err


INTERRUPTS = """
import os, signal, time, unittest

class First(unittest.TestCase):
    pass

def log(self):
    with open(os.environ["LOG"], "a") as stream:
        stream.write(".")

for number in range(50):  # These fill the first part.
    setattr(First, f"test_{number}", log)

class Second(unittest.TestCase):
    def test_interrupts_once(self):
        if os.path.exists(os.environ["PID"]):
            with open(os.environ["PID"]) as stream:
                os.kill(int(stream.read()), signal.SIGTERM)
            time.sleep(60)
"""


def test_an_interrupted_run_is_resumed_after_the_parts_that_were_done(cli, write, tmp_path):
    library, log, pid = (
        write(INTERRUPTS, "library/ours.py").parent,
        write("", "log"),
        tmp_path / "pid",
    )
    arguments = ["suite", "ours", *map(str, FLAGS), "--out", str(tmp_path / "out")]
    arguments += f"--env=PYTHONPATH={library}", f"--env=LOG={log}", f"--env=PID={pid}"
    command = ["sh", "-c", 'echo $$ > "$0"; exec "$@"', pid, sys.executable, "-m", "fuzzvm"]
    first = subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True)
    assert first.returncode == 130
    pid.unlink()
    runs = log.read_text()
    ran = cli(*arguments)
    assert (ran.status, ran.records[-1]["outcomes"]["passed"]) == (0, 51)
    assert log.read_text() == runs


ONE_BUG_THRICE = """
def test_a():
    assert [missing_name() for _ in range(20)][-1] == "owner"

def test_b():
    assert [missing_name() for _ in range(20)][-1] == "owner"

def test_c({fixture}):
    assert [missing_name() for _ in range(20)][-1] == "owner"
"""


@pytest.mark.slow
@pytest.mark.parametrize(("fixture", "status"), [("", 0), ("capsys", 1)])
def test_a_run_is_green_only_if_every_test_reduces_to_a_known_bug(cli, write, fixture, status):
    """With `capsys`, the third test cannot be written down, so nothing shows that it is known."""
    write(NAMES + ONE_BUG_THRICE.format(fixture=fixture), "project/test_it.py")
    ran = cli("suite", "project", *FLAGS, "--out", "out")
    assert (ran.status, len(ran.records[-1]["differing"])) == (status, 3)
    assert ran.err.count("Reducing") == 3


ASYNCHRONOUS = """
import pytest_asyncio

@pytest_asyncio.fixture
async def rounds():
    yield 20

async def test_name(subtests, rounds):
    with subtests.test("name"):
        assert [missing_name() for _ in range(rounds)][-1] == "owner"
"""


@pytest.mark.slow
def test_a_coroutine_with_fixtures_is_reduced_without_its_plugin(cli, write, tmp_path):
    write("[pytest]\nasyncio_mode = auto\nrequired_plugins = pytest-asyncio", "project/pytest.ini")
    write(NAMES + ASYNCHRONOUS, "project/test_it.py")
    finding, _ = cli("suite", "project", *FLAGS, "--out", "out").records
    assert finding["minimized"] and finding["known"]
    assert "async" not in (tmp_path / finding["repro"]).read_text()


def test_pasted_modules_keep_their_names_apart(runner, write):
    write("from . import one\nfrom .two import size as length, max", "pack/__init__.py")
    write("import re\nsize = 1\ndef get():\n    return size, max(0, 2), __name__", "pack/one.py")
    write(
        "import re\nsize = 2\ndef max():\n    global size\n    size += 1\ndef idle():\n    pass",
        "pack/two.py",
    )
    main = (
        "import pack.two\ndef show(size):\n    pack.max()\n"
        "    print(pack.one.get(), pack.two.size, pack.one.size, size)\nshow(9)"
    )
    given = Input.of_file(write(main))
    with Parser(runner.target) as parser:
        pruned, *_, whole = with_packages(parser, given, Side(runner, "cold"), Limits())
    assert "idle" in whole and "idle" not in pruned
    for text in pruned, whole:
        outcome = runner.run("warm", runner.alone("a.py", text.encode()), Limits())
        assert outcome.stdout == b"(1, 2, 'pack.one') 3 1 9\n"


@pytest.mark.slow
def test_plug_ins_and_data_files_come_into_the_one_file(cli, write, runner, tmp_path):
    write("from . import base\nSTART = base.START\ndel base", "pack/__init__.py")
    write("START = 0", "pack/base.py")
    write(
        "from pack import START\ndef count(readings):\n    found = START\n"
        "    for reading in readings:\n        if reading == 0.0:\n"
        "            form = '%s'\n            found += form % reading == '-0.0'\n    return found",
        "pack/zeros.py",
    )
    write("0.0\n-0.0\n-0.0\n", "readings.txt")
    script = write(
        "import importlib, os, pack\nplugin = importlib.import_module('pack.' + 'zeros')\n"
        "plugin.count([0.0] * 20_000)\n"
        "with open(os.path.join(os.path.dirname(__file__), 'readings.txt')) as file:\n"
        "    print(plugin.count([*map(float, file)]))"
    )
    ran = cli("minimize", script, "-o", "repro.py")
    assert ran.status == 0, ran.err
    text = (tmp_path / "repro.py").read_text()
    assert "assert" in text and "pack" not in text and str(tmp_path) not in text


def test_an_included_package_has_its_sites_compared(cli, write):
    write("def add(a, b):\n    return a + b", "pack/__init__.py")
    script = write("import pack\nfor x in [1] * 9 + [1.5] * 3:\n    pack.add(x, x)")
    [record] = cli("explain", script, "--include", "pack", "--json").records
    [site] = (each for each in record["sites"] if each["module"] == "pack")
    assert (site["line"], site["agreed"], site["cpython"]["misses"]) == (2, True, 3)
    assert "no such package" in cli("check", script, "--include", "pakc").err


STORMS = """
def storm():
    for text in ["\\u20ac"] * 300:
        text[0]
        text[0]
"""


def test_an_included_package_gives_one_line_for_each_cause(cli, write):
    write(STORMS, "project/storms.py")
    write("import storms\ndef test_it():\n    storms.storm()", "project/test_storms.py")
    flags = "--target", "3.14.8", "--include", "storms", "--jobs", 1, "--json"
    [signal] = cli("suite", "project", *flags).records[-1]["deopt_signals"]
    assert "deopt storm BINARY_OP" in signal


LABELS = """
import unittest
from .xxlimited import Str

class Label:
    def __str__(self):
        return Str()

class T(unittest.TestCase):
    def test_kind(self):
        for each in [Label()] * 9000:
            kind = type(str(each))
        assert kind is not str
"""


@pytest.mark.slow
def test_an_extension_module_that_is_needed_comes_with_the_reproducer(cli, runner, write, tmp_path):
    [extension] = runner.target.path.parent.parent.glob("lib/python3*/lib-dynload/xxlimited.*")
    write("", "project/shop/__init__.py")
    package = write(LABELS, "project/shop/test_labels.py").parent
    shutil.copy(extension, package)
    found, _ = cli(
        "suite", package.parent, "--jobs", 1, "--json", "--out", tmp_path / "out"
    ).records
    folder = shutil.move(Path(found["repro"]).parent, tmp_path / "elsewhere")
    assert extension.name in (folder / "repro.py").read_text()
    for jit in (0, 1):
        command, env = [runner.target.path, "repro.py"], {"PYTHON_JIT": str(jit)}
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True)
        assert (done.returncode, b"AssertionError" in done.stderr) == (jit, jit)
