"""A command's account of its work, and the one rule that turns it into an exit status.

Status 0 is a claim that work was compared and agreed. So a command does not choose its status. It
says what it meant to compare, what it did compare and why not the rest, and `status_of` decides.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from fuzzvm.compare.verdict import Verdict


class Status(IntEnum):
    OK = 0
    DIVERGED = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    FAILED = 4
    INTERRUPTED = 130


@dataclass(frozen=True)
class Omission:
    """Work that a command meant to compare and did not."""

    reason: str
    """A clause that makes sense alone, such as "tests/test_a.py cannot be collected"."""
    count: int = 1
    """How many of the account's items it covers; 0 if they could not even be counted."""
    excused: bool = False
    """True if the run may be green without it, as without a test that its project skips."""


@dataclass(frozen=True)
class Account:
    """What a command did. Its items are scripts, tests, programs, releases or commits."""

    meant: int = 0
    compared: int = 0
    """How many items got a verdict, whether they agreed or not."""
    omissions: tuple[Omission, ...] = ()
    divergences: tuple[str, ...] = ()
    """The divergences that make the run red. An old bug under `--baseline` is not one."""
    refusals: tuple[str, ...] = ()
    """Why inputs were turned down."""
    failures: tuple[str, ...] = ()
    """What went wrong in fuzzvm itself."""
    interrupted: bool = False

    @property
    def gaps(self) -> list[str]:
        """Return the reasons why this run cannot be green although it has found nothing."""
        if reasons := [each.reason for each in self.omissions if not each.excused]:
            return [*dict.fromkeys(reasons)]
        if not self.compared:
            return ["nothing was compared"]
        lost = self.meant - self.compared - sum(each.count for each in self.omissions)
        return [f"{lost:,} of {self.meant:,} were not compared"] if lost > 0 else []


def of_verdict(name: str, verdict: Verdict, reason: str | None = None) -> Account:
    """Return the account of one item. `reason` says why its verdict is inconclusive."""
    if verdict is Verdict.INCONCLUSIVE:
        return Account(meant=1, omissions=(Omission(f"{name}: {reason or verdict}"),))
    return Account(meant=1, compared=1, divergences=(name,) * (verdict is Verdict.DIVERGE))


def total(accounts: Iterable[Account]) -> Account:
    parts = list(accounts)
    return Account(
        meant=sum(part.meant for part in parts),
        compared=sum(part.compared for part in parts),
        omissions=tuple(each for part in parts for each in part.omissions),
        divergences=tuple(each for part in parts for each in part.divergences),
        refusals=tuple(each for part in parts for each in part.refusals),
        failures=tuple(each for part in parts for each in part.failures),
        interrupted=any(part.interrupted for part in parts),
    )


def status_of(account: Account) -> Status:
    """Return the exit status for an account.

    A divergence counts however little else was compared, but agreement needs all the work done.
    """
    if account.failures:
        return Status.FAILED
    if account.refusals:
        return Status.BAD_INPUT
    if account.divergences:
        return Status.DIVERGED
    if account.interrupted:
        return Status.INTERRUPTED
    return Status.INCONCLUSIVE if account.gaps else Status.OK
