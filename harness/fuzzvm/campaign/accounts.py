"""The account of a campaign's run, from which `fuzz` and `ci` take their status."""

from collections.abc import Iterable, Sequence

from fuzzvm.campaign.records import Ending, Run, StoredFinding
from fuzzvm.compare import Kind
from fuzzvm.compare.account import Account, Omission

REVIEW_PROGRAMS = 3000
"""This many find a mistake that one program in 1,000 shows, 19 times in 20."""


def account_of_run(
    run: Run,
    stored_runs: Iterable[Run],
    news: Sequence[StoredFinding],
    waiting: int,
    *,
    failures: Sequence[str] = (),
    fail_on_deopt: bool = False,
) -> Account:
    """`news` are the introduced findings if the run has a baseline, and else the new ones.

    A review counts the programs of all stored runs on the same two builds, so it can be resumed.
    """
    meant, compared, omissions = run.programs, _compared(run), list[Omission]()
    if run.baseline:
        earlier = [each for each in stored_runs if each.builds == run.builds and each.id != run.id]
        compared += sum(map(_compared, earlier))
        meant = max(compared, REVIEW_PROGRAMS)
        if compared < meant:
            reason = f"the review has compared {compared:,} programs of the {meant:,} that it needs"
            omissions.append(Omission(reason, meant - compared))
    elif compared < meant:
        omissions.append(Omission("only one engine ran them", meant - compared, excused=True))
    if waiting:
        omissions.append(Omission(f"suspects that are not settled: {waiting}", count=0))
    red = [each.id for each in news if fail_on_deopt or each.kind != Kind.DEOPT]
    return Account(
        meant,
        compared,
        tuple(omissions),
        divergences=(*red, *run.brought_back),
        failures=tuple(dict.fromkeys(failures)),
        interrupted=run.ending is Ending.INTERRUPTED,
    )


def _compared(run: Run) -> int:
    """A comparison takes two engines, so it is the second busiest that counts."""
    return sorted([0, 0, *run.engines.values()])[-2]
