"""`fuzzvm review`: builds a checkout with and without its patch, and seeks what that breaks."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from fuzzvm.campaign import Ending, Snapshot, read_campaign
from fuzzvm.campaign.accounts import account_of_run
from fuzzvm.campaign.ownership import CAMPAIGN, REVIEW, claim
from fuzzvm.cli import common
from fuzzvm.cli.fuzz import fuzz
from fuzzvm.compare.account import Account, Omission, Status, status_of, total
from fuzzvm.errors import InputError
from fuzzvm.report import job
from fuzzvm.report.text import printable
from fuzzvm.targets import checkout, processes, prove, recipes, resolve
from fuzzvm.targets.commits import BuildFailed, Commits
from fuzzvm.targets.engines import NATIVE

_FOLDER = click.Path(file_okay=False, path_type=Path)
_LOG_LINES = 30
_VERDICTS = {Status.OK: "green", Status.DIVERGED: "red"}


def options_of_a_review(
    command: Callable[..., Status], default_out: str | None = None
) -> Callable[..., Any]:
    where = f"For the findings and the report.  [default: {default_out or 'in the cache'}]"
    for parameter in (
        click.argument("options", metavar="[-- FUZZ_OPTIONS]", nargs=-1),
        click.option("--out", type=_FOLDER, default=default_out, help=where),
        common.build_option,
        click.option("--repo", type=_FOLDER, default=".", show_default=True),
    ):
        command = parameter(command)
    return command


@click.command()
@click.option(
    "--base",
    metavar="REV",
    help="The branch that the patch is to go into.  [default: the nearest main or 3.N]",
)
@options_of_a_review
def review(
    base: str | None, repo: Path, build: str | None, out: Path | None, options: Sequence[str]
) -> Status:
    """Review a CPython checkout, uncommitted changes included, against its merge base.

    Both are built outside the checkout, and the builds are kept. Exit status: 0 green, 1 something
    is introduced, 2 bad usage, 3 the patch was not tried in full, 4 fuzzvm itself failed.
    """
    with Commits(checkout.top_of(repo), common.note) as commits:
        fork = fork_of(commits, base, "HEAD") if base else checkout.nearest_fork(commits)
        branch = re.sub(r"[^\w.]", "-", checkout.branch_of(commits.repo) or "detached")
        out = out or commits.home / "reviews" / f"{branch}-{fork[:10]}"
        return Review(commits, build, out, options).of(fork, checkout.working_tree(commits, out))


def fork_of(commits: Commits, base: str, head: str) -> str:
    if fork := commits.merge_base(commits.find(base), commits.find(head)):
        return fork
    raise InputError(f"{base} and {head} have no commit in common: fetch their whole history")


class Review:
    def __init__(
        self, commits: Commits, build: str | None, out: Path, options: Sequence[str]
    ) -> None:
        """`options` go to `fuzzvm fuzz`. A mistake in them is told of before anything is built."""
        self._commits, self._build, self._out, self._options = commits, build, out, options
        self._flags = fuzz.make_context("fuzzvm fuzz", [*options]).params
        self._log = sys.stderr if self._flags["as_json"] else sys.stdout
        claim(out, REVIEW)
        for name in REVIEW.entries:  # an earlier review's report must not pass for this one's
            (out / name).unlink(missing_ok=True)

    def not_made(self, reason: str) -> Status:
        job.publish(self._out, "Review: NOT made", [reason], stream=self._log)
        return status_of(Account(meant=1, omissions=(Omission(reason),)))

    def of(self, base: str, tip: str, warnings: Sequence[str] = ()) -> Status:
        commits, out = self._commits, self._out
        about = [f"{commits.describe(tip)}, against {commits.describe(base)}"]
        if not (files := commits.changed_files(base, tip)) and base == tip:
            title = "Review: green, as there is no new commit"
            job.publish(out, title, notices=[*about, "nothing has changed"], stream=self._log)
            return status_of(Account(meant=1, compared=1))
        commits.recipe = recipes.Recipe(self._build) if self._build else recipes.for_patch(files)
        try:
            baseline, target = commits.build(base), commits.build_in_place(tip)
        except InputError as error:  # LLVM cannot be had
            return self.not_made(str(error))
        except BuildFailed as failure:
            log = failure.args[0]
            common.note("The end of the build's log:")
            for line in log.read_text("utf-8", "replace").splitlines()[-_LOG_LINES:]:
                common.note(line)
            return self.not_made(f"{commits.describe(log.stem)} does not build")
        account = self._search(target, baseline)
        errors = [*account.failures, *account.refusals, *account.divergences] or account.gaps
        job.publish(
            out, f"Review: {'red' if errors else 'green'}", errors, warnings, about, self._log
        )
        verdict = _VERDICTS.get(status := status_of(account), "no verdict")
        print(printable(f"Review: {verdict}. The report is {out / 'report.html'}"), file=self._log)
        return status

    def _search(self, target: Path, baseline: Path) -> Account:
        folder = self._out / "campaign"
        builds = "--target", target, "--baseline", baseline
        status = _fuzzvm("fuzz", *self._options, *builds, "--out", folder)
        campaign = read_campaign(folder) if CAMPAIGN.owns(folder) else None
        account = self._account_of(status, campaign, baseline)
        if campaign and _fuzzvm("report", folder, "--out", self._out, stdout=subprocess.DEVNULL):
            account = total([account, Account(failures=("the report could not be written",))])
        if campaign and campaign.runs and (lines := campaign.runs[-1].changed_lines):
            job.annotate(lines.never, self._log)
        return account

    def _account_of(self, status: int, campaign: Snapshot | None, baseline: Path) -> Account:
        """Return the account of the `fuzzvm fuzz` that ended with this status."""
        if status == Status.BAD_INPUT:
            return Account(refusals=("fuzzvm fuzz refused its options or the builds: see the log",))
        # Python itself exits with 1 too, as when an import fails.
        has_run = status in (Status.OK, Status.DIVERGED, Status.INCONCLUSIVE)
        runs = campaign.runs if campaign and has_run else ()
        if not (campaign and runs and runs[-1].ending is Ending.FINISHED):
            return Account(
                failures=(f"fuzzvm fuzz did not finish, and ended with status {status}",)
            )
        if status == Status.DIVERGED:
            return Account(divergences=("there are introduced findings",))
        # One command has built both, so only the patch can have taken an engine away.
        lacking = [name for name in NATIVE if name in runs[-1].left_out]
        if lacking and (lost := prove(resolve(str(baseline)), NATIVE).choose(lacking)):
            return Account(divergences=(f"engines that work only on the base: {', '.join(lost)}",))
        waiting = len(campaign.waiting)
        return account_of_run(runs[-1], runs, [], waiting, fail_on=self._flags["fail_on"])


def _fuzzvm(*arguments: str | Path, **streams: Any) -> int:
    """With -P, as the current folder may be a checkout with modules of any name."""
    sys.stdout.flush()
    return processes.run([sys.executable, "-P", "-m", "fuzzvm", *arguments], os.environ, **streams)
