import json
import subprocess
from dataclasses import replace

import pytest

from fuzzvm import InputError
from fuzzvm.causes.known import Corpus
from fuzzvm.inputs import header
from fuzzvm.inputs.corpus import entries
from fuzzvm.inputs.header import Header
from fuzzvm.inputs.known import candidates_on, known_bugs, signatures_on
from fuzzvm.inputs.script import Input


def block(*lines):
    return "".join(f"# {line}\n" for line in ("/// script", "[tool.fuzzvm]", *lines, "///"))


def test_a_header_round_trips_and_keeps_other_metadata():
    script = '#!/bin/python\n# /// script\n# requires-python = ">=3.13"\n# ///\nprint(1)\n'
    original = Header(cause='a "b"\nc', affected=("3.14.0",), env={"A": "1"}, timeout=2)
    text = header.attach(original, header.attach(Header(cause="old"), script))
    assert header.parse(text, "x") == original
    assert text.startswith("#!/bin/python\n") and text.endswith("# ///\nprint(1)\n")
    assert "requires-python" in text
    assert header.parse(script, "x") is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("format = 2", "has format 2"),
        ("target = 3.14", "got `float` - at `target`"),
        ("timeout = 0", "> 0.0 - at `timeout`"),
        ("env = { A = 1 }", "got `int` - at `env"),
        ('afected = ["3.14.0"]', "afected is not a known key"),
        ('affected = ["3.14"]', "neither like"),
        ('blame = "compiler"', "must be one of"),
        ("cause = ", "not valid TOML"),
    ],
)
def test_bad_headers_are_refused(line, message):
    with pytest.raises(InputError, match=message):
        header.parse(block(line), "x")


def test_affected_releases():
    found = Header(affected=("3.13.2..3.13.12", "3.14.1t"))
    releases = "3.13.1", "3.13.2", "3.13.9", "3.13.9t", "3.13.12", "3.13.13", "3.14.1", "3.14.1t"
    assert list(filter(found.affects, releases)) == ["3.13.2", "3.13.9", "3.13.12", "3.14.1t"]


@pytest.mark.parametrize(
    ("version", "known"),
    [((3, 14, 0), {"fixed", "open"}), ((3, 14, 8), {"open"}), ((3, 16, 0), {"open"})],
)
def test_a_fixed_bug_that_comes_back_is_not_known(runner, version, known):
    spans = {"fixed": "3.14.0..3.14.2", "open": "3.14.0..3.14.8"}
    corpus = [Input(None, b"", Header(affected=(s,), signatures=(n,))) for n, s in spans.items()]
    target = replace(runner.target, version=version, release="{}.{}.{}+".format(*version))
    assert signatures_on(corpus, target.release) == known


def test_a_branch_stays_listed_as_it_moves_on():
    found = Header(affected=("3.16.0a1+",))
    builds = "3.16.0a1+", "3.16.0a2+", "3.16.0a2+t", "3.16.0a2", "3.16.0", "3.17.0a0+"
    assert list(filter(found.affects, builds)) == ["3.16.0a1+", "3.16.0a2+"]


@pytest.mark.parametrize("release", ["3.14.99", "3.15.99", "3.99.0a1+"])
def test_the_first_entry_for_a_new_release_does_not_make_the_others_news(tmp_path, release):
    shipped = known_bugs(tmp_path)
    before = signatures_on(shipped, release)
    added = Input(None, b"", Header(affected=(release,), signatures=("added",)))
    assert "specializer LOAD_ATTR_PROPERTY raising:AttributeError" in before
    assert signatures_on([*shipped, added], release) == {*before, "added"}


def test_an_older_release_may_have_a_bug_that_is_still_there_but_not_one_that_was_fixed():
    unfixed, fixed = (Input(None, b"", Header(affected=(each,))) for each in ("3.13.16", "3.13.2"))
    assert candidates_on([unfixed, fixed], "3.13.5") == [unfixed]
    assert candidates_on([unfixed, fixed], "3.12.1") == []


def test_known_bugs_are_the_shipped_ones_and_the_project_s(corpus_folder, write, tmp_path):
    own = write(block('affected = ["3.14.0"]'), "own.py")
    shipped = [entry.path.name for entry in entries(corpus_folder)]
    assert [entry.path.name for entry in known_bugs(tmp_path)] == [*shipped, own.name]


def test_every_program_in_the_corpus_has_a_full_header(corpus_folder):
    found = entries(corpus_folder)
    assert len(found) == len(list(corpus_folder.glob("**/*.py"))) > 0
    for entry in found:
        assert entry.header.cause and entry.header.blame and entry.header.kind
        assert entry.header.signatures
        assert entry.header.affects(entry.header.target)


def test_add_confirms_a_script_and_fills_in_its_header(cli, write, corpus_folder, tmp_path):
    body = (corpus_folder / "attributeerror-context.py").read_text().rpartition("# ///\n")[2]
    script = write(("# coding: latin-1\n" + body + "assert 'é' == '\\xe9'\n").encode("latin-1"))
    add = "corpus", "add", script, "--cause", "why", "--target", "3.11.17"

    refused = cli(*add)
    assert refused.status == 2
    assert "does not diverge" in refused.err
    assert not (tmp_path / "corpus").exists()

    assert cli(*add, "--target", "3.12.15").status == 0
    [entry] = entries(tmp_path / "corpus")
    signature = "specializer LOAD_ATTR_PROPERTY raising:AttributeError"
    expected = Header("why", None, "specializer", "result", "3.12.15", ("3.12.15",), (signature,))
    assert entry.header == expected
    exec(entry.source, {})
    assert "exists already" in cli(*add).err


@pytest.fixture
def finding(write, corpus_folder):
    """Stores a finding as a campaign on `release` does."""

    def finding(name, release, source=None, blame="specializer", kind="result", **more):
        source = source or (corpus_folder / "attributeerror-context.py").read_text()
        found = Header(blame=blame, kind=kind, target=release)
        write(header.attach(found, source), f"out/findings/{name}/repro.py")
        record = dict.fromkeys(("build", "reference", "engine", "expected", "actual"), "")
        record |= {"format": 1, "id": name, "kind": kind, "blame": blame, "signature": name}
        record |= {"target": release, "seed": 0, "index": 0, "tags": [], "hits": 1, "known": False}
        record |= {"sightings": [{"target": release, "known": False}]}
        write(json.dumps(record | more), f"out/findings/{name}/finding.json")

    return finding


def test_add_takes_a_whole_campaign_and_goes_on_past_a_bad_finding(cli, finding, tmp_path):
    finding("a-false-one", "3.12.15", "pass")
    finding("counters", "3.12.15", "assert False", kind="deopt")
    finding("real", "3.12.15")
    ran = cli("corpus", "add", "out")
    assert ran.status == 2 and "a-false-one/repro.py was not added" in ran.err
    assert "counters is left out" in ran.out
    assert signatures_on(entries(tmp_path / "corpus"), "3.12.15") == {"real"}

    assert "real is known already" in cli("corpus", "add", "out", "--deopts").out
    finding("real", "3.13.16")
    assert cli("corpus", "add", "out/findings/real", "out/findings/counters").status == 0
    listed = {entry.path.stem: entry.header.affected for entry in entries(tmp_path / "corpus")}
    assert listed == {"counters": ("3.12.15",), "real": ("3.12.15", "3.13.16")}


def test_add_lists_the_regions_of_a_known_finding_only_when_asked(cli, finding, tmp_path):
    def needing(probe):
        return [{"blame": "specializer", "needs": [{"dimension": "probe", "values": [probe]}]}]

    def listed():
        regions = Corpus.read(tmp_path / "corpus").regions_on("3.12.15")
        return [each.needs[0].values[0] for each in regions if each.entry == "first.py"]

    finding("first", "3.12.15", regions=needing("1"))
    sighting = {"target": "3.12.15", "known": True, "entry": "first.py"}
    finding("second", "3.12.15", regions=needing("2"), known=True, sightings=[sighting])
    assert "second is known already" in cli("corpus", "add", "out").out
    assert listed() == ["1"]
    assert cli("corpus", "add", "out", "--known-regions").status == 0
    assert listed() == ["1", "2"]


def test_a_finding_that_blames_the_vm_is_tried_on_the_vm(cli, finding, tmp_path):
    source = "import sys; assert not any(name.startswith('refvm.inter') for name in sys.modules)"
    finding("ours", "3.15.1", source, blame="vm", kind="exception")
    assert cli("corpus", "add", "out").status == 0
    [entry] = entries(tmp_path / "corpus")
    assert (entry.header.blame, entry.header.affected) == ("vm", ("3.15.1",))


def test_a_finding_on_a_development_build_needs_its_path(cli, finding, runner_for, tmp_path):
    python = runner_for("3.12.15").target.path
    subprocess.run([python, "-m", "venv", "--without-pip", tmp_path / "main"], check=True)
    [packages] = tmp_path.glob("main/lib/*/site-packages")
    (packages / "a.pth").write_text(
        "import sys; sys.version = sys.version.replace('.15 ', '.15+ ')"
    )
    finding("real", "3.12.15+")
    ran = cli("corpus", "add", "out")
    assert ran.status == 2 and "pass --target /path/to/python" in ran.err
    assert cli("corpus", "add", "out", "--target", "main/bin/python").status == 0
    [entry] = entries(tmp_path / "corpus")
    assert entry.header.affected == ("3.12.15+",)
