"""The account of a campaign's run, from which `fuzz` and `ci` take their status."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from fuzzvm.campaign.agenda import is_share_of
from fuzzvm.campaign.records import Ending, Run, StoredFinding, swept
from fuzzvm.compare.account import Account, Omission


def account_of_run(
    run: Run,
    stored_runs: Iterable[Run],
    news: Sequence[StoredFinding],
    waiting: int,
    *,
    failures: Sequence[str] = (),
    fail_on: Collection[str] = (),
) -> Account:
    """`news` are the introduced findings if the run has a baseline, and else the new ones."""
    meant, compared, omissions = run.programs, _compared(run), list[Omission]()
    if compared < meant:
        omissions.append(Omission("only one engine ran them", meant - compared, excused=True))
    if run.baseline:
        gaps = *_unswept(run, stored_runs), *_unreached(run, "unreached" in fail_on)
        omissions += (Omission(each, count=0) for each in gaps)
    if waiting:
        omissions.append(Omission(f"suspects that are not settled: {waiting}", count=0))
    if run.unsorted:
        omissions.append(
            Omission(f"programs whose failures are not sorted: {run.unsorted}", count=0)
        )
    red = [each.id for each in news if "deopt" in fail_on or each.is_bug]
    return Account(
        meant,
        compared,
        tuple(omissions),
        divergences=(*red, *run.brought_back),
        failures=tuple(dict.fromkeys(failures)),
        interrupted=run.ending is Ending.INTERRUPTED,
    )


def blocks_needed(run: Run) -> int:
    """Return how many of the sweep's first blocks a green run has to have done.

    A review has to try all that it aims at, and every value of every dimension once, unless the
    patch is known to change no C.
    """
    changes_no_c = run.changed_lines is not None and not run.changed_lines.hunks
    return 0 if changes_no_c or not run.baseline else run.sweep.singles


def _unswept(run: Run, stored_runs: Iterable[Run]) -> Iterator[str]:
    """What the stored runs on the same two builds have swept counts too, so it can be resumed."""
    done = {at for each in swept([*stored_runs, run], run.sweep.name) for at in each}
    needed = [at for at in range(blocks_needed(run)) if is_share_of(run.shard, at)]
    if not run.guided and run.shard.number > 1:  # its numbers lie beyond the sweep
        needed, done = [*range(blocks_needed(run))], {*range(_compared(run))}
    if missing := len(set(needed) - done):
        share = f"{len(needed) - missing:,} of the {len(needed):,}"
        yield f"the review has swept {share} programs that it needs"


def _unreached(run: Run, wants_all: bool) -> Iterator[str]:
    lines = run.changed_lines
    if lines is None:
        yield from ["it cannot be known which changed lines have run"] * wants_all
    elif reason := lines.why_untried:
        yield reason
    elif wants_all and lines.never:
        yield f"changed lines that never ran: {len(lines.never):,}"


def _compared(run: Run) -> int:
    """A comparison takes two engines, so it is the second busiest that counts."""
    return sorted([0, 0, *run.engines.values()])[-2]
