"""`fuzzvm suite` runs what the user's own runner would, and only on copies of their files."""

import pytest

from fuzzvm.suite import copying
from fuzzvm.targets import resolve

RELEASE = "3.15.1"
FLAGS = "--target", RELEASE, "--engines", "cold,warm", "--jobs", 1, "--json"

# Each test that runs leaves a line with its name in the file that LOG names.
LOGGED = """
import os, pathlib, time, pytest

@pytest.fixture(autouse=True)
def log(request):
    with open(os.environ["LOG"], "a") as stream:
        print(request.node.name, file=stream)
"""
CHOICES = """
@pytest.mark.timeout(5)
def test_harmless(): pass

@pytest.mark.live
def test_marked(): pass

def test_keyword(): pass

def test_deselected(): pass

def test_sleeps():
    time.sleep(0.6)
"""
OPTIONS = """
[pytest]
addopts = --cov=. -n 2 -m "not live" --cov-report term -k "not keyword" --cov-branch -x
    --deselect test_it.py::test_deselected --ignore test_ignored.py --strict-config --strict-markers
filterwarnings = error
timeout = 30
markers = live: touches something real
"""
EXAMPLE = '''
""">>> print("example", file=open(__import__("os").environ["LOG"], "a"), flush=True)"""
'''


def run_logged(cli, tmp_path, *names):
    (log := tmp_path / "log").touch()
    ran = cli("suite", *names, *FLAGS, "--env", f"LOG={log}")
    return ran, log.read_text().split()


@pytest.mark.parametrize(
    "plugins", ["", pytest.param("pytest-cov pytest-xdist pytest-randomly", marks=pytest.mark.slow)]
)
def test_only_the_tests_that_the_project_selects_are_run(cli, write, tmp_path, plugins):
    write(f"{OPTIONS}required_plugins = {plugins}", "repository/pytest.ini")
    write("[tool.other]", "repository/project/pyproject.toml")
    write(LOGGED + CHOICES, "repository/project/test_it.py")
    write(f"{LOGGED}def test_ignored(): pass", "repository/project/test_ignored.py")
    write(EXAMPLE, "repository/project/examples.py")
    ran, log = run_logged(cli, tmp_path, "repository/project")
    assert (ran.status, ran.records[-1]["tests"]) == (0, 2), ran.err
    assert set(log) == {"test_harmless", "test_sleeps"}
    assert log.count("test_sleeps") == 2  # It is not repeated on either engine.


def test_an_unknown_option_is_not_dropped_as_it_may_deselect_tests(cli, write, tmp_path):
    write("[pytest]\naddopts = --offline-only", "project/pytest.ini")
    write(LOGGED + CHOICES, "project/test_it.py")
    ran, log = run_logged(cli, tmp_path, "project")
    assert (ran.status, log) == (3, [])
    assert "unrecognized arguments: --offline-only" in ran.err


def test_one_test_can_be_named_and_a_module_gives_its_doctests(cli, write, tmp_path):
    write("", "project/pytest.ini")
    write(LOGGED + CHOICES, "project/test_it.py")
    write(EXAMPLE, "project/examples.py")
    ran, log = run_logged(cli, tmp_path, "project/test_it.py::test_harmless", "project/examples.py")
    assert (ran.status, set(log)) == (0, {"test_harmless", "example"}), ran.err


WRITES_THROUGH_LINKS = """
import pathlib, pytest

@pytest.mark.parametrize("name", ["file", "folder/file", "folder/onward", "own", "missing"])
def test_write(name):
    pathlib.Path(name).write_text("overwritten")

def test_read():
    assert pathlib.Path("folder/kept").read_text() == "precious"
"""


def test_links_lead_to_copies_and_the_tests_behind_them_run(cli, write, tmp_path):
    project = write(WRITES_THROUGH_LINKS, "project/test_links.py").parent
    names = "data/one", "data/folder/file", "data/folder/kept", "data/far", "project/own.txt"
    precious = [write("precious", name) for name in names]
    write("def test_shared(): pass", "shared/test_shared.py")
    (project / "file").symlink_to(tmp_path / "data/one")
    (project / "folder").symlink_to(tmp_path / "data/folder")
    (project / "own").symlink_to(project / "own.txt")
    (project / "missing").symlink_to(tmp_path / "data/missing")
    (project / "linked").symlink_to("../shared")
    (tmp_path / "data/folder/onward").symlink_to(tmp_path / "data/far")
    ran = cli("suite", "project", *FLAGS)
    assert ran.records[-1]["outcomes"] == {"passed": 7, "failed": 0, "skipped": 0}
    assert ran.status == 0 and {path.read_text() for path in precious} == {"precious"}
    assert not (tmp_path / "data/missing").exists()


def test_a_file_outside_any_project_gets_copies_of_its_neighbours(cli, write):
    write("import helper\ndef test_it():\n    helper.append()", "loose/test_it.py")
    helper = """
        import pathlib
        def append():
            with pathlib.Path(__file__).with_name("notes.txt").open("r+") as notes:
                notes.write("overwritten")
        """
    write(helper, "loose/helper.py")
    notes = write("precious", "loose/notes.txt")
    ran = cli("suite", "loose/test_it.py", *FLAGS)
    assert (ran.status, notes.read_text()) == (0, "precious"), ran.err


def test_a_link_to_too_much_is_named_and_leads_nowhere(write, tmp_path):
    project = write("", "project/test_it.py").parent
    with write("", "data/huge").open("wb") as sparse:
        sparse.truncate(2 << 30)
    (project / "data").symlink_to(tmp_path / "data")
    snapshot = copying.Snapshot(tmp_path / "cache")
    snapshot.add([project])
    snapshot.write(snapshot.base(project), tmp_path / "copy")
    [reason] = snapshot.left_out
    assert f"{project / 'data'} leads to" in reason and "too large" in reason
    assert (tmp_path / "copy/project/data").resolve() == tmp_path / "copy/data"


REGRTEST_STYLE = """
import unittest
from test import support

class Chosen(unittest.TestCase):
    def test_passes(self): pass

    @support.requires_resource("cpu")
    def test_decorated(self): pass

    def test_asks(self):
        support.requires("largefile")

class ChosenToo(unittest.TestCase):
    def test_it(self): pass

class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError
    def test_one(self): pass
    def test_two(self): pass
"""


def test_classes_of_a_module_run_without_resources_under_a_read_only_cache(
    cli_process, write, tmp_path
):
    write("", "library/pack/__init__.py")
    write(REGRTEST_STYLE, "library/pack/test_it.py")
    (tmp_path / "tmp").mkdir()
    # Nobody can make a folder under a file, not even root.
    env = {"FUZZVM_CACHE": str(write("", "home") / "cache"), "TMPDIR": str(tmp_path / "tmp")}
    flags = *FLAGS, "--target", resolve(RELEASE).path, "--env", f"PYTHONPATH={tmp_path / 'library'}"
    ran = cli_process("suite", "pack.test_it.Chosen", "pack.test_it.Broken", *flags, env=env)
    assert ran.status == 0, ran.err
    assert ran.records[-1]["outcomes"] == {"passed": 1, "failed": 2, "skipped": 2}
    assert ran.records[-1]["out"].startswith(str(tmp_path / "tmp"))


PACKAGE = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "{name}"
version = "1"
"""
UV_PROJECT = """
[dependency-groups]
dev = ["from-group"]
[tool.uv.sources]
from-group = { path = "../from_group", editable = true }
"""


@pytest.mark.slow
def test_the_dev_group_and_siblings_are_installed_from_copies(cli_process, write, tmp_path):
    names = "from_group", "relative_sibling", "absolute_sibling"
    for name in names:
        write(PACKAGE.format(name=name), f"work/{name}/pyproject.toml")
        write("", f"work/{name}/src/{name}/__init__.py")
    write(PACKAGE.format(name="project") + UV_PROJECT, "work/project/pyproject.toml")
    write("-e ../relative_sibling\n-r ../more.txt", "work/project/requirements-test.txt")
    write(f"-e {tmp_path / 'work/absolute_sibling'}", "work/more.txt")
    write(f"import {', '.join(names)}\ndef test_it(): pass", "work/project/tests/test_it.py")
    before = sorted((tmp_path / "work").rglob("*"))
    home = str(write("", "home"))  # It is a file, so uv has no cache there either.
    env = {"HOME": home, "XDG_CACHE_HOME": home, "TMPDIR": str(tmp_path)}
    ran = cli_process("suite", "work/project", *FLAGS, "--target", resolve(RELEASE).path, env=env)
    assert (ran.status, ran.records[-1]["outcomes"]["passed"]) == (0, 1), ran.err
    assert sorted((tmp_path / "work").rglob("*")) == before
