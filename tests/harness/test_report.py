"""`fuzzvm report`. Each format is read back by a parser that is not ours."""

import json
import shutil
from dataclasses import asdict, replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from fuzzvm.campaign import Store, read_campaign, read_finding
from fuzzvm.campaign.recorder import Recorder
from fuzzvm.causes import Cause
from fuzzvm.causes.evidence import Crash, Evidence, Site, Traces
from fuzzvm.causes.explanation import Explanation
from fuzzvm.causes.regions import Need, Region
from fuzzvm.causes.titles import title_of
from fuzzvm.cli.commands import fuzzvm
from fuzzvm.compare import Blame, Difference, Divergence, Kind
from fuzzvm.compare.cases import Symptom
from fuzzvm.errors import InputError
from fuzzvm.inputs.corpus import entries
from fuzzvm.inputs.known import signatures_on
from fuzzvm.reduce import Reproducer
from fuzzvm.report import campaigns, explanation, issue, traces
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
def searched(cli_in, tmp_path_factory):
    folder = tmp_path_factory.mktemp("searched")
    options = "--target 3.15.1 --engines cold,warm,jit,vm-quick --count 2 --seed 1 --jobs 1"
    ran = cli_in(folder, "fuzz", *options.split(), "--no-minimize", "--no-corpus", "--out", "out")
    assert ran.status in (0, 1)
    for name in "findings", "rejected":  # each test adds those that it is about
        shutil.rmtree(folder / "out" / name, ignore_errors=True)
    return folder / "out"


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
    [run] = found.runs
    done = sum(map(len, run.sweep.blocks))
    for text in report.texts[:2]:
        assert f"{run.cases:,} cases" in text and f"{done} of {run.sweep.total:,} programs" in text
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


def test_a_signature_that_was_settled_as_an_entry_s_bug_is_known(tmp_path, write):
    store(tmp_path, "settled")
    write("# /// script\n# [tool.fuzzvm]\n# affected = ['3.15.1']\n# ///\n", "corpus/a.py")
    write('{"format": 1, "signatures": ["settled"]}', "corpus/regions/a.json")
    report = Report(tmp_path, "--json", "--corpus", tmp_path / "corpus")
    assert json.loads(report.out)["known"] == ["settled"]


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


def evidence_with(text, pointer):
    """Each field has the text, after a number of its own. `pointer` is `fault` or `suspects`."""
    marked = (f"{number}:{text}" for number in range(10, 99))

    def some():
        return (next(marked),)

    return Evidence(
        sites=(Site(*some(), *some()),),
        needs_optimizer=True,
        hidden=(Site(*some(), *some()),),
        micro_ops=some(),
        traces=Traces(("_SAME", *some()), ("_SAME", *some()), *some(), some(), some()),
        **{pointer: some()},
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
@pytest.mark.parametrize("pointer", ["fault", "suspects"])
def test_all_evidence_is_shown_and_stays_text(tmp_path, text, pointer):
    evidence, end = evidence_with(text, pointer)
    page, markdown, explained = presented(tmp_path / "hostile", evidence)
    plain_page, plain_markdown, _ = presented(tmp_path / "plain", evidence_with("word", pointer)[0])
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


def test_a_trace_is_shown_with_its_operands_and_without_its_stubs():
    failing = "_LOAD", "_JUMP_TO_TOP", "_DEOPT", "_EXIT_TRACE"
    cured = "_LOAD", "_GUARD", "_JUMP_TO_TOP", "_EXIT_TRACE"
    pair = Traces(failing, cured, "a cure", ("(7)", "", "", ""), ("(8)", "2 (99)", "", ""))
    assert [line.split() for line in traces.side_by_side(pair, ["_GUARD"])[4:]] == [
        ["_LOAD", "(7)", "_LOAD", "(8)"],
        ["+", "_GUARD", "2", "(99)", "<--", "lost"],
        ["_JUMP_TO_TOP", "_JUMP_TO_TOP"],
    ]


@pytest.mark.slow
def test_a_real_pair_of_traces_differs_in_the_lost_guard_and_not_in_the_cure(cli, corpus_folder):
    out = cli("explain", corpus_folder / "slot-unwatched.py").out
    rows = out.partition("\nTraces:")[2].partition("\nReleases:")[0]
    added = {line.split()[1] for line in rows.splitlines() if line.startswith(("  +", "  !"))}
    assert added - {"_SPILL_OR_RELOAD"} == {"_GUARD_TYPE_VERSION"}
    assert "(<A>)" in rows and rows.split()[-1] == "_JUMP_TO_TOP"


def test_a_bug_report_names_no_guard_of_our_vm(cli, corpus_folder, tmp_path):
    entry = corpus_folder / "gh-156399.py"
    assert cli("minimize", entry, "--report", "report.md").status in (0, 1)
    text = (tmp_path / "report.md").read_text()
    assert "specialize to LOAD_ATTR_MODULE" in text and "VM" not in text


def region(kind=Kind.RESULT, symptom=Symptom.RESULTS, **needs):
    values = {name: (each,) if isinstance(each, str) else each for name, each in needs.items()}
    listed = (Need(name.replace("_", " "), each) for name, each in values.items())
    return Region(Blame.JIT, tuple(listed), kind, symptom)


REBOUND = region(
    Kind.CRASH,
    operation=("`x[y]` on tuple, int", "`x + y` on str, str"),
    change='namespace: `it["a"] = new`',
    moment="at the loop's threshold-1",
)


@pytest.mark.parametrize(
    ("where", "title"),
    [
        (
            REBOUND,
            "changing a global just as the loop is traced crashes `x[y]` on a tuple and an int",
        ),
        (
            region(
                change="instance __class__: `it.__class__ = C`", delivery="a finalizer in `F().a`"
            ),
            "assigning `__class__` of an instance from a finalizer "
            "makes a hot loop give a wrong result",
        ),
        (
            region(
                symptom=Symptom.LEDGER,
                operation="`x.a` on object",
                member="a property",
                body="raises KeyError",
                probe="attempt(lambda: twin(X))",
            ),
            "`x.a` on an object gets reference counts wrong when the member is a property, "
            "the member raises KeyError and an operand becomes `twin(X)`",
        ),
        (region(Kind.HANG, new_dimension="odd"), "a hot loop hangs when the new dimension is odd"),
        (region(seed="a.py", operation="`part(x)`"), "the code of `a.py` gives a wrong result"),
    ],
)
def test_a_title_is_a_sentence(where, title):
    assert title_of(where) == title


def store_with(folder, name, where, **values):
    return store(folder, name, title=title_of(where), regions=[asdict(where)], **values)


def everywhere(folder, where, **values):
    """What the three formats, the console and the bug report say of a finding with this region."""
    finding = read_finding(store_with(folder, "one", where, **values))
    divergence = Divergence(Blame.JIT, Difference(Kind.CRASH, "", "", "", ""), "cold", "jit")
    cause = Cause("jit", resembles=finding.resembles, differs=finding.differs)
    reproducer = Reproducer("f()", "", "")
    markdown = issue.as_markdown(resolve("3.15.1"), divergence, cause, reproducer, where)
    report, bug_report = Report(folder), Page(MarkdownIt().enable("table").render(markdown))
    console = campaigns.finding_text(finding, "3.15.1", folder)
    return [*report.texts, console, bug_report.text], [report.html, report.markdown, bug_report]


def test_every_format_has_the_title_what_else_shows_it_and_the_nearest_entry(tmp_path):
    texts, _ = everywhere(tmp_path, REBOUND, resembles="near.py", differs="it is another")
    for text in (each.replace("`", "") for each in texts):
        assert "changing a global just as the loop is traced crashes x[y] on a tuple" in text
        assert "x + y on str, str" in text
        assert "It resembles near.py, but it is another." in text


@pytest.mark.parametrize("text", [" ".join(HOSTILE), UNPRINTABLE], ids=["markup", "controls"])
def test_titles_regions_and_rejected_suspects_stay_text(tmp_path, write, text):
    def said_with(name, text):
        where = region(operation=(f"1:{text}", f"2:{text}"), member=f"3:{text}")
        source = f"# Rejected: 4:{text}\n5:{text}"
        write(source.encode(errors="backslashreplace"), f"{name}/rejected/1-2.py")
        return everywhere(tmp_path / name, where, resembles=f"6:{text}", differs=text)

    text = text.replace("\ud800", "").replace("\r", "")  # which a file cannot give back
    texts, pages = said_with("hostile", text)
    for page, plain in zip(pages, said_with("plain", "word")[1], strict=True):
        ours, theirs = ([tag for tag in e.shape if tag[0] != "code"] for e in (page, plain))
        assert ours == theirs
    shown = text[:30] if text.isprintable() else ascii(text)[1:30]
    for each in texts:
        assert all(f"{number}:{shown}" in each for number in "1236")
        assert each.replace("\n", "").isprintable()
    assert f"5:{shown}" in texts[0] and all(f"4:{shown}" in each for each in texts[:2])


def test_relatives_stand_together_and_deopts_of_one_kind_share_a_row(tmp_path):
    fault = asdict(Evidence(fault=("LOAD_ATTR_SLOT",)))
    store_with(tmp_path, "a-global", REBOUND, blame="jit")
    store(tmp_path, "b-slot", evidence=fault)
    store(tmp_path, "c-alone")
    store_with(tmp_path, "d-global", region(change="namespace: `del it`"), blame="jit")
    store(tmp_path, "e-slot", evidence=fault)
    for name in "storm LOAD_ATTR our_guard", "unsound CALL_LEN", "storm CALL our_guard":
        store(tmp_path, name.replace(" ", "-"), kind="deopt", signature=f"jit deopt {name}")
    report = Report(tmp_path)
    cards = [
        attributes.get("id") or attributes["class"].split()[-1]
        for _, attributes in report.html.tags
        if {"finding", "relatives"} & {*attributes.get("class", "").split()}
    ]
    assert cards == [
        *("relatives", "e-slot", "b-slot", "relatives", "d-global", "a-global", "c-alone"),
        *("unsound-CALL_LEN", "folded", "storm-LOAD_ATTR-our_guard", "storm-CALL-our_guard"),
    ]
    assert "2 findings in the JIT, after changing a global" in report.html.text
    assert "a site keeps missing on stable input, at LOAD_ATTR " in report.html.text


def test_a_campaign_s_totals_have_one_line_for_each_kind_of_deopt_finding(plan_for, tmp_path):
    names = "storm LOAD_ATTR our_guard", "storm CALL our_guard", "churn", "unsound CALL_LEN"
    for name in names:
        store(tmp_path, name.replace(" ", "-"), kind="deopt", signature=f"jit deopt {name}")
        (tmp_path / "findings" / name.replace(" ", "-") / "repro.py").unlink()
    with Store(tmp_path) as stored:
        recorder = Recorder(plan_for(), stored, {}, lambda _: "", lambda *_: None)
        for name in names[:3]:
            recorder.count_hits(f"jit deopt {name}", 1)
        recorder.new.append(stored.findings["jit deopt storm LOAD_ATTR our_guard"])
        text = campaigns.summary_text(recorder, interrupted=False)
    assert [line.replace(str(tmp_path), "") for line in text.splitlines() if "deopt:" in line] == [
        "  deopt: a loop keeps losing its executor (1 found, 0 new)  /findings/churn",
        "  deopt: a site keeps missing on stable input, at CALL, LOAD_ATTR (2 found, 1 new)"
        "  /findings/storm-LOAD_ATTR-our_guard",
    ]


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
