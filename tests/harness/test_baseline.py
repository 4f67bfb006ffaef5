"""Reviews. Two releases of one series stand for a build with a patch and one without."""

import json
import subprocess
from dataclasses import replace

import pytest

from fuzzvm import deopts
from fuzzvm.campaign import Shard, planning, read_campaign
from fuzzvm.campaign.agenda import is_share_of
from fuzzvm.campaign.focus import Focus
from fuzzvm.errors import InputError
from fuzzvm.generate import printing
from fuzzvm.targets import Runner, cache, prove, resolve
from fuzzvm.targets.baseline import with_baseline
from fuzzvm.targets.engines import NATIVE
from fuzzvm.worker.protocol import Inquiry, Limits, Program

WITH_BUG, WITHOUT = "3.13.2", "3.13.16"
AGAINST = "--target", WITH_BUG, "--baseline", WITHOUT, "--engines", "cold,warm", "--json"

# Both releases lose the name. Only the first lets a specialized call pass the recursion limit.
OLD = """
class Account:
    @property
    def owner(self):
        raise AttributeError
for _ in range(50):
    try:
        Account().owner
    except AttributeError as error:
        name = error.name
print(name)
"""
NEW = """
def start(a, *rest):
    return "ran on" if a > 3000 else start(a + 1)
try:
    print(start(0))
except RecursionError:
    print("stopped")
"""


def test_only_what_the_baseline_lacks_sets_the_status(cli, write):
    files = write(OLD, "old.py"), write(NEW, "new.py"), write(OLD + NEW, "both.py")
    assert cli("check", files[0], *AGAINST).status == 0
    ran = cli("check", *files, *AGAINST)
    assert ran.status == 1
    assert [(each["verdict"], each["introduced"]) for each in ran.records] == [
        ("diverge", False),
        ("diverge", True),
        ("diverge", True),
    ]
    assert ran.records[2]["difference"]["place"] == "stdout line 2"


@pytest.mark.slow
def test_a_reduction_keeps_to_the_introduced_bug(cli, write):
    [record] = cli("minimize", write(OLD + NEW), *AGAINST).records
    assert record["introduced"] and "property" not in record["source"]


def test_a_difference_on_every_tier_shows_and_the_name_of_a_build_does_not(cli, write):
    names = write("import os, sys\nprint(sys.version, sys.executable, os.__file__)", "names.py")
    ran = cli("check", names, write("import sys\nprint(sys.version_info[2])"), *AGAINST)
    assert [(each["verdict"], each["blame"], each["introduced"]) for each in ran.records] == [
        ("agree", None, None),
        ("diverge", "runtime", True),
    ]


def test_a_hang_on_every_tier_is_introduced(cli, write):
    script = write("import sys\nwhile sys.version_info.micro == 2:\n    pass")
    [record] = cli("check", script, *AGAINST, "--timeout", 0.2).records
    assert (record["kind"], record["blame"], record["introduced"]) == ("hang", "runtime", True)


REVIEW = "--baseline", "3.15.1", "--engines=cold,warm", "--no-corpus", "--no-minimize", "--jobs=1"


def test_a_review_starts_with_what_the_patch_compiles_otherwise_even_if_that_raises(
    cli, altered_build, tmp_path
):
    python = altered_build("3.15.1", "import builtins\nbuiltins.hex = lambda number: 1 / 0")
    ran = cli("fuzz", "--target", python, *REVIEW, "--count=1", "--keep-programs=kept", "--json")
    [first] = tmp_path.glob("kept/*.py")
    assert "hex(" in first.read_text()
    introduced = [each for each in ran.records[:-1] if each["introduced"]]
    assert ran.status == 1 and introduced
    assert all("hex(" in (tmp_path / each["repro"]).read_text() for each in introduced)


@pytest.mark.slow
def test_a_review_is_green_only_when_its_share_of_the_singles_is_swept(cli, altered_build):
    shard = Shard(1, 9000)
    review = "fuzz", "--target", altered_build("3.15.1", ""), *REVIEW, "--shard", shard, "--json"
    first = cli(*review, "--seed=1", "--count=1")
    assert first.status == 3 and "the review has swept 1 of" in first.err
    share = sum(is_share_of(shard, at) for at in range(first.records[-1]["sweep"]["singles"]))
    assert cli(*review, "--count", share * 3 // 2).status == 0


@pytest.mark.parametrize(
    ("baseline", "cause"),
    [
        ("3.13.16", "the target itself"),
        ("3.12.15", "lacks the target's engine jit"),
        ("/bin/false", "cannot start"),
    ],
)
def test_an_unfit_baseline_is_refused(cli, write, baseline, cause):
    ran = cli("check", write("1"), "--target", "3.13.16", "--baseline", baseline)
    assert ran.status == 2 and cause in ran.err


@pytest.mark.slow
def test_a_campaign_labels_each_finding_and_a_resumed_one_stays_red(cli, write, tmp_path):
    write(NEW, "seeds/new.py")
    flags = *AGAINST, "--no-corpus", "--seeds", "seeds", "--seed", 1, "--jobs", 1, "--no-minimize"
    first = cli("fuzz", *flags, "--count", 10)
    introduced = first.records[-1]["introduced"]
    assert first.status == 1 and introduced
    stored = json.loads(
        (tmp_path / "fuzzvm-out/findings" / introduced[0] / "finding.json").read_text()
    )
    assert stored["introduced"] is True
    assert cli("fuzz", *flags, "--count", 1).status == 1
    assert "introduced finding" in cli("report", "fuzzvm-out").out


def test_sites_and_loops_are_held_against_the_baselines():
    """The target is made to do worse by a setting and by its version, which takes no compiler."""
    abilities = with_baseline(prove(resolve("3.15.1"), NATIVE), resolve("3.15.0"))
    loop = Program("def f():\n    for i in range(WARMUP):\n        i.real + i\nf()", 6000)
    with Runner(abilities) as runner:
        assert deopts.regressions(runner, loop, Limits()) == ()
    engines = dict(abilities.engines)
    slow = ("PYTHON_JIT_JUMP_BACKWARD_INITIAL_VALUE", "8000")
    engines["jit"] = replace(engines["jit"], switches=(*engines["jit"].switches, slow))
    with Runner(replace(abilities, engines=engines)) as runner:
        found = {each.signature for each in deopts.regressions(runner, loop, Limits())}
    assert found == {"jit deopt regressed"}
    mixed = (
        "import sys\nfor i in range(99):\n    (0.5 if i % 2 * sys.version_info.micro else i) + i"
    )
    with Runner(abilities) as runner:
        found = {each.signature for each in deopts.regressions(runner, Program(mixed, 1), Limits())}
    assert "specializer deopt regressed BINARY_OP_ADD_INT" in found


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        ("if i % 2 * NEWER:\n        i = 0", "exits"),
        ("if i % 2 * NEWER:\n        i = 0" + "\n    i.real" * 40, "exits"),
        ("(sys._clear_internal_caches if NEWER * (i == 30_000) else int)()", "invalidated"),
    ],
    ids=["exits", "exits of a long loop", "invalidated"],
)
def test_a_loop_that_fares_worse_in_tier_2_gets_a_reproducer(step, kind):
    abilities = with_baseline(prove(resolve("3.15.1"), NATIVE), resolve("3.15.0"))
    loop = Program(
        "import sys\nNEWER = sys.version_info.micro\nfor i in range(40_000):\n"
        f"    {step}\n    for _ in range(i // 29_000 * (i % 1000 == 0)): observe(0)\n",
        1,
    )
    with Runner(abilities) as runner:
        # A stored suspect may have the name that this way of regressing once had.
        signal = deopts.find_signal(runner, loop, Limits(), f"jit deopt {kind}")
        assert signal.signature == "jit deopt regressed"
        text = deopts.reproducer(runner, loop, signal, Limits())
    theirs = resolve("3.15.0").path
    assert subprocess.run([theirs, "-c", text], env={"PYTHON_JIT": "1"}).returncode == 0


def test_focus_knows_the_targets_names(runner):
    focus = Focus.on(runner, ["unary_inv*", "guard_tos_int"])
    assert [*focus.features] == ["UNARY_INVERT", "_GUARD_TOS_INT"]
    assert [*focus.reached_by({"hit:BINARY_OP_ADD_INT", "program:compiled"})] == ["_GUARD_TOS_INT"]
    assert not focus.reached_by({"hit:BINARY_OP_ADD_INT"})
    with pytest.raises(InputError, match="the nearest are LOAD_ATTR_SLOT"):
        Focus.on(runner, ["LOAD_ATR_SLOT"])


def test_a_focus_comes_first_and_one_that_is_not_reached_is_named(cli, tmp_path):
    flags = "--engines", "cold,warm", "--no-corpus", "--no-minimize", "--seed", 1, "--jobs", 1
    names = "--focus", "CONTAINS_OP_SET", "--focus", "SETUP_ANNOTATIONS"
    ran = cli("fuzz", "--target", "3.15.1", "--count", 4, *flags, *names, "--json")
    assert ran.records[-1]["coverage"]["focus"]["never_reached"] == ["SETUP_ANNOTATIONS"]
    [run] = read_campaign(tmp_path / "fuzzvm-out").runs
    assert run.coverage["focus:CONTAINS_OP_SET"] > run.programs / 2


@pytest.mark.parametrize(
    "name", ["STORE_ATTR_WITH_HINT", pytest.param("UNARY_INVERT", marks=pytest.mark.slow)]
)
def test_the_first_program_reaches_whatever_instruction_is_in_focus(runner, plan_for, name):
    plan = planning.aimed(runner, plan_for(), [name], print)
    source = printing.program(plan.programs.cases(1, 0, 0)[0], plan.timing)
    outcome = runner.run("warm", Program(source, 64, inquiry=Inquiry.INSTRUCTIONS), Limits())
    assert plan.focus.reached_by({*outcome.reached.split()}) == [name]


@pytest.fixture
def repo(tmp_path):
    """Each commit names a release, which its build copies. The third names none."""
    folder = tmp_path / "repo"
    folder.mkdir()

    def git(*arguments):
        who = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        return subprocess.check_output(["git", "-C", folder, *who, *arguments], text=True).strip()

    git("init", "--quiet")
    for number, release in enumerate([WITHOUT, WITHOUT, None, WITHOUT, WITH_BUG, WITH_BUG]):
        (folder / "home").write_text(str(resolve(release).path.parent) if release else "none")
        git("add", ".")
        git("commit", "--quiet", "--allow-empty", "-m", f"step {number}")
    (folder / "unsaved").write_text("work")
    return git


BUILD = (
    "--repo",
    "repo",
    "--build",
    'cp "$(cat home)/python" . && echo "home = $(cat home)" > pyvenv.cfg',
)


@pytest.fixture
def own_cache(tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/targets").symlink_to(cache.folder() / "targets")
    return {"FUZZVM_CACHE": str(tmp_path / "cache")}


@pytest.mark.slow
def test_bisect_names_the_commit_and_leaves_the_checkout_alone(cli, write, repo, own_cache):
    before = repo("status", "--porcelain"), repo("reflog"), repo("worktree", "list")
    ran = cli(
        "bisect", write(NEW), *BUILD, "--good", "HEAD~5", "--bad", "HEAD", "--json", env=own_cache
    )
    assert (ran.status, ran.records[0]["first_bad"]) == (1, repo("rev-parse", "HEAD~1"))
    assert "does not build" in ran.err
    assert (repo("status", "--porcelain"), repo("reflog"), repo("worktree", "list")) == before
    again = cli("bisect", write(NEW), *BUILD, "--good", "HEAD~1", "--bad", "HEAD", env=own_cache)
    assert again.status == 2 and "diverges there" in again.err and "building" not in again.err


@pytest.mark.slow
def test_bisect_takes_a_crash_on_every_tier_that_was_an_error_before(cli, write, repo, own_cache):
    crash = f"import os, sys\nif sys.version.startswith('{WITH_BUG} '): os.abort()\nraise KeyError"
    ends = "--good", "HEAD~2", "--bad", "HEAD"
    [found] = cli("bisect", write(crash), *BUILD, *ends, "--json", env=own_cache).records
    assert found["first_bad"] == repo("rev-parse", "HEAD~1")
    assert {each["blame"] for each in found["tested"]} == {None}


@pytest.mark.slow
def test_a_nightly_moves_on_only_when_it_is_green(cli, write, repo, own_cache, tmp_path):
    write(NEW, "seeds/new.py")
    search = "--no-corpus", "--engines=cold,warm", "--seed=1", "--jobs=1", "--no-minimize"
    search += ("--shard=1/9000",)  # whose share of what a review needs is a few programs

    def night(head, *more):
        flags = *BUILD, "--head", head, "--out", head, "--", *search, *more
        return cli("ci", "nightly", *flags, env=own_cache).status

    state = tmp_path / "fuzzvm-last-green"
    assert night("HEAD~4", "--count=1") == 3
    assert state.read_text().strip() == repo("rev-parse", "HEAD~5")
    assert night("HEAD~4", "--count=30") == 0
    assert night("HEAD~3") == 3
    assert night("HEAD", "--count=10", "--seeds=seeds") == 1
    assert state.read_text().strip() == repo("rev-parse", "HEAD~4")
    assert "Review: red" in (tmp_path / "HEAD/summary.md").read_text()


@pytest.mark.slow
def test_a_commit_that_loses_an_engine_is_red(cli, repo, own_cache, tmp_path):
    (tmp_path / "repo/home").write_text(str(resolve("3.12.15").path.parent))
    repo("commit", "--quiet", "--all", "-m", "no JIT")
    search = "--no-corpus", "--seed=1", "--jobs=1", "--count=1"
    ran = cli("ci", "pull-request", *BUILD, "--base", "HEAD~3", "--", *search, env=own_cache)
    assert ran.status == 1 and "only on the base: jit" in ran.out
