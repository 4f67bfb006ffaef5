"""`suite --baseline`. The tests ask which of two releases runs them, to stand for a patch."""

import json

import pytest

AGAINST = "--target", "3.13.2", "--baseline", "3.13.16", "--engines", "cold,warm"
FLAGS = *AGAINST, "--jobs", 1, "--json"

HEAD = """
import os, signal, sys, unittest
PATCHED = sys.version_info.micro == 2
"""
WRONG_VALUE = """
class Value(unittest.TestCase):
    def test_wrong(self):
        self.assertEqual(1 + PATCHED, 1)
"""
ENDINGS = """
class Ending(unittest.TestCase):
    def test_crash(self):
        if PATCHED:
            os.kill(os.getpid(), signal.SIGSEGV)
"""
HANG = """
class Hang(unittest.TestCase):
    def test_hang(self):
        while PATCHED:
            pass
"""
HARMLESS = """
class Harmless(unittest.TestCase):
    def test_mended(self):
        assert PATCHED

    def test_prints_its_build(self):
        print(sys.version, sys.executable, os.__file__)

    if PATCHED:
        def test_added(self):
            pass
"""
# Both releases lose the attribute's name once the load is specialized.
OLD = """
class Account:
    @property
    def owner(self):
        raise AttributeError

def check_name():
    for _ in range(20):
        try:
            Account().owner
        except AttributeError as error:
            name = error.name
    assert name == "owner"

class Old(unittest.TestCase):
    def test_one(self): check_name()
    def test_two(self): check_name()
"""
SPECIALIZER = """
import dis

class Specializer(unittest.TestCase):
    def test_specializes(self):
        def add(a):
            return a + a
        for _ in range(20):
            add(1.0 if PATCHED else 1)
        names = [each.opname for each in dis.get_instructions(add, adaptive=True)]
        assert "BINARY_OP_ADD_INT" in names
"""


@pytest.fixture
def review(cli, write, tmp_path):
    """Reviews modules that are given by name and body."""

    def review(*flags, **bodies):
        for name, body in bodies.items():
            write(HEAD + body, f"library/{name}.py")
        return cli("suite", *bodies, *flags, "--env", f"PYTHONPATH={tmp_path / 'library'}")

    return review


def test_what_a_patch_breaks_on_every_tier_is_introduced(review):
    broken = f"if PATCHED:\n    import nowhere\n{WRONG_VALUE}"
    bodies = {"runs": WRONG_VALUE + ENDINGS + SPECIALIZER, "broken": broken}
    ran = review(*AGAINST, "--no-minimize", **bodies)
    assert [line.strip() for line in ran.out.splitlines() if "differs" in line] == [
        "differs: the import of broken (result, blame: runtime)",
        "differs: runs.Ending.test_crash (crash, blame: runtime)",
        "differs: runs.Specializer.test_specializes (result, blame: specializer)",
        "differs: runs.Value.test_wrong (result, blame: runtime)",
    ]
    assert ran.status == 1 and ran.out.count("introduced") == 4


def test_tests_that_a_patch_mends_or_adds_leave_it_green(review):
    ran = review(*FLAGS, harmless=HARMLESS)
    [totals] = ran.records
    assert (ran.status, totals["tests"], totals["differing"], totals["unstable"]) == (0, 3, [], [])


def test_tests_of_the_specializer_count_though_they_fail_on_cold(review):
    ran = review("--target", "3.13.16", "--json", hot=SPECIALIZER)
    assert (ran.status, ran.records[-1]["unstable"]) == (0, ["hot.Specializer.test_specializes"])


@pytest.mark.slow
def test_old_failures_are_green_and_do_not_hide_an_introduced_one(review):
    assert review(*FLAGS, "--no-minimize", ours=OLD).status == 0
    deep = """
def start(a, *rest):
    return "ran on" if a > 3000 else start(a + 1)

class Recursion(unittest.TestCase):
    def test_limit(self):
        self.assertRaises(RecursionError, start, 0)
"""
    ran = review(*FLAGS, "--out", "out", ours=OLD + deep)
    assert (ran.status, len(ran.records[-1]["differing"])) == (1, 3)
    [introduced] = [each for each in ran.records[:-1] if each["introduced"]]
    assert "test:ours.Recursion.test_limit" in introduced["tags"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "kind"),
    [(HANG, "hang"), (f"assert not PATCHED\n{WRONG_VALUE}", "exception")],
    ids=["hang", "import"],
)
def test_a_regression_in_a_project_gets_a_reproducer(cli, write, tmp_path, body, kind):
    write(HEAD + body, "project/test_it.py")
    ran = cli("suite", "project", *FLAGS, "--out", "out")
    stored = json.loads(next(tmp_path.glob("out/findings/*/finding.json")).read_text())
    assert (ran.status, stored["kind"], stored["blame"]) == (1, kind, "runtime")
    assert stored["introduced"] and stored["minimized"]


REWRITTEN = """
import unittest

class T(unittest.TestCase):
    def test_prints(self):
        print({value})

    def test_fails(self):
        assert {value} == 1

    def test_named_{value}(self):
        pass
"""


@pytest.mark.slow
def test_a_module_that_a_patch_rewrites_need_only_pass(cli, write, tmp_path):
    """Each release finds its own text of the module, as each build does in its `Lib/test`."""
    write(REWRITTEN.format(value=1), "16/rewritten.py")
    write(REWRITTEN.format(value=2), "2/rewritten.py")
    folder = f"{str(tmp_path)!r} + f'/{{sys.version_info.micro}}'"
    write(f"import sys\nsys.path.append({folder})", "site/sitecustomize.py")
    ran = cli(
        "suite", "rewritten", *FLAGS, "--env", f"PYTHONPATH={tmp_path / 'site'}", "--out", "out"
    )
    finding, totals = ran.records
    assert (ran.status, totals["differing"]) == (1, ["rewritten.T.test_fails"])
    assert (totals["tests"], totals["unstable"], finding["introduced"]) == (3, [], True)


def test_check_holds_a_file_of_tests_against_the_baseline(cli, write):
    ran = cli("check", write(HEAD + WRONG_VALUE, "test_it.py"), *AGAINST, "--json")
    [record] = ran.records
    assert (record["verdict"], record["blame"], record["introduced"]) == (
        "diverge",
        "runtime",
        True,
    )
    assert ran.status == 1
