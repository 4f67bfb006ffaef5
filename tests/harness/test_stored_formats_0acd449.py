"""A campaign folder and a corpus entry that commit 0acd449 wrote open whole.

They are as written, except that the three tables of guide.json are cut to their first entries.
"""

import shutil
from pathlib import Path

import pytest

from fuzzvm.campaign import Store, read_campaign
from fuzzvm.campaign.merging import merge_campaigns
from fuzzvm.inputs.corpus import entries

FIXTURES = Path(__file__).parent.parent / "fixtures" / "0acd449"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "campaign", tmp_path / "campaign")


def test_the_folder_opens_and_nothing_is_set_aside(folder, contents):
    notes = []
    with Store(folder, notes.append) as store:
        assert (len(store.findings), len(store.waiting), store.before.programs) == (10, 5, 1975)
    assert notes == []
    assert contents(folder) == contents(FIXTURES / "campaign")


def test_merging_writes_every_value_back(folder, tmp_path, contents, is_within):
    merged = merge_campaigns([folder], tmp_path / "merged")
    old, new = contents(FIXTURES / "campaign"), contents(merged.folder)
    assert {"guide.json", "waiting.json"} < old.keys()
    del old["guide.json"]  # the state of a search that is gone
    assert [name for name in old if not is_within(old[name], new.get(name))] == []


def test_the_report_knows_a_finding_by_the_corpus_entry(cli, folder):
    ran = cli("report", folder, "--json", "--corpus", FIXTURES / "corpus", "--no-shipped")
    [record] = ran.records
    assert (ran.status, ran.err, len(record["new"])) == (0, "", 9)
    assert record["known"] == ["jit-result-1717d5fcbb"]


def test_the_corpus_entry_keeps_its_header():
    [entry] = entries(FIXTURES / "corpus")
    assert (entry.header.blame, [*entry.header.affected]) == ("jit", ["3.15.1"])
    assert [*entry.header.signatures] == ["jit POP_JUMP_IF_NONE"]


def test_a_resumed_run_takes_up_the_waiting_suspects(cli, folder):
    before = read_campaign(folder)
    for each in before.findings:  # trying their reproducers on another binary would only take time
        (before.folder_of(each) / "repro.py").unlink()
    options = "--target 3.15.1 --engines cold,warm,jit --count 1 --jobs 1 --no-minimize --no-corpus"
    ran = cli("fuzz", *options.split(), "--out", folder)
    after = read_campaign(folder)
    assert "damaged" not in ran.err
    assert (after.seed, after.runs[0], after.waiting) == (1, before.runs[0], ())
    hits = sum(each.hits_by_run.get(after.runs[-1].id, 0) for each in after.findings)
    assert hits + sum(after.runs[-1].unconfirmed.values()) >= len(before.waiting)


@pytest.mark.slow
def test_a_finding_is_recognised_under_the_name_that_it_would_get_today(cli, folder):
    kept, before = "jit-result-1717d5fcbb", read_campaign(folder)
    for each in before.findings:  # the others would only take time
        if each.id != kept:
            shutil.rmtree(before.folder_of(each))
    (folder / "waiting.json").unlink()
    options = "--target 3.15.1 --engines cold,warm,jit --count 1 --jobs 1 --no-corpus"
    cli("fuzz", *options.split(), "--out", folder)
    [found] = [each for each in read_campaign(folder).findings if each.id == kept]
    assert found.evidence.believed_at == "POP_JUMP_IF_NONE"
    assert found.current_signature == "jit POP_JUMP_IF_NONE"
