"""Names and durations as people write them, and platforms that cannot run fuzzvm."""

import subprocess
import sys

import click
import pytest

from fuzzvm.cli.common import parse_duration
from fuzzvm.inputs import header
from fuzzvm.inputs.corpus import entries
from fuzzvm.inputs.known import signatures_on
from fuzzvm.inputs.script import Input

WINDOWS = """
import sys, fuzzvm
sys.platform, sys.modules["resource"], sys.modules["fcntl"] = "win32", None, None
"""


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("1h30m", 5400), ("10min", 600), ("1.5 Hours", 5400), ("500ms", 0.5), (".5", 0.5)],
)
def test_durations(text, seconds):
    assert parse_duration(None, None, text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-3", "soon", "nan", "inf", "5x", "1e99"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(click.BadParameter):
        parse_duration(None, None, text)


@pytest.mark.parametrize(
    ("code", "status"), [("import fuzzvm.cli; fuzzvm.cli.main()", 2), ("fuzzvm.check('')", 1)]
)
def test_windows_is_refused(code, status):
    done = subprocess.run([sys.executable, "-c", WINDOWS + code], capture_output=True, text=True)
    lines = done.stderr.splitlines()
    assert (done.returncode, len(lines) == 1) == (status, status == 2)
    assert "Windows is not supported" in lines[-1]


@pytest.mark.parametrize("name", ["3.16.0a2+dev", "3.16.0a1+", "3.16.0a2+devt", "3.16.1+t"])
def test_a_branch_build_stands_for_its_branch(name):
    text = header.attach(header.Header(target=name, affected=(name,)), "")
    found, t = header.parse(text, "script.py"), "t" * name.endswith("t")
    assert (header.version_of(name)[:2], header.lineage(name)) == ((3, 16), f"3.16+{t}")
    assert found.affects(f"3.16.0b1+dev{t}") and found.affects(f"3.16.2+{t}")
    for other in (f"3.16.0{t}", f"3.17.0a0+dev{t}", "3.16.0a2+dev" + "t" * (not t)):
        assert not found.affects(other)


@pytest.mark.parametrize("suffix", ["+", "+dev", "+devt"])
def test_a_branch_build_has_the_known_bugs_of_its_series(corpus_folder, suffix):
    corpus = entries(corpus_folder)
    for release, build in [("3.13.5", "3.13.5"), ("3.13.16", "3.13.5"), ("3.15.1", "3.16.0a2")]:
        assert set() < signatures_on(corpus, release) <= signatures_on(corpus, build + suffix)
    next_one = Input(corpus_folder, b"", header.Header(affected=("3.13.6",), signatures=("a",)))
    assert signatures_on([next_one], "3.13.5" + suffix) == {"a"}
