"""The one rule that gives every command its exit status."""

from dataclasses import replace

import pytest

from fuzzvm.campaign import Ending, Run, Shard
from fuzzvm.campaign.accounts import account_of_run
from fuzzvm.campaign.records import Swept
from fuzzvm.compare.account import Account, Omission, status_of, total

WHOLE = Account(meant=3, compared=3)


@pytest.mark.parametrize(
    ("account", "status"),
    [
        (WHOLE, 0),
        (Account(), 3),
        (Account(meant=3, compared=2), 3),
        (Account(3, 2, (Omission("it cannot be collected"),)), 3),
        (Account(3, 3, (Omission("a file cannot be collected", count=0),)), 3),
        (Account(3, 2, (Omission("its project skips it", excused=True),)), 0),
        (Account(3, 0, (Omission("its project skips them", 3, excused=True),)), 3),
        (Account(meant=3, compared=1, divergences=("a.py",), interrupted=True), 1),
        (replace(WHOLE, interrupted=True), 130),
        (total([Account(1, 1, divergences=("a.py",)), Account(refusals=("no b.py",))]), 2),
        (total([WHOLE, Account(refusals=("no b.py",), failures=("the disk is full",))]), 4),
    ],
)
def test_green_needs_all_the_work_compared_or_excused(account, status):
    assert status_of(account) == status


def run_of(programs, name="run", **fields):
    engines = {"cold": programs, "warm": programs}
    run = Run(name, 1, "3.15.1", programs=programs, engines=engines, ending=Ending.FINISHED)
    return replace(run, **fields)


def test_a_campaign_is_inconclusive_while_suspects_wait_or_if_one_engine_ran_alone():
    assert status_of(account_of_run(run_of(25), [], [], waiting=0)) == 0
    waiting = account_of_run(run_of(25), [], [], waiting=14)
    assert (status_of(waiting), waiting.gaps) == (3, ["suspects that are not settled: 14"])
    alone = run_of(25, engines={"cold": 25, "vm-plain": 0})
    assert status_of(account_of_run(alone, [], [], waiting=0)) == 3


def test_a_campaign_is_inconclusive_while_failing_cases_are_not_sorted():
    account = account_of_run(run_of(25, unsorted=2), [], [], waiting=0)
    assert (status_of(account), account.gaps) == (3, ["programs whose failures are not sorted: 2"])


def swept(*blocks, name="of two builds"):
    return Swept(name, total=9000, singles=500, pairs=2000, blocks=blocks)


def test_a_review_is_green_once_the_singles_have_been_swept_on_these_builds():
    review = run_of(25, baseline="Python 3.15.0", sweep=swept(range(480, 600)))

    def status_after(sweep):
        return status_of(account_of_run(review, [run_of(9, "earlier", sweep=sweep), review], [], 0))

    assert status_after(swept(range(480))) == 0
    assert status_after(swept(range(7), range(8, 480))) == 3
    assert status_after(swept(range(480), name="of other builds")) == 3


def test_a_shard_of_a_review_needs_only_its_own_share():
    def status_of_shard(number):
        sweep, shard = swept(range(250)), Shard(number, 500)
        review = run_of(25, baseline="Python 3.15.0", sweep=sweep, shard=shard, guided=True)
        return status_of(account_of_run(review, [], [], 0))

    assert status_of_shard(1) == 0
    assert 3 in map(status_of_shard, range(1, 501))
