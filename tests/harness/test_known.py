"""A finding is known only if an entry fails on this build, and is shown to be the same bug."""

import json
from dataclasses import replace

import pytest

from fuzzvm.campaign.backlog import Backlog
from fuzzvm.causes import Cause, Finding, Repeat, Suspect, confirm
from fuzzvm.causes.evidence import Evidence
from fuzzvm.causes.known import Corpus
from fuzzvm.causes.listings import Listing, dumps, read_listing
from fuzzvm.causes.regions import Need, Region
from fuzzvm.compare import Blame
from fuzzvm.compare.stock import StockRun
from fuzzvm.errors import InputError
from fuzzvm.inputs.header import Header, attach
from fuzzvm.inputs.script import Input
from fuzzvm.worker.protocol import Limits

FAILS = """
class Shape:
    def __init__(self): pass
Shape.__abstractmethods__ = frozenset("a")
for _ in range(100):
    try:
        made = Shape()
    except TypeError as error:
        made = error
print(type(made).__name__)
"""
FAULT = "CALL_ALLOC_AND_ENTER_INIT"
CAUSE = Cause(
    f"specializer {FAULT} raising:TypeError", evidence=Evidence(fault=(FAULT,), program="a")
)
REGION = Region(Blame.SPECIALIZER, (Need("operation", ("a call",)), Need("probe", ("0", "1"))))


@pytest.fixture
def corpus_of(write):
    def corpus_of(source, *signatures, listing=None, affected=("3.15.0..3.15.1",)):
        found = Header(blame="specializer", affected=affected, signatures=signatures)
        entry = Input.of_file(write(attach(found, source), "corpus/own.py"))
        return Corpus((entry,), {"own.py": listing or Listing()})

    return corpus_of


def test_an_entry_with_an_outdated_header_is_recognised_by_experiment(runner, corpus_of):
    corpus = corpus_of(FAILS, f"specializer near:{FAULT}")
    assert corpus.labelled(runner, CAUSE).entry == "own.py"
    other = replace(CAUSE, signature=f"specializer {FAULT} raising:RecursionError")
    found = corpus.labelled(runner, other)
    assert (found.entry, found.resembles) == (None, "own.py")
    assert "only this one has raising:RecursionError" in found.differs


def test_a_header_alone_does_not_make_a_cure_known(runner, corpus_of):
    cause = replace(CAUSE, signature="specializer CALL_LEN")
    assert corpus_of(FAILS, cause.signature).labelled(runner, cause).entry is None


def test_an_entry_that_passes_on_this_build_explains_nothing(runner, corpus_of):
    listing = Listing((REGION,), (CAUSE.signature,))
    corpus = corpus_of("print(1)", CAUSE.signature, listing=listing)
    found = corpus.labelled(runner, CAUSE, [REGION])
    assert (found.entry, found.resembles) == (None, "own.py")
    assert found.differs == "that entry does not fail on this build"


@pytest.mark.parametrize("listing", [Listing((REGION,)), Listing(signatures=("specializer a",))])
def test_a_listed_region_or_a_settled_signature_makes_a_cause_known(runner, corpus_of, listing):
    cause = Cause("specializer a")
    assert corpus_of(FAILS, listing=listing).labelled(runner, cause, [REGION]).entry == "own.py"
    assert corpus_of(FAILS).labelled(runner, cause, [REGION]).entry is None


@pytest.mark.parametrize(("fault", "entry"), [((), "own.py"), (("CALL_LEN",), None)])
def test_a_likeness_to_a_listed_region_does_not_outweigh_a_fault(runner, corpus_of, fault, entry):
    listed, own = (
        replace(REGION, needs=(*REGION.needs, Need("route", (each,))))
        for each in ("a generator", "a constructor")
    )
    cause = Cause("specializer a", evidence=Evidence(fault=fault))
    assert (
        corpus_of(FAILS, listing=Listing((listed,))).labelled(runner, cause, [own]).entry == entry
    )


@pytest.mark.parametrize(("passing", "entry"), [("3.14.8", "own.py"), ("3.15.0", None)])
def test_a_bug_that_the_series_lacks_where_it_has_the_entrys_is_new(
    runner, corpus_of, passing, entry
):
    cause = Cause("specializer a", evidence=Evidence(releases={passing: False, "3.15.1": True}))
    corpus = corpus_of(FAILS, cause.signature, affected=("3.14.8", "3.15.0..3.15.1"))
    assert corpus.labelled(runner, cause).entry == entry


def suspect_in(region):
    source = FAILS.replace("print(", "observe(")
    return Suspect(0, 0, source, (), region.blame, region.key, region=region)


@pytest.mark.parametrize(("source", "is_news"), [(FAILS, False), ("print(1)", True)])
def test_a_suspect_in_a_listed_region_is_news_unless_its_entry_fails(
    runner, corpus_of, source, is_news
):
    corpus, backlog = corpus_of(source, listing=Listing((REGION,))), Backlog()
    [listed] = corpus.regions_on("3.15.1")
    backlog.know(listed.key, listed)
    backlog.add(corpus.vetted(runner, suspect_in(listed)))
    backlog.hit(listed, 1)
    assert bool(backlog.unsettled()) == is_news
    assert corpus.regions_on("3.14.8") == []


def test_an_entrys_regions_come_to_one_proved_finding(runner):
    work = runner, suspect_in(replace(REGION, entry="own.py")), ["cold", "warm"], Limits()
    found = confirm(*work)
    assert isinstance(found, Finding) and found.cause.entry == "own.py"
    assert StockRun(runner, found.reproducer.text).fails()
    assert isinstance(confirm(*work, settled={found.cause.signature}), Repeat)


def test_a_listing_has_a_line_for_each_region_and_is_read_back(write):
    other = Region(Blame.JIT, ())
    listing = Listing((other, REGION), ("jit a",))
    assert read_listing(write(dumps(listing), "a.json")) == listing
    added = {*dumps(listing).splitlines()} - {
        *dumps(replace(listing, regions=(REGION,))).splitlines()
    }
    assert len(added) == 1


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{", "is damaged"),
        ("[]", "no format number"),
        ('{"format": 2}', "upgrade"),
        ('{"format": 1, "regions": [{}]}', "blame"),
    ],
)
def test_a_bad_listing_is_refused_by_name(write, text, complaint):
    with pytest.raises(InputError, match=f"a.json.*{complaint}"):
        read_listing(write(text, "a.json"))


def test_a_script_is_settled_as_a_shipped_entry_in_the_projects_corpus(cli, write, tmp_path):
    add = "corpus", "add", write(FAILS), "--target", "3.15.1", "--same-as"
    assert "no entry is called nothing.py" in cli(*add, "nothing").err
    assert "does not show its bug on 3.15.1" in cli(*add, "gh-132011").err
    assert not (tmp_path / "corpus").exists()

    assert cli(*add, "super-of-none.py").status == 0
    [written] = (tmp_path / "corpus").glob("**/*.*")
    assert json.loads(written.read_text())["signatures"] == [CAUSE.signature]
    assert (
        CAUSE.signature in Corpus.read(tmp_path / "corpus").listings["super-of-none.py"].signatures
    )


@pytest.mark.slow
def test_a_bug_under_asyncio_is_known_by_its_own_entry(cli, write, newest_only):
    script = write(
        "import asyncio\nasync def main():\n    missing = 0\n    for value in [None] * 10000:\n"
        "        value.__class__\n        if value is None:\n            missing += 1\n"
        "    print(missing)\nasyncio.run(main())\n"
    )
    [record] = cli("minimize", script, "--engines", "cold,warm,jit", "--json").records
    assert (record["known"], record["resembles"]) == ("none-after-attribute.py", None)
