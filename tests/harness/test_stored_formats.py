"""A campaign folder and a corpus that fuzzvm 0.1.0 (commit efcaf02) wrote lose nothing here."""

import json
import shutil
from pathlib import Path

import pytest

from fuzzvm.campaign import read_campaign
from fuzzvm.campaign.merging import merge_campaigns

FIXTURES = Path(__file__).parent.parent / "fixtures" / "0.1.0"
CRASH, DEOPT = "jit-crash-9577469619", "specializer-deopt-4de3606fa4"
EXCEPTION = "specializer-exception-cc0a332d03"


@pytest.fixture(autouse=True)
def _copies(tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)


def test_the_folder_is_reported(cli, tmp_path):
    ran = cli("report", "campaign", "--json", "--corpus", "corpus", "--no-shipped")
    [record] = ran.records
    assert (ran.status, ran.err) == (0, "")
    assert (record["new"], record["known"], record["known_deopts"]) == (
        [CRASH],
        [EXCEPTION],
        [DEOPT],
    )
    summary = (tmp_path / record["markdown"]).read_text()
    assert "2 programs" in summary and "Suspects still waiting: 2" in summary
    for path in FIXTURES.glob("campaign/findings/*/repro.py"):
        assert path.read_text() in summary


def test_merging_writes_every_value_back(tmp_path, contents, is_within):
    merged = merge_campaigns([tmp_path / "campaign"], tmp_path / "merged")
    old, new = contents(FIXTURES / "campaign"), contents(merged.folder)
    del old["campaign.json"]["waiting"]  # always empty
    del old["guide.json"]  # the state of a search that is gone
    assert [name for name in old if not is_within(old[name], new.get(name))] == []
    assert merge_campaigns([tmp_path / "campaign"], merged.folder) == merged


def test_the_folder_is_resumed(cli, tmp_path, contents):
    before = read_campaign(tmp_path / "campaign")
    options = "--target 3.14.8 --engines cold,warm,jit --count 1 --jobs 1 --no-minimize --json"
    ran = cli("fuzz", *options.split(), "--no-corpus", "--out", "campaign")
    after = read_campaign(tmp_path / "campaign")
    assert "damaged" not in ran.err
    assert (after.seed, after.programs, after.runs[:2], after.waiting) == (1, 3, before.runs, ())
    assert json.loads((after.folder / "campaign.json").read_text())["searched"] == {"1": 3}
    hits = sum(each.hits_by_run.get(after.runs[-1].id, 0) for each in after.findings)
    assert hits + sum(after.runs[-1].unconfirmed.values()) >= len(before.waiting) == 2
    for old, new in zip(before.findings, after.findings, strict=False):
        assert (new.id, new.sightings) == (old.id, old.sightings)
    now = contents(after.folder)
    for name, content in contents(FIXTURES / "campaign").items():
        assert name.endswith(".json") or now[name] == content


def test_an_old_finding_gets_its_evidence_and_keeps_its_names(cli, tmp_path):
    for path in (
        tmp_path / "campaign" / "waiting.json",
        *tmp_path.glob(f"*/findings/{CRASH}/*.py"),
    ):
        path.unlink()  # which would only take time
    before = {each.id: each for each in read_campaign(tmp_path / "campaign").findings}
    old = before[EXCEPTION]
    options = f"--target {old.target} --engines cold,warm --count 1 --jobs 1 --no-corpus"
    cli("fuzz", *options.split(), "--out", "campaign")
    [new] = [each for each in read_campaign(tmp_path / "campaign").findings if each.id == EXCEPTION]
    assert (old.evidence, new.signature, new.hits) == (None, old.signature, old.hits)
    assert new.evidence.fault[0] in new.current_signature


def test_the_corpus_is_listed(cli):
    exception, deopt = cli("corpus", "list", "--json").records
    assert (exception["affected"], exception["kind"]) == (["3.14.8", "3.15.1"], "exception")
    assert (deopt["target"], deopt["blame"], deopt["kind"]) == ("3.15.1", "specializer", "deopt")
    assert deopt["signatures"] == ["specializer deopt storm LOAD_ATTR same_type_version"]
