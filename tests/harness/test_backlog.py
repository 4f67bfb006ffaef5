"""Which suspects are confirmed, in what order, and which are counted as hits of another."""

from dataclasses import replace

from fuzzvm.campaign.backlog import Backlog, State
from fuzzvm.causes import Suspect
from fuzzvm.causes.regions import Need, Region
from fuzzvm.compare import Blame, Kind
from fuzzvm.compare.cases import Symptom


def region(kind=Kind.RESULT, **needs):
    return Region(Blame.JIT, tuple(Need(name, (value,)) for name, value in needs.items()), kind)


def suspect(where, source=""):
    return Suspect(1, 0, source, (), where.blame, where.key, region=where)


def backlog_of(*suspects):
    backlog = Backlog()
    for each in suspects:
        backlog.add(each)
    backlog.fold_relatives({each.signature for each in suspects})
    return backlog


def take(backlog):
    return backlog.take([*backlog.in_state(State.WAITING)])


def test_one_suspect_is_confirmed_for_all_the_cases_of_its_region():
    where, backlog = region(operation="a"), Backlog()
    for _ in range(100):
        backlog.add(suspect(where))
        backlog.hit(where, 2)
    first = take(backlog)
    assert (take(backlog), backlog.unsettled()) == (None, [first])
    record = backlog.settle(first, "cause")
    backlog.add(suspect(where))
    backlog.hit(where, 1)
    assert (record.outcome, record.hits, backlog.unsettled()) == ("cause", 201, [])


def test_a_new_symptom_and_a_new_change_go_before_another_face_of_the_same_change():
    first = region(change="code: a")
    again = region(Kind.CRASH, change="code: b")
    other = region(change="class: a")
    leak = replace(region(operation="a", home="b", route="c"), symptom=Symptom.LEDGER)
    backlog = Backlog()
    for size, each in enumerate((first, again, other, leak)):
        backlog.add(suspect(each, "x" * size))
    assert [take(backlog).region for _ in range(4)] == [first, leak, other, again]


def test_what_a_stored_finding_covers_is_not_confirmed_again():
    where, backlog = region(operation="a"), Backlog()
    backlog.know(where.key, where, "stored")
    backlog.add(suspect(where))
    assert (take(backlog), backlog.regions()) == (None, (where,))


def test_a_suspect_that_does_without_something_that_a_cause_needs_is_new():
    cause, backlog = region(operation="a", home="a global"), Backlog()
    backlog.know(cause.key, cause, "stored")
    others = suspect(region(operation="b", home="a cell")), suspect(region(operation="a"))
    for each in others:
        backlog.add(each)
    backlog.fold_relatives({each.signature for each in others})
    assert backlog.unsettled() == [*others]


def test_a_relative_shares_the_fate_of_a_confirmed_suspect_and_widens_its_region():
    one, other = (suspect(region(operation="a", moment=each)) for each in ("early", "late"))
    backlog = backlog_of(one, other)
    [taken] = backlog.unsettled()
    assert {*taken.region.needs[1].values} == {"early", "late"}
    backlog.settle(take(backlog), "cause")
    assert [each.outcome for each in backlog.records.values()] == ["cause", "cause"]
    assert backlog.unsettled() == []


def test_a_suspect_that_is_only_like_a_finding_counts_as_that_until_it_has_been_confirmed():
    cause, backlog = region(operation="a", change="class: `store`"), Backlog()
    backlog.know(cause.key, cause, "stored")
    backlog.add(other := suspect(region(operation="b", change="class: `store`")))
    backlog.fold_relatives({other.signature})
    [record] = backlog.doubted()
    assert (record.outcome, backlog.unsettled(), backlog.regions()[0]) == ("stored", [], cause)

    taken = backlog.take([record])
    assert (taken.presumed, backlog.unsettled()) == ("stored", [])
    assert backlog.settle(taken, "its own").outcome == "its own"
    assert backlog.doubted() == []


def test_no_suspect_is_presumed_to_be_a_corpus_entry_s():
    listed = suspect(replace(region(operation="a", home="a global"), entry="known.py"))
    other = suspect(region(operation="a", home="a temporary"))
    assert backlog_of(listed, other).unsettled() == [other]


def test_after_a_rejection_each_relative_is_tried():
    homes = "a global", "a cell", "a constant"
    backlog = backlog_of(*(suspect(region(operation="a", home=each)) for each in homes))
    tried = []
    while taken := take(backlog):
        tried.append(taken.signature)
        backlog.settle(taken, None)
    assert len(tried) == len({*tried}) == 3


def test_news_comes_first_wrong_results_before_deopts_and_shapes_take_turns_shortest_first():
    short, long = suspect(region(operation="a")), suspect(region(operation="b"), "pass")
    hang = suspect(region(Kind.HANG, operation="c"), "while True: pass")
    deopt = Suspect(1, 0, "", (), Blame.JIT, "jit deopt churn")
    listed = suspect(replace(region(operation="d"), entry="known.py"))
    order = [short, hang, long, deopt, listed]
    backlog = backlog_of(*reversed(order))
    assert [take(backlog) for _ in order] == order


def test_another_change_that_needs_more_is_not_taken_for_a_region_s():
    plain = region(operation="a", change="namespace: `pop`")
    other = region(operation="a", change="namespace: `store`")
    further = region(operation="a", change="namespace: `store`", route="other globals")
    assert len(backlog_of(suspect(plain), suspect(other)).unsettled()) == 1
    assert len(backlog_of(suspect(plain), suspect(further)).unsettled()) == 2


def test_an_operation_that_does_not_specialize_is_the_same_on_any_operands():
    labels = "`[*x]` on list", "`[*x]` on str", "`{*x}` on str"
    backlog = backlog_of(*(suspect(region(operation=each, probe="0")) for each in labels))
    assert len(backlog.unsettled()) == 2


def test_only_what_could_make_the_run_red_is_unsettled():
    new, listed = region(operation="a"), replace(region(operation="b"), entry="known.py")
    backlog = Backlog()
    backlog.know(listed.key, listed)
    assert backlog.unseen() == {listed.key}
    suspects = replace(suspect(new), is_old=True), suspect(listed), suspect(new)
    for each in suspects:
        backlog.add(each)
    backlog.fold_relatives({each.signature for each in suspects})
    assert (backlog.unsettled(), backlog.unseen()) == ([suspect(new)], set())


def test_a_listed_region_whose_entry_passes_on_this_build_is_news():
    where, backlog = region(operation="a"), Backlog()
    backlog.know(where.key, replace(where, entry="fixed.py"))
    backlog.add(suspect(where))
    assert backlog.unsettled() == [suspect(where)]
