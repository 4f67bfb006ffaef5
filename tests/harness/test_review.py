"""`fuzzvm review`, and the changed lines of a patch.

A tiny tree stands for CPython's: it has a makefile with the same variables, and links a module of
its own to a real libpython. `scripts/check-review` tries patches to CPython itself.
"""

import platform
import shutil
import subprocess

import pytest

from fuzzvm.campaign import Plan, planning
from fuzzvm.campaign.marked import lines_of
from fuzzvm.campaign.records import Sighting, StoredFinding, followers
from fuzzvm.campaign.seeds import Seeds
from fuzzvm.compare import Comparison, Side
from fuzzvm.compare.cases import mismatch_in
from fuzzvm.compare.stock import StockRun
from fuzzvm.generate import printing
from fuzzvm.inputs.syntax import Parser
from fuzzvm.patch.diff import diff_of
from fuzzvm.patch.generated import origins
from fuzzvm.patch.trees import Tree
from fuzzvm.targets import Runner, cache, checkout, prove, recipes, resolve
from fuzzvm.targets.baseline import with_baseline
from fuzzvm.targets.commits import Commits
from fuzzvm.worker.protocol import Limits, Program

needs_a_compiler = pytest.mark.skipif(
    not (shutil.which("cc") and shutil.which("make") and platform.machine() == "x86_64"),
    reason="it takes make and a C compiler, on x86-64",
)

MAKEFILE = """\
CC = cc
LINKCC = cc
LIBRARY_OBJS = Objects/gadget.o
LIBS = -L{home}/lib -lpython3.13 -Wl,-rpath,{home}/lib
python: Programs/python.o $(LIBRARY_OBJS)
\t$(LINKCC) -o $@ $^ $(LIBS)
%.o: %.c pyconfig.h Include/gadget.h
\t$(CC) -c -O1 -IInclude -I{home}/include/python3.13 -o $@ $<
"""
MAIN = """\
#include <Python.h>
PyObject *PyInit_gadget(void);
int main(int argc, char **argv) {
    setenv("PYTHONHOME", "%s", 0);
    setenv("PYTHONPATH", "%s", 0);
    PyImport_AppendInittab("gadget", PyInit_gadget);
    return Py_BytesMain(argc, argv);
}
"""
GADGET = """\
#include <Python.h>
#include "gadget.h"

static PyObject *
sign(PyObject *self, PyObject *value)
{
    long number = PyLong_AsLong(value);
    if (number < 0) {
        PyErr_Clear();
        return PyLong_FromLong(NEGATIVE);
    }
    return PyLong_FromLong(1);
}

static PyMethodDef methods[] = {
    {"sign", sign, METH_O},
    {NULL},
};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "gadget", NULL, -1, methods};
PyObject *PyInit_gadget(void) { return PyModule_Create(&module); }
"""
SITE = """\
import os, sys, sysconfig
sysconfig.get_config_vars()["srcdir"] = os.path.dirname(sys.executable)
"""
BRANCH = "    return PyLong_FromLong(1);", "    if (number == 77) {\n        abort();\n    }\n"
TEST = """
import dis, gadget, unittest
from test.support import import_helper

class Tests(unittest.TestCase):
    def test_old(self):
        gadget.sign(1)
"""


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def add_branch(tree):
    edit(tree / "Objects/gadget.c", BRANCH[0], BRANCH[1] + BRANCH[0])


def git(folder, *arguments):
    who = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    return subprocess.check_output(["git", "-C", folder, *who, *arguments], text=True).strip()


@pytest.fixture
def tree(write, tmp_path):
    home = resolve("3.13.16").path.parent.parent
    files = {
        "Makefile": MAKEFILE.format(home=home),
        "Programs/python.c": MAIN % (home, write(SITE, "site/sitecustomize.py").parent),
        "Objects/gadget.c": GADGET,
        "Include/gadget.h": "#define NEGATIVE (-1)\n",
        "Lib/test/test_gadget.py": TEST,
        "Python/README": "",
        "pyconfig.h": "",
    }
    for name, text in files.items():
        write(text.encode(), f"tree/{name}")
    return tmp_path / "tree"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@needs_a_compiler
def test_the_changed_lines_that_a_script_runs_are_known_even_if_it_crashes(tree, tmp_path):
    base = shutil.copytree(tree, tmp_path / "base")
    add_branch(tree)
    edit(tree / "Objects/gadget.c", "        PyErr_Clear();\n", "")
    edit(tree / "Objects/gadget.c", "METH_O}", 'METH_O, "A table has no code."}')
    edit(tree / "Objects/gadget.c", "static PyObject *", "/* Only a comment. */ static PyObject *")
    edit(tree / "Include/gadget.h", "(-1)", "(-2)")
    for each in tree, base:
        subprocess.run(["make", "-C", each], check=True, capture_output=True)
    before = contents(tree), contents(base)
    abilities = with_baseline(prove(resolve(str(tree)), ["warm"]), resolve(str(base)))
    plan = planning.patched(Plan(abilities, ("warm",), 1, Limits()), print)

    assert plan.patch.why_unknown is None
    macro, deletion, test, branch = (
        "Include/gadget.h:1",
        *(f"Objects/gadget.c:{n}" for n in (9, 11, 12)),
    )
    assert [*map(str, plan.patch.lines.measured)] == [macro, deletion, test, branch]
    assert [*map(str, plan.patch.lines.unmeasured)] == ["Objects/gadget.c:18"]
    with Runner(plan.abilities) as runner:
        ran = {
            argument: lines_of(runner, plan, f"import gadget\ngadget.sign({argument})", "runtime")
            for argument in (-5, 5, 77)
        }
    assert ran == {-5: (macro, deletion), 5: (test,), 77: (test, branch)}
    assert (contents(tree), contents(base)) == before

    (tree / "Objects/gadget.c").write_text(GADGET + "int later;\n")
    stale = planning.patched(Plan(abilities, ("warm",), 1, Limits()), print).patch
    assert stale.lines is None and "has changed since the target was built" in stale.why_unknown


@needs_a_compiler
@pytest.mark.slow
def test_a_review_is_not_green_until_the_patch_has_run(cli, tree, tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/targets").symlink_to(cache.folder() / "targets")
    env = {"FUZZVM_CACHE": str(tmp_path / "cache"), "GITHUB_ACTIONS": "true"}
    git(tree, "init", "--quiet", "--initial-branch=main")
    git(tree, "add", ".")
    git(tree, "commit", "--quiet", "-m", "the base")
    search = "--engines=cold,warm", "--no-corpus", "--no-minimize", "--jobs=1", "--json"

    def review(count):
        before = contents(tree)
        ran = cli(
            "review",
            "--repo",
            tree / "Objects",
            "--build",
            "make",
            "--out",
            "out",
            "--",
            *search,
            "--count",
            count,
            env=env,
        )
        assert contents(tree) == before
        return ran

    add_branch(tree)
    untried = review(1)
    never = ["Objects/gadget.c:12", "Objects/gadget.c:13"]
    assert untried.status == 3 and "no compared program ran any" in untried.err
    assert untried.records[-1]["changed_lines"]["never"] == never
    assert "::warning file=Objects/gadget.c,line=12,endLine=13," in untried.err
    assert "never ran" in (tmp_path / "out/report.html").read_text()

    edit(
        tree / "Lib/test/test_gadget.py",
        "    def test_old",
        "    def test_new(self):\n        gadget.sign(77 + 0 * len([]))\n\n    def test_old",
    )
    red = review(2)
    assert red.status == 1 and [*red.records[-1]["seeds"]] == ["test_gadget.py::test_new"]
    assert (red.records[0]["kind"], red.records[0]["changed_lines"]) == ("crash", never)
    [report] = tmp_path.glob(f"out/campaign/findings/{red.records[0]['id']}/report.md")
    assert "The baseline passes" in report.read_text()


SOURCE = """\
        inst(LOAD, (owner -- res)) {
            DEOPT_IF(owner == NULL);
            res = owner;
        }
"""
GENERATED = """\
// This file is generated by a tool
// from:
//   Python/bytecodes.c
        TARGET(LOAD) {
            DEOPT_IF(owner == NULL, LOAD);
            res = owner;
            DISPATCH();
        }
        TARGET(OTHER) {
            DISPATCH();
        }
"""


def test_a_generated_line_is_shown_at_its_source_unless_it_was_edited_by_hand(write, tmp_path):
    guard = "            DEOPT_IF(!is_ready(owner, 2)%s);\n            res = owner"
    by_hand = GENERATED.replace("(OTHER) {\n", "(OTHER) {\n            stray();\n")
    write(SOURCE.encode(), "old/Python/bytecodes.c")
    write(GENERATED.encode(), "old/Python/generated_cases.c.h")
    write(SOURCE.replace("            res = owner", guard % "").encode(), "new/Python/bytecodes.c")
    write(
        by_hand.replace("            res = owner", guard % ", LOAD").encode(),
        "new/Python/generated_cases.c.h",
    )
    new = Tree(tmp_path / "new")
    diff = diff_of(Tree(tmp_path / "old"), new)
    assert diff["Python/generated_cases.c.h"].changes == ((6,), (11,))
    assert origins(new, diff) == {("Python/generated_cases.c.h", 6): ("Python/bytecodes.c", 3)}


def test_a_new_block_that_ends_like_its_neighbours_is_found_whole(write, tmp_path):
    block = "    case %s: {\n        work(%s);\n        next();\n        break;\n    }\n\n"
    for name, letters in ("old", "AC"), ("new", "ABC"):
        write("".join(block % (each, each) for each in letters).encode(), f"{name}/Python/a.c")
    diff = diff_of(Tree(tmp_path / "old"), Tree(tmp_path / "new"))
    assert diff["Python/a.c"].changes == ((7, 8, 9, 10, 11),)


def test_a_test_of_the_patch_shows_its_values_and_not_its_tier(runner, plan_for, write):
    path = write(
        """
        import dis, unittest
        from _testinternalcapi import SPECIALIZATION_THRESHOLD
        from test.support import cpython_only

        class Base(unittest.TestCase):
            def names_in(self, function):
                return [each.opname for each in dis.get_instructions(function, adaptive=True)]

        class Tests(Base):
            def setUp(self):
                self.items = [1, 2, 3]

            def test_untouched(self):
                pass

            @cpython_only
            def test_new(self):
                def f():
                    for _ in range(SPECIALIZATION_THRESHOLD):
                        1000 + len(self.items)
                f()
                self.assertIn("CALL_LEN", self.names_in(f))
        """
    )
    plan = plan_for()
    with Parser(runner.target) as parser:
        seeds = Seeds(plan.player(runner), parser, print)
        seeds.add_changed_tests({path: {20}})
    assert [*seeds.reached] == ["script.py::test_new"]
    cases = seeds.cases
    assert not any(map(mismatch_in, plan.player(runner).play(cases), cases))
    sources = [printing.program(each, plan.timing) for each in cases]
    outcomes = runner.run_batch(["cold"], [Program(each, 2) for each in sources], Limits())
    assert "1003" in " ".join(seen for row in outcomes for seen in row["cold"].observations)


def test_a_bug_in_what_only_the_patch_has_is_not_old(altered_build, corpus_folder):
    """A bug of the release's stands for it, in a script that cannot start on the baseline."""
    target = altered_build("3.15.1", "import builtins\nbuiltins.novel = 1")
    target = prove(resolve(str(target)), ["cold", "warm"])
    source = "novel\n" + (corpus_folder / "super-of-none.py").read_text()
    with Runner(with_baseline(target, resolve("3.15.1"))) as runner:
        cold, warm, control = (Side(runner, each) for each in ("cold", "warm", "baseline-warm"))
        comparison = Comparison(cold, warm, Limits(), control=control)
        assert comparison.ask(Program(source, 0)).difference
        assert StockRun(runner, source).passes_on_baseline()


def test_a_deopt_that_runs_only_the_lines_of_a_bug_is_folded_into_it():
    def finding(name, kind, *lines):
        texts = dict.fromkeys(("blame", "target", "build", "reference", "engine", "expected"), "")
        numbers = dict.fromkeys(("seed", "index", "hits"), 0)
        return StoredFinding(
            name, kind, signature=name, tags=(), actual="", known=False, introduced=True,
            sightings=(Sighting("", False),), changed_lines=lines, **texts, **numbers,
        )  # fmt: skip

    bug = finding("bug", "result", "a.c:1", "a.c:2")
    deopts = finding("follows", "deopt", "a.c:2"), finding("apart", "deopt", "a.c:2", "b.c:9")
    assert followers([*deopts, bug]) == {"follows": bug}
    assert not followers(deopts)


def test_the_working_tree_is_held_against_the_nearest_trunk(write, tmp_path, monkeypatch):
    monkeypatch.setenv("FUZZVM_CACHE", str(tmp_path / "cache"))
    repo = write("*.o", "repo/.gitignore").parent
    git(repo, "init", "--quiet", "--initial-branch=main")
    for branch, name in ("main", "gone"), ("3.14", "kept"), ("fix", "edited"):
        git(repo, "checkout", "--quiet", "-B", branch)
        write(name, f"repo/{name}")
        git(repo, "add", ".")
        git(repo, "commit", "--quiet", "-m", name)
    (repo / "gone").unlink()
    for name in "edited", "a new *file", "ignored.o", "out/report.md":
        write("new", f"repo/{name}")
    before = contents(repo)
    with Commits(repo, print) as commits:
        assert checkout.nearest_fork(commits) == git(repo, "rev-parse", "3.14")
        tip = checkout.working_tree(commits, repo / "out")
        assert commits.changed_files(commits.find("HEAD"), tip) == ["a new *file", "edited", "gone"]
        assert checkout.working_tree(commits, repo / "out") == tip
    assert contents(repo) == before


def test_a_build_has_assertions_and_the_machine_code_only_if_the_patch_needs_it():
    plain, jit = (recipes.for_patch([each]) for each in ("Python/optimizer.c", "Python/jit.c"))
    assert "--with-assertions" in plain.command and "--with-assertions" in jit.command
    assert (plain.needs_llvm, jit.needs_llvm) == (False, True)
    theirs = "--prefix=/opt --with-pydebug --enable-optimizations --enable-experimental-jit=yes-off"
    flags = recipes.behavioural_flags(theirs)
    assert flags == ("--with-pydebug", "--enable-experimental-jit=yes-off")
    assert recipes.configured_with(flags).needs_llvm
