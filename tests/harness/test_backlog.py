"""Which suspects are minimized, and when."""

from fuzzvm.campaign.backlog import Backlog
from fuzzvm.causes import Suspect
from fuzzvm.compare import Blame


def test_one_suspect_stands_for_its_sort_until_there_is_time_to_check():
    backlog = Backlog(recheck=True)
    first, second = (Suspect(0, index, "", (), "jit", "sort") for index in range(2))
    backlog.add(first)
    backlog.add(second)
    assert backlog.take(0.9, searching=True) is None
    assert backlog.take(0.3, searching=True) is first
    backlog.settle(first, "cause")
    assert (backlog.hits, list(backlog.unfinished())) == ({"cause": 2}, [])

    assert backlog.take(0.3, searching=True) is None
    assert backlog.take(0.1, searching=True) is second
    backlog.settle(second, "another")
    assert backlog.hits == {"cause": 1, "another": 1}


def test_the_strangest_suspect_is_minimized_first():
    def suspect(words):
        return Suspect(1, 0, "", (), Blame.JIT, f"jit result {words}")

    backlog = Backlog(recheck=False)
    for operation in ("add", "len", "call", "next"):
        backlog.learn(f"jit result operation:{operation} change:shared", "jit common")
    familiar, strange = suspect("operation:min change:shared"), suspect("operation:add guard:equal")
    backlog.add(familiar)
    backlog.add(strange)
    assert backlog.take(0.4, searching=True) is strange
    assert backlog.take(0.4, searching=True) is None
    assert backlog.take(0.1, searching=True) is familiar


def test_a_waiting_sort_keeps_few_suspects_and_counts_them_all():
    backlog = Backlog(recheck=False)
    for index in range(100):
        backlog.add(Suspect(1, index, "", (), Blame.JIT, "jit result operation:add"))
    assert len(list(backlog.unfinished())) < 10
    backlog.settle(backlog.take(0, searching=True), "jit cause")
    assert backlog.hits == {"jit cause": 100}


def test_of_too_many_sorts_the_most_familiar_are_given_up_and_counted(monkeypatch):
    monkeypatch.setattr("fuzzvm.campaign.backlog._SORTS_KEPT", 5)
    backlog = Backlog(recheck=False)
    backlog.learn("jit result operation:add", "jit cause")
    strange = Suspect(1, 0, "", (), Blame.JIT, "jit crash operation:len guard:equal")
    backlog.add(strange)
    for index in range(99):
        backlog.add(Suspect(1, index, "", (), Blame.JIT, f"jit result operation:{index // 9}"))
    assert backlog.take(0, searching=True) is strange
    assert backlog.unconfirmed == {"jit": 7 * 9}


def test_a_deopt_signal_does_not_wait_for_being_like_another():
    backlog = Backlog(recheck=False)
    for guard in ("one", "two", "three", "four"):
        storm = Suspect(1, 0, "", (), Blame.SPECIALIZER, f"specializer deopt storm CALL {guard}")
        backlog.add(storm)
        assert backlog.take(0.5, searching=True) is storm
        backlog.settle(storm, storm.signature)
