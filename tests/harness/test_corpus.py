from dataclasses import replace

import pytest

from fuzzvm import InputError, header
from fuzzvm.corpus import Entry, entries, known_signatures
from fuzzvm.header import Header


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
        ("target = 3.14", "target has the wrong type"),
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
    corpus = [Entry(None, b"", Header(affected=(s,), signatures=(n,))) for n, s in spans.items()]
    target = replace(runner.target, version=version, release="{}.{}.{}+".format(*version))
    assert known_signatures(corpus, target) == known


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


def test_the_plugin_goes_red_when_a_list_is_wrong_either_way(cli, write, corpus_folder):
    text = (corpus_folder / "attributeerror-context.py").read_text()
    found = header.parse(text, "x")
    write(text, "right.py")
    write(header.attach(replace(found, affected=("3.11.17",)), text), "wrong.py")
    targets = "--fuzzvm-target=3.11.17", "--fuzzvm-target=3.12.15"
    ran = cli("right.py", "wrong.py", "-s", *targets, module="pytest")
    assert "2 failed, 1 passed, 1 xfailed" in ran.out
    assert "3.11.17 is listed as affected" in ran.out
    assert "3.12.15 is not listed as affected" in ran.out
    assert "['owner']" not in ran.out.partition("FAILURES")[0], "pytest imported an entry"
