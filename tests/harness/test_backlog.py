"""Which suspects are confirmed, and which are counted under a stored cause."""

from dataclasses import replace

from fuzzvm.campaign.backlog import MOST_WAITING, Backlog
from fuzzvm.campaign.needs import Needs
from fuzzvm.causes import Suspect
from fuzzvm.compare import Blame


def suspect(*tags, index=0):
    return Suspect(1, index, "", tags, Blame.JIT, Needs.of("jit difference", tags).signature)


def settled(backlog, each, cause):
    backlog.add(each)
    assert backlog.take(0, searching=True) is each
    backlog.settle(each, cause)


def test_needs_survive_their_signature():
    needs = Needs.of("jit crash", ["operation:call/x(y)", "home:global", "similar:converted"])
    assert needs.signature == "jit crash needs home:global operation:call/x(y)"
    assert Needs.parse(needs.signature) == needs
    assert Needs.parse("jit result operation:add change:none") is None


def test_one_suspect_is_confirmed_for_all_that_need_the_same():
    backlog = Backlog(generalize=True)
    for index in range(100):
        backlog.add(suspect("operation:a", index=index))
    assert len(list(backlog.unfinished())) < 5
    first = backlog.take(0, searching=True)
    assert backlog.take(0, searching=True) is None
    backlog.settle(first, "cause")
    backlog.add(suspect("operation:a"))
    assert (backlog.hits, len(backlog)) == ({"cause": 101}, 0)


def test_a_suspect_that_does_without_something_that_a_cause_needs_is_new():
    backlog = Backlog(generalize=True)
    settled(backlog, suspect("operation:a/one", "home:global"), "cause")
    settled(backlog, suspect("operation:a/two", "home:global"), "second")
    settled(backlog, suspect("operation:a/one"), "third")
    assert backlog.hits == {"cause": 1, "second": 1, "third": 1}


def test_one_that_needs_more_is_counted_until_a_second_look():
    backlog = Backlog(generalize=True)
    settled(backlog, suspect("operation:a/one", "change:x", "value:int"), "cause")
    other = suspect("operation:a/two", "change:x", "region:callee")
    backlog.add(other)
    assert (backlog.hits, len(backlog)) == ({"cause": 2}, 0)
    assert backlog.take(0.28, searching=True) is None
    assert backlog.take(0.1, searching=True) is other
    backlog.settle(other, "another")
    assert backlog.hits == {"cause": 1, "another": 1}


def test_a_cause_needs_only_what_its_suspects_share():
    backlog = Backlog(generalize=True)
    for operation in "ab":
        settled(backlog, suspect(f"operation:{operation}", "home:global", "change:x"), "cause")
    assert ["change:x", "home:global"] in [needs.details for needs in backlog.found()]
    backlog.add(suspect("operation:c", "home:global", "change:x"))
    assert (backlog.hits, len(backlog)) == ({"cause": 3}, 0)


def test_settling_goes_over_its_share_only_when_too_many_wait_or_the_search_is_over():
    backlog = Backlog(generalize=True)
    for number in range(MOST_WAITING):
        backlog.add(suspect(f"operation:{number}"))
    assert backlog.take(0.4, searching=True) is None
    assert backlog.take(0.4, searching=False)
    backlog.add(suspect("operation:more"))
    assert backlog.take(0.4, searching=True)


def test_the_shortest_suspect_is_confirmed_first():
    backlog = Backlog(generalize=True)
    long, short = replace(suspect("operation:a"), source="pass"), suspect("operation:b")
    backlog.add(long)
    backlog.add(short)
    assert [backlog.take(0, searching=True) for _ in range(2)] == [short, long]


def test_after_a_rejection_the_next_of_its_kind_is_tried_but_not_all():
    backlog = Backlog(generalize=True)
    for index in range(3):
        backlog.add(suspect("operation:a", index=index))
    for index in range(3):
        taken = backlog.take(0, searching=True)
        assert taken.index == index
        backlog.settle(taken, None)
    backlog.add(suspect("operation:a"))
    assert (backlog.unconfirmed, len(backlog)) == ({"jit": 4}, 0)
