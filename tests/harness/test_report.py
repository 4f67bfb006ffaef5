"""`fuzzvm report`. Each format is read back by a parser that is not ours."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from fuzzvm.campaign import Store, read_campaign
from fuzzvm.causes import Cause
from fuzzvm.causes.evidence import Crash, Evidence, Site, Traces
from fuzzvm.causes.explanation import Explanation
from fuzzvm.cli.commands import fuzzvm
from fuzzvm.compare import Blame, Difference, Divergence, Kind
from fuzzvm.errors import InputError
from fuzzvm.inputs.corpus import entries
from fuzzvm.inputs.known import signatures_on
from fuzzvm.reduce import Reproducer
from fuzzvm.report import explanation, issue, traces
from fuzzvm.report.digest import summary
from fuzzvm.targets import resolve

HOSTILE = [
    "</pre></code></style></details><script>alert(1)</script><img src=x>",
    '" onmouseover="alert(1)',
    "`` ``` ```` [link](x) ![picture](x) **bold** <b>",
    "a | b \\| c \\\\| d",
    "]]> &amp; &#0; <!-- {{ 7 * 7 }}",
]
UNPRINTABLE = "\x00\x07\x1b[2J\x1b]0;title\x07\r\x85\u202e\ufffe\ud800"
ESCAPED = ascii(UNPRINTABLE)[1:-1]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    @property
    def shape(self):
        """The markup, but for the highlighter's."""
        return [(tag, sorted(attributes)) for tag, attributes in self.tags if tag != "span"]


class Report:
    def __init__(self, folder, *options):
        ran = CliRunner().invoke(
            fuzzvm, ["report", str(folder), *map(str, options)], standalone_mode=False, color=True
        )
        if ran.exception:
            raise ran.exception
        self.status, self.out, self.err = ran.return_value, ran.stdout, ran.stderr
        self.files = {path.name: path.read_bytes().decode() for path in folder.glob("report/*")}
        self.html = Page(self.files["report.html"])
        self.markdown = Page(MarkdownIt().enable("table").render(self.files["report.md"]))
        self.junit = ElementTree.fromstring(self.files["junit.xml"].encode())

    @property
    def texts(self):
        values = (value for each in self.junit.iter() for value in each.attrib.values())
        return self.html.text, self.markdown.text, "\n".join([*self.junit.itertext(), *values])

    def outcomes(self, *groups):
        return [
            (test.get("name"), test[0].tag)
            for test in self.junit.iter("testcase")
            if test.get("classname").removeprefix("fuzzvm.") in groups
        ]


def store(folder, name, source="assert 1 + 1 == 2\n", **values):
    home = folder / "findings" / name
    home.mkdir(parents=True)
    record = {"format": 1, "id": name, "signature": name, "kind": "result", "blame": "specializer"}
    record |= {"target": "3.15.1", "build": "Python 3.15.1", "seed": 1, "index": 7, "tags": []}
    record |= {"reference": "cold", "engine": "warm", "expected": "two", "actual": "three"}
    record |= {"hits": 1, "known": False} | values
    record["sightings"] = [{"target": record["target"], "known": record["known"], "date": "2026"}]
    (home / "finding.json").write_text(json.dumps(record))
    for file in ("repro.py", "report.md"):
        (home / file).write_bytes(source.encode(errors="surrogatepass"))
    return home


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("searched")
    options = "--target 3.15.1 --engines cold,warm,jit,vm-quick --count 8 --seed 1 --jobs 1"
    command = [sys.executable, "-m", "fuzzvm", "fuzz", *options.split(), "--no-minimize"]
    done = subprocess.run([*command, "--unguided", "--no-corpus", "--out", folder])
    assert done.returncode in (0, 1)
    return folder


@pytest.fixture
def campaign(searched, tmp_path):
    return shutil.copytree(searched, tmp_path / "campaign")


def edit_run(folder, **values):
    [path] = folder.glob("runs/*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_a_real_campaign_shows_its_coverage_history_and_deopts(campaign):
    found, report = read_campaign(campaign), Report(campaign)
    titles = {attributes["title"] for tag, attributes in report.html.tags if tag == "i"}
    for kind in ("hit", "uop"):
        counts = found.coverage.of(kind)
        never = found.coverage.never_reached(kind)
        assert 0 < len(never) < len(counts)
        assert {f"{name}: 0 programs" for name in never} <= titles
        for text in report.texts[:2]:
            assert f"{len(counts) - len(never)} of {len(counts)}" in text
    for text in report.texts[:2]:
        assert f"{found.deopts.agreed:,} of {found.deopts.sites:,}" in text
    charts = [attributes["aria-label"] for tag, attributes in report.html.tags if tag == "svg"]
    assert charts == ["Findings over time", "Coverage over time"]


def test_the_page_needs_nothing_else(campaign):
    store(campaign, "one")
    report = Report(campaign)
    assert not {tag for tag, _ in report.html.tags} & {"script", "link", "img", "iframe"}
    assert "url(" not in report.files["report.html"]
    ids = {f"#{attributes.get('id')}" for _, attributes in report.html.tags}
    links = {attributes["href"] for _, attributes in report.html.tags if "href" in attributes}
    assert links and links <= ids
    assert ("span", {"class": "k"}) in report.html.tags  # `assert`, highlighted


def test_wrong_behaviour_comes_before_deopts_and_new_before_known(tmp_path):
    order = ["d-crash", "z-result", "a-vm", "y-known", "b-deopt", "x-known-deopt"]
    for name in order:
        kind = next(each for each in ("crash", "deopt", "result") if each in f"{name} result")
        store(
            tmp_path, name, kind=kind, known="known" in name, blame="vm" if "vm" in name else "jit"
        )
    report = Report(tmp_path)
    for text in report.texts[:2]:
        assert sorted(order, key=text.index) == order
        assert "3 new findings" in text
    tags = ["failure"] * 3 + ["skipped"] * 3
    assert report.outcomes("findings", "deopts") == list(zip(order, tags, strict=True))
    assert (report.status, report.junit.get("failures")) == (0, "3")
    strict = Report(tmp_path, "--fail-on", "deopt")
    assert strict.outcomes("deopts") == [("b-deopt", "failure"), ("x-known-deopt", "skipped")]


def test_junit_has_only_the_attributes_that_jenkins_accepts(campaign):
    """Its xUnit plugin refuses a whole file that departs from the junit-10 schema."""
    store(campaign, "new")
    store(campaign, "old", known=True)
    edit_run(campaign, ending="failed", error="the disk is full")
    used = {}
    for element in Report(campaign).junit.iter():
        used.setdefault(element.tag, set()).update(element.attrib)
    assert used == {
        "testsuites": {"name", "tests", "failures", "errors"},
        "testsuite": {"name", "tests", "failures", "errors", "skipped", "time"},
        "testcase": {"name", "classname", "time"},
        "failure": {"type", "message"},
        "error": {"message"},
        "skipped": {"message"},
        "system-out": set(),
    }


def test_a_corpus_overrules_the_stored_labels_both_ways(tmp_path, write):
    store(tmp_path, "added")
    store(tmp_path, "removed", known=True)
    store(tmp_path, "back", target="3.14.8")
    header = "affected = ['3.15.1']\n# signatures = ['added', 'back']\n# cause = 'a stale cache'"
    corpus = write(f"# /// script\n# [tool.fuzzvm]\n# {header}\n# ///\n", "corpus/a.py").parent
    assert json.loads(Report(tmp_path, "--json").out)["known"] == ["removed"]
    report = Report(tmp_path, "--json", "--corpus", corpus)
    assert json.loads(report.out)["known"] == ["added"]
    assert sorted(json.loads(report.out)["new"]) == ["back", "removed"]
    assert "a stale cache" in report.html.text
    shutil.copy(corpus / "a.py", corpus / "b.py")
    for text in Report(tmp_path, "--corpus", corpus).texts[:2]:
        assert "a.py" in text and "b.py" in text and "a stale cache" not in text


def test_the_shipped_bugs_count_unless_turned_off(tmp_path, corpus_folder):
    store(tmp_path, "one", signature=min(signatures_on(entries(corpus_folder), "3.15.1")))
    (corpus := tmp_path / "corpus").mkdir()
    assert Report(tmp_path, "--corpus", corpus, "--no-shipped").junit.get("failures") == "1"
    assert Report(tmp_path, "--corpus", corpus).junit.get("failures") == "0"


@pytest.mark.parametrize("text", [*HOSTILE, UNPRINTABLE], ids=range(len(HOSTILE) + 1))
def test_program_text_and_output_stay_text(searched, tmp_path, text):
    def report_with(name, text):
        folder = shutil.copytree(searched, tmp_path / name)
        fields = ["signature", "kind", "blame", "target", "build", "reference", "engine"]
        values = dict.fromkeys(fields, text) | {"expected": f"1:{text}", "actual": f"2:{text}"}
        store(folder, "one", f"3:{text}\n```\n~~~\n\n{text}\n", **values)
        coverage = {f"hit:{text}": 0, "hit:other": 1}
        edit_run(folder, left_out={text: f"4:{text}"}, engines={text: 1}, coverage=coverage)
        return Report(folder)

    plain, report = report_with("plain", "word"), report_with("hostile", text)
    assert report.html.shape == plain.html.shape
    assert report.markdown.shape == plain.markdown.shape
    assert [each.tag for each in report.junit.iter()] == [each.tag for each in plain.junit.iter()]
    shown = ESCAPED if text == UNPRINTABLE else text
    for each in report.texts:
        assert all(f"{number}:{shown[:30]}" in each for number in "1234")
        assert all(f"{number}:{shown}" in each for number in "124")
    assert shown in report.out
    for written in (*report.files.values(), report.out, report.err):
        assert written.replace("\n", "").isprintable()


def evidence_with(text):
    """Each field has the text, after a number of its own."""
    marked = (f"{number}:{text}" for number in range(10, 99))

    def some():
        return (next(marked),)

    return Evidence(
        sites=(Site(*some(), *some()),),
        needs_optimizer=True,
        hidden=(Site(*some(), *some()),),
        micro_ops=some(),
        traces=Traces(("_SAME", *some()), ("_SAME", *some()), *some()),
        fault=some(),
        suspects=some(),
        changes=some(),
        circumstances=some(),
        raises=some(),
        also_shown_by=some(),
        symptom=next(marked),
        crash=Crash(*some(), some(), *some(), *some(), *some()),
        releases={next(marked): True, next(marked): False},
    ), int(next(marked)[:2])


def presented(folder, evidence):
    """The page, the bug report as GitHub would render it, and the text of `explain`."""
    store(folder, "one", evidence=asdict(evidence))
    divergence = Divergence(Blame.JIT, Difference(Kind.CRASH, "", "", "", ""), "cold", "jit")
    cause = Cause("jit", evidence=evidence)
    markdown = issue.as_markdown(resolve("3.15.1"), divergence, cause, Reproducer("f()", "", ""))
    text = "\n".join(explanation.as_lines(Explanation(divergence, "f()", cause)))
    return Report(folder).html, Page(MarkdownIt().render(markdown)), text


@pytest.mark.parametrize("text", [" ".join(HOSTILE), UNPRINTABLE], ids=["markup", "controls"])
def test_all_evidence_is_shown_and_stays_text(tmp_path, text):
    evidence, end = evidence_with(text)
    page, markdown, explained = presented(tmp_path / "hostile", evidence)
    plain_page, plain_markdown, _ = presented(tmp_path / "plain", evidence_with("word")[0])
    assert (page.shape, markdown.shape) == (plain_page.shape, plain_markdown.shape)
    shown = ESCAPED if text == UNPRINTABLE else text
    for each in (page.text, markdown.text, explained):
        assert [number for number in range(10, end) if f"{number}:{shown}" not in each] == []
        assert each.replace("\n", "").isprintable()


def test_evidence_is_put_in_words(tmp_path):
    releases = {"3.13.16": True, "3.14.8": False, "3.13.2": True}
    evidence = Evidence(needs_optimizer=False, changes=("class", "__code__"), releases=releases)
    evidence = replace(evidence, circumstances=("finalizer",), symptom="gives:TypeError")
    page, markdown, explained = presented(tmp_path, evidence)
    for text in (page.text, markdown.text, explained.replace("`", "")):
        assert "It still fails with the trace optimizer off" in text
        assert "it makes a change to a class and a change to __code__." in text
        assert "Affected: 3.13.2 and 3.13.16." in text
        assert "The reproducer passes on 3.14.8." in text
        assert "It involves a finalizer." in text
        assert "What hot code raises becomes TypeError." in text
        assert "Traces" not in text


def test_the_micro_ops_that_differ_are_marked_and_the_rest_are_folded(tmp_path):
    start = tuple(f"_{number}" for number in range(30))
    pair = Traces((*start, "_A", "_END", "_B"), (*start, "_GUARD", "_A", "_END", "_C"), "a cure")
    lines = [line.split() for line in traces.side_by_side(pair, ["_GUARD"])[3:]]
    assert lines[5] == ["...", "22", "alike"] * 2
    assert lines[10] == ["+", "_GUARD", "<--", "lost"]
    assert lines[11:] == [["_A", "_A"], ["_END", "_END"], ["!", "_B", "_C"]]
    page = presented(tmp_path, Evidence(traces=pair))[0]
    assert [each["class"] for tag, each in page.tags if tag == "mark"] == ["good", "new", "good"]


def test_the_markdown_fits_a_job_summary_and_says_what_it_leaves_out(tmp_path, monkeypatch):
    assert summary.LIMIT < 2**20
    monkeypatch.setattr(summary, "LIMIT", 100_000)
    for number in range(8):
        store(tmp_path, f"known-{number}", "# " + "é" * 60_000, known=True)
    store(tmp_path, "the-new-one")
    report = Report(tmp_path)
    assert len(report.files["report.md"].encode()) <= summary.LIMIT
    shown = sum(tag == "details" for tag, _ in report.markdown.tags)
    for words in ("the-new-one", "cut short", f"{9 - shown} more findings did not fit"):
        assert words in report.markdown.text
    assert report.html.text.count("é" * 60_000) == 16  # in each reproducer and bug report


def test_engines_that_did_not_run_are_named(campaign):
    edit_run(campaign, engines={"cold": 8, "warm": 8, "vm-quick": 0}, left_out={"jit": "no JIT"})
    for text in Report(campaign).texts:
        assert "left out: jit on 3.15.1: no JIT" in text
        assert "abstained from every program: vm-quick" in text
        assert "not chosen: vm-plain, vm-jit" in text


def test_a_running_campaign_is_read_and_not_changed(campaign):
    edit_run(campaign, ending="unfinished")
    with Store(campaign):
        before = {path: path.read_bytes() for path in campaign.glob("**/*.json")}
        assert all("still going, or was killed" in text for text in Report(campaign).texts)
        assert before == {path: path.read_bytes() for path in campaign.glob("**/*.json")}


def test_a_failed_run_is_an_error(campaign):
    edit_run(campaign, ending="failed", error="the disk is full")
    report = Report(campaign)
    assert report.junit.get("errors") == "1"
    assert all("the disk is full" in text and "No new" not in text for text in report.texts)


def test_an_empty_campaign_does_not_claim_health(tmp_path):
    with Store(tmp_path) as empty:
        empty.save()
    assert all("No programs have run" in text for text in Report(tmp_path).texts)


def test_damaged_findings_are_named_and_the_others_still_shown(tmp_path):
    store(tmp_path, "whole")
    (store(tmp_path, "torn") / "finding.json").write_text("{")
    store(tmp_path, "mistyped", expected=5)
    (store(tmp_path, "bare") / "repro.py").unlink()
    report = Report(tmp_path)
    assert (report.status, report.junit.get("errors")) == (2, "3")
    assert dict(report.outcomes("findings")) == {"whole": "failure", "bare": "failure"}
    for text in (*report.texts, report.err):
        assert "torn/finding.json is damaged" in text and "bare: cannot read repro.py" in text


@pytest.mark.parametrize(
    ("settings", "message"),
    [(None, "no such folder"), ('{"format": 99}', "upgrade")],
)
def test_what_is_no_campaign_is_refused(tmp_path, write, settings, message):
    if settings:
        write(settings, "out/campaign.json")
    with pytest.raises(InputError, match=message):
        Report(tmp_path / "out")
    assert not (tmp_path / "out" / "report").exists()
