"""`fuzzvm ci`: a review of one commit against another, for any CI service to call."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from fuzzvm.campaign import Ending, read_campaign
from fuzzvm.campaign.accounts import account_of_run
from fuzzvm.campaign.ownership import CAMPAIGN, REPORT, REVIEW, claim
from fuzzvm.cli import common
from fuzzvm.compare.account import Account, Omission, Status, status_of, total
from fuzzvm.errors import InputError
from fuzzvm.report import job
from fuzzvm.targets import prove, resolve
from fuzzvm.targets.commits import BuildFailed, Commits, git
from fuzzvm.targets.engines import NATIVE

_FOLDER = click.Path(file_okay=False, path_type=Path)
_DAY = 24 * 60 * 60


@click.group()
def ci() -> None:
    """Build two commits of a CPython repository, and review the later against the earlier.

    Exit status: 0 green, 1 something is introduced, 2 bad usage, 3 a commit does not build or
    suspects are not settled, 4 fuzzvm itself failed.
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
        fork = git(repo, "merge-base", commits.find(base), tip).stdout.strip()
        if not fork:
            raise InputError(
                f"{base} and {head} have no commit in common: fetch their whole history"
            )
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
        green = (
            commits.find(state.read_text("utf-8-sig")) if state.exists() else _day_before(repo, tip)
        )
        state.parent.mkdir(parents=True, exist_ok=True)
        state.write_text(f"{green}\n")  # so that a red first night is not forgotten
        status = _review(commits, green, tip, out, options)
    if status is Status.OK:
        state.write_text(f"{tip}\n")
    return status


def _day_before(repo: Path, tip: str) -> str:
    """The last commit that is a day older, or else the first."""
    dated = Commits.ask(repo, "rev-list", "--first-parent", "--timestamp", tip).splitlines()
    history = [(int(date), commit) for date, commit in map(str.split, dated)]
    return next((each for date, each in history if date <= history[0][0] - _DAY), history[-1][1])


def _review(commits: Commits, base: str, tip: str, out: Path, options: Sequence[str]) -> Status:
    claim(out, REVIEW)
    for name in REPORT.entries:  # those of an earlier review must not pass for this one's
        (out / name).unlink(missing_ok=True)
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
        unbuilt = f"{commits.describe(log.stem)} does not build"
        job.publish(out, "Review: NOT made", [unbuilt])
        return status_of(Account(meant=1, omissions=(Omission(unbuilt),)))
    campaign = out / "campaign"
    done = _fuzzvm("fuzz", *options, "--target", target, "--baseline", baseline, "--out", campaign)
    account = _account_of(done, campaign, baseline)
    if CAMPAIGN.owns(campaign) and _fuzzvm("report", campaign, "--out", out):
        account = total([account, Account(failures=("the report could not be written",))])
    errors = [*account.failures, *account.refusals, *account.divergences] or account.gaps
    job.publish(out, f"Review: {'red' if errors else 'green'}", errors, notices=about)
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
    return subprocess.run([sys.executable, "-P", "-m", "fuzzvm", *map(str, arguments)]).returncode
