"""`fuzzvm ci`: `fuzzvm review` of a commit, for any CI service to call."""

import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from fuzzvm.campaign.files import write_atomically
from fuzzvm.cli import common
from fuzzvm.cli.review import Review, fork_of, options_of_a_review
from fuzzvm.compare.account import Status
from fuzzvm.errors import InputError
from fuzzvm.targets.commits import Commits

_DAY = 24 * 60 * 60
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@click.group()
def ci() -> None:
    """Build two commits of a CPython repository, and review the later against the earlier.

    Exit status: 0 green, 1 something is introduced, 2 bad usage, 3 the review was not made or
    is not complete, 4 fuzzvm itself failed.
    """


def _reviews(command: Callable[..., Status]) -> Callable[..., Any]:
    head = click.option("--head", metavar="REV", default="HEAD", show_default=True)
    return head(options_of_a_review(command, default_out="fuzzvm-review"))


@ci.command("pull-request")
@click.option("--base", metavar="REV", required=True, help="The branch that it is to go into.")
@_reviews
def pull_request(
    base: str, repo: Path, head: str, build: str | None, out: Path, options: Sequence[str]
) -> Status:
    """Review a branch against its merge base."""
    with Commits(repo, common.note) as commits:
        fork, tip = fork_of(commits, base, head), commits.find(head)
        return Review(commits, build, out, options).of(fork, tip)


@ci.command()
@click.option(
    "--state",
    type=click.Path(dir_okay=False, path_type=Path),
    default="fuzzvm-last-green",
    show_default=True,
    help="The file that holds the last green commit. Keep it from night to night.",
)
@_reviews
def nightly(
    state: Path, repo: Path, head: str, build: str | None, out: Path, options: Sequence[str]
) -> Status:
    """Review a branch against its last green commit, so a night stays red until it is mended."""
    with Commits(repo, common.note) as commits:
        tip = commits.find(head)
        stored = _read_state(commits, state)
        review = Review(commits, build, out, options)
        green, warnings = stored, []
        if not (stored and commits.obtain(stored)):
            # A force-push dates what it rewrites anew, so what is older than the state is reviewed.
            since = min(commits.date_of(tip) - _DAY, state.stat().st_mtime if stored else math.inf)
            green = commits.last_before(tip, since)
            warnings = [f"the last green commit, {stored}, is gone"] if stored else []
        if green is None:
            return review.not_made("the checkout is shallow, and its history cannot be fetched")
        if green == tip != stored:
            return review.not_made(f"{commits.describe(tip)} is the first commit")
        if green != stored:  # so that a red first night is not forgotten
            _write_state(state, green)
        status = review.of(green, tip, warnings)
    if status is Status.OK and tip != green:
        _write_state(state, tip)
    return status


def _read_state(commits: Commits, state: Path) -> str | None:
    """A file that names no commit is refused, since it would be overwritten."""
    if not state.exists():
        return None
    text = state.read_text("utf-8-sig", "replace").strip()
    try:
        return text if _HASH.fullmatch(text) else commits.find(text)
    except (InputError, ValueError):
        raise InputError(f"--state {state} does not name a commit of {commits.repo}") from None


def _write_state(state: Path, commit: str) -> None:
    write_atomically(state, f"{commit}\n".encode(), state.with_name(f".draft-{os.getpid()}"))
