"""The account of a campaign's run, from which `fuzz` and `ci` take their status."""

from collections.abc import Iterable, Sequence

from fuzzvm.campaign.agenda import is_share_of
from fuzzvm.campaign.records import Ending, Run, StoredFinding, swept
from fuzzvm.compare import Kind
from fuzzvm.compare.account import Account, Omission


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

    A review has to try every value of every dimension once, and all that is in focus. What the
    stored runs on the same two builds have swept counts too, so it can be resumed.
    """
    meant, compared, omissions = run.programs, _compared(run), list[Omission]()
    if compared < meant:
        omissions.append(Omission("only one engine ran them", meant - compared, excused=True))
    if run.baseline:
        done = {at for each in swept([*stored_runs, run], run.sweep.name) for at in each}
        needed = [at for at in range(run.sweep.singles) if is_share_of(run.shard, at)]
        if not run.guided and run.shard.number > 1:  # its numbers lie beyond the sweep
            needed, done = [*range(run.sweep.singles)], {*range(compared)}
        if missing := len(set(needed) - done):
            share = f"{len(needed) - missing:,} of the {len(needed):,}"
            reason = f"the review has swept {share} programs that it needs"
            omissions.append(Omission(reason, count=0))
    if waiting:
        omissions.append(Omission(f"suspects that are not settled: {waiting}", count=0))
    if run.unsorted:
        omissions.append(
            Omission(f"programs whose failures are not sorted: {run.unsorted}", count=0)
        )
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
