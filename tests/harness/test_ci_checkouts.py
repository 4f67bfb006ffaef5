"""`fuzzvm ci` on the checkouts that CI services make: shallow, blobless, and force-pushed to."""

import os
import subprocess

import pytest

from fuzzvm.targets.commits import Commits
from fuzzvm.targets.recipes import Recipe

DAY, START = 24 * 60 * 60, 1_700_000_000
# It fails, which ends a review as soon as the base has been chosen and checked out.
FAILING_BUILD = "--build", "echo checked out $(cat content); false"


def git(folder, *arguments, day=0):
    who = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    env = {**os.environ, "GIT_COMMITTER_DATE": f"{START + day * DAY} +0000"}
    command = ["git", "-C", folder, *who, *arguments]
    return subprocess.check_output(command, env=env, text=True, stderr=subprocess.PIPE).strip()


def commit(folder, content, day):
    (folder / "content").write_text(content)
    git(folder, "add", "content")
    git(folder, "commit", "--quiet", "-m", content, day=day)
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """A remote with one commit on each of four days."""
    monkeypatch.setenv("FUZZVM_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "origin"
    git(tmp_path, "init", "--quiet", "--initial-branch=main", folder)
    git(folder, "config", "uploadpack.allowFilter", "true")
    for day in range(4):
        commit(folder, f"day-{day}", day)
    return folder


def clone(origin, *options):
    git(origin.parent, "clone", "--quiet", *options, origin.as_uri(), "checkout")
    return origin.parent / "checkout"


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def built_content(checkout, name):
    with Commits(checkout, print, Recipe("cp content python")) as commits:
        assert commits.obtain(name)
        return (commits.build(name) / "python").read_text()


@pytest.mark.parametrize("option", ["--filter=blob:none", "--filter=tree:0", "--depth=1"])
def test_what_a_checkout_lacks_is_fetched_without_changing_it(origin, option):
    checkout = clone(origin, option)
    before = files_of(checkout)
    assert built_content(checkout, git(origin, "rev-parse", "HEAD~2")) == "day-1"
    assert files_of(checkout) == before
    new = commit(origin, "new", 4)
    git(checkout, "fetch", "--quiet", option)
    assert built_content(checkout, new) == "new"


def test_a_shallow_nightly_is_held_against_the_day_before(cli, origin, tmp_path):
    ran = cli("ci", "nightly", "--repo", clone(origin, "--depth=1"), *FAILING_BUILD)
    assert ran.status == 3 and "checked out day-2" in ran.err
    assert (tmp_path / "fuzzvm-last-green").read_text().split() == [git(origin, "rev-parse", "@~1")]


def test_a_shallow_nightly_whose_history_cannot_be_had_is_not_green(cli, origin, tmp_path):
    checkout = clone(origin, "--depth=1")
    git(checkout, "remote", "remove", "origin")
    ran = cli("ci", "nightly", "--repo", checkout, *FAILING_BUILD)
    assert ran.status == 3 and "the checkout is shallow" in ran.out
    assert not (tmp_path / "fuzzvm-last-green").exists()


def test_the_merge_base_of_a_shallow_pull_request_is_fetched(origin):
    git(origin, "checkout", "--quiet", "-b", "patch", "HEAD~2")
    commit(origin, "patch", 5)
    checkout = clone(origin, "--depth=1", "--no-single-branch")
    with Commits(checkout, print) as commits:
        found = commits.merge_base(commits.find("origin/main"), commits.find("HEAD"))
    assert found == git(origin, "rev-parse", "main~2")


def test_after_a_force_push_all_that_was_rewritten_is_reviewed(cli, origin, tmp_path):
    state, green = tmp_path / "fuzzvm-last-green", git(origin, "rev-parse", "HEAD")
    state.write_text(green)
    os.utime(state, (START + 3 * DAY + 1,) * 2)
    with Commits(origin, print) as commits:  # as the last night left it
        commits.clone.ask("checkout", "--quiet", "--detach", green)
    git(origin, "reset", "--quiet", "--hard", "HEAD~2")
    for day in (4, 6, 8):
        commit(origin, f"rewritten-{day}", day)
    git(origin, "reflog", "expire", "--expire=now", "--all")
    git(origin, "gc", "--quiet", "--prune=now")
    ran = cli("ci", "nightly", "--repo", origin, *FAILING_BUILD)
    assert ran.status == 3 and "checked out day-1" in ran.err
    assert state.read_text().split() == [git(origin, "rev-parse", "HEAD~3")]


def test_a_state_file_that_names_no_commit_is_left_alone(cli, origin, write):
    notes = write("my notes", "notes.txt")
    ran = cli("ci", "nightly", "--repo", origin, "--state", notes)
    assert (ran.status, notes.read_text()) == (2, "my notes")
    assert "does not name a commit" in ran.err
