"""What a review takes from a checkout: its working tree, and the commit that it started from."""

from pathlib import Path

from fuzzvm.errors import InputError
from fuzzvm.targets.clone import git
from fuzzvm.targets.commits import Commits

_TRUNKS = "main", "master", "3.[0-9]", "3.[0-9][0-9]"
_PATHS_AT_ONCE = 500
_STATUS_WIDTH = len("?? ")


def top_of(repo: Path) -> Path:
    found = git(repo, "rev-parse", "--show-toplevel")
    if found.returncode:
        raise InputError(f"{repo.absolute()} is not in a git checkout: see --repo")
    return Path(found.stdout.removesuffix("\n"))


def branch_of(repo: Path) -> str:
    """Return the name of the current branch, or nothing if there is none."""
    return git(repo, "branch", "--show-current").stdout.strip()


def working_tree(commits: Commits, leaving_out: Path) -> str:
    """Return a commit of the checkout's files as they are, the untracked ones included.

    It is made in our clone, so the checkout's index and objects stay as they are. The same files
    always give the same commit.
    """
    head, top, clone = commits.find("HEAD"), commits.repo, commits.clone
    options = "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules"
    status = git(top, "--no-optional-locks", "status", *options)
    if status.returncode:
        raise InputError(f"git status fails in {top}: {status.stderr.strip()}")
    names = (each[_STATUS_WIDTH:] for each in status.stdout.split("\0")[:-1])
    paths = [
        name
        for name in names
        if not (name.endswith("/") or (top / name).is_relative_to(leaving_out.resolve()))
    ]
    if not paths:
        return head
    # The clone's own index says which of its files a checkout has to touch, so it is left alone.
    spare = {"GIT_INDEX_FILE": str(commits.home / "index"), "GIT_WORK_TREE": str(top)}
    clone.ask("read-tree", head, variables=spare)
    for start in range(0, len(paths), _PATHS_AT_ONCE):
        some = (str(top / each) for each in paths[start : start + _PATHS_AT_ONCE])
        clone.ask("update-index", "--add", "--remove", "--replace", "--", *some, variables=spare)
    signature = {"NAME": "fuzzvm", "EMAIL": "fuzzvm", "DATE": f"@{commits.date_of(head)} +0000"}
    who = {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in signature.items()}
    tree = clone.ask("write-tree", variables=spare)
    message = "(the working tree)"
    return clone.ask("commit-tree", "--no-gpg-sign", "-p", head, "-m", message, tree, variables=who)


def nearest_fork(commits: Commits) -> str:
    """Return the latest commit that HEAD shares with main or a release's branch, here or remote.

    The current branch counts only if there is no other. Then only what is uncommitted is new.
    """
    head, own = commits.find("HEAD"), f"refs/heads/{branch_of(commits.repo)}"
    patterns = [f"refs/{place}/{name}" for place in ("heads", "remotes/*") for name in _TRUNKS]
    trunks = git(commits.repo, "for-each-ref", "--format=%(refname)", *patterns).stdout.split()
    if trunks == [own]:
        return head
    others = {commits.find(each) for each in trunks if each != own}
    forks = {commits.merge_base(each, head) for each in others} - {None}
    if not forks:
        raise InputError(
            "no branch main, master or 3.N has a commit of HEAD's: name one with --base"
        )
    return min(
        sorted(map(str, forks)),
        key=lambda fork: int(commits.clone.ask("rev-list", "--count", f"{fork}..{head}")),
    )
