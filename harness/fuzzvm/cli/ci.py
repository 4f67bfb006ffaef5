"""`fuzzvm ci`: a review of one commit against another, for any CI service to call."""

import math
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from fuzzvm.campaign import Ending, read_campaign
from fuzzvm.campaign.accounts import account_of_run
from fuzzvm.campaign.files import write_atomically
from fuzzvm.campaign.ownership import CAMPAIGN, REVIEW, claim
from fuzzvm.cli import common
from fuzzvm.compare.account import Account, Omission, Status, status_of, total
from fuzzvm.errors import InputError
from fuzzvm.report import job
from fuzzvm.targets import processes, prove, resolve
from fuzzvm.targets.commits import BuildFailed, Commits
from fuzzvm.targets.engines import NATIVE

_FOLDER = click.Path(file_okay=False, path_type=Path)
_DAY = 24 * 60 * 60
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@click.group()
def ci() -> None:
    """Build two commits of a CPython repository, and review the later against the earlier.

    Exit status: 0 green, 1 something is introduced, 2 bad usage, 3 the review was not made or
    is not complete, 4 fuzzvm itself failed.
    """


def _reviews(command: Callable[..., Status]) -> Callable[..., Any]:
    for parameter in (
        click.argument("options", metavar="[-- FUZZ_OPTIONS]", nargs=-1),
        click.option("--out", type=_FOLDER, default="fuzzvm-review", show_default=True),
        common.build_option,
        click.option("--head", metavar="REV", default="HEAD", show_default=True),
        click.option("--repo", type=_FOLDER, default=".", show_default=True),
    ):
        command = parameter(command)
    return command


@ci.command("pull-request")
@click.option("--base", metavar="REV", required=True, help="The branch that it is to go into.")
@_reviews
def pull_request(
    base: str, repo: Path, head: str, build: str | None, out: Path, options: Sequence[str]
) -> Status:
    """Review a branch against its merge base."""
    with Commits(repo, build, common.note) as commits:
        tip = commits.find(head)
        if not (fork := commits.merge_base(commits.find(base), tip)):
            raise InputError(
                f"{base} and {head} have no commit in common: fetch their whole history"
            )
        _clear(out)
        return _review(commits, fork, tip, out, options)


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
    with Commits(repo, build, common.note) as commits:
        tip = commits.find(head)
        stored = _read_state(commits, state)
        _clear(out)
        green, warnings = stored, []
        if not (stored and commits.obtain(stored)):
            # A force-push dates what it rewrites anew, so what is older than the state is reviewed.
            since = min(commits.date_of(tip) - _DAY, state.stat().st_mtime if stored else math.inf)
            green = commits.last_before(tip, since)
            warnings = [f"the last green commit, {stored}, is gone"] if stored else []
        if green is None:
            return _not_made(out, "the checkout is shallow, and its history cannot be fetched")
        if green == tip != stored:
            return _not_made(out, f"{commits.describe(tip)} is the first commit")
        if green != stored:  # so that a red first night is not forgotten
            _write_state(state, green)
        status = _review(commits, green, tip, out, options, warnings)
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


def _clear(out: Path) -> None:
    """Remove the report of an earlier review, which must not pass for this one's."""
    claim(out, REVIEW)
    for name in REVIEW.entries:
        (out / name).unlink(missing_ok=True)


def _not_made(out: Path, reason: str) -> Status:
    job.publish(out, "Review: NOT made", [reason])
    return status_of(Account(meant=1, omissions=(Omission(reason),)))


def _review(
    commits: Commits,
    base: str,
    tip: str,
    out: Path,
    options: Sequence[str],
    warnings: Sequence[str] = (),
) -> Status:
    about = [f"{commits.describe(tip)}, against {commits.describe(base)}"]
    if base == tip:
        job.publish(out, "Review: green, as there is no new commit", notices=about)
        return status_of(Account(meant=1, compared=1))
    try:
        baseline, target = commits.build(base), commits.build(tip)
    except BuildFailed as failure:
        log = failure.args[0]
        common.note("The end of the build's log:")
        for line in log.read_text("utf-8", "replace").splitlines()[-30:]:
            common.note(line)
        return _not_made(out, f"{commits.describe(log.stem)} does not build")
    campaign = out / "campaign"
    done = _fuzzvm("fuzz", *options, "--target", target, "--baseline", baseline, "--out", campaign)
    account = _account_of(done, campaign, baseline)
    if CAMPAIGN.owns(campaign) and _fuzzvm("report", campaign, "--out", out):
        account = total([account, Account(failures=("the report could not be written",))])
    errors = [*account.failures, *account.refusals, *account.divergences] or account.gaps
    job.publish(out, f"Review: {'red' if errors else 'green'}", errors, warnings, about)
    return status_of(account)


def _account_of(status: int, folder: Path, baseline: Path) -> Account:
    """Return the account of the `fuzzvm fuzz` that ended with this status."""
    if status == Status.BAD_INPUT:
        return Account(refusals=("fuzzvm fuzz refused its options or the builds: see the log",))
    # Python itself exits with 1 too, as when an import fails.
    has_run = status in (Status.OK, Status.DIVERGED, Status.INCONCLUSIVE) and CAMPAIGN.owns(folder)
    campaign = read_campaign(folder) if has_run else None
    if not (campaign and campaign.runs and campaign.runs[-1].ending is Ending.FINISHED):
        return Account(failures=(f"fuzzvm fuzz did not finish, and ended with status {status}",))
    if status == Status.DIVERGED:
        return Account(divergences=("there are introduced findings",))
    # One command has built both, so only the patch can have taken an engine away.
    lacking = [name for name in NATIVE if name in campaign.runs[-1].left_out]
    if lacking and (lost := prove(resolve(str(baseline)), NATIVE).choose(lacking)):
        return Account(divergences=(f"engines that work only on the base: {', '.join(lost)}",))
    return account_of_run(campaign.runs[-1], campaign.runs, [], len(campaign.waiting))


def _fuzzvm(*arguments: str | Path) -> int:
    """With -P, as the current folder may be a checkout with modules of any name."""
    return processes.run([sys.executable, "-P", "-m", "fuzzvm", *arguments], os.environ)
