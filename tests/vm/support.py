"""Runs a snippet natively and in the VM, and compares what the two did.

`refvm.proving.transcripts` says what a snippet is.
"""

import difflib
import dis
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import refvm
from refvm.host.hiding import VISIBLE
from refvm.proving.transcripts import FOLDER, compiled, parts_of, printed, snippets

needs_hiding = pytest.mark.skipif(VISIBLE, reason="the VM's own frames are in view")


def transcript(snippet, execute):
    """What `snippet` prints when `execute(code, globals)` runs it."""
    parts = parts_of(snippet)
    headings = ["", *(f">>> {check}\n" for check in parts[1:])]
    texts = list(printed(compiled(parts), execute))
    return "".join(heading + text for heading, text in zip(headings, texts, strict=True))


def run(snippet, tier="plain", **options):
    """Run `snippet` in the VM alone. Returns its transcript and the machine."""
    options.setdefault("budget", 20_000_000)
    with refvm.Machine(tier, **options) as machine:
        return transcript(snippet, machine.execute), machine


def compare(snippet, tier="plain", **options):
    """Assert that the VM prints what CPython prints. Returns the machine."""
    expected = transcript(snippet, exec)
    assert expected, "the snippet shows nothing"
    try:
        actual, machine = run(snippet, tier, **options)
        if actual != expected:
            lines = expected.splitlines(), actual.splitlines()
            pytest.fail("\n".join(difflib.unified_diff(*lines, "CPython", tier, lineterm="")))
    except BaseException:
        dis.dis(compiled(parts_of(snippet))[0], show_offsets=True)
        raise
    assert machine.instructions
    return machine


@dataclass(frozen=True)
class Case:
    name: str
    snippet: str
    needs_hiding: bool


def cases():
    """The snippets that this version can run: those of the VM's proofs, and those in snippets/.

    A title may end in `[3.14+]`, or in `[hidden]` if the case cannot pass under coverage.py, for
    which the VM's frames are visible. A proof's snippet is left out if it does not compile.
    """
    for stem, title, snippet in (
        *snippets(FOLDER),
        *snippets(Path(__file__).with_name("snippets")),
    ):
        since = re.search(r"\[3\.(\d+)\+\]", title)
        if sys.version_info >= (3, int(since[1])) if since else _compiles(snippet):
            name = title.partition(" [")[0].replace(" ", "_")
            yield Case(f"{stem}-{name}", snippet, "[hidden]" in title)


def _compiles(snippet):
    try:
        return bool(compiled(parts_of(snippet)))
    except SyntaxError:
        return False
